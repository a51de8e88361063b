"""The terms and parameters that the stopping tasks share."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from yoked.agents.solvers.base import Solver
from yoked.experiment.kalman import Values
from yoked.experiment.task import Floats, Observation, Task
from yoked.modeling.models.parameters import Parameter
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.terms.base import Term


class SubjectiveValues(Term):
    """The action values of a player who solves the task under subjective costs and beliefs."""

    memoryless = True

    def __init__(self, task: Task, values: Mapping[str, Values]) -> None:
        super().__init__(task, values)
        value_items = tuple(
            (parameter.name, float(values[parameter.name])) for parameter in self.parameters(task)
        )
        self._solver = self._get_cached_solver(task, value_items)

    @classmethod
    @abstractmethod
    def build_solver(cls, task: Task, values: Mapping[str, float]) -> Solver:
        """Return the solver of `task` under the `values` of this term's parameters."""

    def features(self, observation: Observation) -> dict[str, Floats]:
        action_values = self._solver.compute_values(observation.shown).q
        # Only differences matter, and a patch's values grow without bound as its discount nears 1.
        advantages = action_values - action_values.max(axis=1, keepdims=True)
        return {"q": np.where(observation.legal, advantages, 0).T}

    @classmethod
    @lru_cache(256)
    def _get_cached_solver(cls, task: Task, value_items: tuple[tuple[str, float], ...]) -> Solver:
        return cls.build_solver(task, dict(value_items))


class FirstAction(Term):
    """first_action(a) is 1 for staying in a patch or accepting an offer, and otherwise 0."""

    memoryless = True

    def features(self, observation: Observation) -> dict[str, Floats]:
        return {"first_action": make_action_indicator(observation, 0)}


def make_action_indicator(observation: Observation, action: int) -> Floats:
    """Return 1 at `action` and 0 elsewhere, shape (action_count, batch_size)."""
    return np.asarray(np.indices(observation.legal.T.shape)[0] == action, float)


def make_subjective_cost(task_cost: float, reward_range: float) -> Parameter:
    return Parameter("subjective_cost", task_cost, Prior("normal", task_cost, reward_range / 10))


def make_scale_factor(name: str) -> Parameter:
    """Return a positive parameter that is fixed at 1 by default."""
    return Parameter(name, 1, Prior("lognormal", 0, 0.5), lower=0, fitted=False)
