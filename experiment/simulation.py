"""Batched play without a journal, for players whose episodes can be reproduced from a seed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.experiment.loop import flatten_columns, play_episodes
from yoked.experiment.plan import Plan
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Arrays, Bools, Task, World

_MAX_WORLD_BYTES = 2**24
_BATCH_SIZE_STEP = 32
_MAX_BATCH_SIZE = 2080
"""Not a power of two, at which one episode's decisions would collide in the CPU cache."""


def play_batch(task: Task, world: World, player: Player, random: RandomStreams) -> Arrays:
    """Play a batch and return its decisions, sorted by episode.

    Returns
    -------
    dict of ndarray, each of shape (decision_count, ...)
        The recorded entries, and `episode`, the index in the batch.
    """
    decisions: list[Arrays] = []
    running_masks: list[Bools] = []

    def record_decision(columns: Arrays, is_running: Bools) -> None:
        decisions.append(columns)
        running_masks.append(is_running)

    play_episodes(task, world, player, random, record_decision)
    episode_indices, decision_indices = np.nonzero(np.array(running_masks).T)
    row_indices = decision_indices * len(random) + episode_indices
    columns = {
        name: np.concatenate([decision[name] for decision in decisions]).take(row_indices, axis=0)
        for name in decisions[0]
    }
    return {"episode": episode_indices, **columns}


def simulate_plan(plan: Plan, player: Player) -> Iterator[pd.DataFrame]:
    """Play `plan`, and yield its records in batches of bounded size."""
    batch_size = _compute_batch_size(plan)
    for start in range(0, plan.episode_count, batch_size):
        stop = min(start + batch_size, plan.episode_count)
        yield _simulate_batch(plan, player, range(start, stop))


def _compute_batch_size(plan: Plan) -> int:
    bytes_per_episode = sum(values.nbytes for values in plan.make_world(range(1)).values())
    step_count = _MAX_WORLD_BYTES // bytes_per_episode // _BATCH_SIZE_STEP
    return min(_MAX_BATCH_SIZE, max(1, step_count) * _BATCH_SIZE_STEP)


def _simulate_batch(plan: Plan, player: Player, episodes: range) -> pd.DataFrame:
    random = plan.make_streams(episodes)
    columns = play_batch(plan.task, plan.make_world(episodes), player, random)
    batch_indices = columns.pop("episode")

    episode_labels = [plan.label_episode(player, episode_index) for episode_index in episodes]
    label_columns: dict[str, list[str | int]] = {
        "player": [labels.player for labels in episode_labels],
        "individual": [labels.individual for labels in episode_labels],
    }
    for name, value in plan.make_shared_columns(player.player_type).items():
        label_columns[name] = [value] * len(episodes)
    categorical_columns = {
        name: pd.Categorical(values).take(batch_indices) for name, values in label_columns.items()
    }
    episode_column = np.array([labels.episode for labels in episode_labels])[batch_indices]
    return pd.DataFrame(
        {**categorical_columns, "episode": episode_column, **flatten_columns(columns)}, copy=False
    )
