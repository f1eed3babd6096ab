"""The shipped suites, one TOML file per question."""
