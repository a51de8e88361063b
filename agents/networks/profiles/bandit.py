"""Training on the stationary bandit."""

from yoked.agents.networks.profiles.base import TrainingProfile
from yoked.agents.networks.profiles.designs import select_input_task

PROFILE = TrainingProfile(
    explorer_overrides={"symmetric": True, "gae": 0.3, "updates": 1500},
    select_input_task=select_input_task,
)
