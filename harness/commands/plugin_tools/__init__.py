"""Tools for plugin authors: a package to start from, and the contract tests."""
