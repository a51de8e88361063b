"""Reversal learning, as a function of the belief about which arm is the best."""

import math
from collections.abc import Iterator

import numpy as np

from yoked.agents.beliefs.reversal import ReversalFilter
from yoked.agents.solvers.base import ActionValues, Solver, SolverSettings, SolverSpec
from yoked.experiment.task import Arrays, Floats, Ints
from yoked.experiment.tasks.reversal import Reversal

_BELIEF_GRID = np.linspace(0, 1, 2001)
_MAX_BACKUP_COUNT = 1000
"""Beyond this many trials, each further one adds the same value."""
_MAX_LEAF_COUNT = 250
"""The maximum number of sequences of choices and outcomes in a lookahead."""


class _ReversalSolver(Solver):
    """Its states hold `belief` and `trial`. Inside, beliefs have shape (arm_count, state_count)."""

    def __init__(self, task: Reversal) -> None:
        self.task = task
        self._filter = ReversalFilter(task.chance, task.hazard)

    @property
    def approximation(self) -> str:
        if self.task.has_constant_hazard:
            return ""
        return f"those of a player who assumes a constant hazard of {self.task.hazard:g}"

    def _compute_means(self, beliefs: Floats) -> Floats:
        return self.task.compute_means(self._filter.compute_win_probabilities(beliefs))

    def _iterate_outcomes(self, beliefs: Floats, arm: int) -> Iterator[tuple[Floats, Floats]]:
        """Yield the probability and the next beliefs of a win of `arm`, and then of a loss."""
        chosen = np.arange(self.task.arms)[:, None] == arm
        win_probabilities = self._filter.compute_win_probabilities(beliefs[arm])
        yield win_probabilities, self._filter.update(beliefs, chosen, is_win=True)
        yield 1 - win_probabilities, self._filter.update(beliefs, chosen, is_win=False)

    def _count_later_trials(self, state: Arrays) -> Ints:
        return np.asarray((self.task.trials - 1 - state["trial"]).clip(0))


class TwoArmSolver(_ReversalSolver):
    """Both arms are equally informative and so have one future value, and greedy choice is optimal.

    That value comes from backward induction on a grid of the belief in arm 0.
    """

    def __init__(self, task: Reversal) -> None:
        super().__init__(task)
        beliefs = np.array([_BELIEF_GRID, 1 - _BELIEF_GRID])
        best_means = self._compute_means(beliefs).max(axis=0)
        # The value of each belief on the grid, by the number of remaining trials.
        self._values = [np.zeros_like(best_means)]
        for _ in range(min(task.trials, _MAX_BACKUP_COUNT)):
            self._values.append(best_means + self._compute_expectation(beliefs, self._values[-1]))

    def _compute_expectation(self, beliefs: Floats, grid_values: Floats) -> Floats:
        """Return the expectation of `grid_values` at the beliefs of the next trial."""
        weighted_values = [
            probabilities * np.interp(next_beliefs[0], _BELIEF_GRID, grid_values)
            for probabilities, next_beliefs in self._iterate_outcomes(beliefs, arm=0)
        ]
        return np.asarray(sum(weighted_values))

    def compute_values(self, state: Arrays) -> ActionValues:
        beliefs = state["belief"].T
        later_counts = self._count_later_trials(state)
        future_values = np.empty(len(later_counts))
        for later_count in np.unique(later_counts).tolist():
            backup_count = min(later_count, _MAX_BACKUP_COUNT)
            extrapolation = (later_count - backup_count) * (self._values[-1] - self._values[-2])
            is_selected = later_counts == later_count
            future_values[is_selected] = self._compute_expectation(
                beliefs[:, is_selected], self._values[backup_count] + extrapolation
            )
        return ActionValues(self._compute_means(beliefs).T, np.column_stack([future_values] * 2))


class LookaheadSolver(_ReversalSolver):
    """For more than two arms: an exhaustive search of the next few trials."""

    def __init__(self, task: Reversal) -> None:
        super().__init__(task)
        self._depth = int(math.log(_MAX_LEAF_COUNT, 2 * task.arms))

    @property
    def approximation(self) -> str:
        if self.task.trials <= self._depth + 1:
            return super().approximation
        return f"those of a lookahead over only the next {self._depth + 1} trials"

    def compute_values(self, state: Arrays) -> ActionValues:
        beliefs = state["belief"].T
        depths = self._count_later_trials(state).clip(max=self._depth)
        return ActionValues(
            self._compute_means(beliefs).T, self._compute_future_values(beliefs, depths).T
        )

    def _compute_future_values(self, beliefs: Floats, depths: Ints) -> Floats:
        """Return the optimal reward of the `depths` trials after choosing each arm."""
        future_values = np.zeros(beliefs.shape)
        if not (depths > 0).any():
            return future_values
        for arm in range(self.task.arms):
            for probabilities, next_beliefs in self._iterate_outcomes(beliefs, arm):
                later_values = self._compute_future_values(next_beliefs, depths - 1)
                q_values = self._compute_means(next_beliefs) + later_values
                future_values[arm] += probabilities * q_values.max(axis=0)
        return np.where(depths > 0, future_values, 0)


def _make_solver(task: Reversal, settings: SolverSettings) -> Solver:
    return TwoArmSolver(task) if task.arms == 2 else LookaheadSolver(task)


SOLVER_SPEC = SolverSpec(_make_solver, fixed_settings={"gamma": 1})
