"""The built-in plugins. They reach the core through entry points, as anyone else's do."""
