"""Trained networks as a player."""

from functools import cache
from pathlib import Path

import numpy as np
import torch

from yoked.agents.networks.checkpoint import Checkpoint, stack_checkpoints
from yoked.agents.networks.network import RolloutState, count_inputs, use_single_thread
from yoked.agents.networks.profiles import get_training_profile
from yoked.core.errors import YokedError
from yoked.core.logs import get_logger
from yoked.data.schema import MISS
from yoked.data.storage.tensors import SUFFIX
from yoked.experiment.player import Agent
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Arrays, Floats, Ints, Observation, Outcome, Task

SHIPPED_DIRECTORY = Path(__file__).with_name("shipped")

logger = get_logger(__name__)


class NetworkPlayer(Agent):
    """Assigns its networks to players in rotation. Weights are frozen, and noise stays on.

    Parameters
    ----------
    source
        The path of a checkpoint or of a directory of them, or else the recipe of shipped networks.
        An empty string selects the task's default recipe.
    activity
        Whether to record the hidden state at each decision.
    """

    player_type = "network"

    def __init__(self, source: Path | str = "", *, activity: bool = False) -> None:
        self._source = source
        self._checkpoints = _read_checkpoints(source) if isinstance(source, Path) else []
        self.activity_entry = "network_activity" if activity else None
        self._has_logged_masking = False

    def get_individual(self, episode: int) -> str:
        return self._checkpoints[episode % len(self._checkpoints)].path.stem

    def start(self, task: Task, random: RandomStreams) -> None:
        super().start(task, random)
        if isinstance(self._source, str):
            recipe_name = self._source or get_training_profile(task).default_shipped_recipe
            self._checkpoints = _load_shipped_checkpoints(task.name, recipe_name)
        for checkpoint in self._checkpoints:
            checkpoint.check_compatibility(task)
        input_task = self._select_input_task(task)
        self._networks = stack_checkpoints(self._checkpoints)
        self.has_random_state = bool(self._networks.recipe.noise)

        network_count = len(self._networks)
        self._batch_indices, self._episode_indices = _assign_batch_rows(
            random.player_indices % network_count, network_count
        )
        rows_per_network = len(self._episode_indices) // network_count
        self._rollout_state = RolloutState(
            self._networks, input_task, rows_per_network, is_recording=False
        )

    def _select_input_task(self, task: Task) -> Task:
        input_task, *other_tasks = {
            checkpoint.select_input_task(task) for checkpoint in self._checkpoints
        }
        if other_tasks:
            raise YokedError(
                f"the networks in {self._source} were trained on different designs; "
                "keep one design per directory"
            )
        if count_inputs(input_task) < count_inputs(task) and not self._has_logged_masking:
            self._has_logged_masking = True
            logger.warning(
                "These networks were trained without forced trials or offers. They choose among "
                "the arms on offer, but do not see the offer; `yoked train` makes one that does."
            )
        return input_task

    def policy(self, observation: Observation) -> Floats:
        recipe = self._networks.recipe
        noise = None
        if recipe.noise:
            draws = recipe.noise * self.random.normal(recipe.units)[self._episode_indices]
            noise = torch.from_numpy(draws).float().view(len(self._networks), -1, recipe.units)
        input_names = self._rollout_state.task.example_observation.shown
        shown = {name: observation.shown[name] for name in input_names}
        rows = observation._replace(shown=shown).select(self._episode_indices)
        with use_single_thread():
            outputs = self._rollout_state.forward(rows, noise)
        self._outputs = outputs[self._batch_indices].astype(float)
        logits = np.where(observation.legal, self._outputs[:, :-1], -np.inf)
        return np.asarray(np.exp(logits - logits.max(axis=1, keepdims=True)))

    def observe(self, outcome: Outcome) -> None:
        # Training has no misses, so a miss is passed to the networks as the central reward.
        reward_center, _ = self.task.reward_scale
        reward = np.where(outcome.action == MISS, reward_center, outcome.reward)
        indices = self._episode_indices
        self._rollout_state.set_previous_outcome(
            Outcome(outcome.action[indices], reward[indices], {})
        )

    def get_record_columns(self) -> Arrays:
        columns: Arrays = {"value": self._outputs[:, -1]}
        if self.activity_entry:
            hidden = self._rollout_state.cell.hidden.flatten(0, 1).numpy()
            columns[self.activity_entry] = hidden[self._batch_indices]
        return columns


def _assign_batch_rows(network_indices: Ints, network_count: int) -> tuple[Ints, Ints]:
    """Arrange episodes in a batch that has equally many rows for each network.

    Parameters
    ----------
    network_indices : ndarray, shape (episode_count,)
        The network that plays each episode.

    Returns
    -------
    batch_indices : ndarray, shape (episode_count,)
        The row of each episode.
    episode_indices : ndarray, shape (row_count,)
        The episode of each row. Padding rows repeat episode 0.
    """
    episodes = np.arange(len(network_indices))
    cumulative_counts = (network_indices[:, None] == np.arange(network_count)).cumsum(axis=0)
    rows_per_network = int(cumulative_counts.max())
    offsets = cumulative_counts[episodes, network_indices] - 1
    batch_indices = network_indices * rows_per_network + offsets
    episode_indices = np.zeros(network_count * rows_per_network, np.int64)
    episode_indices[batch_indices] = episodes
    return batch_indices, episode_indices


def _read_checkpoints(source: Path, pattern: str = "*") -> list[Checkpoint]:
    paths = sorted(source.glob(pattern + SUFFIX)) if source.is_dir() else [source]
    if not paths or not paths[0].exists():
        raise YokedError(f"there is no trained network at {source}; `yoked train` makes one")
    return [Checkpoint.from_file(path) for path in paths]


@cache
def _load_shipped_checkpoints(task_name: str, recipe_name: str) -> list[Checkpoint]:
    directory = SHIPPED_DIRECTORY / task_name
    if not directory.is_dir():
        raise YokedError(
            f"no network is shipped for {task_name}; `yoked train {task_name}` makes one"
        )
    return _read_checkpoints(directory, f"{recipe_name}-*")
