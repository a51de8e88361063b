"""The features and the likelihood of recorded decisions under a model, in NumPy."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from yoked.experiment.kalman import Values, encode_one_hot
from yoked.experiment.task import Bools, Floats, Observation
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.model import Model
from yoked.modeling.models.tabulation import Grid
from yoked.modeling.models.terms.base import Term

_ELEMENTS_PER_BLOCK = 2**16
"""Blocks of this size stay in the CPU's cache."""

type Features = dict[str, Floats]
"""Arrays of shape (decision_count, action_count, batch_size), by feature name."""


class DecisionBlock(NamedTuple):
    """Consecutive decisions, evaluated for a batch of parameter values."""

    decisions: slice
    features: Features
    log_policy: Floats
    """Shape (decision_count, action_count, batch_size)."""


class _Decision(NamedTuple):
    """One decision, as a batch of one."""

    is_episode_start: bool
    observation: Observation
    is_chosen: Bools
    reward: Floats


class LikelihoodEvaluator:
    """Evaluates a model on one player's choices.

    Features that depend on no fitted parameter, and tabulated ones, are computed only once.
    """

    def __init__(self, model: Model, choices: Choices) -> None:
        self.model = model
        self.choices = choices

    @cached_property
    def default_features(self) -> Features:
        """All features at each parameter's `value`, with a batch size of 1."""
        return self._compute_features(self.model.terms, self.model.make_parameter_values())

    @cached_property
    def tables(self) -> dict[type[Term], Features]:
        """The features of each tabulated term, with one batch entry per grid node."""
        return {
            term_type: self._tabulate_features(term_type, grid)
            for term_type, grid in self.model.grids.items()
        }

    def compute_log_likelihood(self, fitted_values: Floats) -> Floats:
        """Return the log probability of each scored decision (see `Choices.is_scored`).

        Parameters
        ----------
        fitted_values : ndarray, shape (batch_size, fitted_count)

        Returns
        -------
        ndarray, shape (scored_count, batch_size)
        """
        log_likelihood = np.empty((len(self.choices), len(fitted_values)))
        for decisions, _, log_policy in self.iterate_blocks(fitted_values):
            actions = self.choices.action[decisions]
            log_likelihood[decisions] = log_policy[np.arange(len(log_policy)), actions]
        return log_likelihood[self.choices.scored_indices]

    def iterate_blocks(self, fitted_values: Floats) -> Iterator[DecisionBlock]:
        """Yield the features and the log policy of all decisions, a block at a time.

        Parameters
        ----------
        fitted_values : ndarray, shape (batch_size, fitted_count)
        """
        model = self.model
        values = model.make_parameter_values(fitted_values)
        elements_per_decision = len(fitted_values) * self.choices.task.actions
        block_size = max(1, _ELEMENTS_PER_BLOCK // elements_per_decision)
        node_weights = {
            term_type: grid.compute_weights(values) for term_type, grid in model.grids.items()
        }
        recursive_blocks = self._iterate_stateful_features(
            model.recursive_terms, values, block_size
        )
        for block_index, recursive_features in enumerate(recursive_blocks):
            decisions = slice(block_index * block_size, (block_index + 1) * block_size)
            features = {name: array[decisions] for name, array in self.default_features.items()}
            features |= recursive_features
            for term_type, tables in self.tables.items():
                for name, table in tables.items():
                    features[name] = np.tensordot(table[decisions], node_weights[term_type], 1)
            is_legal = self.choices.observation.legal[decisions, :, None]
            log_policy = model.compute_log_policy(values, features, is_legal)
            yield DecisionBlock(decisions, features, log_policy)

    def _tabulate_features(self, term_type: type[Term], grid: Grid) -> Features:
        default_values = self.model.make_parameter_values()
        nodes = grid.nodes
        if term_type.memoryless:
            # Such a term takes only scalar parameter values.
            features_by_node = [
                self._compute_features([term_type], default_values | node) for node in nodes
            ]
            return {
                name: np.dstack([features[name] for features in features_by_node])
                for name in features_by_node[0]
            }
        node_values = {name: np.array([node[name] for node in nodes]) for name in grid.names}
        features = self._compute_features([term_type], default_values | node_values)
        # The addition broadcasts a feature that is the same at every node.
        return {name: array + np.zeros(len(nodes)) for name, array in features.items()}

    def _compute_features(
        self, term_types: list[type[Term]], values: Mapping[str, Values]
    ) -> Features:
        observation = self.choices.observation
        stateful_types = [term_type for term_type in term_types if not term_type.memoryless]
        features = next(self._iterate_stateful_features(stateful_types, values, len(self.choices)))
        for term_type in term_types:
            if term_type.memoryless:
                term = term_type(self.choices.task, values)
                for name, array in term.features(observation).items():
                    features[name] = np.broadcast_to(array.T, observation.legal.shape)[:, :, None]
        return features

    def _iterate_stateful_features(
        self, term_types: list[type[Term]], values: Mapping[str, Values], block_size: int
    ) -> Iterator[Features]:
        """Update the terms decision by decision, and yield their features for each block."""
        terms: list[Term] = []
        for start_index in range(0, len(self.choices), block_size):
            sequences: dict[str, list[Floats]] = {}
            end_index = start_index + block_size
            decisions = self._decisions[start_index:end_index] if term_types else []
            for is_episode_start, observation, is_chosen, reward in decisions:
                if is_episode_start:
                    terms = [term_type(self.choices.task, values) for term_type in term_types]
                for term in terms:
                    for name, feature in term.features(observation).items():
                        sequences.setdefault(name, []).append(feature)
                    term.update(is_chosen, reward)
            yield {name: _stack_features(arrays) for name, arrays in sequences.items()}

    @cached_property
    def _decisions(self) -> list[_Decision]:
        choices = self.choices
        is_chosen = encode_one_hot(choices.action, choices.task.actions)
        decisions = []
        for index in range(len(choices)):
            selection = slice(index, index + 1)
            decision = _Decision(
                choices.is_episode_start[index],
                choices.observation.select(selection),
                is_chosen[:, selection],
                choices.reward[selection],
            )
            decisions.append(decision)
        return decisions


def _stack_features(arrays: list[Floats]) -> Floats:
    """Stack arrays of shape (action_count, batch_size), and broadcast any batch size of 1."""
    batch_size = max(array.shape[1] for array in arrays)
    stack = np.empty((len(arrays), len(arrays[0]), batch_size))
    for index, array in enumerate(arrays):
        stack[index] = array
    return stack
