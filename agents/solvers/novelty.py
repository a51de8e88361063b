"""The novelty bandit, solved exactly for a player who counts at most `count_cap` outcomes per arm.

Between replacements the counts only increase, so one backward sweep gives every value from the
values of the states that have a new arm. Only those are iterated on. The arms are exchangeable,
so the table holds only states whose pull counts are in ascending order.
"""

import math
from collections import deque
from functools import cached_property, reduce
from itertools import combinations_with_replacement

import numpy as np

from yoked.agents.solvers.base import (
    ActionValues,
    Solver,
    SolverSettings,
    SolverSpec,
    StateSpaceTooLargeError,
    check_table_size,
)
from yoked.agents.solvers.cache import load_or_solve
from yoked.agents.solvers.counts import (
    CountTable,
    PullCounts,
    average_outcomes,
    compute_pull_values,
    compute_successor_counts,
    compute_win_probabilities,
    tabulate_win_probabilities,
)
from yoked.core.errors import YokedError
from yoked.core.progress import make_progress_bar
from yoked.experiment.task import Arrays, Floats, Ints
from yoked.experiment.tasks.novelty import Novelty
lazy from yoked.agents.solvers.spline.novelty import NoveltySplineSolver

_DEFAULT_GAMMA = 0.95
_TOLERANCE = 2e-6
_MAX_SWEEP_COUNT = 2000
_ANDERSON_HISTORY_LENGTH = 6


class NoveltySolver(Solver):
    """Its states hold `counts`. The horizon is infinite."""

    def __init__(self, task: Novelty, gamma: float, count_cap: int) -> None:
        if gamma >= 1:
            raise YokedError("the novelty solver has an infinite horizon, so gamma must be below 1")
        self.task = task
        self.gamma = gamma
        self.count_cap = count_cap
        check_table_size(
            f"a novelty bandit with {task.arms} arms and count_cap={count_cap}",
            _estimate_table_size(task.arms, count_cap),
            "lower count_cap or arms, or set method=spline",
        )

    def compute_values(self, state: Arrays) -> ActionValues:
        priors = self.task.beta_priors
        count_cap = self.count_cap
        win_probabilities = compute_win_probabilities(state["counts"], priors)

        # An arm past the cap is represented by the counts at the cap with the nearest mean.
        is_capped = state["counts"].sum(axis=2, keepdims=True) >= count_cap
        equivalent_wins = win_probabilities * (count_cap + priors.sum(axis=1)) - priors[:, 0]
        capped_wins = equivalent_wins.round().clip(0, count_cap)
        capped_counts = np.stack([capped_wins, count_cap - capped_wins], axis=2).astype(np.int64)
        counts = np.where(is_capped, capped_counts, state["counts"])

        # Pulling a capped arm leaves the counts unchanged.
        successors = np.where(
            is_capped[..., None, None], counts[:, None, None], compute_successor_counts(counts)
        )
        successor_values = self._table.get_values(_sort_arms(np.asarray(successors, np.int64)))
        return ActionValues(
            iev=win_probabilities, fev=average_outcomes(win_probabilities, successor_values)
        )

    @cached_property
    def _table(self) -> CountTable:
        """`gamma` times the value of each state, just before an arm may be replaced."""
        task = self.task
        iteration = _ValueIteration(task, self.gamma, self.count_cap)
        parameters = (task.arms, task.prior, task.replace_prob, self.gamma, self.count_cap)
        solution = load_or_solve(self, task, parameters, iteration.find_fixed_point)
        iteration.run_sweep(solution["fresh"])
        return iteration.table


def _estimate_table_size(arm_count: int, count_cap: int) -> float:
    """Return the approximate number of states with ascending pull counts, plus their index."""
    arm_state_count = math.comb(min(count_cap, 10**4) + 2, 2)
    state_count = math.comb(arm_state_count + count_cap + arm_count, min(arm_count, 30))
    index_size = float(min(count_cap + 1, 1000)) ** arm_count
    return float(state_count) + index_size


def _sort_arms(counts: Ints) -> Ints:
    """Sort the arms of `counts`, shape (..., arm_count, 2), by their pull counts."""
    arm_order = counts.sum(axis=-1).argsort(axis=-1)
    return np.take_along_axis(counts, arm_order[..., None], axis=-2)


def _make_sorted_table(arm_count: int, count_cap: int) -> CountTable:
    return CountTable(list(combinations_with_replacement(range(count_cap + 1), arm_count)))


class _ValueIteration:
    """Iterates on the values of the states with a new arm, indexed by the other arms' counts."""

    def __init__(self, task: Novelty, gamma: float, count_cap: int) -> None:
        self.task = task
        self.gamma = gamma
        self.count_cap = count_cap
        self.table = _make_sorted_table(task.arms, count_cap)
        self._new_arm_table = _make_sorted_table(task.arms - 1, count_cap)
        self._win_probabilities = tabulate_win_probabilities(task.beta_priors, count_cap)
        # The discount factor times the probability that no arm is replaced.
        self._survival_discount = gamma * (1 - task.replace_prob)

    def find_fixed_point(self) -> Arrays:
        """Iterate with Anderson acceleration, which extrapolates from the latest sweeps."""
        initial_value = self.task.process.center / (1 - self.gamma)
        estimate = np.full_like(self._new_arm_table.values, initial_value)
        # The minimum fraction of the error that a sweep removes.
        error_reduction = (1 - self.gamma) / (1 - self._survival_discount)
        results: deque[Floats] = deque(maxlen=_ANDERSON_HISTORY_LENGTH)
        residuals: deque[Floats] = deque(maxlen=_ANDERSON_HISTORY_LENGTH)
        with make_progress_bar("Solving", None, "sweep") as progress_bar:
            for _ in range(_MAX_SWEEP_COUNT):
                result = self.run_sweep(estimate)
                residual = result - estimate
                if np.abs(residual).max() < _TOLERANCE * error_reduction:
                    return {"fresh": result}
                results.append(result)
                residuals.append(residual)
                residual_steps = np.diff(residuals, axis=0)
                gram_matrix = residual_steps @ residual_steps.T
                coefficients = np.linalg.lstsq(gram_matrix, residual_steps @ residual)[0]
                estimate = result - coefficients @ np.diff(results, axis=0)
                progress_bar.update()
        raise YokedError("the novelty solver did not converge; lower gamma")

    def run_sweep(self, new_arm_values: Floats) -> Floats:
        """Fill `table` from the values of the states with a new arm, and return their update."""
        replacement_discount = self.gamma * self.task.replace_prob / self.task.arms
        self._new_arm_table.values[:] = new_arm_values * replacement_discount
        updated_blocks = []
        for pull_counts, block in reversed(self.table.blocks.items()):
            replacement_values = self._sum_replacement_values(pull_counts)
            state_values = self._maximize_over_arms(pull_counts, replacement_values)
            np.multiply(state_values, self._survival_discount, out=block)
            block += replacement_values
            if pull_counts[0] == 0:
                updated_blocks.append(state_values.ravel())
        return np.concatenate(updated_blocks[::-1])

    def _sum_replacement_values(self, pull_counts: PullCounts) -> Floats:
        """Return the part of a block's values that comes from replacing any one arm."""
        terms = []
        for arm in range(len(pull_counts)):
            block = self._new_arm_table.blocks[pull_counts[:arm] + pull_counts[arm + 1 :]]
            # This inserts the replaced arm's axis, faster than np.expand_dims does.
            terms.append(block[(slice(None),) * arm + (None,)])
        return reduce(np.add, terms)

    def _maximize_over_arms(self, pull_counts: PullCounts, replacement_values: Floats) -> Floats:
        """Return the value of the best pull in each state of a block."""
        state_values = None
        for arm, pull_count in enumerate(pull_counts):
            win_probability = self._win_probabilities[arm][pull_count]
            if pull_count == self.count_cap:
                # The state cannot change until a replacement, so its value is a geometric series.
                q_values = (win_probability + replacement_values) / (1 - self._survival_discount)
            else:
                # Incrementing the last arm with this pull count keeps the counts ascending.
                last_arm = arm + pull_counts[arm:].count(pull_count) - 1
                next_key = (*pull_counts[:last_arm], pull_count + 1, *pull_counts[last_arm + 1 :])
                next_block = self.table.blocks[next_key].swapaxes(arm, last_arm)
                q_values = compute_pull_values(next_block, arm, win_probability)
            if state_values is None:
                state_values = q_values
            else:
                np.maximum(state_values, q_values, out=state_values)
        assert state_values is not None
        return state_values


def _make_solver(task: Novelty, settings: SolverSettings) -> Solver:
    gamma = settings.get_gamma(_DEFAULT_GAMMA)
    if settings.method != "spline":
        try:
            return NoveltySolver(task, gamma, settings.count_cap)
        except StateSpaceTooLargeError:
            if settings.method == "exact" or "count_cap" in settings.model_fields_set:
                raise
    return NoveltySplineSolver(task, gamma)


SOLVER_SPEC = SolverSpec(_make_solver, setting_names={"gamma", "method", "count_cap"})
