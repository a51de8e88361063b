"""Interpreting a file's trial numbers: where each episode starts, and whether a gap is a miss."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list
from yoked.data.grouping import Groups
from yoked.data.importing.columns import ColumnMapping
from yoked.data.importing.identifiers import RowIdentifiers
from yoked.data.schema import PLAYER_COLUMNS, UNIT_COLUMNS

SPLIT_HINT = "distinguish them with --column group=, condition= or episode="
RENUMBER_HINT = "`renumber` numbers the existing trials consecutively"

_MIN_INFORMATIVE_SPAN = 4
"""Episodes that span fewer trial numbers can have equal lengths by coincidence."""
_COUNTER_SCOPES = {
    "players": [],
    "conditions or episodes": PLAYER_COLUMNS,
    "episodes": UNIT_COLUMNS,
    "conditions": [*PLAYER_COLUMNS, "episode"],
}
"""What may share one trial counter, and the columns that are constant within that counter."""


def read_trial_indices(
    mapping: ColumnMapping, identifiers: RowIdentifiers, *, renumber: bool
) -> NDArray[np.int32]:
    """Return each row's zero-based trial within its episode, shape (row_count,).

    Trials follow the trial column, or without one the row order. `renumber` closes all gaps.
    """
    table = mapping.table
    episodes = identifiers.episodes
    column = mapping.get_column("trial")
    if not column:
        if not renumber:
            _reject_split_episodes(mapping, episodes)
        return episodes.compute_positions(episodes.compute_order())

    reason = "is not a trial number; use `where` to leave out rows that are not trials"
    trial_numbers = table.read_integers(column, reason, parameter="where")
    if renumber:
        ranks = pd.Series(trial_numbers).groupby(episodes.group_indices).rank(method="dense")
        return ranks.to_numpy(np.int32) - 1
    table.raise_if_invalid(trial_numbers < 0, column, reason, parameter="where")
    location = f"column {column!r} of {table.source_name}"
    start_numbers = _infer_start_numbers(identifiers, trial_numbers, location)
    return trial_numbers - episodes.broadcast(start_numbers)


def _reject_split_episodes(mapping: ColumnMapping, episodes: Groups) -> None:
    """Raise an error if the rows of an episode are not consecutive rows of one file."""
    table = mapping.table
    is_continuation = np.diff(table.file_indices, prepend=-1) != 0
    is_continuation[episodes.run_starts] = True
    is_continuation[episodes.first_rows] = False
    reason = (
        "returns after other rows; number the trials with --column trial= or --renumber, "
        f"or {SPLIT_HINT}"
    )
    table.raise_if_invalid(is_continuation, mapping.require_column("player"), reason)


def _infer_start_numbers(
    identifiers: RowIdentifiers, trial_numbers: NDArray[np.int32], location: str
) -> NDArray[np.int32]:
    """Return the number that denotes trial 0 in each episode, shape (episode_count,).

    This is the smallest number in the file, so that a late start is a gap, unless the episode
    continues the counter of another. Error messages cite `location`.
    """
    labels, episodes = identifiers
    minima = episodes.reduce(np.minimum, trial_numbers)
    start_numbers = np.full_like(minima, minima.min())
    if (minima == start_numbers).all():
        return start_numbers
    episode_labels = labels.take(episodes.first_rows)
    maxima = episodes.reduce(np.maximum, trial_numbers)
    spans = maxima - minima
    if not spans.any() and not episode_labels.duplicated(PLAYER_COLUMNS).any():
        # Players with one trial each give no information about the counter.
        return start_numbers

    for scope, scope_columns in _COUNTER_SCOPES.items():
        predecessors, successors = _find_adjacent_pairs(
            Groups(episode_labels, scope_columns), minima
        )
        if not len(successors) or (minima[predecessors] == minima[successors]).any():
            continue
        if (maxima[predecessors] < minima[successors]).all():
            start_numbers[successors] = minima[successors]
            return start_numbers
        if _has_disjoint_numbers(labels.assign(trial=trial_numbers), scope_columns):
            message = (
                f"in {location}, {scope} are interleaved in one trial counter, so a gap need not "
                f"be a miss; {RENUMBER_HINT}"
            )
            if "condition" not in scope_columns and episode_labels["condition"].nunique() > 1:
                message += "; --column condition=none keeps them in one sequence"
            raise YokedError(message, parameter="renumber")

    _reject_inconsistent_starts(minima, spans, location)
    return start_numbers


def _find_adjacent_pairs(
    groups: Groups, sort_key: NDArray[np.int32]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the first and the second row index of each adjacent pair in a sorted group."""
    order = groups.compute_order(sort_key)
    is_same_group = np.diff(groups.group_indices[order]) == 0
    return order[:-1][is_same_group], order[1:][is_same_group]


def _has_disjoint_numbers(records: pd.DataFrame, scope_columns: Sequence[str]) -> bool:
    """Return whether no trial number occurs in two episodes that agree in `scope_columns`."""
    episode_trials = records.drop_duplicates([*UNIT_COLUMNS, "episode", "trial"])
    return not episode_trials.duplicated([*scope_columns, "trial"]).any()


def _reject_inconsistent_starts(
    minima: NDArray[np.int32], spans: NDArray[np.int32], location: str
) -> None:
    """Raise an error if complete episodes start at different numbers, such as 0 and 1."""
    complete_span = spans[minima == minima.min()].max()
    start_numbers = np.unique(minima[spans == complete_span])
    if complete_span >= _MIN_INFORMATIVE_SPAN and len(start_numbers) > 1:
        raise YokedError(
            f"in {location}, equally long episodes start at {format_list(start_numbers, 4)}, so a "
            f"late start need not be a miss; {RENUMBER_HINT}",
            parameter="renumber",
        )
