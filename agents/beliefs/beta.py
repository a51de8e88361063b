"""The belief about arms with Bernoulli payoffs."""

from typing import Protocol

import numpy as np
lazy from scipy.special import betaincinv

from yoked.agents.beliefs.base import Belief
from yoked.experiment.task import Arrays, Bools, Floats, Observation


class BernoulliTask(Protocol):
    """A bandit whose arms pay `win` or `loss`."""

    @property
    def arms(self) -> int: ...

    @property
    def win(self) -> float: ...

    @property
    def loss(self) -> float: ...

    @property
    def beta_priors(self) -> Floats:
        """The prior's alpha and beta, shape (arm_count, 2)."""

    def find_replaced_arms(self, observation: Observation) -> Bools | None: ...


class BetaBelief(Belief):
    """A Beta posterior over each arm's win probability, which is what `mean` estimates.

    Attributes
    ----------
    counts : ndarray, shape (2, arm_count, episode_count)
        The observed wins and losses.
    shape_parameters : ndarray, shape (2, arm_count, episode_count)
        The posterior's alpha and beta.
    """

    def __init__(self, task: BernoulliTask, episode_count: int) -> None:
        self._task = task
        self._win_payoff = task.win
        self._priors = task.beta_priors.T[:, :, None]
        self._set_counts(np.zeros((2, task.arms, episode_count)))

    def _set_counts(self, counts: Floats) -> None:
        self.counts = counts
        self.shape_parameters = counts + self._priors
        concentration = self.shape_parameters.sum(axis=0)
        self.mean = self.shape_parameters[0] / concentration
        self.variance = self.mean * (1 - self.mean) / (concentration + 1)

    def update_from_observation(self, observation: Observation) -> None:
        is_replaced = self._task.find_replaced_arms(observation)
        if is_replaced is not None:
            self._set_counts(np.where(is_replaced.T, 0, self.counts))

    def update(self, chosen: Bools, reward: Floats) -> None:
        is_win = reward == self._win_payoff
        self._set_counts(self.counts + np.array([chosen & is_win, chosen & ~is_win]))

    def compute_quantiles(self, probabilities: Floats) -> Floats:
        alpha, beta = self.shape_parameters
        return np.asarray(betaincinv(alpha, beta, probabilities))

    @property
    def state(self) -> Arrays:
        """`counts` of wins and losses, shape (episode_count, arm_count, 2)."""
        return {"counts": self.counts.T.astype(np.int64)}
