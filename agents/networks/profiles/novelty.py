"""Training on the novelty bandit."""

from yoked.agents.networks.profiles.base import TrainingProfile

PROFILE = TrainingProfile(
    explorer_overrides={"symmetric": True, "endless": True, "discount": 0.9, "gae": 0.3}
)
