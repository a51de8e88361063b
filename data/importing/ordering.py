"""Sorting imported rows chronologically, and inserting a missed trial for each gap."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.data.grouping import compute_sort_order
from yoked.data.importing.columns import ColumnMapping
from yoked.data.importing.identifiers import RowIdentifiers
from yoked.data.importing.trials import RENUMBER_HINT, SPLIT_HINT
from yoked.data.schema import MISS

MAX_GENERATED_ROW_COUNT = 20_000_000
_MAX_MISSES_PER_ROW = 20
_MIN_SYSTEMATIC_GAP_COUNT = 8


def sort_and_fill_gaps(
    records: pd.DataFrame, identifiers: RowIdentifiers, mapping: ColumnMapping
) -> pd.DataFrame:
    """Sort `records` by episode, trial and step, and insert a miss for each absent trial.

    Parameters
    ----------
    records
        One row for each row of ``mapping.table``. `trial` and `step` count from 0.

    Raises
    ------
    YokedError
        If a decision occurs twice, or there are too many gaps for them to be misses.
    """
    episodes = identifiers.episodes
    column = mapping.get_column("trial") or mapping.require_column("player")
    trials = records["trial"].to_numpy()
    trial_counts = episodes.reduce(np.maximum, trials) + 1
    max_miss_count = min(_MAX_MISSES_PER_ROW * len(records), MAX_GENERATED_ROW_COUNT)
    if trial_counts.sum() - len(records) > max_miss_count:
        raise _make_gap_error(mapping, column)

    # A global trial index counts through all episodes, absent trials included.
    episode_offsets = trial_counts.cumsum() - trial_counts
    global_indices = episodes.broadcast(episode_offsets) + trials
    is_duplicate = pd.MultiIndex.from_arrays([global_indices, records["step"]]).duplicated()
    reason = f"is a trial that this player already had; {SPLIT_HINT}"
    mapping.table.raise_if_invalid(is_duplicate, column, reason)

    is_absent = np.bincount(global_indices) == 0
    gap_count = np.count_nonzero(is_absent[:-1] & ~is_absent[1:])
    # A column that counts screens, not trials, leaves a gap after every trial.
    if gap_count >= max(len(records) - len(trial_counts), _MIN_SYSTEMATIC_GAP_COUNT):
        raise _make_gap_error(mapping, column)
    if gap_count:
        absent_indices = np.flatnonzero(is_absent)
        misses = _make_misses(identifiers, absent_indices, episode_offsets)
        records = _append_misses(records, misses)
        global_indices = np.concatenate([global_indices, absent_indices])

    if sort_order := compute_sort_order([global_indices, records["step"].to_numpy()]):
        return records.take(sort_order.order).reset_index(drop=True)
    return records


def _make_misses(
    identifiers: RowIdentifiers,
    global_indices: NDArray[np.integer],
    episode_offsets: NDArray[np.integer],
) -> pd.DataFrame:
    """Return one missed trial for each of `global_indices`, with the labels of its episode."""
    episode_indices = episode_offsets.searchsorted(global_indices, side="right") - 1
    labels = identifiers.labels.take(identifiers.episodes.first_rows[episode_indices])
    trials = global_indices - episode_offsets[episode_indices]
    return labels.assign(trial=trials, step=0, action=MISS, reward=0.0)


def _append_misses(records: pd.DataFrame, misses: pd.DataFrame) -> pd.DataFrame:
    # Without a nullable dtype, Boolean columns with missing values would become object columns.
    nullable_dtypes = dict.fromkeys(records.select_dtypes(bool).columns, "boolean")
    return pd.concat([records.astype(nullable_dtypes), misses], ignore_index=True)


def _make_gap_error(mapping: ColumnMapping, column: str) -> YokedError:
    return YokedError(
        f"column {column!r} of {mapping.table.source_name} has too many gaps to number trials; "
        f"{RENUMBER_HINT}",
        parameter="renumber",
    )
