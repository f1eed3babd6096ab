"""What each kind of plugin must provide."""
