"""The table model: every number of a report and what it is compared with, before any format."""
