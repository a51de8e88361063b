"""Selecting the rows of a table that are trials."""

import re
from collections.abc import Iterable

import numpy as np

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.choices import normalize_label
from yoked.data.importing.cleaning import MISS_PATTERN
from yoked.data.importing.input_log import InputLog, RowKind
from yoked.data.importing.numbers import find_blank_values
from yoked.data.importing.source_table import SourceTable

_FILTER_EXPRESSION = re.compile(r"(?P<column>.+?)(?P<operator>!?=)(?P<values>.*)")
_SCREEN_COLUMN_PATTERN = r"trial_?(type|part)|task|phase|screen|event(_?type)?|block_?type|part"
_PRACTICE_PATTERN = r"(is_?)?practi[cs]e(?![a-z]).*|training"
_PASSIVE_SCREEN_PATTERN = r"feedback|outcome|fixation|instructions?"
"""Such rows are not trials even if they repeat the choice of their trial."""


def apply_filters(table: SourceTable, expressions: Iterable[str]) -> SourceTable:
    """Keep the rows that satisfy every `COLUMN=A,B` and `COLUMN!=A,B` in `expressions`.

    An empty value matches any blank, such as NA.
    """
    for expression in expressions:
        table = _apply_filter(table, expression)
    return table


def _apply_filter(table: SourceTable, expression: str) -> SourceTable:
    match = _FILTER_EXPRESSION.fullmatch(expression)
    if not match:
        raise YokedError(
            f"`where` takes COLUMN=VALUE or COLUMN!=VALUE, not {expression!r}", parameter="where"
        )
    column = table.require_column(match["column"], "where")
    requested_labels = {normalize_label(value) for value in match["values"].split(",")}
    codes, values = table.encode_column(column)
    mask = np.array([normalize_label(value) in requested_labels for value in values])[codes]
    if "" in requested_labels:
        mask |= table.find_blanks(column)
    if match["operator"] == "!=":
        mask = ~mask
    if not mask.any():
        raise YokedError(f"no row has {expression}; that column holds: {format_list(values, 10)}")
    return table.drop_rows({RowKind.FILTERED: ~mask})


def log_excluded_sources(
    table: SourceTable, all_rows: SourceTable, player_column: str | None
) -> SourceTable:
    """Return `table`, whose log names each file and player of `all_rows` that it has no row of."""
    if len(table) == len(all_rows):
        return table
    file_indices = np.setdiff1d(np.arange(len(table.paths)), table.file_indices)
    log = InputLog.from_warnings("no trials", [table.paths[index] for index in file_indices])
    if player_column and player_column in all_rows.column_names:
        all_players = all_rows.encode_column(player_column).values
        is_excluded = ~all_players.isin(table.encode_column(player_column).values)
        excluded_players = all_players[is_excluded & ~find_blank_values(all_players)]
        log += InputLog.from_warnings("excluded players", excluded_players)
    return table.extend_log(log)


def list_screen_columns(table: SourceTable) -> list[str]:
    """Return the columns with a name such as `trial_type`, which may name each row's screen."""
    return [
        column
        for column in table.column_names
        if re.fullmatch(_SCREEN_COLUMN_PATTERN, column.lower())
    ]


def reject_non_trial_rows(table: SourceTable, choice_column: str, columns: Iterable[str]) -> None:
    """Raise an error if one of `columns` marks some rows as practice or as other screens."""
    for column in columns:
        if _has_non_trial_rows(table, choice_column, column):
            values = map(repr, table.encode_column(column).values)
            raise YokedError(
                f"some rows of {table.source_name} look like practice or other screens: column "
                f"{column!r} holds {format_list(values, 8)}; select the trials with "
                f"--where {column}=VALUE"
            )


def _has_non_trial_rows(table: SourceTable, choice_column: str, column: str) -> bool:
    if re.fullmatch(_PRACTICE_PATTERN, column.lower()):
        return len(table.encode_column(column).values) > 1
    if column not in list_screen_columns(table):
        return False
    codes, values = table.encode_column(column)
    screen_types = values.str.lower()
    choice_counts = np.bincount(codes[~table.find_blanks(choice_column)], minlength=len(values))
    is_passive_screen = (choice_counts == 0) & ~screen_types.str.contains(MISS_PATTERN)
    is_passive_screen |= screen_types.str.fullmatch(_PASSIVE_SCREEN_PATTERN)
    is_practice = screen_types.str.fullmatch(_PRACTICE_PATTERN)
    return len(values) > 1 and bool((is_passive_screen | is_practice).any())
