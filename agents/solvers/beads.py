"""The beads task, by backward induction over the numbers of drawn beads and of blue ones."""

import numpy as np

from yoked.agents.solvers.base import ActionValues, Solver, SolverSettings, SolverSpec
from yoked.experiment.task import Arrays
from yoked.experiment.tasks.beads import DRAW, Beads


class BeadsSolver(Solver):
    """Its states hold `draws` and `blue`.

    Attributes
    ----------
    blue_urn_probabilities, blue_bead_probabilities : ndarray, shape (max_draws + 1, max_draws + 1)
        The probability that the urn is the blue one, and that the next bead is blue, indexed as
        ``[draw_count, blue_count]``.
    """

    continue_action = DRAW

    def __init__(self, task: Beads) -> None:
        self.task = task
        table_shape = (task.max_draws + 1, task.max_draws + 1)
        draw_counts, blue_counts = np.indices(table_shape)
        # Each bead changes the log odds by logit(q) = 2 * arctanh(2 * q - 1).
        half_log_odds = (2 * blue_counts - draw_counts) * np.arctanh(2 * task.q - 1)
        self.blue_urn_probabilities = (1 + np.tanh(half_log_odds)) / 2
        self.blue_bead_probabilities = 1 - task.q + (2 * task.q - 1) * self.blue_urn_probabilities

        reward_range = task.reward_correct - task.reward_error
        guess_blue = task.reward_error + reward_range * self.blue_urn_probabilities
        guess_orange = task.reward_error + reward_range * (1 - self.blue_urn_probabilities)
        # Both tables are indexed as [draw_count, blue_count, action].
        self._iev = np.dstack([guess_blue, guess_orange, np.full(table_shape, task.cost)])
        self._fev = np.zeros_like(self._iev)
        self._fev[-1, :, DRAW] = -np.inf
        for draw_count in reversed(range(task.max_draws)):
            next_values = (self._iev[draw_count + 1] + self._fev[draw_count + 1]).max(axis=1)
            blue_probabilities = self.blue_bead_probabilities[draw_count, :-1]
            expected_values = next_values[:-1] + blue_probabilities * np.diff(next_values)
            self._fev[draw_count, :-1, DRAW] = expected_values

    def compute_values(self, state: Arrays) -> ActionValues:
        indices = np.ravel_multi_index((state["draws"], state["blue"]), self._iev.shape[:2])
        action_count = self._iev.shape[2]
        return ActionValues(
            iev=self._iev.reshape(-1, action_count).take(indices, axis=0),
            fev=self._fev.reshape(-1, action_count).take(indices, axis=0),
        )


def _make_solver(task: Beads, settings: SolverSettings) -> Solver:
    return BeadsSolver(task)


SOLVER_SPEC = SolverSpec(_make_solver, fixed_settings={"gamma": 1})
