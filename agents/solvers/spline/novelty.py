"""The spline solver of the novelty bandit."""

import numpy as np

from yoked.agents.solvers.counts import compute_successor_counts, compute_win_probabilities
from yoked.agents.solvers.spline.model import BeliefModel, Successors
from yoked.agents.solvers.spline.solver import SplineSolver
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.novelty import Novelty


class _ReplacementModel(BeliefModel):
    """An outcome is a win or a loss, together with the arm that is then replaced, if any."""

    is_shift_invariant = False

    def __init__(self, task: Novelty) -> None:
        super().__init__(task)
        self._task = task
        self._arm_replacement_probability = task.replace_prob / task.arms
        self.persistence = 1 - self._arm_replacement_probability

    def standardize_state(self, state: Arrays) -> tuple[Floats, Floats]:
        task = self._task
        probabilities = compute_win_probabilities(state["counts"], task.beta_priors)
        concentrations = (state["counts"] + task.beta_priors).sum(axis=-1)
        probability_sds = np.sqrt(probabilities * (1 - probabilities) / (concentrations + 1))
        payoff_range = (task.win - task.loss) / self.scale
        means = (task.loss - self.center) / self.scale + payoff_range * probabilities
        return means, payoff_range * probability_sds

    def compute_successors(self, state: Arrays) -> Successors:
        state_count, arm_count, _ = state["counts"].shape
        counts = compute_successor_counts(state["counts"])
        win_probabilities = compute_win_probabilities(state["counts"], self._task.beta_priors)
        probabilities = np.stack([win_probabilities, 1 - win_probabilities], axis=2)
        if self._arm_replacement_probability:
            # Row i resets the counts of arm i, and the last row resets none.
            retention_masks = 1 - np.eye(arm_count + 1, arm_count, dtype=np.int64)[:, :, None]
            row_probabilities = np.full(arm_count + 1, self._arm_replacement_probability)
            row_probabilities[-1] = 1 - self._arm_replacement_probability * arm_count
            counts = counts[:, :, :, None] * retention_masks
            counts = counts.reshape(state_count, arm_count, -1, arm_count, 2)
            probabilities = probabilities[..., None] * row_probabilities
            probabilities = probabilities.reshape(state_count, arm_count, -1)
        means, sds = self.standardize_state({"counts": counts})
        return Successors(means, sds, probabilities)


class NoveltySplineSolver(SplineSolver):
    """The horizon is infinite."""

    def __init__(self, task: Novelty, gamma: float) -> None:
        super().__init__(task, _ReplacementModel(task), gamma, has_infinite_horizon=True)
