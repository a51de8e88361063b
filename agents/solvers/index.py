"""Approximate values for bandits that have no exact solver, and that splines do not suit.

An arm's index is the constant payoff that is worth as much as sampling the arm some more times
and then keeping the better of the two until the horizon. Splines fail here, because without drift
or replacement their errors accumulate over the trials, and because they treat all arms alike.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import special

from yoked.agents.solvers.base import ActionValues, Solver, sum_geometric_series
from yoked.agents.solvers.counts import compute_win_probabilities
from yoked.agents.solvers.designs import compute_best_offered_values, compute_choice_rates
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.designs import DesignedArms

_SAMPLE_COUNT_GRID_SIZE = 24
_MARGINS = np.geomspace(6, 1e-6, 2000)
_DENSITIES = np.exp(-(_MARGINS**2) / 2) / np.sqrt(2 * np.pi)
_RELATIVE_EXCESSES = _DENSITIES / _MARGINS - special.ndtr(-_MARGINS)
"""``E[max(Z - margin, 0)] / margin`` for a standard normal Z. It increases along the grid."""


class _Posterior(NamedTuple):
    """The belief about each arm's mean payoff. Arrays have shape (state_count, arm_count)."""

    means: Floats
    sds: Floats
    effective_pull_counts: Floats
    """The number of observations that would give the same precision."""


class _IndexSolver[TaskT: DesignedArms](Solver):
    def __init__(self, task: TaskT, gamma: float) -> None:
        self.task = task
        self.gamma = gamma
        # The candidate numbers of further samples, shape (candidate_count, 1, 1).
        grid = np.geomspace(1, task.trial_count, _SAMPLE_COUNT_GRID_SIZE)
        self._sample_counts = np.unique(grid.round())[:, None, None]

    @property
    def approximation(self) -> str:
        return "an index approximation, in which each arm is valued against a sure payoff"

    @abstractmethod
    def _compute_posterior(self, state: Arrays) -> _Posterior: ...

    def compute_values(self, state: Arrays) -> ActionValues:
        means, sds, pull_counts = self._compute_posterior(state)
        later_counts = (self.task.trial_count - 1.0 - state["trial"]).clip(0)[:, None]
        sampling_weight = sum_geometric_series(self.gamma, self._sample_counts)
        exploitation_weight = (self._weigh_choices(later_counts, sds) - sampling_weight).clip(1e-12)
        # At the index, sampling_weight * margin = exploitation_weight * E[max(Z - margin, 0)].
        margins = np.interp(
            sampling_weight / exploitation_weight, _RELATIVE_EXCESSES, _MARGINS, right=0
        )
        # The SD of the change that sampling makes to the posterior mean, as a fraction of `sds`.
        sd_fractions = np.sqrt(self._sample_counts / (self._sample_counts + pull_counts))
        bonuses = sds * (margins * sd_fractions).max(axis=0)
        return ActionValues(iev=means, fev=bonuses + self._sum_greedy_future(later_counts, means))

    def _weigh_choices(self, later_counts: Floats, sds: Floats) -> Floats:
        """Return the discounted number of choices, from this one on, that a sample can inform."""
        drift_sd = self.task.process.drift_sd
        if drift_sd:
            # Information lasts about as long as the drift takes to add the current variance.
            later_counts = np.minimum(later_counts, (sds / drift_sd) ** 2)
        total_weight = sum_geometric_series(self.gamma, later_counts + 1)
        if not self.task.has_offers:
            return total_weight
        return 1 + (total_weight - 1) * compute_choice_rates(self.task)

    def _sum_greedy_future(self, later_counts: Floats, means: Floats) -> Floats:
        """Return the value of always taking the highest mean on offer, shape (state_count, 1)."""
        process = self.task.process
        best_means = compute_best_offered_values(self.task, means)[:, None]
        center_weight = sum_geometric_series(self.gamma, later_counts + 1) - 1
        mean_weight = sum_geometric_series(self.gamma * process.decay, later_counts + 1) - 1
        return mean_weight * best_means + (center_weight - mean_weight) * process.center


class BernoulliIndexSolver(_IndexSolver[Bandit]):
    """Its states hold `counts` and `trial`."""

    def _compute_posterior(self, state: Arrays) -> _Posterior:
        task = self.task
        probabilities = compute_win_probabilities(state["counts"], task.beta_priors)
        concentrations = (state["counts"] + task.beta_priors).sum(axis=-1)
        payoff_range = task.win - task.loss
        return _Posterior(
            means=task.loss + payoff_range * probabilities,
            sds=payoff_range * np.sqrt(probabilities * (1 - probabilities) / (concentrations + 1)),
            effective_pull_counts=concentrations,
        )


class NormalIndexSolver(_IndexSolver[DesignedArms]):
    """Its states hold `means`, `sds`, `trial` and any `noise_ratios`."""

    def _compute_posterior(self, state: Arrays) -> _Posterior:
        noise_sds = self.task.process.noise_sd * state.get("noise_ratios", 1.0)
        return _Posterior(
            means=state["means"].astype(float),
            sds=state["sds"],
            effective_pull_counts=(noise_sds / state["sds"].clip(1e-100)) ** 2,
        )
