"""Training on the beads task."""

from yoked.agents.networks.profiles.base import TrainingProfile

# A discount of 0 per trial counts the rewards within a trial in full, and ignores later trials.
PROFILE = TrainingProfile(recipe_overrides={"discount": 0.0}, learned_settings=("q", "cost"))
