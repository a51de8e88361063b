"""A training run, from its settings to saved networks, with resumption after an interrupt."""

import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, get_args

import pandas as pd
import torch

from yoked.agents.networks.curriculum import build_recipe
from yoked.agents.networks.network import use_single_thread
from yoked.agents.networks.recipes import Recipe
from yoked.agents.networks.trainer import Trainer
from yoked.core.errors import YokedError
from yoked.core.files import raise_if_exists
from yoked.core.progress import make_progress_bar
from yoked.core.settings import partition_settings
from yoked.data.exporting.spreadsheet import write_csv
from yoked.data.storage.tensors import SUFFIX, read_arrays, write_arrays
from yoked.experiment.randomness import resolve_seed
from yoked.experiment.task import Arrays, Task
from yoked.experiment.tasks import get_task_type

MAX_NETWORK_COUNT = 256
_SAVE_INTERVAL_SECONDS = 10

type _LearningCurve = list[list[float]]
"""One row per round: the number of episodes so far, and then each network's mean reward."""


@dataclass(frozen=True)
class TrainingRun:
    task: Task
    recipe: Recipe
    checkpoint_paths: dict[int, Path]
    """The output file of each seed."""
    command: str
    """The equivalent command line, which each checkpoint stores."""

    @classmethod
    def from_settings(
        cls,
        task_name: str,
        recipe_name: str,
        settings: Mapping[str, Any],
        *,
        output_path: Path,
        first_seed: int,
        network_count: int,
    ) -> Self:
        """Validate the arguments of `yoked.train`.

        Parameters
        ----------
        settings
            Settings of the task and of the recipe.
        output_path
            A safetensors file for one network, or a directory.
        """
        if not 1 <= network_count <= MAX_NETWORK_COUNT:
            raise YokedError(
                f"the number of networks must be 1 to {MAX_NETWORK_COUNT}, not {network_count}"
            )
        task_type = get_task_type(task_name)
        task_settings, recipe_settings = partition_settings(settings, task_type, Recipe)
        # A Bernoulli task's `loss` is a payoff, and the recipe's is the name of an objective.
        if task_settings.get("loss") in get_args(Recipe.model_fields["loss"].annotation):
            recipe_settings["loss"] = task_settings.pop("loss")
        seeds = range(resolve_seed(first_seed), first_seed + network_count)
        if output_path.suffix != SUFFIX:
            paths = {seed: output_path / f"{recipe_name}-{seed:02}{SUFFIX}" for seed in seeds}
        elif network_count == 1:
            paths = {first_seed: output_path}
        else:
            raise YokedError(
                f"`out` must be a directory for {network_count} networks, not a file",
                parameter="out",
            )
        command = (
            f"yoked train {task_name} --recipe {recipe_name} --seed {first_seed} "
            f"--networks {network_count}"
        )
        for name, value in settings.items():
            command += f" --set {shlex.quote(f'{name}={value}')}"
        task = task_type.parse(task_settings)
        return cls(task, build_recipe(recipe_name, task, recipe_settings), paths, command)

    def train_networks(self, device: str = "cpu") -> None:
        """Train one network per seed, and save each with its learning curve."""
        is_resuming = self._progress_path.exists()
        if not is_resuming:
            paths = list(self.checkpoint_paths.values())
            for path in [*paths, *map(_get_curve_path, paths)]:
                raise_if_exists(path, "give another `out`", parameter="out")
        _check_device(device)
        trainer = Trainer(self.task, self.recipe, list(self.checkpoint_paths), device)
        learning_curve = self._restore_progress(trainer) if is_resuming else []
        self._run_rounds(trainer, learning_curve)
        self._write_results(trainer, learning_curve)
        self._progress_path.unlink()

    def train_missing_networks(self) -> None:
        """Train only the seeds that have no checkpoint yet."""
        paths = {seed: path for seed, path in self.checkpoint_paths.items() if not path.exists()}
        if paths:
            replace(self, checkpoint_paths=paths).train_networks()

    @property
    def _progress_path(self) -> Path:
        """The file of an unfinished run's state."""
        return next(iter(self.checkpoint_paths.values())).with_suffix(".training")

    @property
    def _metadata(self) -> dict[str, Any]:
        return {
            "task": self.task.name,
            "settings": self.task.model_dump(),
            "recipe": self.recipe.model_dump(),
        }

    @property
    def _identity(self) -> dict[str, Any]:
        """The values that must match for a run to resume."""
        return {**self._metadata, "seeds": list(self.checkpoint_paths)}

    def _run_rounds(self, trainer: Trainer, learning_curve: _LearningCurve) -> None:
        """Train to the last update, appending to `learning_curve`."""
        total_count = self.recipe.updates
        last_save_time = -float("inf")
        with (
            use_single_thread(),
            make_progress_bar(
                "Training", total_count, "update", trainer.update_count
            ) as progress_bar,
        ):
            while trainer.update_count < total_count:
                if time.monotonic() - last_save_time > _SAVE_INTERVAL_SECONDS:
                    self._save_progress(trainer, learning_curve)
                    last_save_time = time.monotonic()
                mean_rewards = trainer.train_round()
                episode_count = trainer.update_count * self.recipe.batch
                learning_curve.append([episode_count, *mean_rewards.round(3).tolist()])
                progress_bar.update(trainer.update_count - progress_bar.n)

    def _save_progress(self, trainer: Trainer, learning_curve: _LearningCurve) -> None:
        metadata = {
            "identity": self._identity,
            "updates": trainer.update_count,
            "curve": learning_curve,
        }
        arrays = _to_arrays(_get_state_tensors(trainer))
        write_arrays(self._progress_path, "training", arrays, metadata)

    def _restore_progress(self, trainer: Trainer) -> _LearningCurve:
        """Load the saved state into `trainer`, and return the learning curve so far."""
        arrays, metadata = read_arrays(self._progress_path, "training")
        if metadata["identity"] != self._identity:
            if metadata["updates"] == 0:
                return []
            raise YokedError(
                f"{self._progress_path} holds an unfinished run with other settings or seeds; "
                "repeat its command to finish it, or delete it"
            )
        with torch.no_grad():
            for name, tensor in _get_state_tensors(trainer).items():
                tensor.copy_(torch.from_numpy(arrays[name]))
        trainer.update_count = metadata["updates"]
        return list(metadata["curve"])

    def _write_results(self, trainer: Trainer, learning_curve: _LearningCurve) -> None:
        """Write the checkpoints and curves that an interrupted run has not already written."""
        curve_table = pd.DataFrame(learning_curve)
        for index, (seed, path) in enumerate(self.checkpoint_paths.items()):
            curve_path = _get_curve_path(path)
            if not curve_path.exists():
                curve = pd.DataFrame({"episodes": curve_table[0], "reward": curve_table[index + 1]})
                write_csv(curve, curve_path)
            if not path.exists():
                weights = {
                    name: tensor[index] for name, tensor in trainer.optimizer.weights.items()
                }
                metadata = {**self._metadata, "seed": seed, "command": self.command}
                write_arrays(path, "checkpoint", _to_arrays(weights), metadata)


def _get_curve_path(checkpoint_path: Path) -> Path:
    return checkpoint_path.with_suffix(".curve.csv")


def _check_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise YokedError(f"`device` must be cpu or cuda, not {device!r}", parameter="device")
    if device == "cuda" and not torch.cuda.is_available():
        raise YokedError(
            "torch finds no CUDA device; omit `device` to train on the CPU", parameter="device"
        )


def _get_state_tensors(trainer: Trainer) -> dict[str, torch.Tensor]:
    return {**trainer.optimizer.weights, **trainer.optimizer.state}


def _to_arrays(tensors: Mapping[str, torch.Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
