"""Stage 3: trains one model."""
