"""The cube, and the output folder that holds it."""
