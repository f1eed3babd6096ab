"""Tasks: how images become inputs and targets."""
