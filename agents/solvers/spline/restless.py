"""The spline solver of the restless bandit."""

import numpy as np

from yoked.agents.solvers.spline.model import BeliefModel, Successors
from yoked.agents.solvers.spline.solver import SplineSolver
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.restless import Restless

# Values have a kink where the leading arm changes. A uniform grid integrates over that better
# than Gauss-Hermite nodes do.
_INNOVATIONS = np.linspace(-3.3, 3.3, 12)
_INNOVATION_DENSITIES = np.exp(-(_INNOVATIONS**2) / 2)
_INNOVATION_PROBABILITIES = _INNOVATION_DENSITIES / _INNOVATION_DENSITIES.sum()


class _KalmanModel(BeliefModel):
    """An outcome is the standardised prediction error of the chosen arm's payoff."""

    is_shift_invariant = True

    def __init__(self, task: Restless) -> None:
        super().__init__(task)
        self._task = task
        self.persistence = task.decay

    def standardize_state(self, state: Arrays) -> tuple[Floats, Floats]:
        return (state["means"] - self.center) / self.scale, state["sds"] / self.scale

    def compute_successors(self, state: Arrays) -> Successors:
        task = self._task
        noise_variance = (task.max_noise_sd / self.scale) ** 2
        drift_variance = (task.drift_sd / self.scale) ** 2
        means, sds = self.standardize_state(state)
        # The axes are the state, the action, the outcome and the arm.
        means = means[:, None, None]
        sds = sds[:, None, None]
        chosen_indicators = np.eye(task.arms)[:, None]
        variance_reductions = chosen_indicators * sds**4 / (sds**2 + noise_variance + 1e-300)
        next_means = task.decay * (means + np.sqrt(variance_reductions) * _INNOVATIONS[:, None])
        posterior_variances = (sds**2 - variance_reductions).clip(0)
        next_sds = np.sqrt(task.decay**2 * posterior_variances + drift_variance)
        return Successors(
            next_means, np.broadcast_to(next_sds, next_means.shape), _INNOVATION_PROBABILITIES
        )


class RestlessSplineSolver(SplineSolver):
    """The horizon is the task's without discounting, and otherwise infinite."""

    def __init__(self, task: Restless, gamma: float) -> None:
        super().__init__(task, _KalmanModel(task), gamma, has_infinite_horizon=gamma < 1)
