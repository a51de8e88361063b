"""Training on reversal learning."""

from yoked.agents.networks.profiles.base import TrainingProfile

PROFILE = TrainingProfile(
    explorer_overrides={"endless": True, "discount": 0.5, "gae": 0.3},
    learned_settings=("chance", "hazard"),
)
