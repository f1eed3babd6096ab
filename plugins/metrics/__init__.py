"""Scores per image, and measurements per trained model."""
