"""Datasets: lists of image files."""
