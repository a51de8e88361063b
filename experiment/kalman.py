"""The Kalman filter for drifting payoffs, shared by players, models and process estimation."""

from dataclasses import dataclass

import numpy as np

from yoked.experiment.task import Bools, Floats, Ints

type Values = float | Floats
"""One value for the whole batch, or one per batch entry."""


def encode_one_hot(action: Ints, arm_count: int) -> Bools:
    """Return a mask of the chosen arms, shape (arm_count, episode_count); all false for a miss."""
    return np.asarray(np.arange(arm_count)[:, None] == action)


@dataclass
class KalmanFilter:
    """Normal beliefs about the arms' means.

    Attributes
    ----------
    mean, variance : ndarray, shape (arm_count, batch_size)
    noise_sd, drift_sd, decay, center : float or ndarray, shape (batch_size,)
        The assumed `PayoffProcess`.
    """

    mean: Floats
    variance: Floats
    noise_sd: Values
    drift_sd: Values
    decay: Values
    center: Values

    def update(self, is_chosen: Bools, reward: Floats, noise_ratios: Values = 1.0) -> None:
        """Condition the chosen arm on `reward`, then apply one trial's drift to all arms.

        Parameters
        ----------
        is_chosen : ndarray of bool, shape (arm_count, batch_size)
        reward : ndarray, shape (batch_size,)
        noise_ratios : float or ndarray, shape (arm_count, batch_size)
            Each arm's noise SD as a multiple of `noise_sd`, from `Arms.compute_noise_ratios`.
        """
        # The constant prevents 0 / 0 in a task without noise or drift.
        noise_variance = (self.noise_sd * noise_ratios) ** 2 + 1e-300
        gain = is_chosen * self.variance / (self.variance + noise_variance)
        posterior_mean = self.mean + gain * (reward - self.mean)
        self.mean = self.decay * posterior_mean + (1 - self.decay) * self.center
        self.variance = self.decay**2 * (1 - gain) * self.variance + self.drift_sd**2
