"""Simulated replicas of a recorded episode, for predictive checks, recovery and power."""

import numpy as np
import pandas as pd

from yoked.experiment.loop import flatten_columns
from yoked.experiment.randomness import RandomStreams, draw_episodes
from yoked.experiment.simulation import play_batch
from yoked.experiment.task import Floats, Task, World, select_episodes
from yoked.experiment.yoking import MissReplayingPlayer, find_misses
from yoked.modeling.models.model import Model
from yoked.modeling.models.player import ModelPlayer


def simulate_replicas(
    model: Model, session: pd.DataFrame, parameter_values: Floats, seed: int
) -> pd.DataFrame:
    """Let one player per row of `parameter_values` play each episode of one player's `session`.

    A replica has the length, the misses, the forced trials and the offers of its episode. It has
    the episode's payoffs if those are recorded, and otherwise new ones.

    Parameters
    ----------
    parameter_values : ndarray, shape (player_count, parameter_count)

    Returns
    -------
    DataFrame
        Records in order of `episode`, whose `player` is the index in `parameter_values`. They lack
        the other labels of a player.
    """
    episode_tables = [
        _simulate_episode(model, episode, episode_index, parameter_values, seed)
        for episode_index, (_, episode) in enumerate(session.groupby("episode"))
    ]
    return pd.concat(episode_tables, ignore_index=True)


def _simulate_episode(
    model: Model, episode: pd.DataFrame, episode_index: int, parameter_values: Floats, seed: int
) -> pd.DataFrame:
    player_count = len(parameter_values)
    stream_indices = range(episode_index * player_count, (episode_index + 1) * player_count)
    task = model.task.with_recorded_length(episode)
    worlds = _make_worlds(task, episode, seed, stream_indices)
    values = model.make_parameter_values(parameter_values)
    model_player = ModelPlayer(lambda task, random: (model, values))
    player = MissReplayingPlayer(model_player, [find_misses(episode)] * player_count)
    decisions = play_batch(task, worlds, player, RandomStreams(seed, stream_indices))
    table = pd.DataFrame(flatten_columns(decisions)).rename(columns={"episode": "player"})
    return table.assign(episode=episode_index, task=task.name, settings=task.model_dump_json())


def _make_worlds(task: Task, episode: pd.DataFrame, seed: int, stream_indices: range) -> World:
    worlds = draw_episodes(task, seed, stream_indices)
    if recorded_world := task.reconstruct_world(episode, select_episodes(worlds, slice(1))):
        return select_episodes(recorded_world, np.zeros(len(stream_indices), int))
    return task.apply_recorded_design(episode, worlds)
