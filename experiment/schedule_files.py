"""Reading a file of payoffs, with one row per trial and one column per arm."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.core.files import compute_hash
from yoked.data.importing.columns import normalize_column_name
from yoked.data.importing.delimited import read_delimited
from yoked.data.importing.source_table import SourceTable
from yoked.experiment.task import Floats

_TRIAL_NAME = re.compile(r"|index|row|trials?(n|no|nr|num|number|id|index|count|counter|thisn)?")
_METADATA_NAME = re.compile(
    r".*(trial|block|episode|session|condition).*|(run|game|round|cond|phase)(n|no|nr|num|number|id)?"
    r"|(best|correct|optimal|good).*|iti|isi|jitter|onset|duration"
)
_ARM_INDEX = re.compile(r"\d+|(?<![a-zA-Z])[a-zA-Z](?![a-zA-Z])|(?<=[a-z])[A-Z](?![a-zA-Z])")
"""The part of a name that distinguishes the arms, as in arm1, reward_b and deckC."""
_MAX_DISCRETE_PAYOFFS = 10
_MIN_TRIALS_FOR_SCALE = 5


@dataclass(frozen=True)
class ScheduleFile:
    path: Path
    payoffs: Floats
    """Shape (trial_count, arm_count)."""
    arm_names: list[str]
    ignored_names: list[str]
    """The names of the columns that hold trial numbers."""

    @cached_property
    def hash(self) -> str:
        """Equal for files with the same payoffs, in any order of the arms."""
        return compute_hash(*sorted(column.tobytes() for column in self.payoffs.T))


class _Column(NamedTuple):
    key: str
    """The column's name in the `SourceTable`, which is its index from 0."""
    name: str
    """The name in the header, or else "column N"."""
    cells: list[str]


def read_schedule_file(path: Path) -> ScheduleFile:
    """Read the payoffs of the arms. A header and columns of trial numbers are optional."""
    table = read_delimited(path, header=False)
    columns = _list_nonempty_columns(table)
    has_header = _has_header(columns, path)
    if has_header:
        table = SourceTable(table.paths, table.cells[1:], pd.RangeIndex(len(table) - 1))
        columns = [_Column(column.key, column.cells[0], column.cells[1:]) for column in columns]

    arm_columns = [column for column in columns if not _has_trial_numbers(column)]
    arm_names = [column.name for column in arm_columns]
    metadata_names = [
        name for name in arm_names if _METADATA_NAME.fullmatch(normalize_column_name(name))
    ]
    if metadata_names:
        raise _make_non_arm_error(path, metadata_names)
    if len(arm_columns) < 2 or not len(table):
        raise YokedError(f"{path} must have one row per trial, and one column for each of 2+ arms")

    payoffs = _read_payoffs(table, arm_columns)
    if outlier_names := _find_outlier_columns(arm_names, payoffs, has_header):
        raise _make_non_arm_error(path, outlier_names)
    ignored_names = [column.name or "unnamed" for column in columns if column not in arm_columns]
    return ScheduleFile(path, payoffs, arm_names, ignored_names)


def _list_nonempty_columns(table: SourceTable) -> list[_Column]:
    columns = [
        _Column(key, f"column {int(key) + 1}", table.cells[key].to_pylist())
        for key in table.column_names
    ]
    return [column for column in columns if any(column.cells)]


def _has_header(columns: Sequence[_Column], path: Path) -> bool:
    """Return whether the first row holds names. Raise a `YokedError` if that is ambiguous."""
    first_row = [column.cells[0] for column in columns]
    if first_row[0] == "" or any(cell[:1].isalpha() for cell in first_row):
        return True
    if not _is_consecutive(first_row):
        return False
    distinct_payoffs = {cell for column in columns for cell in column.cells[1:]}
    if set(first_row) <= distinct_payoffs and len(distinct_payoffs) <= _MAX_DISCRETE_PAYOFFS:
        raise YokedError(
            f"{path} starts with {','.join(first_row)}, which could be the arms' names or the "
            "first trial's payoffs; give it a header of words, such as left,right"
        )
    return True


def _has_trial_numbers(column: _Column) -> bool:
    if _TRIAL_NAME.fullmatch(normalize_column_name(column.name)):
        return True
    return len(column.cells) > 2 and _is_consecutive(column.cells)


def _read_payoffs(table: SourceTable, arm_columns: Sequence[_Column]) -> Floats:
    keys = [column.key for column in arm_columns]
    names = [column.name for column in arm_columns]
    if len(set(names)) == len(names):
        # Messages about a cell then name its column as the file does.
        table = replace(table, cells=table.cells.select(keys).rename_columns(names))
        keys = names
    for key in keys:
        table.raise_if_invalid(table.find_blanks(key), key, "is not a payoff")
    return np.column_stack([table.read_numbers(key) for key in keys])


def _find_outlier_columns(names: list[str], payoffs: Floats, has_header: bool) -> list[str]:
    """Return the columns that differ from the others in the pattern of their name, or in scale."""
    if has_header:
        patterns = {name: _ARM_INDEX.sub("#", name).lower() for name in names}
        pattern_counts = Counter(patterns[name] for name in names)
        common_pattern, column_count = pattern_counts.most_common(1)[0]
        if column_count > 1:
            return [name for name in names if patterns[name] != common_pattern]
    if len(names) < 3 or len(payoffs) < _MIN_TRIALS_FOR_SCALE:
        return []
    magnitudes = np.abs(payoffs).max(axis=0)
    return [names[index] for index in np.flatnonzero(magnitudes < np.median(magnitudes) / 10)]


def _make_non_arm_error(path: Path, names: Sequence[str]) -> YokedError:
    return YokedError(
        f"{path} has columns that do not look like arms: {format_list(map(repr, names))}; remove "
        "them, or if they are arms, name all arms alike, such as arm1, arm2, arm3"
    )


def _is_consecutive(cells: list[str]) -> bool:
    """Return whether `cells` are consecutive integers that start at 0 or 1."""
    integers = [re.sub(r"[.,]0+$", "", cell) for cell in cells]
    return any(integers == list(map(str, range(start, start + len(cells)))) for start in (0, 1))
