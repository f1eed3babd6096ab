"""Stage 1: a suite file, with its budget and overrides, becomes a validated `Suite`."""
