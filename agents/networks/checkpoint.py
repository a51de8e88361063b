"""Trained networks on disk: one safetensors file each, with the task and the recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from yoked.agents.networks.network import Networks, count_inputs
from yoked.agents.networks.profiles import get_training_profile
from yoked.agents.networks.profiles.base import IncompatibleDesignError
from yoked.agents.networks.recipes import Recipe
from yoked.core.errors import YokedError
from yoked.data.storage.tensors import read_arrays
from yoked.experiment.task import Arrays, Task
from yoked.experiment.tasks import get_task_type


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    task: Task
    recipe: Recipe
    weights: Arrays

    @classmethod
    def from_file(cls, path: Path) -> Self:
        weights, metadata = read_arrays(path, "checkpoint")
        task = get_task_type(metadata["task"]).parse(metadata["settings"])
        return cls(path, task, Recipe.parse(metadata["recipe"]), weights)

    def check_compatibility(self, task: Task) -> None:
        """Raise if `task` differs from the training task in anything that the network learned."""
        self._check_equal("the task", self.task.name, task.name)
        self._check_equal("a number of arms or actions of", self.task.actions, task.actions)
        input_count = count_inputs(self.select_input_task(task))
        self._check_equal("a number of inputs of", count_inputs(self.task), input_count)
        self._check_equal("a payoff center and range of", self.task.reward_scale, task.reward_scale)
        for name in get_training_profile(self.task).learned_settings:
            self._check_equal(f"{name} of", getattr(self.task, name), getattr(task, name))

    def select_input_task(self, task: Task) -> Task:
        """Return the task that computes the network's inputs while it plays `task`."""
        select_task = get_training_profile(self.task).select_input_task
        try:
            return task if select_task is None else select_task(self.task, task)
        except IncompatibleDesignError as error:
            raise self._make_error(str(error)) from None

    def _check_equal(self, label: str, training_value: object, requested_value: object) -> None:
        if training_value != requested_value:
            raise self._make_error(f"with {label} {training_value}, not {requested_value}")

    def _make_error(self, difference: str) -> YokedError:
        return YokedError(
            f"the network {self.path.stem} was trained {difference}; "
            "`yoked train` with the same --set makes a compatible one"
        )


def stack_checkpoints(checkpoints: Sequence[Checkpoint]) -> Networks:
    """Return the networks as one batch. They must share an architecture."""
    recipes = [checkpoint.recipe for checkpoint in checkpoints]
    architectures = {
        (recipe.cell, recipe.units, recipe.noise, recipe.reward_gain) for recipe in recipes
    }
    if len(architectures) > 1:
        raise YokedError(
            f"the networks in {checkpoints[0].path.parent} differ in cell, units or noise; "
            "keep one architecture per directory"
        )
    cell = np.stack([checkpoint.weights["cell"] for checkpoint in checkpoints])
    heads = np.stack([checkpoint.weights["heads"] for checkpoint in checkpoints])
    return Networks(recipes[0], torch.from_numpy(cell), torch.from_numpy(heads))
