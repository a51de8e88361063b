"""Statistics on records and fits: group tests, model selection, checks, recovery and power."""
