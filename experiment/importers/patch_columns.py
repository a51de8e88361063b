"""The columns and settings that all layouts of patch tables share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.importing.choices import decode_choices
from yoked.data.schema import MISS
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.report import format_coding, format_topic
from yoked.experiment.task import Floats, Ints
from yoked.experiment.tasks.patch import Patch

_MIN_PATCH_SHARE = 1e-3
_MAX_OVERRUN_FACTOR = 1.25
"""How far past `block_seconds` a patch may start, since a file's timing is only approximate."""


def read_patch_types(context: ImportContext, task: Patch, labels: Sequence[str]) -> Ints:
    """Return each row's index into `start_reward`, given the `labels` of the types, if any."""
    table = context.table
    type_count = len(task.start_reward)
    if type_count == 1:
        context.mapping.unmap_key("kind")
        return np.zeros(len(table), np.int64)
    column = context.mapping.require_column("kind")
    # Every patch has a type, so 0 never denotes a miss.
    patch_types = decode_choices(
        table, column, type_count, labels, is_answered=np.ones(len(table), bool)
    )
    table.raise_if_invalid(patch_types.actions == MISS, column, "is not a patch type")
    context.notes["kinds"] = format_coding(patch_types.coding)
    return patch_types.actions


def estimate_patch_shares(context: ImportContext, task: Patch, patch_types: Ints) -> Patch:
    """Return `task`, by default with the frequencies of `patch_types`, shape (patch_count,)."""
    type_count = len(task.start_reward)
    if task.patch_shares is not None or type_count == 1:
        return task
    frequencies = np.bincount(patch_types, minlength=type_count) / len(patch_types)
    context.notes["patch shares"] = "as they occur in the file; --set patch_shares= replaces them"
    return task.with_overrides(patch_shares=frequencies.round(3).clip(_MIN_PATCH_SHARE).tolist())


def read_delays(context: ImportContext, task: Patch, patch_indices: Ints | None = None) -> Ints:
    """Return the travel time in ticks that follows each row's patch, shape (row_count,).

    Parameters
    ----------
    patch_indices : ndarray, shape (row_count,), optional
        Each row's patch, if a patch has several rows. Only one of them needs a travel time.
    """
    if len(set(task.travel_ticks)) == 1 and not context.mapping.get_column("delay"):
        return np.full(len(context.table), task.travel_ticks[0])
    hint = ", or give the only one with --set travel_ticks="
    column = context.mapping.require_column("delay", hint)
    delays: Floats = context.table.read_numbers(column)
    if patch_indices is not None:
        is_unknown = np.isnan(delays) | ((delays == 0) & (0 not in task.travel_ticks))
        known_delays = pd.Series(delays).mask(is_unknown)
        # A block can end before its last patch is left.
        delays = known_delays.groupby(patch_indices).transform("last").ffill().to_numpy()
    is_invalid = ~np.isin(delays, task.travel_ticks)
    context.table.raise_if_invalid(is_invalid, column, "is not among the travel_ticks")
    return delays.astype(np.int64)


def fit_block_seconds(context: ImportContext, task: Patch, records: pd.DataFrame) -> Patch:
    """Return `task` with a block that holds all `records`, unless `block_seconds` was provided.

    Raises
    ------
    YokedError
        If an episode is far longer than the provided `block_seconds`.
    """
    if "block_seconds" not in context.options.settings:
        block_seconds = np.floor(records["task_time"].max()) + 1
        if block_seconds <= task.block_seconds:
            return task
        context.notes[format_topic("block length", context.condition)] = (
            f"{block_seconds:g} s, as the longest episode exceeds {task.block_seconds:g} s; "
            "--set block_seconds= replaces it"
        )
        return task.with_overrides(block_seconds=block_seconds)

    arrivals = records[records["step"] == 0]
    last_arrival = arrivals.iloc[arrivals["task_time"].argmax()]
    if last_arrival["task_time"] > _MAX_OVERRUN_FACTOR * task.block_seconds:
        raise YokedError(
            f"in {context.table.source_name}, player {last_arrival['player']!r} reaches a patch "
            f"after {last_arrival['task_time']:g} seconds, but block_seconds="
            f"{task.block_seconds:g}; name the blocks with --column episode=, or correct the "
            "task's durations with --set"
        )
    return task
