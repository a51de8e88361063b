"""Recognising the columns that change a bandit's design, so that none of them is ignored."""

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.choices import read_normalized_labels
from yoked.data.importing.columns import is_name_match, normalize_column_name
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.forced_trials import (
    CHOICE_FLAG_PATTERN,
    has_forced_labels,
    has_possibly_forced_labels,
)

OPTION_NOUN = (
    "(option|opt|image|img|stimulus|stim|picture|pic|symbol|shape|fractal|item|arm|bandit|cue|card"
    "|deck|machine)"
)
_OPTION_NAME = f"{OPTION_NOUN}(id|file|name|number|num|nr|no|index|idx)?"
_SIDE_NAMES = ("left", "middle|center|centre|mid", "right")
_OFFER_PATTERN_SETS = (
    tuple(
        f"({side})({_OPTION_NAME})?|{_OPTION_NAME}({side})|{OPTION_NOUN}({side})(id|file|name)"
        for side in _SIDE_NAMES
    ),
    tuple(f"{initial}{_OPTION_NAME}|{_OPTION_NAME}{initial}" for initial in "lmr"),
    (r"(is)?(offered|available)\d+",),
)
"""For each usual way to name the offered options, the patterns of its columns in order."""
_OFFER_LIST_PATTERN = "offered(options|arms)?|available(options|arms)|options"
_PAIR_PATTERN = f"{OPTION_NOUN}?pair(id|type|number|num|nr|no|index|idx)?"
_DIGIT_PAIR_PATTERN = r"([1-9])(?!\1)[1-9]"
_PAIR_CODE_PATTERN = rf"{_DIGIT_PAIR_PATTERN}|([a-z])(?!\2)[a-z]"
_MIN_PAIR_CODE_FRACTION = 0.75
_NUMBERED_OPTION_PATTERN = f"{OPTION_NOUN}([0-9]|[a-d])|left|right"
_MAX_OPTION_COUNT = 24
_LETTER_PAIR_PATTERN = r"([a-z])(?!\1)[a-z]"
_OPPOSITE_SIDES = {"left": "right", "top": "bottom", "upper": "lower", "1": "2"}
_OUTCOME_PATTERN = ".*(reward|outcome|payoff|feedback|correct|win|chosen|key|resp).*"
_UNUSED_COLUMN_CHECKS = {
    "forced": (
        ".*(?<!en)(?<!rein)forced.*|.*instructed.*|(is)?free(choice|trial).*"
        f"|force(side|left|right|{OPTION_NOUN})|n(um)?options|{CHOICE_FLAG_PATTERN}",
        "marks forced trials",
    ),
    "pair": (f"context|{OPTION_NOUN}set", "tells which pair of options is on offer"),
    "offered": (
        f".*offered.*|available.*|(left|right){_OPTION_NAME}|{_OPTION_NAME}(left|right)"
        "|(sides?|positions?)?(swap|swapped|flip|flipped)(sides?)?",
        "tells which options are on offer, or on which side",
    ),
}
"""For each key, the pattern of the columns that may need it, and what they would mean."""


def map_design_columns(context: ImportContext) -> ImportContext:
    """Map the columns that name the options on offer or mark forced trials.

    Raises
    ------
    YokedError
        If another column seems to do so, but its meaning is not certain.
    """
    if position_column := context.mapping.get_column("position"):
        context = context.remap({"choice": position_column})
    # Where arms are replaced, a changing picture marks a new arm and not another offer.
    has_fixed_arms = not context.task_type.replaces_arms
    if has_fixed_arms and not context.is_specified("offered") and not context.is_specified("pair"):
        context = _map_offers(context)
    if not context.is_specified("forced") and not context.mapping.get_column("forced"):
        context = _map_forced_labels(context)

    _reject_unused_columns(context, "forced")
    if has_fixed_arms and not _is_settled(context, "offered") and not _is_settled(context, "pair"):
        _reject_unused_columns(context, "pair")
        _reject_unused_columns(context, "offered")
    return context


def find_offer_columns(context: ImportContext) -> list[str]:
    """Return the columns of `offered`, or else those with its usual names, from left to right."""
    if context.is_specified("offered"):
        return context.mapping.columns_by_key.get("offered", [])
    for patterns in _OFFER_PATTERN_SETS:
        matches = [context.mapping.find_unmapped_columns(pattern) for pattern in patterns]
        is_complete = len(patterns) == 1 or len(matches[0]) == len(matches[-1]) == 1
        columns = [column for side_columns in matches for column in side_columns]
        if is_complete and len(columns) > 1 and not _are_bare_numbers(context, columns):
            return columns
    return []


def has_hbayesdm_pairs(context: ImportContext, column: str) -> bool:
    """Return whether `column` holds codes such as 12 and 34, and the choices are 1 and 0."""
    if not _has_pair_codes(context, column, _DIGIT_PAIR_PATTERN):
        return False
    choice_column = context.mapping.require_column("choice")
    choices = set(np.unique(read_normalized_labels(context.choice_table, choice_column)))
    return choices <= {"", "0", "1", *context.options.misses}


def _are_bare_numbers(context: ImportContext, columns: list[str]) -> bool:
    """Return whether `columns` hold numbers under names such as `left`, which may be payoffs."""
    return is_name_match(columns[0], "left") and context.table.has_numbers(columns[0])


def _find_numbered_options(context: ImportContext) -> list[str]:
    """Return columns such as `option1` or `left`, unless their values show them to be payoffs."""
    columns = context.mapping.find_unmapped_columns(_NUMBERED_OPTION_PATTERN)
    if len(columns) < 2:
        return []
    if not all(map(context.table.has_numbers, columns)):
        return columns
    numbers = np.sort([context.table.read_numbers(column) for column in columns], axis=0)
    values = np.unique(numbers[~np.isnan(numbers)])
    are_identifiers = (values % 1 == 0).all() and len(values) <= _MAX_OPTION_COUNT
    return columns if are_identifiers and not (np.diff(numbers, axis=0) == 0).any() else []


def _find_mirrored_columns(context: ImportContext) -> list[str]:
    """Return two columns such as `left_door` and `right_door` whose labels change sides."""
    table = context.table
    columns_by_name = {
        normalize_column_name(column): column
        for column in context.mapping.unmapped_columns
        if not is_name_match(column, _OUTCOME_PATTERN)
    }
    for name, column in columns_by_name.items():
        for side, opposite_side in _OPPOSITE_SIDES.items():
            opposite_column = columns_by_name.get(name.replace(side, opposite_side), column)
            if opposite_column == column or table.has_numbers(column):
                continue
            labels = read_normalized_labels(table, column)
            opposite_labels = read_normalized_labels(table, opposite_column)
            is_filled = labels != ""
            has_shared_label = np.isin(labels[is_filled], opposite_labels).any()
            if has_shared_label and (labels != opposite_labels)[is_filled].all():
                return [column, opposite_column]
    return []


def _find_columns_by_values(context: ImportContext, key: str) -> list[str]:
    """Return the unmapped columns whose values suggest that they belong to `key`."""
    mapping = context.mapping
    if key == "forced":
        return [
            name for name in mapping.unmapped_columns if has_possibly_forced_labels(context, name)
        ]
    if key == "pair":
        columns = mapping.find_unmapped_columns(f"{_OPTION_NAME}|stimuli")
        return [name for name in columns if _has_pair_codes(context, name, _LETTER_PAIR_PATTERN)]
    return _find_numbered_options(context) or _find_mirrored_columns(context)


def _map_offers(context: ImportContext) -> ImportContext:
    mapping = context.mapping
    offer_columns = find_offer_columns(context)
    if any(map(context.varies_within_episodes, offer_columns)):
        return context.remap({"offered": ",".join(offer_columns)})
    for column in mapping.find_unmapped_columns(f"type|{_OFFER_LIST_PATTERN}|{_PAIR_PATTERN}"):
        is_type = is_name_match(column, "type")
        if is_type and has_hbayesdm_pairs(context, column):
            return context.remap({"offered": column})
        if not context.varies_within_episodes(column):
            continue
        code_pattern = _DIGIT_PAIR_PATTERN if is_type else _PAIR_CODE_PATTERN
        has_codes = _has_pair_codes(context, column, code_pattern)
        if has_codes or is_name_match(column, _OFFER_LIST_PATTERN):
            return context.remap({"offered": column})
        if not is_type:
            return context.remap({"pair": column})
    return context


def _has_pair_codes(context: ImportContext, column: str, pattern: str) -> bool:
    """Return whether most cells match `pattern`, so that one invalid cell hides no design."""
    labels = pd.Series(read_normalized_labels(context.table, column))
    return bool(labels[labels != ""].str.fullmatch(pattern).mean() > _MIN_PAIR_CODE_FRACTION)


def _map_forced_labels(context: ImportContext) -> ImportContext:
    """Map a column of any name whose cells say "forced" or "free"."""
    columns = context.mapping.unmapped_columns
    if not context.is_specified("condition"):
        columns += context.mapping.columns_by_key.get("condition", [])
    for column in columns:
        if has_forced_labels(context.table, column):
            return context.remap({"forced": column})
    return context


def _is_settled(context: ImportContext, key: str) -> bool:
    return context.is_specified(key) or key in context.mapping.columns_by_key


def _reject_unused_columns(context: ImportContext, key: str) -> None:
    if _is_settled(context, key):
        return
    pattern, meaning = _UNUSED_COLUMN_CHECKS[key]
    columns = context.mapping.find_unmapped_columns(pattern)
    columns += [name for name in _find_columns_by_values(context, key) if name not in columns]
    columns = [column for column in columns if context.varies_within_episodes(column)]
    if not columns:
        return
    value = "LEFT,RIGHT" if key == "offered" else columns[0]
    raise YokedError(
        f"{context.table.source_name} has a column that looks as if it {meaning}: "
        f"{format_list(map(repr, columns))}; pass --column {key}={value} if so, "
        f"or else --column {key}=none"
    )
