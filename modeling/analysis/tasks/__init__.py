"""The analyses that are specific to one task, and their registry."""
