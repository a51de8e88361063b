"""Players that need neither training nor a solver of the whole task."""

import numpy as np
from pydantic import Field

from yoked.agents.beliefs import BetaBelief, make_initial_belief
from yoked.agents.solvers.gittins import GittinsIndices, GittinsSettings
from yoked.core.errors import YokedError
from yoked.core.settings import Settings
from yoked.experiment.player import Agent, Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Floats, Ints, Observation, Outcome, Task


class RandomPlayer(Agent):
    """Takes each legal action with equal probability."""

    player_type = "heuristic"
    has_random_state = False

    def policy(self, observation: Observation) -> Floats:
        return observation.legal.astype(float)


class _BayesianPlayer(Player):
    """Tracks a posterior over the arms, starting from the true prior of the payoff process."""

    player_type = "heuristic"

    def start(self, task: Task, random: RandomStreams) -> None:
        super().start(task, random)
        self.belief = make_initial_belief(task, len(random))

    def observe(self, outcome: Outcome) -> None:
        self.belief.observe(outcome)


def _mask_scores(scores: Floats, observation: Observation) -> Floats:
    """Return `scores`, shape (arm_count, episode_count), with minus infinity for illegal arms."""
    return np.where(observation.legal.T, scores, -np.inf)


def _make_greedy_policy(scores: Floats, observation: Observation) -> Floats:
    """Return 1 for each legal arm with the maximum score, and 0 for the others.

    `scores` has shape (arm_count, episode_count), and the result (episode_count, arm_count).
    """
    scores = _mask_scores(scores, observation)
    return np.asarray(scores == scores.max(axis=0), float).T


class UcbSettings(Settings):
    bonus: float = Field(default=1.25, ge=0)
    """How many SDs are added to each arm's mean."""


class UcbPlayer(_BayesianPlayer, Agent):
    """Takes the arm with the highest mean plus `bonus` SDs. Ties are broken at random."""

    has_random_state = False

    def __init__(self, settings: UcbSettings) -> None:
        self.bonus = settings.bonus

    def policy(self, observation: Observation) -> Floats:
        self.belief.update_from_observation(observation)
        upper_bounds = self.belief.mean + self.bonus * np.sqrt(self.belief.variance)
        return _make_greedy_policy(upper_bounds, observation)


class ThompsonPlayer(_BayesianPlayer):
    """Takes the arm with the highest value in one sample from the posterior."""

    def act(self, observation: Observation) -> Ints:
        self.belief.update_from_observation(observation)
        samples = self.belief.compute_quantiles(self.random.uniform(self.task.actions).T)
        return np.asarray(_mask_scores(samples, observation).argmax(axis=0))


class GittinsPlayer(_BayesianPlayer, Agent):
    """Takes the arm with the highest Gittins index, which is optimal for an infinite horizon."""

    has_random_state = False

    def __init__(self, settings: GittinsSettings) -> None:
        self._gittins_indices = GittinsIndices(settings.gamma)

    def policy(self, observation: Observation) -> Floats:
        if not isinstance(self.belief, BetaBelief):
            raise YokedError(
                "gittins plays bandits that pay wins and losses with constant probabilities; "
                "try ucb or optimal"
            )
        self.belief.update_from_observation(observation)
        alpha, beta = self.belief.shape_parameters
        return _make_greedy_policy(self._gittins_indices.get_indices(alpha, beta), observation)
