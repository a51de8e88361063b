"""Detecting recorded sessions that stopped before their end."""

import numpy as np
import pandas as pd

from yoked.core.errors import format_list
from yoked.data.schema import PLANNED_EPISODES, SESSION_COLUMNS, UNIT_COLUMNS
from yoked.experiment.replay import compute_episode_indices, group_by_task
from yoked.experiment.task import Bools, Floats, Task

# The fraction of its length at which an imported episode counts as complete. Files often omit
# trailing misses, or the patch in which the time ran out.
_MIN_TRIAL_FRACTION = 0.95
_MIN_TIME_FRACTION = 0.8


def find_unfinished_sessions(records: pd.DataFrame) -> pd.DataFrame:
    """Return one row per player, condition and task, with the Boolean column `unfinished`.

    A session is unfinished if its last episode stops early, or if it lacks whole episodes.
    """
    sessions = (
        _summarize_episodes(records)
        .groupby(SESSION_COLUMNS, sort=False)
        .agg(
            episode_count=("is_partial", "size"),
            partial_count=("is_partial", "sum"),
            is_last_partial=("is_partial", "last"),
            planned_count=(PLANNED_EPISODES, "max"),
            player_type=("kind", "first"),
        )
    )
    # Imported files have no planned episode count, so the median of the group stands in for it.
    episode_counts = sessions.groupby(["group", "condition", "task"])["episode_count"]
    median_counts = episode_counts.transform("median")
    is_imported = sessions["player_type"] == "imported"
    planned_counts = sessions["planned_count"].fillna(median_counts[is_imported])
    # If earlier episodes are partial too, their lengths differ by design.
    is_truncated = sessions["is_last_partial"] & (sessions["partial_count"] == 1)
    is_unfinished = is_truncated | (sessions["episode_count"] < planned_counts)
    table = is_unfinished.reset_index(name="unfinished")
    return table.astype(dict.fromkeys(SESSION_COLUMNS, str))


def describe_unfinished_sessions(sessions: pd.DataFrame) -> str:
    """Return a sentence that lists the `unfinished` rows of `sessions`, or "" if there are none."""
    unfinished_sessions = sessions.loc[sessions["unfinished"], UNIT_COLUMNS]
    names = ["/".join(filter(None, unit)) for unit in unfinished_sessions.itertuples(index=False)]
    if not names:
        return ""
    return f"Unfinished sessions ({len(names)} of {len(sessions)}): {format_list(names, 8)}."


def _summarize_episodes(records: pd.DataFrame) -> pd.DataFrame:
    """Return one row per episode, with its labels and the Boolean column `is_partial`."""
    episode_indices = compute_episode_indices(records)
    is_last_row = np.r_[episode_indices[1:] != episode_indices[:-1], True]
    last_rows = records[is_last_row].reset_index(drop=True)
    is_partial = np.zeros(len(last_rows), bool)
    for task, row_indices, task_rows in group_by_task(last_rows):
        is_partial[row_indices] = ~_is_done(task, task_rows)
    episodes = last_rows.reindex(columns=[*SESSION_COLUMNS, "kind", PLANNED_EPISODES])
    return episodes.assign(is_partial=is_partial)


def _is_done(task: Task, last_rows: pd.DataFrame) -> Bools:
    """Return whether `task.done` holds after each episode's last recorded decision."""
    durations: Floats = np.ones(len(last_rows))
    if task.is_timed:
        observation = task.read_observation(last_rows)
        durations = task.compute_duration(observation, last_rows["action"].to_numpy())
    imported_fraction = _MIN_TIME_FRACTION if task.is_timed else _MIN_TRIAL_FRACTION
    required_fractions = np.where(last_rows["kind"] == "imported", imported_fraction, 1)
    trial_counts = last_rows["trial"].to_numpy() + 1
    end_times = last_rows["task_time"].to_numpy() + durations
    state = {
        "trial": (trial_counts / required_fractions).astype(np.int64),
        "step": np.zeros(len(last_rows), np.int64),
        "task_time": (end_times / required_fractions).round(9),
    }
    try:
        return task.done(state)
    except KeyError:
        # `done` reads an entry of the state that records do not contain.
        return np.ones(len(last_rows), bool)
