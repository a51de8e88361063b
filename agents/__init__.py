"""Artificial players: heuristics, optimal players and recurrent networks."""
