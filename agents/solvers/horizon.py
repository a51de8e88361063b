"""The horizon task, by backward induction over the two arms' observed means.

The prior is the task's list of pairs of means, and payoffs are taken as normal, without rounding or
limits. The tables hold expected regrets. Multiplied by the density of the observed means, their
expectation over an arm's next payoff is a Gaussian smoothing along that arm's axis, because the
mean of n payoffs given that of n + 1 is normal, whatever the arm's true mean.
"""

import math

import numpy as np
lazy from scipy.ndimage import map_coordinates
lazy from scipy.special import softmax

from yoked.agents.solvers.base import (
    ActionValues,
    Solver,
    SolverSettings,
    SolverSpec,
    check_table_size,
)
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.horizon import MAX_GAME_LENGTH, Horizon

type _PlayCounts = tuple[int, ...]

_NODES_PER_SD = MAX_GAME_LENGTH
"""The narrowest smoothing kernel then spans at least one node per SD."""
_MARGIN_IN_SDS = 4


class HorizonSolver(Solver):
    """Its states hold `step` and the shown entries. Values count only the current game.

    A forced decision has no future value: it is NaN for the arm on offer.
    """

    def __init__(self, task: Horizon) -> None:
        self.task = task
        self._mean_pairs = task.mean_pairs
        self._spacing = task.noise_sd / _NODES_PER_SD
        minimum = self._mean_pairs.min() - _MARGIN_IN_SDS * task.noise_sd
        maximum = self._mean_pairs.max() + _MARGIN_IN_SDS * task.noise_sd
        node_count = math.ceil((maximum - minimum) / self._spacing) + 1
        state_count = (node_count * task.max_game_length) ** 2
        check_table_size("this horizon task", state_count, "raise noise_sd, or shorten horizons")
        self._grid = minimum + self._spacing * np.arange(node_count)
        self._tables: dict[tuple[_PlayCounts, int], Floats] = {}

    def compute_values(self, state: Arrays) -> ActionValues:
        task = self.task
        play_counts = state["play_count"]
        observed_means = task.compute_observed_means(state)
        # Shape (state_count, pair_count, 2).
        z_scores = (observed_means[:, None] - self._mean_pairs) / task.noise_sd
        posterior = softmax(-0.5 * (play_counts[:, None] * z_scores**2).sum(axis=2), axis=1)

        later_counts = task.count_remaining_choices(state["step"], state["horizon"]) - 1
        later_counts = np.where(state["forced"], 0, later_counts)
        best_means = posterior @ self._mean_pairs.max(axis=1)
        future_values = np.column_stack([later_counts * best_means] * 2)
        table_keys = np.column_stack([play_counts, later_counts])
        for *counts, later_count in set(map(tuple, table_keys[later_counts > 0].tolist())):
            is_selected = (table_keys == [*counts, later_count]).all(axis=1)
            coordinates = (observed_means[is_selected].T - self._grid[0]) / self._spacing
            for arm, table in enumerate(self._get_future_regrets(tuple(counts), later_count)):
                regrets = map_coordinates(table, coordinates, order=1, mode="nearest")
                future_values[is_selected, arm] -= regrets
        future_values[state["forced"]] = np.nan
        future_values[~state["offered"]] = -np.inf
        return ActionValues(posterior @ self._mean_pairs, future_values)

    def find_optimal_actions(self, state: Arrays) -> Floats:
        is_forced = state["forced"][:, None]
        return np.where(is_forced, state["offered"], super().find_optimal_actions(state))

    def _get_future_regrets(self, play_counts: _PlayCounts, later_count: int) -> Floats:
        """Return the optimal expected regret of the `later_count` choices after choosing each arm.

        Returns
        -------
        ndarray, shape (2, node_count, node_count)
            By the chosen arm, and the observed means of arms 0 and 1.
        """
        key = (play_counts, later_count)
        if key not in self._tables:
            first_count, second_count = play_counts
            after_first = self._weigh_regrets((first_count + 1, second_count), later_count)
            after_second = self._weigh_regrets((first_count, second_count + 1), later_count)
            weighted_regrets = np.array(
                [
                    self._make_smoothing_matrix(first_count) @ after_first,
                    after_second @ self._make_smoothing_matrix(second_count).T,
                ]
            )
            density = self._sum_over_pairs(play_counts, np.ones(len(self._mean_pairs)))
            self._tables[key] = weighted_regrets / np.maximum(density, np.finfo(float).tiny)
        return self._tables[key]

    def _weigh_regrets(self, play_counts: _PlayCounts, choice_count: int) -> Floats:
        """Return the optimal expected regret of `choice_count` choices, times the density."""
        pair_regrets = self._mean_pairs.max(axis=1) - self._mean_pairs.T
        weighted_regrets = np.array(
            [self._sum_over_pairs(play_counts, row) for row in pair_regrets]
        )
        if choice_count > 1:
            density = self._sum_over_pairs(play_counts, np.ones(len(self._mean_pairs)))
            weighted_regrets += density * self._get_future_regrets(play_counts, choice_count - 1)
        return np.asarray(weighted_regrets.min(axis=0))

    def _sum_over_pairs(self, play_counts: _PlayCounts, weights: Floats) -> Floats:
        """Return the sum over pairs of `weights` times the density of the observed means."""
        first_densities, second_densities = (
            self._compute_densities(means, self.task.noise_sd / math.sqrt(count))
            if count
            else np.ones((len(self._grid), len(means)))
            for means, count in zip(self._mean_pairs.T, play_counts, strict=True)
        )
        return np.asarray((first_densities * weights) @ second_densities.T)

    def _make_smoothing_matrix(self, play_count: int) -> Floats:
        """Return the quadrature weights of an arm's next observed mean, for each current one."""
        if not play_count:
            return np.full((len(self._grid), len(self._grid)), self._spacing)
        kernel_sd = self.task.noise_sd / math.sqrt(play_count * (play_count + 1))
        return self._spacing * self._compute_densities(self._grid, kernel_sd)

    def _compute_densities(self, means: Floats, sd: float) -> Floats:
        """Return normal densities at the grid's nodes, shape (node_count, len(means))."""
        z_scores = (self._grid[:, None] - means) / sd
        return np.asarray(np.exp(-0.5 * z_scores**2) / (sd * math.sqrt(2 * math.pi)))


def _make_solver(task: Horizon, settings: SolverSettings) -> Solver:
    return HorizonSolver(task)


SOLVER_SPEC = SolverSpec(_make_solver, fixed_settings={"gamma": 1})
