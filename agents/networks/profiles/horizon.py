"""Training on the horizon task."""

from yoked.agents.networks.profiles.base import TrainingProfile

# A discount of 0 per trial counts the rewards within a game in full, and ignores later games.
PROFILE = TrainingProfile(
    recipe_overrides={"discount": 0.0},
    explorer_overrides={
        "symmetric": True,
        "gae": 0.9,
        "training_trials": 45,
        "batch": 256,
        "entropy": 0.005,
        "final_entropy": 0.0005,
    },
    learned_settings=("base_means", "differences", "noise_sd"),
)
