"""The belief about which arm is the best in reversal learning: a hidden Markov filter."""

from typing import NamedTuple

import numpy as np

from yoked.agents.beliefs.base import Belief
from yoked.experiment.kalman import Values
from yoked.experiment.task import Arrays, Bools, Floats
from yoked.experiment.tasks.reversal import Reversal

_MIN_PROBABILITY = 1e-300
"""Makes the posterior uniform after an outcome that the assumed process rules out."""
_TIE_BREAKING_SCALE = 1e-9


class ReversalFilter(NamedTuple):
    """The assumed `chance` and `hazard`. All arrays have the arm as their first axis."""

    chance: Values
    hazard: Values

    def compute_win_probabilities(self, best_probabilities: Floats) -> Floats:
        """Return each arm's probability of winning, given its probability of being the best."""
        return np.asarray(1 - self.chance + (2 * self.chance - 1) * best_probabilities)

    def update(self, best_probabilities: Floats, chosen: Bools, is_win: Bools | bool) -> Floats:
        """Condition on the outcome of the `chosen` arm, if any, and apply one trial's hazard."""
        # A win supports the chosen arm, and a loss all the others.
        likelihoods = np.where(chosen == is_win, self.chance, 1 - self.chance)
        likelihoods = np.where(chosen.any(axis=0), likelihoods, 1.0)
        joint_probabilities = best_probabilities * likelihoods + _MIN_PROBABILITY
        posterior = joint_probabilities / joint_probabilities.sum(axis=0)
        after_reversal = np.roll(posterior, 1, axis=0)
        return np.asarray((1 - self.hazard) * posterior + self.hazard * after_reversal)


class ReversalBelief(Belief):
    """The exact posterior under the task's settings.

    Attributes
    ----------
    best_probabilities : ndarray, shape (arm_count, episode_count)
        The probability that each arm is the best in the next trial.
    """

    def __init__(self, task: Reversal, episode_count: int) -> None:
        self._task = task
        self._filter = ReversalFilter(task.chance, task.hazard)
        self._set_probabilities(np.full((task.arms, episode_count), 1 / task.arms))

    def _set_probabilities(self, best_probabilities: Floats) -> None:
        task = self._task
        self.best_probabilities = best_probabilities
        self.mean = self._compute_means(best_probabilities)
        mean_difference = (task.win - task.loss) * (2 * task.chance - 1)
        self.variance = mean_difference**2 * best_probabilities * (1 - best_probabilities).clip(0)

    def _compute_means(self, best_probabilities: Floats) -> Floats:
        return self._task.compute_means(self._filter.compute_win_probabilities(best_probabilities))

    def update(self, chosen: Bools, reward: Floats) -> None:
        is_win = reward == self._task.win
        self._set_probabilities(self._filter.update(self.best_probabilities, chosen, is_win))

    def compute_quantiles(self, probabilities: Floats) -> Floats:
        """A mean has only two possible values, so `probabilities` also break ties."""
        is_best = probabilities > 1 - self.best_probabilities
        return self._compute_means(is_best + _TIE_BREAKING_SCALE * probabilities)

    @property
    def state(self) -> Arrays:
        """`belief`, the probability that each arm is the best, shape (episode_count, arm_count)."""
        return {"belief": self.best_probabilities.T}
