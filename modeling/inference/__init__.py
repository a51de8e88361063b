"""Fitting models to records, and the stored results."""
