"""Reading which trials of an imported table were forced."""

import re

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.choices import FALSE_LABELS, TRUE_LABELS, read_normalized_labels
from yoked.data.importing.columns import is_name_match
from yoked.data.importing.source_table import SourceTable
from yoked.data.schema import MISS
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.report import format_topic
from yoked.experiment.task import Bools, Ints

_FREE_NAME = "(is|was)?free(choice|trial)?"
FORCED_PATTERNS = ("(is|was)?(forced|force|instructed)(choice|trial)?", _FREE_NAME)
CHOICE_FLAG_PATTERN = "ischoice(trial)?|choicetrial"
"""Marks free trials, but is no default name, since it may also mark the rows with a response."""
_FORCED_LABEL = re.compile(r"(forced?|instructed)([\W_]?(choice|trial|left|right|[lr\d]))?")
_NO_CHOICE_LABEL = re.compile(r"no[\W_]?choice")
"""Marks forced trials in some tables, and misses in others."""
_POSSIBLY_FORCED_LABEL = re.compile(rf"(\w+[\W_])?forced([\W_]?\w+)?|{_NO_CHOICE_LABEL.pattern}")
_FREE_LABEL = re.compile(r"free([\W_]?(choice|trial))?|choice")
_NO_OPTION_LABELS = ["", "0", "-1", "false", "no", "free"]


def has_forced_labels(table: SourceTable, column: str) -> bool:
    """Return whether `column` has both kinds of label, such as "forced" and "free"."""
    if table.has_numbers(column):
        return False
    values = table.encode_column(column).values.str.lower()
    has_forced_label = values.str.fullmatch(_FORCED_LABEL.pattern).any()
    return bool(has_forced_label and values.str.fullmatch(_FREE_LABEL.pattern).any())


def has_possibly_forced_labels(context: ImportContext, column: str) -> bool:
    """Return whether a row with a choice has a label such as "forced_a" or "no-choice"."""
    choice_column = context.mapping.get_column("choice")
    if not choice_column or context.table.has_numbers(column):
        return False
    codes, values = context.table.encode_column(column)
    is_match = np.asarray(values.str.lower().str.fullmatch(_POSSIBLY_FORCED_LABEL.pattern), bool)
    return bool((is_match[codes] & ~context.table.find_blanks(choice_column)).any())


def read_forced_trials(context: ImportContext, actions: Ints) -> Bools:
    """Return whether each row is forced, from the column of the key `forced`.

    The column holds words such as "forced" and "free", a flag, or the option that was forced.
    A flag in a column with a name such as `free` marks the other trials.
    """
    column = context.mapping.require_column("forced")
    context.table.require_column_in_all_files(column)
    is_forced = _decode_forced_column(context, column, actions != MISS)
    has_only_forced = pd.Series(is_forced).groupby(context.identifiers.labels["player"]).all()
    if has_only_forced.any() and not context.is_specified("forced"):
        raise YokedError(
            f"column {column!r} of {context.table.source_name} marks all trials of player "
            f"{has_only_forced.idxmax()!r} as forced; pass --column forced={column} if so, "
            "or else --column forced=none"
        )
    context.notes[format_topic("forced", context.condition)] = (
        f"{is_forced.sum()} of {len(is_forced)} trials, which teach but are not scored"
    )
    return is_forced


def _decode_forced_column(context: ImportContext, column: str, is_answered: Bools) -> Bools:
    labels = read_normalized_labels(context.table, column)
    is_filled = labels != ""
    values = [str(value) for value in np.unique(labels[is_filled])]
    forced_values = [
        *filter(_FORCED_LABEL.fullmatch, values),
        *filter(_NO_CHOICE_LABEL.fullmatch, values),
    ]
    if forced_values:
        is_forced = np.isin(labels, forced_values)
        if len(values) == len(forced_values) + 1:
            # The only other label, such as "standard", marks the free trials.
            return is_forced
        is_free = np.isin(labels, ["", *filter(_FREE_LABEL.fullmatch, values)])
        reason = "is neither forced nor free; leave such rows out with `where`"
        context.table.raise_if_invalid(~is_forced & ~is_free, column, reason, "where")
        return is_forced

    choices = read_normalized_labels(context.table, context.mapping.require_column("choice"))
    is_choice = (labels == choices) | ~is_answered
    is_inverted = is_name_match(column, f"{_FREE_NAME}|{CHOICE_FLAG_PATTERN}")
    # With blanks and both of 0 and 1, these numbers can be options and not flags.
    has_blanks = not is_filled[is_answered].all()
    if has_blanks and len(values) > 1 and is_choice[is_filled].all():
        return np.asarray(is_filled != is_inverted)
    if set(values) <= {*TRUE_LABELS, *FALSE_LABELS}:
        return np.asarray(np.isin(labels, TRUE_LABELS) != is_inverted)

    option_labels = set(choices[is_answered])
    is_forced = ~np.isin(labels, [name for name in _NO_OPTION_LABELS if name not in option_labels])
    if is_inverted or not is_choice[is_forced].all():
        raise YokedError(
            f"column {column!r} of {context.table.source_name} holds {format_list(values, 6)}, "
            "which does not determine the forced trials; name a column of 1 and 0 with "
            "--column forced=NAME, or pass --column forced=none if no trial is forced"
        )
    return is_forced
