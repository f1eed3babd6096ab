"""Segmentation networks to compare against."""
