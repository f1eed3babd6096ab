"""Denoisers on a tight Morlet frame."""
