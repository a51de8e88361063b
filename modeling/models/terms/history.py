"""When each arm was last chosen.

Between two choices of an arm, a learner's state for that arm only decays. So a Stan recursion
computes one state per decision, for the chosen arm, and looks up the others by these indices.
"""

from typing import NamedTuple

import numpy as np

from yoked.experiment.task import Bools, Ints, Observation
from yoked.modeling.models.choices import Choices


class ChoiceHistory(NamedTuple):
    """Arrays of shape (answered_count, arm_count), in the order of `Choices.action_order`.

    An arm is unplayed if it has not been chosen since its episode began or it was replaced.
    """

    state_index: Ints
    """The 1-based index of the arm's latest state: 1 if it is unplayed, and otherwise n + 1 if
    it was last chosen in answered decision n."""
    answer_lag: Ints
    """1 + the number of answered decisions since that one that involved the arm (see
    `find_involved_arms`); 1 for an unplayed arm."""
    elapsed_trial_count: Ints
    """Trials since that decision, misses included; for an unplayed arm, since it appeared."""


def compute_history(choices: Choices) -> ChoiceHistory:
    answered_indices = choices.answered_indices
    last_answer_numbers = _find_last_answer_numbers(choices)
    last_choice_indices = answered_indices[last_answer_numbers - 1]
    last_reset_indices = _find_last_reset_indices(choices)
    is_played = (last_answer_numbers > 0) & (last_choice_indices >= last_reset_indices)
    last_update_indices = np.where(is_played, last_choice_indices, last_reset_indices)
    return ChoiceHistory(
        state_index=np.where(is_played, last_answer_numbers + 1, 1),
        answer_lag=np.where(is_played, _count_involvements(choices, last_answer_numbers) + 1, 1),
        elapsed_trial_count=answered_indices[:, None] - last_update_indices,
    )


def find_involved_arms(observation: Observation) -> Bools:
    """Return the arms on offer, or all in a forced trial; shape (decision_count, arm_count)."""
    is_forced = observation.legal.sum(axis=1, keepdims=True) == 1
    return np.asarray(observation.legal | is_forced)


def split_stan_input(name: str, values: Ints) -> dict[str, Ints]:
    """Split an array of `ChoiceHistory` into the inputs `chosen_NAME` and `alternative_NAME`."""
    return {f"chosen_{name}": values[:, 0], f"alternative_{name}": values[:, 1:].T.ravel()}


def _count_involvements(choices: Choices, last_answer_numbers: Ints) -> Ints:
    """Count the answers that involved each arm, between its last choice and each decision."""
    is_involved = find_involved_arms(choices.observation)[choices.answered_indices]
    # Row n counts the first n answers.
    counts = np.pad(is_involved.cumsum(axis=0), ((1, 0), (0, 0)))
    current_counts = np.take_along_axis(counts[:-1], choices.action_order, axis=1)
    return np.asarray(current_counts - counts[last_answer_numbers, choices.action_order])


def _find_last_answer_numbers(choices: Choices) -> Ints:
    """Return the 1-based number of the latest earlier answer that chose each arm, or 0."""
    answered_actions = choices.action[choices.answered_indices]
    answer_numbers = np.arange(1, len(answered_actions) + 1)
    numbers_by_arm = np.zeros((len(answered_actions) + 1, choices.task.actions), np.int64)
    numbers_by_arm[answer_numbers, answered_actions] = answer_numbers
    last_numbers = np.maximum.accumulate(numbers_by_arm)[:-1]
    return np.take_along_axis(last_numbers, choices.action_order, axis=1)


def _find_last_reset_indices(choices: Choices) -> Ints:
    """Return the index of the decision at which each arm appeared, or its episode began."""
    is_replaced = choices.task.find_replaced_arms(choices.observation)
    if is_replaced is None:
        is_replaced = np.zeros_like(choices.observation.legal)
    is_reset = choices.is_episode_start[:, None] | is_replaced
    reset_indices = np.maximum.accumulate(np.arange(len(choices))[:, None] * is_reset)
    return np.take_along_axis(reset_indices[choices.answered_indices], choices.action_order, axis=1)
