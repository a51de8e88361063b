"""The belief about a stationary bandit, which depends on its type of payoff."""

from yoked.agents.beliefs.base import Belief
from yoked.agents.beliefs.beta import BetaBelief
from yoked.agents.beliefs.normal import NormalBelief
from yoked.experiment.tasks.bandit import Bandit


def make_bandit_belief(task: Bandit, episode_count: int) -> Belief:
    if task.payoff == "bernoulli":
        return BetaBelief(task, episode_count)
    return NormalBelief(task, episode_count)
