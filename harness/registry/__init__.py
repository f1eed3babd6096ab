"""Finds plugins, validates their options and builds them."""
