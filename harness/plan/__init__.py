"""Stage 2: a suite becomes a list of runs, each with the keys of its work."""
