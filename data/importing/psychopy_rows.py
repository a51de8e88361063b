"""Removing the rows that PsychoPy's Builder writes before, between and after loops of trials."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.data.importing.columns import is_name_match
from yoked.data.importing.input_log import RowKind
from yoked.data.importing.source_table import SourceTable

_COUNTER_PATTERN = r".*this(trial|rep)?n"
_BUILDER_NAME = re.compile(r"psychopyVersion|expName|.+\.(started|thisN)", re.IGNORECASE)
_PRACTICE_LOOP_NAME = re.compile(r"prac|train|demo|warm|example|tutorial", re.IGNORECASE)


def drop_rows_outside_loops(table: SourceTable, choice_column: str) -> SourceTable:
    """Keep the rows that are in the same loops as some row with a choice.

    A row's loops are those whose counters, such as `trials.thisN`, it fills. So a missed trial
    stays, and a break between the runs of an inner loop does not.
    """
    counter_columns = _list_counter_columns(table)
    if not counter_columns:
        return table
    in_loop = pd.DataFrame({name: ~table.find_blanks(name) for name in counter_columns})
    is_in_any_loop = in_loop.to_numpy().any(axis=1)
    has_choice = ~table.find_blanks(choice_column)
    if not (has_choice & is_in_any_loop).any():
        return table

    loop_codes = in_loop.groupby(counter_columns).ngroup().to_numpy()
    # In a loop without any answer, only the component's other columns show that it ran.
    is_response_row = has_choice | _find_component_rows(table, choice_column)
    is_trial = np.isin(loop_codes, loop_codes[is_response_row & is_in_any_loop])
    file_indices = table.file_indices
    for file_index in np.unique(file_indices):
        header = table.file_headers[file_index] if table.file_headers else table.column_names
        is_in_file = file_indices == file_index
        if is_in_any_loop[is_in_file].any():
            is_other_layout = choice_column not in header
        else:
            is_builder_file = any(map(_BUILDER_NAME.fullmatch, header))
            is_other_layout = bool(has_choice[is_in_file].any()) or not is_builder_file
        if is_other_layout:
            is_trial |= is_in_file
    return table.drop_rows({RowKind.OUTSIDE_LOOP: ~is_trial})


def reject_practice_loops(table: SourceTable) -> None:
    """Raise an error if some rows, but not all, are in a loop with a name such as `practice`."""
    for column in filter(_PRACTICE_LOOP_NAME.search, _list_counter_columns(table)):
        is_outside = table.find_blanks(column)
        if is_outside.any() and not is_outside.all():
            raise YokedError(
                f"some rows of {table.source_name} look like practice: they are in the loop of "
                f"column {column!r}; leave them out with --where '{column}='"
            )


def _list_counter_columns(table: SourceTable) -> list[str]:
    return [name for name in table.column_names if is_name_match(name, _COUNTER_PATTERN)]


def _find_component_rows(table: SourceTable, choice_column: str) -> NDArray[np.bool_]:
    """Return the mask of the rows that have a cell, even "None", of the choices' component."""
    component, dot, _ = choice_column.rpartition(".")
    is_filled = np.zeros(len(table), bool)
    for column in table.column_names:
        if dot and column in (choice_column, f"{component}.started"):
            codes, values = table.encode_column(column)
            is_filled |= (values != "")[codes]
    return is_filled
