"""Cognitive models, their Stan programs, fits and reports."""
