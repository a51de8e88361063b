"""The interface of beliefs."""

from abc import ABC, abstractmethod

import numpy as np

from yoked.experiment.kalman import Values, encode_one_hot
from yoked.experiment.task import Arrays, Bools, Floats, Observation, Outcome, Task


class Belief(ABC):
    """A posterior over the mean of each arm, for a batch of episodes.

    Attributes
    ----------
    mean, variance : ndarray, shape (arm_count, episode_count)
    """

    mean: Floats
    variance: Floats

    def update_from_observation(self, observation: Observation) -> None:  # noqa: B027
        """Condition on what the task shows before a choice."""

    @abstractmethod
    def update(self, chosen: Bools, reward: Floats) -> None:
        """Condition on the reward of the chosen arm.

        Parameters
        ----------
        chosen : ndarray, shape (arm_count, episode_count)
            One-hot, and false for every arm after a miss.
        reward : ndarray, shape (episode_count,)
        """

    @abstractmethod
    def compute_quantiles(self, probabilities: Floats) -> Floats:
        """Return the quantile of each arm's mean; both have shape (arm_count, episode_count)."""

    @property
    @abstractmethod
    def state(self) -> Arrays:
        """The belief as a solver's state, in which the first axis is the episode."""

    def observe(self, outcome: Outcome) -> None:
        self.update(encode_one_hot(outcome.action, len(self.mean)), outcome.reward)


def reset_replaced_arms(
    task: Task, observation: Observation, values: Floats, initial_value: Values
) -> Floats:
    """Return `values`, shape (..., arm_count, episode_count), reset where an arm is new.

    In a task that never replaces arms, the result is `values` itself.
    """
    is_replaced = task.find_replaced_arms(observation)
    return values if is_replaced is None else np.where(is_replaced.T, initial_value, values)
