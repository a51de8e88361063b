"""Decoding the labels that a file uses for choices. An ambiguous coding raises an error."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.numbers import BLANK_VALUES
from yoked.data.importing.source_table import SourceTable
from yoked.data.schema import MISS

SINGLE_ITEM_LIST_PATTERN = r"""^\[['"]?([^,'"]*)['"]?\]$"""
"""PsychoPy writes lists of keys and of times if it is set to store all keys."""
TRUE_LABELS = ("1", "true", "yes", "y", "t")
FALSE_LABELS = ("0", "false", "no", "n", "f")


class ChoiceCoding(NamedTuple):
    labels: list[str]
    """The label of each action, as provided or inferred."""
    miss_values: list[str]
    """The values in the file that were read as misses."""


class DecodedChoices(NamedTuple):
    actions: NDArray[np.int32]
    """An index into ``coding.labels``, or `MISS`; shape (row_count,)."""
    coding: ChoiceCoding


def normalize_label(label: str) -> str:
    """Map `1`, `1.0` and `1,0` to one string, and likewise `Left`, `left` and `['left']`."""
    label = re.sub(SINGLE_ITEM_LIST_PATTERN, r"\1", label)
    try:
        return f"{float(label.replace(',', '.').replace('−', '-')):.15g}"
    except ValueError:
        return label.strip().casefold()


def read_normalized_labels(table: SourceTable, column: str) -> NDArray[np.str_]:
    """Return `normalize_label` of each cell, with "" for any blank, shape (row_count,)."""
    codes, values = table.encode_column(column)
    labels = np.array([normalize_label(value) for value in values])
    return np.asarray(np.where(np.isin(labels, BLANK_VALUES), "", labels)[codes])


def decode_choices(
    table: SourceTable,
    column: str,
    action_count: int,
    labels: Sequence[str],
    *,
    miss_labels: Sequence[str] = (),
    is_answered: NDArray[np.bool_] | None = None,
) -> DecodedChoices:
    """Convert the labels in `column` to actions.

    Parameters
    ----------
    labels
        The label of each action. If empty, the column must hold numbers that count from 0 or 1.
    miss_labels
        The labels of a miss, in addition to blanks.
    is_answered : ndarray, shape (row_count,), optional
        The rows that other columns prove to be answered. They show whether 0 is an action.
    """
    codes, values = table.encode_column(column)
    normalized_values = [normalize_label(value) for value in values]
    normalized_misses = {*BLANK_VALUES, *map(normalize_label, miss_labels)}
    if not labels:
        is_zero = np.array([value == "0" for value in normalized_values])[codes]
        first_label = _infer_first_label(
            set(normalized_values) - normalized_misses,
            action_count,
            is_zero_miss="0" in normalized_misses,
            is_zero_answered=is_answered is not None and bool(is_answered[is_zero].any()),
        )
        if first_label is None:
            raise _make_ambiguous_coding_error(table, column, action_count)
        labels = [str(first_label + action) for action in range(action_count)]
        if first_label == 1:
            normalized_misses.add("0")

    label_actions = {normalize_label(label): action for action, label in enumerate(labels)}
    if len(label_actions) != action_count:
        raise YokedError(
            f"`choices` must list {action_count} different values, not {format_list(labels)}",
            parameter="choices",
        )
    action_lookup = dict.fromkeys(normalized_misses, MISS) | label_actions
    is_unknown = np.array([value not in action_lookup for value in normalized_values])
    reason = f"is not among the choices {format_list(labels)}, nor listed in `misses`"
    table.raise_if_invalid(is_unknown[codes], column, reason, parameter="misses")

    value_actions = np.array([action_lookup[value] for value in normalized_values], np.int32)
    coding = ChoiceCoding(list(labels), list(values[value_actions == MISS]))
    return DecodedChoices(value_actions[codes], coding)


def _infer_first_label(
    observed_labels: set[str], action_count: int, *, is_zero_miss: bool, is_zero_answered: bool
) -> int | None:
    """Return whether the choices count from 0 or from 1, or None if that is undetermined."""
    zero_based_labels = {str(action) for action in range(action_count)}
    last_one_based_label = str(action_count)
    if not observed_labels or not observed_labels <= {*zero_based_labels, last_one_based_label}:
        return None
    if last_one_based_label in observed_labels:
        return None if "0" in observed_labels and is_zero_answered else 1
    if is_zero_miss:
        return 1
    return 0 if observed_labels == zero_based_labels and is_zero_answered else None


def _make_ambiguous_coding_error(table: SourceTable, column: str, action_count: int) -> YokedError:
    values = sorted(set(table.encode_column(column).values) - {""})
    example = ",".join(str(action + 1) for action in range(action_count))
    return YokedError(
        f"the choices in {table.source_name} are {format_list(values, 12)}, which does not "
        f"determine how its {action_count} actions are coded; list them in order, as in "
        f"--choices {example}, and any code for no answer with --miss"
    )
