"""The restless bandit: value iteration for two arms, and otherwise splines or an index.

With two arms, the average of the means only adds a known amount to each value. The state is
therefore the chosen arm's mean minus the other's, and the two variances. The value after a choice
is smooth in all three, and is tabulated on a uniform grid of the difference and on Chebyshev nodes
of the log variances.
"""

from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev
lazy from scipy.special import ndtr

from yoked.agents.solvers.base import (
    ActionValues,
    Solver,
    SolverSettings,
    SolverSpec,
    StateSpaceTooLargeError,
)
from yoked.agents.solvers.cache import load_or_solve
from yoked.agents.solvers.designs import DesignSolver
from yoked.core.errors import YokedError, format_list
from yoked.experiment.task import Arrays, Floats, Ints
from yoked.experiment.tasks.restless import Restless
lazy from yoked.agents.solvers.index import NormalIndexSolver
lazy from yoked.agents.solvers.spline.restless import RestlessSplineSolver

_NODE_COUNT = 12
_NODES = chebyshev.chebpts1(_NODE_COUNT)
_INVERSE_VANDERMONDE = np.linalg.inv(chebyshev.chebvander(_NODES, _NODE_COUNT - 1))
_GRID_SIZE = 481
_GRID_RADIUS_IN_SDS = 7.75
_TOLERANCE = 1e-7
_MAX_SWEEP_COUNT = 20_000


class RestlessSolver(Solver):
    """The exact solver for two arms and an infinite horizon. Its states hold `means` and `sds`.

    Parameters
    ----------
    extra_sds
        Posterior SDs that the table must cover, although play cannot reach them.

    Attributes
    ----------
    difference_grid : ndarray, shape (grid_size,)
        The tabulated differences between the two means.
    """

    def __init__(self, task: Restless, gamma: float, *extra_sds: float) -> None:
        if task.arms != 2:
            raise StateSpaceTooLargeError(
                "the exact solver takes two restless arms; lower arms, or set method=spline"
            )
        if gamma >= 1:
            raise YokedError(
                "the exact restless solver has an infinite horizon, so gamma must be below 1"
            )
        self.task = task
        self.gamma = gamma
        self._max_sd = max(task.stationary_sd, *extra_sds, 1e-6)
        self._min_sd = min(task.drift_sd, *extra_sds, self._max_sd / 2)
        self.difference_grid = np.linspace(-1, 1, _GRID_SIZE) * _GRID_RADIUS_IN_SDS * self._max_sd
        self._grid_spacing = self.difference_grid[1] - self.difference_grid[0]
        self._log_variance_range = 2 * np.log([max(self._min_sd, self._max_sd / 200), self._max_sd])

    def compute_values(self, state: Arrays) -> ActionValues:
        task = self.task
        gamma = self.gamma
        min_sd = float(state["sds"].min())
        max_sd = float(state["sds"].max())
        if max_sd > 1.001 * self._max_sd or min_sd < 0.999 * self._min_sd:
            return RestlessSolver(task, gamma, min_sd, max_sd).compute_values(state)

        means = state["means"]
        # The discounted sum of the average of the two means, which decays towards the center.
        next_offset = (means.mean(axis=1, keepdims=True) - task.center) * task.decay
        common_value = task.center / (1 - gamma) + next_offset / (1 - gamma * task.decay)
        relative_values = self._interpolate_table(means - means[:, ::-1], state["sds"] ** 2)
        return ActionValues(iev=means.astype(float), fev=gamma * (common_value + relative_values))

    def _interpolate_table(self, differences: Floats, variances: Floats) -> Floats:
        """Return the relative value after each choice. All shapes are (state_count, 2)."""
        chosen_weights = self._compute_node_weights(variances)
        other_weights = chosen_weights[:, ::-1]

        def interpolate_variances(grid_indices: Ints) -> Floats:
            node_values = self._table[grid_indices]
            return np.asarray(
                np.einsum("sai,saij,saj->sa", chosen_weights, node_values, other_weights)
            )

        positions = (differences - self.difference_grid[0]) / self._grid_spacing
        lower_indices = positions.astype(int).clip(0, _GRID_SIZE - 2)
        lower_values = interpolate_variances(lower_indices)
        upper_values = interpolate_variances(lower_indices + 1)
        return np.asarray(
            lower_values + (positions - lower_indices) * (upper_values - lower_values)
        )

    @cached_property
    def _table(self) -> Floats:
        """The relative value after a choice, shape (grid_size, node_count, node_count).

        The axes are the difference of means, the chosen arm's variance and the other arm's.
        """
        parameters = (self.task.process, self.gamma, self._log_variance_range.tolist())
        return load_or_solve(self, self.task, parameters, self._run_value_iteration)["future"]

    def _run_value_iteration(self) -> Arrays:
        task = self.task
        gamma = self.gamma
        variances = np.exp(np.interp(_NODES, [-1, 1], self._log_variance_range))
        # A payoff removes this much posterior variance, and moves the posterior mean by as much.
        variance_reductions = variances**2 / (variances + task.max_noise_sd**2)
        # These map the table's nodes to the next trial's variances, shape (node_count, node_count).
        chosen_weights = self._compute_node_weights(
            task.decay**2 * (variances - variance_reductions) + task.drift_sd**2
        )
        other_weights = self._compute_node_weights(task.decay**2 * variances + task.drift_sd**2)
        # Shape (node_count, grid_size, grid_size).
        transitions = np.array(
            [
                self.compute_transition_matrix(task.decay**2 * reduction)
                for reduction in variance_reductions
            ]
        )

        relative_rewards = self.difference_grid[:, None, None] / 2
        table = np.zeros((_GRID_SIZE, _NODE_COUNT, _NODE_COUNT))
        for _ in range(_MAX_SWEEP_COUNT):
            mirrored_table = table[::-1].swapaxes(1, 2)
            stay_q = relative_rewards + gamma * (chosen_weights @ table @ other_weights.T)
            switch_q = -relative_rewards + gamma * (
                chosen_weights @ mirrored_table @ other_weights.T
            )
            state_values = np.maximum(stay_q, switch_q)
            updated_table = (transitions @ state_values.swapaxes(0, 1)).swapaxes(0, 1)
            change = updated_table - table
            # A change that all states share would accumulate as a geometric series; add its sum.
            table = updated_table + change[_GRID_SIZE // 2].mean() * gamma / (1 - gamma)
            if np.ptp(change) < _TOLERANCE * self._max_sd:
                return {"future": table}
        raise YokedError("the restless solver did not converge; lower gamma")

    def compute_transition_matrix(self, variance: float) -> Floats:
        """Return the weights from each difference to the next, shape (grid_size, grid_size).

        A row gives the expectation of a piecewise linear function on the grid, when the difference
        decays and takes a normal step with this `variance`.
        """
        grid = self.difference_grid
        spacing = self._grid_spacing
        # Linear interpolation itself adds a variance of spacing**2 / 6.
        step_sd = np.sqrt(max(variance - spacing**2 / 6, 1e-6 * spacing**2))
        z_scores = (self.task.decay * grid[:, None] - grid) / step_sd
        densities = np.exp(-z_scores * z_scores / 2) / np.sqrt(2 * np.pi)
        # The second differences of E[max(next - grid_point, 0)] are the interpolation weights.
        expected_excesses = step_sd / spacing * (z_scores * ndtr(z_scores) + densities)
        weights = -np.diff(-np.diff(expected_excesses), prepend=1, append=0)
        return np.asarray(weights * (np.abs(weights) > 1e-14))

    def _compute_node_weights(self, variances: Floats) -> Floats:
        """Return the Chebyshev interpolation weights, shape (*variances.shape, node_count)."""
        positions = np.interp(np.log(variances + 1e-300), self._log_variance_range, [-1, 1])
        return np.asarray(chebyshev.chebvander(positions, _NODE_COUNT - 1) @ _INVERSE_VANDERMONDE)


def _list_index_only_settings(task: Restless) -> list[str]:
    """Return the settings of `task` that neither value iteration nor splines can represent."""
    is_present = {
        "payoff=bernoulli": task.payoff == "bernoulli",
        "decay=1": task.payoff == "gaussian" and task.decay == 1,
        "start_sd": task.start_sd is not None,
        "unequal noise": task.has_unequal_noise,
        "forced_rate": task.forced_rate > 0,
        "offered subsets": task.has_subsets,
    }
    return [name for name in is_present if is_present[name]]


def _make_solver(task: Restless, settings: SolverSettings) -> Solver:
    if names := _list_index_only_settings(task):
        if settings.method != "auto":
            raise YokedError(
                f"method={settings.method} cannot solve restless with {format_list(names)}; "
                "set method=auto for an approximation"
            )
        return DesignSolver(NormalIndexSolver(task, settings.get_gamma(default=1.0)))
    solver = _make_standard_solver(task.without_offers(), settings)
    if not task.forced_trials:
        return solver
    return DesignSolver(solver, "computed as if no further forced trial followed")


def _make_standard_solver(task: Restless, settings: SolverSettings) -> Solver:
    if settings.method != "spline":
        try:
            return RestlessSolver(task, settings.get_gamma(default=0.99))
        except StateSpaceTooLargeError:
            if settings.method == "exact":
                raise
    return RestlessSplineSolver(task, settings.get_gamma(default=1.0))


SOLVER_SPEC = SolverSpec(_make_solver, setting_names={"gamma", "method"})
