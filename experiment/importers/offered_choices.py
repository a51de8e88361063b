"""Reading a choice among the options on offer, which a table gives as an option or as a side."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.choices import ChoiceCoding, normalize_label, read_normalized_labels
from yoked.data.importing.columns import is_name_match
from yoked.data.schema import MISS
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.design_columns import OPTION_NOUN, has_hbayesdm_pairs
from yoked.experiment.importers.offered_options import OptionLabels, has_availability_flags
from yoked.experiment.task import Bools, Ints

_SIDE_LABEL_SETS = (
    ("left", "right"),
    ("l", "r"),
    ("arrowleft", "arrowright"),
    ("leftarrow", "rightarrow"),
    ("left", "middle", "right"),
    ("left", "center", "right"),
    ("left", "centre", "right"),
)
_HBAYESDM_SIDE_LABELS = ("1", "0")
_SIDE_COLUMN_PATTERN = ".*(key|button|side|position).*"
_OPTION_COLUMN_PATTERN = f"(chosen|choice|selected)?{OPTION_NOUN}(chosen|choice|id)?"
_DIRECTORY_OR_SUFFIX = re.compile(r"^.*[/\\]|\.(png|jpe?g|gif|bmp|svg|tiff?|webp)$")


def read_chosen_positions(
    context: ImportContext, labels: OptionLabels, is_answered: Bools | None
) -> Ints:
    """Return the index of the chosen option in each row of `labels`, or `MISS`.

    Parameters
    ----------
    is_answered : ndarray, shape (row_count,), optional
        The rows that other columns prove to be answered.
    """
    column = context.mapping.require_column("choice")
    positions = _decode_positions(context, column, labels, is_answered)
    is_empty = (positions != MISS) & (labels[np.arange(len(labels)), positions] == "")
    context.table.raise_if_invalid(is_empty, column, "is not among the options on offer")
    return positions


def _decode_positions(
    context: ImportContext, column: str, labels: OptionLabels, is_answered: Bools | None
) -> Ints:
    position_count = labels.shape[1]
    offer_columns = context.mapping.columns_by_key.get("offered", [])
    if not offer_columns or has_availability_flags(context):
        return context.read_choices(position_count, context.options.choices, is_answered).actions
    is_hbayesdm = len(offer_columns) == 1 and has_hbayesdm_pairs(context, offer_columns[0])
    if is_hbayesdm and not context.options.choices:
        return context.read_choices(position_count, _HBAYESDM_SIDE_LABELS).actions

    choices = _read_choice_labels(context, column)
    side_labels = _find_side_labels(context, choices, position_count)
    if context.mapping.get_column("position"):
        side_labels = side_labels or context.options.choices
        return context.read_choices(position_count, side_labels, is_answered).actions

    is_match = _strip_paths(labels) == _strip_paths(choices)[:, None]
    is_miss = choices == ""
    # Unless it is an option or a side, 0 is the usual code for no answer.
    if "0" not in labels and (is_answered is None or not is_answered[choices == "0"].any()):
        is_miss |= choices == "0"
    is_unmatched = ~is_miss & ~is_match.any(axis=1)
    if context.is_specified("position"):
        side_labels = None
    if side_labels is not None and is_unmatched.any():
        return context.read_choices(position_count, side_labels, is_answered).actions
    reason = (
        f"is not among the options on offer in {format_list(offer_columns)}; if it is a side, "
        "list the sides from left to right in `choices`"
    )
    context.table.raise_if_invalid(is_unmatched, column, reason, "choices")

    positions = np.where(is_miss, MISS, is_match.argmax(axis=1))
    has_option_name = is_name_match(column, _OPTION_COLUMN_PATTERN)
    if side_labels is not None and not has_option_name and context.choice_table.has_numbers(column):
        sides = context.read_choices(position_count, side_labels, is_answered).actions
        if is_name_match(column, _SIDE_COLUMN_PATTERN) or (sides == positions).all():
            return sides
        raise YokedError(
            f"the numbers in column {column!r} of {context.table.source_name} could be options or "
            f"sides; pass --column position={column} if they are sides, or else "
            "--column position=none"
        )
    miss_values = [str(value) for value in np.unique(choices[is_miss])]
    context.choice_coding = ChoiceCoding(["the options' names"], miss_values)
    return positions


def _read_choice_labels(context: ImportContext, column: str) -> NDArray[np.str_]:
    """Return the normalized choices, with "" for each miss, shape (row_count,)."""
    choices = read_normalized_labels(context.choice_table, column)
    miss_labels = [normalize_label(label) for label in context.options.misses]
    return np.where(np.isin(choices, miss_labels), "", choices)


def _find_side_labels(
    context: ImportContext, choices: NDArray[np.str_], position_count: int
) -> Sequence[str] | None:
    """Return the `labels` that decode `choices` as sides, or None if they cannot be sides."""
    if context.options.choices:
        return context.options.choices if len(context.options.choices) == position_count else None
    values = set(np.unique(choices)) - {""}
    for side_labels in _SIDE_LABEL_SETS:
        if len(side_labels) == position_count and values <= set(side_labels):
            return side_labels
    # `decode_choices` infers whether numbers count from 0 or from 1.
    return () if values <= {str(number) for number in range(position_count + 1)} else None


def _strip_paths(labels: NDArray[np.str_]) -> NDArray[np.str_]:
    """Reduce labels such as `images/a.png` to `a`."""
    values, indices = np.unique_inverse(labels)
    names = np.array([_DIRECTORY_OR_SUFFIX.sub("", value) for value in values])
    return np.asarray(names[indices])
