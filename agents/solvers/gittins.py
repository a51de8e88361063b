"""Gittins indices of Beta-Bernoulli arms, on the scale of one trial's reward."""

import math

import numpy as np
from pydantic import Field

from yoked.agents.solvers.base import ActionValues, Solver
from yoked.core.settings import Settings
from yoked.experiment.task import Arrays, Floats

_BATCH_SIZE = 64
_MAX_ITERATION_COUNT = 50
_TOLERANCE = 1e-7


class GittinsSettings(Settings):
    gamma: float = Field(default=0.95, ge=0, le=0.999)
    """The discount factor per trial."""


class GittinsIndices:
    """A memo of indices: the maximum ratio of discounted wins to pulls over all stopping rules."""

    def __init__(self, gamma: float) -> None:
        self.gamma = gamma
        self._cache: dict[complex, float] = {}

    def get_indices(self, alpha: Floats, beta: Floats) -> Floats:
        """Return the index of each Beta(alpha, beta) arm, in the shape of `alpha`."""
        # A complex number packs both parameters into one sortable, hashable key.
        unique_keys, inverse = np.unique(alpha + 1j * beta, return_inverse=True)
        missing_keys = np.array([key for key in unique_keys.tolist() if key not in self._cache])
        for start in range(0, len(missing_keys), _BATCH_SIZE):
            batch_keys = missing_keys[start : start + _BATCH_SIZE]
            batch_indices = self._compute_indices(batch_keys.real, batch_keys.imag)
            self._cache.update(zip(batch_keys.tolist(), batch_indices.tolist(), strict=True))
        unique_indices = np.array([self._cache[key] for key in unique_keys.tolist()])
        return np.asarray(unique_indices[inverse])

    def _compute_indices(self, alpha: Floats, beta: Floats) -> Floats:
        """Apply Dinkelbach's method to arms of shape (arm_count,).

        Each iteration finds the best stopping rule at a cost per pull, and then sets that cost to
        the rule's ratio of wins to pulls.
        """
        gamma = self.gamma
        depth = math.ceil(5 / (1 - gamma)) + 10
        concentration = alpha + beta
        # The posterior's alpha by further wins, shape (depth + 1, arm_count).
        posterior_alpha = np.arange(depth + 1)[:, None] + alpha
        pull_cost = alpha / concentration + 0.5 * gamma**4 / np.sqrt(concentration + 1)
        for _ in range(_MAX_ITERATION_COUNT):
            # `totals`, shape (2, pull_count + 1, arm_count), holds the discounted net reward and
            # the discounted number of pulls after continuing. Learning stops at `depth`.
            net_reward = posterior_alpha / (concentration + depth) - pull_cost
            totals = np.array([net_reward, np.ones_like(net_reward)]) / (1 - gamma)
            for pull_count in reversed(range(depth)):
                is_continued = totals[0] > 0
                next_totals = totals * (gamma * is_continued)
                win_probability = posterior_alpha[: pull_count + 1] / (concentration + pull_count)
                totals = next_totals[:, :-1] + win_probability * np.diff(next_totals, axis=1)
                totals[0] += win_probability - pull_cost
                totals[1] += 1
            correction = totals[0, 0] / totals[1, 0]
            pull_cost = pull_cost + correction
            if np.abs(correction).max() < _TOLERANCE:
                break
        return np.asarray(pull_cost)


class GittinsSolver(Solver):
    """One arm, whose Q is that of the restart-in-state problem. States hold `alpha` and `beta`."""

    def __init__(self, gamma: float) -> None:
        self.gamma = gamma
        self.indices = GittinsIndices(gamma)

    def compute_values(self, state: Arrays) -> ActionValues:
        alpha = state["alpha"][:, None]
        beta = state["beta"][:, None]
        win_probability = alpha / (alpha + beta)
        q_values = self.indices.get_indices(alpha, beta) / (1 - self.gamma)
        return ActionValues(iev=win_probability, fev=q_values - win_probability)
