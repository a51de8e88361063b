"""The belief about arms with normal payoffs."""

import numpy as np
lazy from scipy.special import ndtri

from yoked.agents.beliefs.base import Belief
from yoked.experiment.kalman import KalmanFilter, Values
from yoked.experiment.task import Arrays, Bools, Floats, Observation
from yoked.experiment.tasks.arms import Arms


class NormalBelief(KalmanFilter, Belief):
    """A Kalman filter with the true parameters of the task's payoff process.

    Attributes
    ----------
    noise_ratios : ndarray, shape (arm_count, episode_count)
        `Arms.compute_noise_ratios` of the latest observation.
    """

    def __init__(self, task: Arms, episode_count: int) -> None:
        process = task.process
        mean = np.full((task.arms, episode_count), process.center)
        variance = np.full_like(mean, process.mean_sd**2)
        super().__init__(
            mean, variance, process.noise_sd, process.drift_sd, process.decay, process.center
        )
        self._task = task
        self.noise_ratios = np.ones_like(mean)

    def update_from_observation(self, observation: Observation) -> None:
        if self._task.has_unequal_noise:
            self.noise_ratios = self._task.compute_noise_ratios(observation).T

    def update(self, chosen: Bools, reward: Floats, noise_ratios: Values | None = None) -> None:
        super().update(chosen, reward, self.noise_ratios if noise_ratios is None else noise_ratios)

    def compute_quantiles(self, probabilities: Floats) -> Floats:
        return np.asarray(self.mean + np.sqrt(self.variance) * ndtri(probabilities))

    @property
    def state(self) -> Arrays:
        """`means`, `sds` and any unequal `noise_ratios`, of shape (episode_count, arm_count)."""
        state = {"means": self.mean.T, "sds": np.sqrt(self.variance.T)}
        if self._task.has_unequal_noise:
            state["noise_ratios"] = self.noise_ratios.T
        return state
