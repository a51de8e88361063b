"""Weight tying, which makes a network equivariant to permutations of the arms.

The hidden units are divided equally among the arms. Each input, unit and output has a role, which
it shares with its counterparts of the other arms. Two weights are tied if they connect the same
roles, and agree in whether both ends belong to one arm.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from yoked.agents.networks.cells import CELL_TYPES
from yoked.agents.networks.network import FIRST_ACTION_INDEX, count_inputs
from yoked.agents.networks.recipes import Recipe
from yoked.core.errors import YokedError
from yoked.experiment.task import Ints, Task

_NO_ARM = -1


class _Segment(NamedTuple):
    """Consecutive roles, each with one entry per arm or with one entry in total."""

    role_count: int
    is_per_arm: bool


class _AxisLabels(NamedTuple):
    """The role and the arm of each row, or each column, of a weight matrix."""

    roles: Ints
    arms: Ints


class WeightTies:
    """The groups of tied weights in a tensor of shape (network_count, row_count, column_count)."""

    def __init__(self, rows: _AxisLabels, columns: _AxisLabels) -> None:
        is_same_arm = (rows.arms[:, None] == columns.arms) & (columns.arms != _NO_ARM)
        role_pairs = rows.roles[:, None] * len(columns.roles) + columns.roles
        group_keys = 2 * role_pairs + is_same_arm
        _, first_indices, group_indices = np.unique(
            group_keys.ravel(), return_index=True, return_inverse=True
        )
        self._representative_indices = torch.from_numpy(first_indices[group_indices])

    def tie_weights(self, weights: Tensor) -> Tensor:
        """Return `weights` with each one replaced by the first of its group."""
        indices = self._representative_indices.to(weights.device)
        return weights.flatten(1)[:, indices].view_as(weights)

    def sum_gradients(self, gradient: Tensor) -> Tensor:
        """Return `gradient` with each entry replaced by the sum over its group."""
        flat_gradient = gradient.flatten(1)
        indices = self._representative_indices.to(gradient.device)
        group_sums = torch.zeros_like(flat_gradient).index_add_(1, indices, flat_gradient)
        return self.tie_weights(group_sums.view_as(gradient))


def make_weight_ties(recipe: Recipe, task: Task) -> dict[str, WeightTies]:
    """Return the ties of the tensors `cell` and `heads`."""
    arm_count = task.actions
    inputs_per_arm = task.count_inputs_per_arm()
    if inputs_per_arm is None:
        raise YokedError(f"the actions of {task.name} are not interchangeable; set symmetric=false")
    if recipe.units % arm_count:
        raise YokedError(
            f"a symmetric network needs units to be a multiple of the {arm_count} arms, "
            f"not {recipe.units}"
        )
    units_per_arm = recipe.units // arm_count
    task_input_count = count_inputs(task) - FIRST_ACTION_INDEX - arm_count
    shared_input_count = task_input_count - arm_count * inputs_per_arm

    bias_and_reward = _Segment(FIRST_ACTION_INDEX, is_per_arm=False)
    actions = _Segment(1, is_per_arm=True)
    shared_inputs = _Segment(shared_input_count, is_per_arm=False)
    arm_inputs = _Segment(inputs_per_arm, is_per_arm=True)
    units = _Segment(units_per_arm, is_per_arm=True)
    preactivations = _Segment(CELL_TYPES[recipe.cell].gate_count * units_per_arm, is_per_arm=True)
    value = _Segment(1, is_per_arm=False)
    return {
        "cell": WeightTies(
            _label_axis(arm_count, [bias_and_reward, actions, shared_inputs, arm_inputs, units]),
            _label_axis(arm_count, [preactivations]),
        ),
        "heads": WeightTies(
            _label_axis(arm_count, [units]), _label_axis(arm_count, [actions, value])
        ),
    }


def _label_axis(arm_count: int, segments: list[_Segment]) -> _AxisLabels:
    roles: list[int] = []
    arms: list[int] = []
    role = 0
    for segment in segments:
        segment_arms = list(range(arm_count)) if segment.is_per_arm else [_NO_ARM]
        for _ in range(segment.role_count):
            roles.extend([role] * len(segment_arms))
            arms.extend(segment_arms)
            role += 1
    return _AxisLabels(np.array(roles), np.array(arms))
