"""Stage 4: scores one model."""
