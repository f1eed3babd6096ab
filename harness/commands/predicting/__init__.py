"""`harness predict`: applies a model to a user's files."""
