"""Merging the rows of a trial, when its choice and its reward are on different rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.data.importing.columns import LABEL_PATTERNS, ColumnMapping
from yoked.data.importing.filtering import list_screen_columns
from yoked.data.importing.input_log import InputLog, RowKind
from yoked.data.importing.source_table import SourceTable

NO_TRIAL = -1
"""The trial index of a row that belongs to no trial."""

_OUTCOME_KEYS = ("reward", "loss", "payoffs", "means")
_CONFLICT_REASON = "is a second reward in one trial; remove such rows, or check --column reward="


def find_run_starts(table: SourceTable, columns: Sequence[str]) -> NDArray[np.bool_]:
    """Return the mask of the rows that start a file, or differ in `columns` from the row above."""
    is_start = np.diff(table.file_indices, prepend=-1) != 0
    for column in columns:
        is_start |= np.diff(table.encode_column(column).codes, prepend=-1) != 0
    return is_start


def list_player_columns(mapping: ColumnMapping) -> list[str]:
    return mapping.columns_by_key.get("player", [])


def group_by_trial_number(
    mapping: ColumnMapping, has_choice: NDArray[np.bool_]
) -> NDArray[np.intp] | None:
    """Return the trial index of each row, if most trials have several rows and at most one choice.

    The rows of a trial are consecutive, and have the same trial number and labels.
    """
    table = mapping.table
    trial_column = mapping.get_column("trial")
    if not trial_column or has_choice.all():
        return None
    label_columns = [column for key in LABEL_PATTERNS if (column := mapping.get_column(key))]
    codes, values = table.encode_column(trial_column)
    is_numbered = values.str.fullmatch(r"-?\d+(\.0*)?")[codes]
    if (has_choice & ~is_numbered).any() or not has_choice.any():
        return None
    is_start = find_run_starts(table.select_rows(is_numbered), [*label_columns, trial_column])
    numbered_indices = is_start.cumsum() - 1
    choice_counts = np.bincount(numbered_indices, has_choice[is_numbered])
    if choice_counts.max() > 1 or np.mean(np.bincount(numbered_indices) > 1) <= 0.5:
        return None
    trial_indices = np.full(len(table), NO_TRIAL)
    trial_indices[is_numbered] = numbered_indices
    return trial_indices


def merge_trial_rows(
    mapping: ColumnMapping, trial_indices: NDArray[np.intp], has_choice: NDArray[np.bool_]
) -> SourceTable:
    """Keep each trial's row with a choice, or else its first row as a miss.

    The blank cells of that row are filled from the trial's other rows, and its onset is that of the
    first row.

    Parameters
    ----------
    trial_indices : ndarray, shape (row_count,)
        Consecutive from 0, or `NO_TRIAL`.
    has_choice : ndarray, shape (row_count,)
        True for at most one row of each trial.
    """
    table = mapping.table
    choice_column = mapping.require_column("choice")
    is_in_trial = trial_indices != NO_TRIAL
    first_rows = _find_first_rows(trial_indices, is_in_trial)
    choice_rows = _find_first_rows(trial_indices, has_choice)
    is_answered = choice_rows >= 0
    main_rows = np.where(is_answered, choice_rows, first_rows)
    for column in mapping.columns_by_key.get("reward", []):
        _reject_second_rewards(table, column, trial_indices)

    is_main = np.isin(np.arange(len(table)), main_rows)
    masks = {RowKind.MERGED: is_in_trial & ~is_main, RowKind.OTHER_EVENT: ~is_in_trial}
    trials = table.drop_rows(masks)
    screen_columns = list_screen_columns(table)
    for column in table.column_names:
        is_blank = table.find_blanks(column)
        donor_rows = _find_first_rows(trial_indices, ~is_blank)
        source_rows = np.where(is_blank[main_rows] & (donor_rows >= 0), donor_rows, main_rows)
        if column == mapping.get_column("onset"):
            source_rows = first_rows
        codes, values = table.encode_column(column)
        cells = values.take(codes[source_rows])
        if column == choice_column:
            cells = cells.where(is_answered, "")
        elif column in screen_columns and (codes[first_rows] != codes[main_rows]).any():
            cells = cells.where(is_answered, "miss")
        trials = trials.set_column(column, pa.array(cells).cast(pa.string()))
    return trials


def join_feedback_rows(mapping: ColumnMapping, all_rows: SourceTable) -> SourceTable:
    """Give each trial the first reward on the rows that follow it, if no choice has its own.

    Parameters
    ----------
    mapping
        The columns of the trials, which are a selection of `all_rows`.
    """
    trials = mapping.table
    if len(trials) == len(all_rows) or "reward" not in mapping.columns_by_key:
        return trials
    choice_column = mapping.require_column("choice")
    positions = np.searchsorted(all_rows.row_indices, trials.row_indices)
    is_trial = np.isin(np.arange(len(all_rows)), positions)
    is_start = find_run_starts(all_rows, list_player_columns(mapping))
    trial_indices = assign_rows_to_trials(is_trial, is_start)

    is_answered = ~trials.find_blanks(choice_column)
    for key in _OUTCOME_KEYS:
        for column in mapping.columns_by_key.get(key, []):
            is_blank = trials.find_blanks(column)
            is_donor = ~all_rows.find_blanks(column) & ~is_trial & (trial_indices != NO_TRIAL)
            if not is_blank[is_answered].all() or not is_donor.any():
                continue
            donor_rows = _find_first_rows(trial_indices, is_donor)
            source_rows = np.where(is_blank & (donor_rows >= 0), donor_rows, positions)
            trials = trials.set_column(column, all_rows.cells[column].take(source_rows))
            if key == "reward":
                donor_trials = np.where(is_donor, trial_indices, NO_TRIAL)
                trials = trials.extend_log(
                    _check_surplus_rewards(mapping, all_rows, column, donor_trials)
                )
    return trials


def assign_rows_to_trials(
    is_trial_start: NDArray[np.bool_], is_session_start: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Return the index of each row's latest trial start in its session, or else `NO_TRIAL`."""
    trial_indices = is_trial_start.cumsum() - 1
    is_boundary = is_trial_start | is_session_start
    is_in_trial = is_trial_start[is_boundary][is_boundary.cumsum() - 1]
    return np.where(is_in_trial, trial_indices, NO_TRIAL)


def _check_surplus_rewards(
    mapping: ColumnMapping, table: SourceTable, column: str, trial_indices: NDArray[np.intp]
) -> InputLog:
    """Reject several rewards after most trials, and warn of several after a few."""
    is_donor = trial_indices != NO_TRIAL
    donor_counts = np.bincount(trial_indices[is_donor])
    if np.mean(donor_counts > 1) > 0.5:
        _reject_second_rewards(table, column, trial_indices)
        return InputLog()
    surplus_count = is_donor.sum() - np.count_nonzero(donor_counts)
    if surplus_count and mapping.get_column("onset") and not mapping.get_column("trial"):
        raise YokedError(
            f"{surplus_count} outcomes in {table.source_name} follow no selected event, so missed "
            "trials would be lost; do not select events with `where`, since they are merged",
            parameter="where",
        )
    message = (
        f"{surplus_count} in column {column!r} belong to no selected row; if they are those of "
        "missed trials, number the trials with --column trial="
    )
    return InputLog.from_warnings("unused rewards", [message] if surplus_count else [])


def _reject_second_rewards(
    table: SourceTable, column: str, trial_indices: NDArray[np.intp]
) -> None:
    is_reward = ~table.find_blanks(column) & (trial_indices != NO_TRIAL)
    codes = table.encode_column(column).codes
    first_rows = _find_first_rows(trial_indices, is_reward)
    is_conflict = is_reward & (codes != codes[first_rows[trial_indices]])
    table.raise_if_invalid(is_conflict, column, _CONFLICT_REASON)


def _find_first_rows(trial_indices: NDArray[np.intp], mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the index of each trial's first row in `mask`, or -1; shape (trial_count,)."""
    rows = pd.Series(np.flatnonzero(mask), trial_indices[mask])
    first_rows = rows[~rows.index.duplicated()]
    return first_rows.reindex(range(trial_indices.max() + 1), fill_value=-1).to_numpy()
