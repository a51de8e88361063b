"""A cognitive model as a Player."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from yoked.experiment.kalman import Values, encode_one_hot
from yoked.experiment.player import Agent
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Floats, Observation, Outcome, Task
from yoked.modeling.models.model import Model
from yoked.modeling.models.terms.base import Term

type ModelFactory = Callable[[Task, RandomStreams], tuple[Model, Mapping[str, Values]]]
"""Returns the model for a task and its parameter values: scalars, or one value per episode."""


class _WeightedTerm(NamedTuple):
    term: Term
    interpolation_weight: Values


class ModelPlayer(Agent):
    """Samples actions from the policy of the model that `model_factory` returns."""

    player_type = "model"
    has_random_state = False

    def __init__(self, model_factory: ModelFactory) -> None:
        self._model_factory = model_factory

    def start(self, task: Task, random: RandomStreams) -> None:
        super().start(task, random)
        self._model, self._values = self._model_factory(task, random)
        self._weighted_terms = [
            weighted_term
            for term_type in self._model.terms
            for weighted_term in self._instantiate_term(term_type)
        ]

    def policy(self, observation: Observation) -> Floats:
        features: dict[str, Floats] = {}
        for term, weight in self._weighted_terms:
            for name, feature in term.features(observation).items():
                features[name] = features.get(name, 0) + weight * feature
        log_policy = self._model.compute_log_policy(self._values, features, observation.legal.T)
        return np.exp(log_policy).T

    def observe(self, outcome: Outcome) -> None:
        is_chosen = encode_one_hot(outcome.action, self.task.actions)
        for term, _ in self._weighted_terms:
            term.update(is_chosen, outcome.reward)

    def _instantiate_term(self, term_type: type[Term]) -> list[_WeightedTerm]:
        """Return instances of `term_type` whose weighted features sum to those of the term.

        A memoryless term takes only scalars. If its parameters differ between episodes, it is
        interpolated between instances at the neighbouring grid nodes.
        """
        has_values_per_episode = any(
            np.ndim(self._values[parameter.name]) for parameter in term_type.parameters(self.task)
        )
        if not (term_type.memoryless and has_values_per_episode):
            return [_WeightedTerm(term_type(self.task, self._values), 1.0)]
        grid = self._model.grids[term_type]
        return [
            _WeightedTerm(term_type(self.task, {**self._values, **node}), weights)
            for node, weights in zip(grid.nodes, grid.compute_weights(self._values), strict=True)
            if weights.any()
        ]
