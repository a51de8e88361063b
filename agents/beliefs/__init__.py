"""An ideal observer's posterior over the arms of a bandit, by task type."""

from collections.abc import Callable
from typing import Any

from yoked.agents.beliefs.bandit import make_bandit_belief
from yoked.agents.beliefs.base import Belief, reset_replaced_arms
from yoked.agents.beliefs.beta import BetaBelief
from yoked.agents.beliefs.horizon import HorizonBelief
from yoked.agents.beliefs.normal import NormalBelief
from yoked.agents.beliefs.restless import make_restless_belief
from yoked.agents.beliefs.reversal import ReversalBelief
from yoked.core.errors import YokedError
from yoked.core.registry import TypeRegistry
from yoked.experiment.task import Task
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.novelty import Novelty
from yoked.experiment.tasks.restless import Restless
from yoked.experiment.tasks.reversal import Reversal

__all__ = [
    "Belief",
    "BetaBelief",
    "NormalBelief",
    "has_belief",
    "make_initial_belief",
    "reset_replaced_arms",
]

_BELIEF_FACTORIES: TypeRegistry[Callable[[Any, int], Belief]] = TypeRegistry(
    {
        Arms: NormalBelief,
        Bandit: make_bandit_belief,
        Horizon: HorizonBelief,
        Novelty: BetaBelief,
        Restless: make_restless_belief,
        Reversal: ReversalBelief,
    }
)


def has_belief(task: Task) -> bool:
    return _BELIEF_FACTORIES.find(type(task)) is not None


def make_initial_belief(task: Task, episode_count: int) -> Belief:
    """Return the prior over the arms of `task`, for a batch of `episode_count` episodes."""
    make_belief = _BELIEF_FACTORIES.find(type(task))
    if make_belief is None:
        raise YokedError(f"this player chooses among the arms of a bandit; {task.name} has none")
    return make_belief(task, episode_count)
