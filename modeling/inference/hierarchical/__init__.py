"""Hierarchical fits: all players at once, as samples from the populations of their groups."""
