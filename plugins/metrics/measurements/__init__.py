"""Metrics that describe a whole trained model."""
