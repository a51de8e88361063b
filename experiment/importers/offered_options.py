"""Reading the options on offer in each trial, and numbering them as arms."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.choices import (
    FALSE_LABELS,
    TRUE_LABELS,
    normalize_label,
    read_normalized_labels,
)
from yoked.data.importing.identifiers import read_labels
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.task import Ints

type OptionLabels = NDArray[np.str_]
"""The normalized label at each position, or "" for none; shape (row_count, position_count)."""

NO_ARM = -1
_DEFAULT_PAIR_SIZE = 2
_LIST_ITEM = re.compile(r"[^\s,;|+\[\]()'\"]+")
_PAIR_SEPARATOR = re.compile(r"_vs_|[-_]")


def read_option_labels(context: ImportContext) -> OptionLabels | None:
    """Return the options of the key `offered` or `pair`, or None if neither is mapped."""
    table = context.table
    columns = context.mapping.columns_by_key.get("offered", [])
    pair_column = context.mapping.get_column("pair")
    if columns and pair_column:
        raise YokedError("give either --column offered= or --column pair=, not both")
    if pair_column:
        pairs = np.asarray(read_labels(table, pair_column), str)
        pair_size = len(context.options.choices) or _DEFAULT_PAIR_SIZE
        return np.column_stack([pairs + f":{index + 1}" for index in range(pair_size)])
    if not columns:
        return None

    for column in columns:
        table.require_column_in_all_files(column)
    if has_availability_flags(context):
        is_offered = np.isin(_stack_labels(context, columns), TRUE_LABELS)
        names = context.options.choices or [str(index + 1) for index in range(len(columns))]
        _require_one_choice_per_flag(columns, len(names))
        labels = np.where(is_offered, [normalize_label(name) for name in names], "")
    elif len(columns) == 1:
        labels = _split_option_lists(context, columns[0])
    else:
        labels = _stack_labels(context, columns)
        miss_labels = [normalize_label(label) for label in context.options.misses]
        labels = np.where(np.isin(labels, miss_labels), "", labels)

    sorted_labels = np.sort(labels, axis=1)
    is_repeat = (sorted_labels[:, 1:] == sorted_labels[:, :-1]) & (sorted_labels[:, 1:] != "")
    reason = "is on offer twice; if these columns do not name options, pass --column offered=none"
    table.raise_if_invalid(is_repeat.any(axis=1), columns[0], reason)
    return labels


def has_availability_flags(context: ImportContext) -> bool:
    """Return whether the columns of `offered` hold one flag per arm, and not the options' names."""
    columns = context.mapping.columns_by_key.get("offered", [])
    if len(columns) < 2:
        return False
    labels = _stack_labels(context, columns)
    is_flag = np.isin(labels, ["", *TRUE_LABELS, *FALSE_LABELS])
    # Two options that are named 0 and 1 never have the same label in one row.
    return bool(is_flag.all() and (np.isin(labels, TRUE_LABELS).sum(axis=1) > 1).any())


def count_arms(context: ImportContext, labels: OptionLabels) -> int:
    """Return the length of `choices` if it lists the options, or else the most in one episode."""
    if has_availability_flags(context):
        return int(labels.shape[1])
    if _are_listed_in_choices(context, labels):
        return len(context.options.choices)
    return int(_rank_within_episodes(context, labels).max()) + 1


def list_arm_labels(
    context: ImportContext, labels: OptionLabels, arm_count: int
) -> list[str] | None:
    """Return the option of each arm, or None if there are more options than arms."""
    if _are_listed_in_choices(context, labels):
        options = [normalize_label(label) for label in context.options.choices]
    else:
        options = _sort_options(labels)
        for first_number in (1, 0):
            numbers = [str(first_number + arm) for arm in range(arm_count)]
            if set(options) <= set(numbers):
                return numbers
    return options if len(options) <= arm_count else None


def assign_arms(context: ImportContext, labels: OptionLabels, arm_count: int) -> Ints:
    """Return the arm at each position, or `NO_ARM`, in the shape of `labels`.

    If the table has more options than arms, each episode's options are numbered separately.
    """
    if arm_labels := list_arm_labels(context, labels, arm_count):
        return _find_indices(labels, arm_labels)
    arms = _rank_within_episodes(context, labels)
    if arms.max() >= arm_count:
        raise YokedError(
            f"an episode of {context.table.source_name} offers {arms.max() + 1} options, but "
            f"arms={arm_count}; correct --set arms=, or split it with --column episode=. "
            f"The options are: {format_list(_sort_options(labels), 12)}"
        )
    return arms


def _stack_labels(context: ImportContext, columns: list[str]) -> OptionLabels:
    return np.column_stack([read_normalized_labels(context.table, column) for column in columns])


def _require_one_choice_per_flag(columns: list[str], choice_count: int) -> None:
    if choice_count != len(columns):
        raise YokedError(
            f"`choices` must list one value for each of {format_list(columns)}", "choices"
        )


def _split_option_lists(context: ImportContext, column: str) -> OptionLabels:
    """Split cells such as `12`, `AB`, `a-b` and `[1, 2]` into their options."""
    table = context.table
    codes, values = table.encode_column(column)
    is_blank = table.find_blanks(column)
    option_lists = [_split_options(value) for value in values]
    lengths = np.array([len(options) for options in option_lists])
    reason = (
        "does not list the options on offer; name one column per option with "
        "--column offered=LEFT,RIGHT, or pass --column offered=none"
    )
    # A single option is a forced trial, so other cells must offer it together with another.
    shared_options = {option for options in option_lists if len(options) > 1 for option in options}
    is_listed = np.array([shared_options.issuperset(options) for options in option_lists])
    is_invalid = ~is_listed[codes] & ~is_blank if shared_options else np.ones(len(codes), bool)
    table.raise_if_invalid(is_invalid, column, reason)
    padded_lists = [options + [""] * (lengths.max() - len(options)) for options in option_lists]
    return np.where(is_blank[:, None], "", np.array(padded_lists)[codes])


def _split_options(cell: str) -> list[str]:
    options = _LIST_ITEM.findall(cell if "," in cell or "[" in cell else normalize_label(cell))
    if len(options) == 1 and not cell.startswith("["):
        code = options[0]
        options = list(code) if len(code) == 2 and code.isalnum() else _PAIR_SEPARATOR.split(code)
    return [normalize_label(option) for option in options if option not in ("", "vs")]


def _are_listed_in_choices(context: ImportContext, labels: OptionLabels) -> bool:
    return set(_sort_options(labels)) <= set(map(normalize_label, context.options.choices))


def _sort_options(labels: OptionLabels) -> list[str]:
    """Return the distinct options, with numbers in numeric order, so that s2 precedes s10."""
    options = [str(label) for label in np.unique(labels) if label]
    return sorted(options, key=_pad_numbers)


def _pad_numbers(label: str) -> str:
    return re.sub(r"\d+", lambda match: match[0].zfill(20), label)


def _find_indices(labels: OptionLabels, options: list[str]) -> Ints:
    return pd.Index(options).get_indexer(pd.Index(labels.ravel())).reshape(labels.shape)


def _rank_within_episodes(context: ImportContext, labels: OptionLabels) -> Ints:
    indices = pd.Series(_find_indices(labels, _sort_options(labels)).ravel())
    episodes = context.episode_indices.repeat(labels.shape[1])
    ranks = indices.where(indices != NO_ARM).groupby(episodes).rank(method="dense")
    return (ranks - 1).fillna(NO_ARM).to_numpy(np.int64).reshape(labels.shape)
