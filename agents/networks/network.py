"""A batch of networks of one architecture, and their state during a batch of episodes.

A network's inputs are a constant 1 for the bias, the previous reward, the previous action as a
one-hot vector, and then `Task.compute_network_inputs`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from yoked.agents.networks.cells import CELL_TYPES
from yoked.agents.networks.recipes import Recipe
from yoked.experiment.task import Floats, Observation, Outcome, Task

BIAS_INDEX = 0
REWARD_INDEX = 1
FIRST_ACTION_INDEX = 2


@dataclass
class Networks:
    recipe: Recipe
    cell: Tensor
    """Shape (network_count, input_count + unit_count, gate_count * unit_count)."""
    heads: Tensor
    """Shape (network_count, unit_count, action_count + 1): the policy logits, then the value."""

    def __len__(self) -> int:
        return len(self.cell)

    @classmethod
    def initialize_weights(
        cls, recipe: Recipe, task: Task, rngs: Sequence[np.random.Generator]
    ) -> Self:
        """Return one network per generator, with Xavier-uniform weights and zero biases."""

        def draw_xavier_weights(row_count: int, column_count: int) -> Tensor:
            limit = np.sqrt(6 / (row_count + column_count))
            weights = [rng.uniform(-limit, limit, (row_count, column_count)) for rng in rngs]
            return torch.tensor(np.array(weights), dtype=torch.float32)

        preactivation_count = CELL_TYPES[recipe.cell].gate_count * recipe.units
        biases = torch.zeros(len(rngs), 1, preactivation_count)
        weights = draw_xavier_weights(count_inputs(task) - 1 + recipe.units, preactivation_count)
        policy_head = draw_xavier_weights(recipe.units, task.actions)
        value_head = draw_xavier_weights(recipe.units, 1)
        return cls(recipe, torch.cat([biases, weights], 1), torch.cat([policy_head, value_head], 2))


def count_inputs(task: Task) -> int:
    task_input_count = task.compute_network_inputs(task.example_observation).size
    return FIRST_ACTION_INDEX + task.actions + task_input_count


class RolloutState:
    """The recurrent state and the next inputs of `episode_count` episodes per network.

    Observations, outcomes and outputs have ``network_count * episode_count`` rows, grouped by
    network.
    """

    def __init__(
        self, networks: Networks, task: Task, episode_count: int, *, is_recording: bool
    ) -> None:
        recipe = networks.recipe
        self.task = task
        self.cell = CELL_TYPES[recipe.cell](networks.cell, episode_count, is_recording=is_recording)
        self._heads = networks.heads.detach()
        self._reward_center, reward_width = task.reward_scale
        self._reward_factor = recipe.reward_gain / reward_width
        self._first_task_index = FIRST_ACTION_INDEX + task.actions

        input_count = networks.cell.shape[1] - recipe.units
        self._inputs = np.zeros((len(networks) * episode_count, input_count), np.float32)
        self._inputs[:, BIAS_INDEX] = 1
        # This tensor shares its memory with `_inputs`.
        self._input_tensor = torch.from_numpy(self._inputs).view(
            len(networks), episode_count, input_count
        )
        # The bias and one-hot inputs after each action. MISS indexes the last row: the bias only.
        self._inputs_by_action = np.eye(
            task.actions + 1, input_count, k=FIRST_ACTION_INDEX, dtype=np.float32
        )
        self._inputs_by_action[-1] = 0
        self._inputs_by_action[:, BIAS_INDEX] = 1

    def forward(self, observation: Observation, noise: Tensor | None) -> Floats:
        """Return the policy logits and then the value, shape (row_count, action_count + 1)."""
        if self._inputs.shape[1] > self._first_task_index:
            task_inputs = self.task.compute_network_inputs(observation)
            self._inputs[:, self._first_task_index :] = task_inputs
        hidden = self.cell.forward(self._input_tensor.to(self._heads.device), noise)
        outputs: Floats = torch.bmm(hidden, self._heads).numpy(force=True)
        return outputs.reshape(len(self._inputs), -1)

    def set_previous_outcome(self, outcome: Outcome) -> None:
        self._inputs_by_action.take(outcome.action, axis=0, out=self._inputs, mode="wrap")
        self._inputs[:, REWARD_INDEX] = (outcome.reward - self._reward_center) * self._reward_factor


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Limit torch to one thread, which makes sums reproducible and suits these small tensors."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
