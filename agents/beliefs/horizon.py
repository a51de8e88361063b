"""The belief of the heuristic players in the horizon task."""

from yoked.agents.beliefs.base import reset_replaced_arms
from yoked.agents.beliefs.normal import NormalBelief
from yoked.experiment.task import Observation
from yoked.experiment.tasks.horizon import Horizon


class HorizonBelief(NormalBelief):
    """Independent normal beliefs with the moments of the true prior, reset for each game."""

    def __init__(self, task: Horizon, episode_count: int) -> None:
        super().__init__(task, episode_count)
        self._horizon_task = task
        self._prior_mean = self.mean
        self._prior_variance = self.variance

    def update_from_observation(self, observation: Observation) -> None:
        super().update_from_observation(observation)
        task = self._horizon_task
        self.mean = reset_replaced_arms(task, observation, self.mean, self._prior_mean)
        self.variance = reset_replaced_arms(task, observation, self.variance, self._prior_variance)
