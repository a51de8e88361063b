"""Errors, settings, registries, files and progress: the lowest layer."""
