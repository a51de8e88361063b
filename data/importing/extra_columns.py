"""The columns of an imported file that no key maps to, which are copied into the records."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from yoked.data.importing.numbers import BOOLEAN_VALUES
from yoked.data.importing.source_table import SourceTable
from yoked.data.schema import COLUMNS

_RESERVED_NAME = re.compile(
    r"(payoff|mean|new|sequence|offered|side|safe)_\d+|forced|run|regret|world_key|measure:.*"
)
"""Reserved for every task, because the records of several tasks can be loaded into one table."""
_INTEGER_PATTERN = r"[0-9-]*"
_IDENTIFIER_PATTERN = r"0[0-9].*|[0-9]{16,}"
"""Conversion to a float would lose a leading zero, or a digit after the 15th."""


def assign_output_names(names: Collection[str], task_columns: Collection[str]) -> dict[str, str]:
    """Map each of `names` to its name in the records, with the prefix `source_` on a collision."""
    output_names: dict[str, str] = {}
    for name in names:
        output_name = name
        if name in COLUMNS or name in task_columns or _RESERVED_NAME.fullmatch(name):
            while output_name in names or output_name in output_names.values():
                output_name = f"source_{output_name}"
        output_names[name] = output_name
    return output_names


def read_with_inferred_dtype(table: SourceTable, column: str) -> Any:
    """Return an array of integers, floats or Booleans if that is lossless, or else of strings."""
    if not table.is_text(column):
        return table.read_numbers(column)
    codes, values = table.encode_column(column)
    if table.has_numbers(column):
        numbers = table.read_numbers(column)
        has_fraction = (np.floor(numbers) < numbers).any()
        if has_fraction or not values.str.fullmatch(_IDENTIFIER_PATTERN).any():
            is_integer = (
                not np.isnan(numbers).any() and values.str.fullmatch(_INTEGER_PATTERN).all()
            )
            return numbers.astype(np.int64) if is_integer else numbers

    is_empty = values == ""
    lowercase_values = values.str.lower()
    if (lowercase_values.isin(BOOLEAN_VALUES) | is_empty).all():
        booleans = lowercase_values.map(BOOLEAN_VALUES).astype("boolean").array.take(codes)
        return booleans if is_empty.any() else booleans.to_numpy(bool)
    return values.where(~is_empty).array.take(codes)
