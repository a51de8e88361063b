"""Reading a patch table with one row per patch, and expanding it to one row per decision."""

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.grouping import Groups
from yoked.data.importing.ordering import MAX_GENERATED_ROW_COUNT
from yoked.data.importing.trials import RENUMBER_HINT
from yoked.data.schema import MISS, UNIT_COLUMNS
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.patch_columns import read_delays, read_patch_types
from yoked.experiment.task import Floats
from yoked.experiment.tasks.patch import LEAVE, STAY, Patch

_RESIDENCE_TIME_COLUMN = "patch_seconds"
"""A temporary column, which carries the residence times through sorting."""


def read_patch_rows(context: ImportContext, task: Patch) -> pd.DataFrame:
    """Return one record per decision."""
    trials = context.read_trials()
    task_columns = {
        "action": np.full(len(trials), LEAVE),
        "patch_kind": read_patch_types(context, task, context.options.choices),
        _RESIDENCE_TIME_COLUMN: _read_residence_times(context, task),
        "delay": read_delays(context, task),
    }
    if task.depletion == "random":
        raise YokedError(
            f"{context.table.source_name} has one row per patch, which does not hold the rewards "
            "of random depletion; import a table with one row per harvest or per decision"
        )
    patches = context.build_records(trials, task_columns, list(task.example_observation.shown))
    if (patches["action"] == MISS).any():
        raise YokedError(
            f"{context.table.source_name} skips some patches; {RENUMBER_HINT}",
            parameter="renumber",
        )
    return _expand_patches(patches, task)


def _read_residence_times(context: ImportContext, task: Patch) -> Floats:
    """Return the seconds spent in each patch, from the time column or else the harvest counts."""
    table = context.table
    if context.mapping.get_column("time"):
        context.mapping.unmap_key("harvests")
    if column := context.mapping.get_column("harvests"):
        seconds = table.read_numbers(column) * (task.harvest_ticks * task.tick_seconds)
    else:
        hint = (
            " in seconds, or --column harvests=; if a row is a harvest or a decision, use "
            "--column reward= or choice="
        )
        column = context.mapping.require_column("time", hint)
        seconds = table.read_numbers(column)
    table.raise_if_invalid(
        np.isnan(seconds),
        column,
        "is empty; leave such patches out with `where`",
        parameter="where",
    )
    table.raise_if_invalid(
        (seconds < 0) | (seconds > task.block_seconds),
        column,
        f"does not fit into a block of {task.block_seconds:g} seconds (--set block_seconds=)",
    )
    return seconds


def _expand_patches(patches: pd.DataFrame, task: Patch) -> pd.DataFrame:
    """Replace each patch by its harvests and one decision to leave.

    The harvest count is the one nearest to the residence time. The decision to leave keeps the
    exact time.
    """
    residence_times = patches[_RESIDENCE_TIME_COLUMN].to_numpy()
    harvest_seconds = task.harvest_ticks * task.tick_seconds
    harvest_counts = (residence_times / harvest_seconds).round().astype(np.int64)
    if task.first_forced:
        harvest_counts = np.maximum(harvest_counts, 1)
    if harvest_counts.sum() > MAX_GENERATED_ROW_COUNT:
        raise YokedError(
            f"these patches would make more than {MAX_GENERATED_ROW_COUNT:,} decisions"
        )

    decision_counts = harvest_counts + 1
    patch_indices = np.arange(len(patches)).repeat(decision_counts)
    first_decisions = decision_counts.cumsum() - decision_counts
    steps = np.arange(len(patch_indices)) - first_decisions[patch_indices]
    is_leave = steps == harvest_counts[patch_indices]

    records = patches.drop(columns=_RESIDENCE_TIME_COLUMN).take(patch_indices)
    # Shape (type_count, max_step + 1).
    reward_table = task.compute_reward_after(
        task.mean_first_harvests[:, None], np.arange(steps.max() + 1)
    )
    expected_rewards = reward_table[records["patch_kind"], steps]
    leave_times = np.where(harvest_counts > 0, residence_times, 0.0)
    times_in_patch = np.where(is_leave, leave_times[patch_indices], steps * harvest_seconds)
    return records.reset_index(drop=True).assign(
        step=steps,
        action=np.where(is_leave, LEAVE, STAY),
        reward=np.where(is_leave, 0.0, expected_rewards),
        task_time=_compute_arrival_times(patches, task)[patch_indices] + times_in_patch,
        harvests=steps,
        expected=expected_rewards,
    )


def _compute_arrival_times(patches: pd.DataFrame, task: Patch) -> Floats:
    """Return the seconds from the start of its episode to each patch, shape (patch_count,)."""
    travel_times = (patches["delay"] + task.pause_ticks) * task.tick_seconds
    durations = patches[_RESIDENCE_TIME_COLUMN] + travel_times
    episodes = Groups(patches, [*UNIT_COLUMNS, "episode"])
    end_times = durations.groupby(episodes.group_indices).cumsum()
    return np.asarray(end_times - durations)
