"""Cognitive models: parameters, priors, terms and the NumPy likelihood."""
