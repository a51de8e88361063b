"""The models of reversal learning: a Bayesian learner of reversals, and the bandit models."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from yoked.agents.beliefs.reversal import ReversalFilter
from yoked.experiment.kalman import Values
from yoked.experiment.task import Bools, Floats, Observation, Task
from yoked.experiment.tasks.reversal import Reversal
from yoked.modeling.models.parameters import Parameter
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.tasks.arms import ArmsModels
from yoked.modeling.models.terms.base import Term

_BELIEF_UNIT_FACTOR = 4
"""Beliefs are often near 0 and 1, and so differ more than learned values and need a lower beta."""


class BayesianReversal(Term):
    """belief(a) is the probability that arm a is the best, and starts at 1 / arms.
    value(a) = loss + (win - loss) * belief(a). After a choice, Bayes' rule assumes that the best
    arm wins, and any other loses, with probability believed_chance. Then, also after a miss:
      belief(a) <- (1 - believed_hazard) * belief(a) + believed_hazard * belief(a - 1)
    """

    task: Reversal

    def __init__(self, task: Task, values: Mapping[str, Values]) -> None:
        super().__init__(task, values)
        self._filter = ReversalFilter(values["believed_chance"], values["believed_hazard"])
        self._beliefs: Floats = np.full((task.actions, 1), 1 / task.actions)

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        assert isinstance(task, Reversal)
        chance_prior = Prior("beta", 4, 2)
        return [
            Parameter("believed_hazard", task.hazard, Prior("beta", 1, 4), lower=0, upper=1),
            # Fixed by default, because a lower value and a higher beta predict similar choices.
            Parameter("believed_chance", task.chance, chance_prior, 0.5, 1, fitted=False),
        ]

    def features(self, observation: Observation) -> dict[str, Floats]:
        return {"value": self.task.compute_means(self._beliefs)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        self._beliefs = self._filter.update(self._beliefs, chosen, reward == self.task.win)


class ReversalModels(ArmsModels):
    learner_types: ClassVar = {**ArmsModels.learner_types, "bayes": BayesianReversal}

    def list_standard_models(self) -> list[str]:
        return [*super().list_standard_models(), "bayes", "bayes+P"]

    def get_utility_unit(self, name: str) -> float:
        unit = super().get_utility_unit(name)
        return _BELIEF_UNIT_FACTOR * unit if "bayes" in name.split("+") else unit

    def describe_terms(self) -> dict[str, str]:
        return super().describe_terms() | {"bayes": "Bayesian learner of reversals"}
