"""Determining whether a patch table has one row per patch, per harvest or per decision."""

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.importing.choices import read_normalized_labels
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.task import Bools

STAY_LABELS = ("stay", "harvest", "exploit")
LEAVE_LABELS = ("leave", "exit", "switch", "travel", "go", "explore")

_PER_PATCH_KEYS = ("time", "harvests")
_PER_DECISION_KEYS = ("choice", "step", "reward", "expected", "patch", "rt")
_MIN_EVIDENCE_COUNT = 3
_MIN_REGULAR_FRACTION = 0.9


def map_patch_layout(context: ImportContext) -> ImportContext:
    """Unmap the keys of the other layouts, and sort harvests and decisions chronologically."""
    mapping = context.mapping
    length_column = mapping.get_column("harvests") or mapping.get_column("time")
    if length_column:
        has_several_rows = _has_several_rows_per_patch(context, length_column)
    else:
        has_several_rows = _has_decision_columns(context)
    if not has_several_rows:
        return context.remap(dict.fromkeys(_PER_DECISION_KEYS, "none"))

    columns = dict.fromkeys(_PER_PATCH_KEYS, "none")
    harvests_column = mapping.get_column("harvests")
    has_steps = bool(mapping.get_column("step"))
    if harvests_column and not has_steps and _is_cumulative(context, harvests_column):
        columns["step"] = harvests_column
    if not mapping.get_column("patch") and not context.is_specified("patch"):
        trial_column = mapping.get_column("trial")
        if trial_column and _count_repeats(context, trial_column) >= len(context.table) / 3:
            columns |= {"patch": trial_column, "trial": "none"}
    return _sort_rows(context.remap(columns))


def has_row_per_patch(context: ImportContext) -> bool:
    """Return the layout of a context that `map_patch_layout` returned."""
    return not _has_decision_columns(context)


def find_episode_starts(context: ImportContext) -> Bools:
    """Return the rows whose predecessor belongs to another episode, shape (row_count,)."""
    return np.diff(context.episode_indices, prepend=-1) != 0


def _has_decision_columns(context: ImportContext) -> bool:
    return any(map(context.mapping.get_column, ("choice", "step", "reward", "patch")))


def _has_several_rows_per_patch(context: ImportContext, length_column: str) -> bool:
    """Return whether rows are harvests or decisions, although a column gives a time or a count."""
    mapping = context.mapping
    if any(context.is_specified(key) and mapping.get_column(key) for key in ("choice", "step")):
        return True
    if choice_column := mapping.get_column("choice"):
        choices = read_normalized_labels(context.table, choice_column)
        if np.isin(choices, STAY_LABELS).any() and np.isin(choices, LEAVE_LABELS).any():
            return True
    step_column = mapping.get_column("step")
    if step_column and _is_cumulative(context, step_column):
        return True
    # The key `kind` takes a column called `patch`, which can also number the patches.
    number_keys = ["patch", "trial", "kind"] if mapping.get_column("reward") else ["patch", "trial"]
    for number_column in filter(None, map(mapping.get_column, number_keys)):
        if _groups_rows_into_patches(context, number_column, length_column):
            return True
    if context.is_specified("step") or not _is_cumulative(context, length_column):
        return False
    if choice_column or mapping.get_column("reward"):
        return True
    raise YokedError(
        f"column {length_column!r} of {context.table.source_name} counts up from row to row, as if "
        f"each row were a harvest; pass --column step={length_column} if so, or --column step=none "
        "if each row is a patch"
    )


def _count_repeats(context: ImportContext, column: str) -> int:
    """Count the rows that have the same value in `column` as the previous row of their episode."""
    codes = pd.Series(context.table.encode_column(column).codes)
    return int((codes.groupby(context.episode_indices).diff() == 0).sum())


def _groups_rows_into_patches(
    context: ImportContext, number_column: str, length_column: str
) -> bool:
    """Return whether `number_column` ascends in runs, within which the length never decreases."""
    table = context.table
    if not table.has_numbers(number_column) or not table.has_numbers(length_column):
        return False
    rows = pd.DataFrame(
        {"number": table.read_numbers(number_column), "length": table.read_numbers(length_column)}
    )
    changes = rows.groupby(context.episode_indices).diff().dropna()
    is_repeat = changes["number"] == 0
    has_runs = is_repeat.sum() >= max(_MIN_EVIDENCE_COUNT, len(changes) / 2)
    is_ascending = changes["number"].min() >= 0 and not is_repeat.all()
    return bool(has_runs and is_ascending and (changes["length"][is_repeat] >= 0).all())


def _is_cumulative(context: ImportContext, column: str) -> bool:
    """Return whether `column` rises by a constant amount per row, and restarts near 0."""
    if not context.table.has_numbers(column):
        return False
    values = pd.Series(context.table.read_numbers(column))
    changes = values.groupby(context.episode_indices).diff()
    increments = changes[changes > 0]
    if len(increments) < _MIN_EVIDENCE_COUNT or not (changes < 0).any():
        return False
    increment = increments.median()
    is_regular = increments.between(0.5 * increment, 1.5 * increment)
    is_restart = values[changes < 0] <= 1.5 * increment
    return bool(min(is_regular.mean(), is_restart.mean()) >= _MIN_REGULAR_FRACTION)


def _sort_rows(context: ImportContext) -> ImportContext:
    """Sort by episode, and by the patch, trial and step numbers if these identify each row."""
    table = context.table
    keys = pd.DataFrame({"episode": context.episode_indices})
    for key in ("patch", "trial", "step"):
        column = context.mapping.get_column(key)
        if column and table.has_numbers(column):
            keys[key] = table.read_numbers(column)
    # A row that leaves a patch may have no harvest number, or 0, or the next patch's number.
    has_leave_rows = context.mapping.get_column("choice") or keys.isna().any(axis=None)
    if has_leave_rows and "step" in keys:
        keys = keys.drop(columns="step")
    if keys.duplicated().any() or keys.isna().any(axis=None):
        keys = keys[["episode"]]
    order = keys.sort_values(list(keys.columns), kind="stable").index.to_numpy()
    return context.with_row_order(order)
