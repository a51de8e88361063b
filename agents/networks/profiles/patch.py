"""Training on the patch task."""

from yoked.agents.networks.profiles.base import TrainingProfile

PROFILE = TrainingProfile(
    recipe_overrides={"discount": 0.99, "endless": True}, learned_settings=("depletion",)
)
