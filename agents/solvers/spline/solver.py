"""Fitted value iteration with splines.

After `k` backups, the standardised value of a state is

    features @ coefficients[k] + offsets[k] + leading_weight(k) * leading_mean
"""

import math
from functools import cached_property, partial

import numpy as np

from yoked.agents.solvers.base import ActionValues, Solver, sum_geometric_series
from yoked.agents.solvers.cache import load_or_solve
from yoked.agents.solvers.spline.basis import SplineBasis
from yoked.agents.solvers.spline.model import BeliefModel
from yoked.agents.solvers.spline.simulation import is_worse_than_ucb, sample_states
from yoked.core.errors import YokedError
from yoked.core.progress import make_progress_bar
from yoked.experiment.task import Arrays, Floats, select_episodes
from yoked.experiment.tasks.arms import Arms

MAX_ARM_COUNT = 10
_MAX_BACKUP_COUNT = 300
_BATCH_SIZE = 256
_RIDGE_PENALTY = 1e-7
_INFINITE_TRIAL_COUNT = 10**9


class SplineSolver(Solver):
    """Its states hold `trial` and the entries that `model` reads."""

    def __init__(
        self, task: Arms, model: BeliefModel, gamma: float, *, has_infinite_horizon: bool
    ) -> None:
        if task.arms > MAX_ARM_COUNT:
            raise YokedError(f"the spline solver takes at most {MAX_ARM_COUNT} arms; lower arms")
        if has_infinite_horizon and gamma >= 1:
            raise YokedError(
                f"the {task.name} solver has an infinite horizon, so gamma must be below 1"
            )
        self.task = task
        self.gamma = gamma
        self._model = model
        self._has_infinite_horizon = has_infinite_horizon
        self._basis = SplineBasis(task.arms, has_leading_mean=not model.is_shift_invariant)

    @property
    def approximation(self) -> str:
        residual = self._model.scale * self._solution["residual"].item()
        return f"a spline approximation, with a Bellman residual of {residual:.2g} (RMS)"

    def compute_values(self, state: Arrays) -> ActionValues:
        return self._evaluate_solution(self._solution, state)

    @cached_property
    def _solution(self) -> Arrays:
        parameters = (self.task, self.gamma, self._has_infinite_horizon)
        return load_or_solve(self, self.task, parameters, self._compute_solution)

    def _evaluate_solution(self, solution: Arrays, state: Arrays) -> ActionValues:
        state_count = len(state["trial"])
        if self._has_infinite_horizon:
            remaining_counts = np.full(state_count, _INFINITE_TRIAL_COUNT)
        else:
            remaining_counts = (self.task.trial_count - 1 - state["trial"]).clip(0)
        backup_counts = remaining_counts.clip(max=len(solution["coefficients"]) - 1)

        next_values = np.empty((state_count, self.task.arms))
        for backup_count in np.unique(backup_counts):
            matrix = self._basis.make_quadratic_form(solution["coefficients"][backup_count])
            leading_weight = self._compute_leading_weight(backup_count)
            state_indices = np.flatnonzero(backup_counts == backup_count)
            batch_count = math.ceil(len(state_indices) / _BATCH_SIZE)
            for batch_indices in np.array_split(state_indices, batch_count):
                batch = select_episodes(state, batch_indices)
                next_values[batch_indices] = self._average_successors(batch, matrix, leading_weight)

        # Each trial beyond the last backup adds, with discounting, what that backup added.
        extra_weights = sum_geometric_series(self.gamma, remaining_counts - backup_counts + 1) - 1
        offsets = solution["offsets"][backup_counts] + solution["gain"] * extra_weights

        model = self._model
        baseline = model.center * sum_geometric_series(self.gamma, remaining_counts)[:, None]
        future_values = model.scale * (next_values + offsets[:, None]) + baseline
        means, _ = model.standardize_state(state)
        return ActionValues(iev=model.center + model.scale * means, fev=self.gamma * future_values)

    def _average_successors(self, state: Arrays, matrix: Floats, leading_weight: float) -> Floats:
        """Return the expected next value without its offset, shape (state_count, action_count)."""
        successors = self._model.compute_successors(state)
        basis, leading_means = self._basis.compute_basis(successors.means, successors.sds)
        basis = basis.reshape(-1, len(matrix))
        spline_values = np.einsum("si,si->s", basis @ matrix, basis).reshape(leading_means.shape)
        values = spline_values + leading_weight * leading_means
        return np.asarray((successors.probabilities * values).sum(axis=2))

    def _compute_leading_weight(self, trial_count: int) -> float:
        """Return the value of one unit of the leading mean, if that arm is chosen throughout."""
        ratio = self.gamma * self._model.persistence
        return float(sum_geometric_series(ratio, np.array(trial_count)))

    def _compute_solution(self) -> Arrays:
        simulated_task = self.task.with_trial_count(min(self.task.trial_count, _MAX_BACKUP_COUNT))
        solution = self._fit_values(sample_states(simulated_task, self._model))
        # A small residual does not guarantee a good policy, so the policy is also simulated.
        compute_q = partial(self._compute_q, solution)
        has_small_residual = solution["residual"].item() < 1
        if not has_small_residual or is_worse_than_ucb(
            simulated_task, self._model, self.gamma, compute_q
        ):
            raise YokedError(
                "the spline approximation fails on these settings, as it can where the means "
                "hardly change; set a lower gamma, or use the player ucb"
            )
        return solution

    def _compute_q(self, solution: Arrays, state: Arrays) -> Floats:
        return self._evaluate_solution(solution, state).q

    def _compute_successor_features(self, states: Arrays) -> tuple[Floats, Floats]:
        """Return the expectations after each action.

        Returns
        -------
        features : ndarray, shape (state_count * action_count, feature_count)
        leading_means : ndarray, shape (state_count, action_count)
        """
        feature_batches = []
        mean_batches = []
        for start in range(0, len(states["trial"]), _BATCH_SIZE):
            batch = select_episodes(states, slice(start, start + _BATCH_SIZE))
            successors = self._model.compute_successors(batch)
            features, leading_means = self._basis.compute_expected_features(*successors)
            feature_batches.append(features)
            mean_batches.append(leading_means)
        features = np.concatenate(feature_batches)
        features = np.ascontiguousarray(features.reshape(-1, features.shape[-1]))
        return features, np.concatenate(mean_batches)

    def _count_backups(self) -> int:
        if self._has_infinite_horizon:
            return _MAX_BACKUP_COUNT
        return min(max(self.task.trial_count - 1, 1), _MAX_BACKUP_COUNT)

    def _fit_values(self, states: Arrays) -> Arrays:
        """Alternate Bellman backups at `states` with ridge regressions on their features.

        Returns
        -------
        coefficients : ndarray, shape (backup_count + 1, feature_count)
        offsets : ndarray, shape (backup_count + 1,)
        gain : ndarray, shape (1,)
            The mean increase of the values in the last backup.
        residual : ndarray, shape (1,)
            The SD of the error of the last fit.
        """
        means, sds = self._model.standardize_state(states)
        state_count = len(means)
        features, leading_means = self._basis.compute_expected_features(
            means[:, None], sds[:, None], np.ones((state_count, 1))
        )
        next_features, next_leading_means = self._compute_successor_features(states)
        feature_count = features.shape[1]
        penalty = _RIDGE_PENALTY * state_count
        gram_matrix = features.T.astype(float) @ features
        inverse_gram_matrix = np.linalg.inv(gram_matrix + penalty * np.eye(feature_count))

        coefficients = [np.zeros(feature_count, np.float32)]
        offsets = [0.0]
        values = np.zeros(state_count)
        backup_count = self._count_backups()
        with make_progress_bar("Solving", backup_count, "backup") as progress_bar:
            for backup_index in range(backup_count):
                next_values = (next_features @ coefficients[-1]).reshape(means.shape)
                leading_weight = self._compute_leading_weight(backup_index)
                next_values = next_values + leading_weight * next_leading_means
                previous_values = values
                values = (means + self.gamma * (next_values + offsets[-1])).max(axis=1)

                targets = values - self._compute_leading_weight(backup_index + 1) * leading_means
                offsets.append(targets.mean())
                # Fitting the change keeps single-precision rounding errors from accumulating.
                errors = (targets - offsets[-1] - features @ coefficients[-1]).astype(np.float32)
                step = inverse_gram_matrix @ (errors @ features - penalty * coefficients[-1])
                coefficients.append((coefficients[-1] + step).astype(np.float32))
                progress_bar.update()
        return {
            "coefficients": np.array(coefficients),
            "offsets": np.array(offsets),
            "gain": np.array([(values - previous_values).mean()]),
            "residual": np.array([np.std(targets - features @ coefficients[-1])]),
        }
