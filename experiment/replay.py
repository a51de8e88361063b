"""Replaying recorded histories to a player, to display them or to evaluate each decision."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.grouping import Groups
from yoked.data.schema import EPISODE_COLUMNS, MISS
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Arrays, Floats, Ints, Observation, Outcome, Task, select_episodes
from yoked.experiment.tasks import parse_recorded_task

_BATCH_SIZE = 2048


class RecordedPlayer(Player):
    """Repeats the actions and response times of the one episode in `records`."""

    def __init__(self, task: Task, records: pd.DataFrame) -> None:
        self.task = task
        self._records = records

    def iterate_decisions(self) -> Iterator[tuple[Observation, Outcome]]:
        """Yield each recorded decision. `act` returns the action of the latest one."""
        observations = self.task.read_observation(self._records)
        outcomes = self.task.read_outcome(self._records)
        for row_index in range(len(self._records)):
            row_slice = slice(row_index, row_index + 1)
            self._current_row = self._records.iloc[row_slice]
            shown = select_episodes(outcomes.shown, row_slice)
            outcome = Outcome(outcomes.action[row_slice], outcomes.reward[row_slice], shown)
            yield observations.select(row_slice), outcome

    def act(self, observation: Observation) -> Ints:
        return self._current_row["action"].to_numpy(np.int64)

    def get_record_columns(self) -> Arrays:
        return {"response_time": self._current_row["response_time"].to_numpy()}


def compute_episode_indices(records: pd.DataFrame) -> Ints:
    """Number the episodes of all players, and return each row's number, shape (row_count,)."""
    return Groups(records, EPISODE_COLUMNS).group_indices


def group_by_task(records: pd.DataFrame) -> Iterator[tuple[Task, Ints, pd.DataFrame]]:
    """Yield each distinct task with its settings, the positions of its rows, and those rows."""
    groups: dict[Any, Any] = records.groupby(["task", "settings"]).indices
    for (task_name, settings), row_indices in groups.items():
        task = parse_recorded_task(task_name, settings)
        task_records = records if len(groups) == 1 else records.take(row_indices)
        min_action = task_records["action"].min()
        max_action = task_records["action"].max()
        if not MISS <= min_action <= max_action < task.actions:
            raise YokedError(
                f"these records have actions from {min_action} to {max_action}, but {task.name} "
                f"has {task.actions} actions, numbered from 0, and {MISS} for a miss"
            )
        yield task, row_indices, task_records


def evaluate_on_records(
    task: Task,
    records: pd.DataFrame,
    player: Player,
    evaluate_observation: Callable[[Observation], Floats],
    pass_count: int = 1,
    seed: int = 0,
) -> Floats:
    """Let `player` observe the recorded outcomes, and evaluate it before each decision.

    Parameters
    ----------
    evaluate_observation
        Returns a function of the state of `player`, shape (episode_count, value_count).
    pass_count
        The number of passes through each episode, with different random streams.

    Returns
    -------
    ndarray, shape (row_count, value_count)
        The mean over the passes.
    """
    observations = task.read_observation(records)
    outcomes = task.read_outcome(records)
    episode_starts = np.flatnonzero(np.diff(compute_episode_indices(records), prepend=-1))
    pass_starts = episode_starts.repeat(pass_count)
    pass_stops = np.r_[episode_starts[1:], len(records)].repeat(pass_count)

    totals = None
    for batch_start in range(0, len(pass_starts), _BATCH_SIZE):
        starts = pass_starts[batch_start : batch_start + _BATCH_SIZE]
        stops = pass_stops[batch_start : batch_start + _BATCH_SIZE]
        player.start(task, RandomStreams(seed, range(batch_start, batch_start + len(starts))))
        for decision_index in range((stops - starts).max()):
            # An episode that has ended repeats its last observation, with a miss as the outcome.
            is_running = starts + decision_index < stops
            row_indices = np.minimum(starts + decision_index, stops - 1)
            values = evaluate_observation(observations.select(row_indices))
            if totals is None:
                totals = np.zeros((len(records), values.shape[1]))
            np.add.at(totals, row_indices[is_running], values[is_running])
            action = np.where(is_running, outcomes.action[row_indices], MISS)
            reward = outcomes.reward[row_indices] * is_running
            player.observe(Outcome(action, reward, select_episodes(outcomes.shown, row_indices)))
        player.finish()
    assert totals is not None
    return totals / pass_count
