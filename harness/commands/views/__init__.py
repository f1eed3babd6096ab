"""What the commands print about plans, the store and plugins."""
