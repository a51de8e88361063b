"""Reading tables with one row per event, such as a cue, a key press and an outcome in BIDS."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.choices import normalize_label
from yoked.data.importing.cleaning import MISS_PATTERN
from yoked.data.importing.columns import ColumnMapping, normalize_column_name
from yoked.data.importing.filtering import list_screen_columns
from yoked.data.importing.merging import (
    NO_TRIAL,
    assign_rows_to_trials,
    find_run_starts,
    group_by_trial_number,
    list_player_columns,
)
from yoked.data.importing.source_table import SourceTable

_OUTCOME_AFFIX = "(?:feedback|fb|outcome)?"
_OUTCOME_PATTERNS = {
    "1": "win|won|gain|reward(?:ed)?|correct|positive",
    "0": "loss|lost|lose|no(?:win|gain|reward)|unrewarded|incorrect|wrong|negative",
}
"""By reward, for event names in lower case and without punctuation."""
_CHOICE_EVENT = re.compile(r"press|resp|cho[io]?[cs]e|key|button|left|right")
_MAX_STARTS_PER_CHOICE = 1.5


class EventTrials(NamedTuple):
    trial_indices: NDArray[np.intp]
    """The trial of each row, or `NO_TRIAL`."""
    has_choice: NDArray[np.bool_]
    labels: Sequence[str]
    """The label of each action, if provided or inferred."""


def find_event_column(mapping: ColumnMapping) -> str | None:
    """Return the column that names each row's event, or None unless rows may be events."""
    table = mapping.table
    choice_column = mapping.require_column("choice")
    screen_columns = list_screen_columns(table)
    if choice_column in screen_columns:
        return choice_column
    if not table.find_column("onset"):
        return None
    return max(
        screen_columns,
        key=lambda column: len(table.encode_column(column).values),
        default=choice_column,
    )


def decode_outcome_events(table: SourceTable, column: str) -> pd.Series[str] | None:
    """Return "1" for each event such as `won`, "0" for `lost` and "" for the others.

    Unless both kinds occur, return None: `reward` alone may name the feedback of every trial.
    """
    codes, values = table.encode_column(column)
    names = values.map(normalize_column_name)
    rewards = np.full(len(values), "")
    for reward, pattern in _OUTCOME_PATTERNS.items():
        is_match = names.str.fullmatch(f"{_OUTCOME_AFFIX}(?:{pattern}){_OUTCOME_AFFIX}")
        if not is_match.any():
            return None
        rewards[is_match] = reward
    return pd.Series(rewards[codes], dtype="str")


def group_events(
    mapping: ColumnMapping, event_column: str, labels: Sequence[str], miss_labels: Sequence[str]
) -> EventTrials | None:
    """Assign events to trials. Return None unless choices and rewards are separate events."""
    table = mapping.table
    choice_column = mapping.require_column("choice")
    reward_column = mapping.get_column("reward")
    if not reward_column:
        return None
    has_reward = ~table.find_blanks(reward_column)
    is_miss = match_labels(table, choice_column, miss_labels)
    is_miss |= _match_pattern(table, event_column, MISS_PATTERN)
    has_choice = ~table.find_blanks(choice_column) & ~is_miss
    has_event_codes = choice_column == event_column or bool((has_choice & has_reward).any())
    if has_event_codes:
        labels = labels or infer_choice_labels(table, choice_column)
        has_choice = match_labels(table, choice_column, labels)
    if not has_choice.any() or not has_reward.any() or (has_choice & has_reward).any():
        return None

    trial_indices = group_by_trial_number(mapping, has_choice)
    if trial_indices is None:
        trial_indices = _group_by_start_event(
            mapping, event_column, has_choice, has_reward, is_miss
        )
    if has_event_codes:
        is_known = has_choice | has_reward | is_miss
        _reject_unlisted_choices(table, choice_column, trial_indices, has_choice, is_known)
    return EventTrials(trial_indices, has_choice, labels)


def infer_choice_labels(table: SourceTable, column: str) -> list[str]:
    """Return the sorted event names such as `press L` and `press R`, if there are several."""
    names = [
        name
        for name in table.encode_column(column).values
        if _CHOICE_EVENT.search(name.lower())
        and not re.search(f"{MISS_PATTERN}|cue|stim|screen|window|prompt", name.lower())
    ]
    return sorted(names) if len(names) > 1 else []


def match_labels(table: SourceTable, column: str, labels: Sequence[str]) -> NDArray[np.bool_]:
    codes, values = table.encode_column(column)
    normalized_labels = {normalize_label(label) for label in labels}
    return np.array([normalize_label(value) in normalized_labels for value in values])[codes]


def _match_pattern(table: SourceTable, column: str, pattern: str) -> NDArray[np.bool_]:
    codes, values = table.encode_column(column)
    return np.asarray(values.str.lower().str.contains(pattern))[codes]


def _group_by_start_event(
    mapping: ColumnMapping,
    event_column: str,
    has_choice: NDArray[np.bool_],
    has_reward: NDArray[np.bool_],
    is_miss: NDArray[np.bool_],
) -> NDArray[np.intp]:
    """Start a trial at each occurrence of an event that precedes every choice.

    Of several such events, the rarest is used, since a fixation may also occur within a trial. Ties
    go to the one that is closest to the choice.
    """
    table = mapping.table
    codes, values = table.encode_column(event_column)
    is_session_start = find_run_starts(table, list_player_columns(mapping))
    is_other = ~(has_choice | has_reward | is_miss)
    candidates = [codes == code for code in np.unique(codes[is_other])]
    # The cue may have several names, such as one per pair of stimuli.
    is_any_cue = np.isin(codes, codes[is_other & np.roll(has_choice, -1)])
    if is_any_cue.sum() < _MAX_STARTS_PER_CHOICE * has_choice.sum():
        candidates.append(is_any_cue)
    if is_other.sum() < has_choice.sum() / 2:
        # Without cues, an outcome that follows no response is that of a miss.
        is_response = has_choice | (is_miss & ~np.roll(has_choice, 1))
        candidates = [is_response | (has_reward & ~np.roll(has_choice | is_miss, 1))]

    candidates.sort(key=lambda is_start: (is_start.sum(), -np.flatnonzero(is_start).sum()))
    for is_start in candidates:
        trial_indices = assign_rows_to_trials(is_start, is_session_start)
        choice_trials = trial_indices[has_choice]
        if NO_TRIAL not in choice_trials and np.diff(choice_trials).all():
            return trial_indices
    raise YokedError(
        f"{table.source_name} has several rows per trial, but no event in column {event_column!r} "
        "precedes each choice exactly once; leave out repeated responses, or number the trials "
        f"with --column trial=. The events are: {format_list(values, 12)}"
    )


def _reject_unlisted_choices(
    table: SourceTable,
    column: str,
    trial_indices: NDArray[np.intp],
    has_choice: NDArray[np.bool_],
    is_known: NDArray[np.bool_],
) -> None:
    """Raise an error for an event that occurs only in trials without a choice, like a response."""
    codes = table.encode_column(column).codes
    is_answered = np.isin(trial_indices, trial_indices[has_choice])
    is_unlisted = ~is_known & (trial_indices != NO_TRIAL) & ~np.isin(codes, codes[is_answered])
    # A response is followed by its trial's outcome, unlike a marker such as the end of a block.
    outcome_counts = pd.Series(is_known[::-1]).groupby(trial_indices[::-1]).cumsum()
    is_unlisted &= outcome_counts.to_numpy()[::-1] > 0
    reason = "occurs only in trials without a choice; list it in --choices, or in `misses`"
    table.raise_if_invalid(is_unlisted, column, reason, parameter="misses")
