"""Finished and half-finished work, kept under keys and shared by all suites."""
