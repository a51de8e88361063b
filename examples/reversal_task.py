"""A custom task: reversal learning, in which the best arm changes without a cue.

yoked run reversal --player model:delta+P --episodes 5 --plugin examples/reversal_task.py
"""

from typing import ClassVar

import numpy as np
from pydantic import Field

import yoked


@yoked.register_task
class Reversal(yoked.Arms):
    """A subclass of Arms inherits a bandit's rules, screen, measures and models."""

    name: ClassVar[str] = "reversal"

    arms: int = Field(default=2, ge=2, le=10)
    """Number of arms."""
    trials: int = Field(default=200, ge=1)
    """Trials per episode."""
    chance: float = Field(default=0.8, ge=0.5, le=1)
    """The probability that the best arm wins, and that each other arm loses."""
    hazard: float = Field(default=0.05, ge=0, le=1)
    """The probability per trial that the next arm becomes the best."""

    def draw(self, rng: np.random.Generator, episodes: int) -> dict[str, np.ndarray]:
        """Return `means` and `payoffs`, each of shape (episodes, trials, arms)."""
        reversal_counts = (rng.random((episodes, self.trials)) < self.hazard).cumsum(axis=1)
        best_arms = (rng.integers(self.arms, size=(episodes, 1)) + reversal_counts) % self.arms
        is_best = best_arms[..., None] == np.arange(self.arms)
        means = np.where(is_best, self.chance, 1 - self.chance)
        return {"means": means, "payoffs": (rng.random(means.shape) < means).astype(float)}


if __name__ == "__main__":
    yoked.check_task(Reversal)
    print("The task passes its check.")
