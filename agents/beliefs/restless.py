"""The belief about a restless bandit, which for drifting win probabilities is held on a grid."""

import numpy as np
lazy from scipy.special import ive

from yoked.agents.beliefs.base import Belief
from yoked.agents.beliefs.normal import NormalBelief
from yoked.experiment.task import Arrays, Bools, Floats
from yoked.experiment.tasks.restless import Restless

_INTERVAL_COUNT = 100
_GRID = np.linspace(0, 1, _INTERVAL_COUNT + 1)


class DriftingProbabilityBelief(Belief):
    """A posterior over each arm's win probability on a grid. `mean` is the expected payoff."""

    def __init__(self, task: Restless, episode_count: int) -> None:
        self._task = task
        self._transitions = _compute_decay_matrix(task) @ _compute_step_matrix(task.drift_sd)
        prior = np.ones(len(_GRID))
        prior[[0, -1]] = 0.5
        self._set_weights(np.tile(prior / prior.sum(), (task.arms, episode_count, 1)))

    def _set_weights(self, weights: Floats) -> None:
        """`weights` has shape (arm_count, episode_count, grid_size)."""
        self._weights = weights
        payoffs = self._to_payoffs(_GRID)
        self.mean = weights @ payoffs
        self.variance = (weights @ payoffs**2 - self.mean**2).clip(0)

    def _to_payoffs(self, probabilities: Floats) -> Floats:
        return self._task.loss + (self._task.win - self._task.loss) * probabilities

    def update(self, chosen: Bools, reward: Floats) -> None:
        likelihoods = np.where(reward[:, None] == self._task.win, _GRID, 1 - _GRID)
        weights = np.where(chosen[..., None], self._weights * likelihoods, self._weights)
        self._set_weights(weights / weights.sum(axis=2, keepdims=True) @ self._transitions)

    def compute_quantiles(self, probabilities: Floats) -> Floats:
        cumulative_weights = self._weights.cumsum(axis=2)
        indices = (cumulative_weights[..., :-1] <= probabilities[..., None]).sum(axis=2)[..., None]
        excesses = np.take_along_axis(cumulative_weights, indices, 2) - probabilities[..., None]
        # Spreading each weight over its interval prevents ties between arms.
        offsets = 0.5 - excesses / np.take_along_axis(self._weights, indices, 2).clip(1e-300)
        return self._to_payoffs((indices + offsets)[..., 0] / _INTERVAL_COUNT)

    @property
    def state(self) -> Arrays:
        """`means` and `sds`, each of shape (episode_count, arm_count)."""
        return {"means": self.mean.T, "sds": np.sqrt(self.variance.T)}


def _compute_decay_matrix(task: Restless) -> Floats:
    """Return the weights that interpolate each grid point's decayed value, one point per row."""
    decayed_values = task.center + task.decay * (_GRID - task.center)
    return np.asarray((1 - np.abs(decayed_values[:, None] - _GRID) * _INTERVAL_COUNT).clip(0))


def _compute_step_matrix(drift_sd: float) -> Floats:
    """Return the transition probabilities of a step that is clipped to the grid.

    The discrete Gaussian kernel has the exact variance even if `drift_sd` is below the spacing.
    """
    indices = np.arange(len(_GRID))
    variance = (drift_sd * _INTERVAL_COUNT) ** 2
    transitions: Floats = ive(indices[:, None] - indices, variance)
    # The kernel is symmetric, so steps of 0 or less have probability (1 + P(0)) / 2.
    kernel = transitions[0].copy()
    lower_tails = ((1 + kernel[0]) / 2 - (kernel.cumsum() - kernel)).clip(0)
    transitions[:, 0] = lower_tails
    transitions[:, -1] = lower_tails[::-1]
    return transitions


def make_restless_belief(task: Restless, episode_count: int) -> Belief:
    if task.payoff == "bernoulli":
        return DriftingProbabilityBelief(task, episode_count)
    return NormalBelief(task, episode_count)
