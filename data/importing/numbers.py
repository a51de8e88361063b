"""Parsing numbers that may have blanks, decimal commas and typographic minus signs."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

BLANK_VALUES = ["", "na", "nan", "n/a", "#n/a", "null", "none", "-", "."]
"""The notations for a missing value, in lower case."""
BOOLEAN_VALUES = {"true": True, "false": False}

NUMBER_PATTERN = r"[+−-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+−-]?[0-9]+)?"
_COMMA_THOUSANDS_PATTERN = r"[+−-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"
_POINT_THOUSANDS_PATTERN = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_HUNDREDS_PATTERN = r"-?[1-9][0-9]{2}"
_AMBIGUOUS_SEPARATOR = (
    "could mark decimals or thousands; "
    "save the column with decimal points and no thousands separator"
)


class InvalidNumberError(Exception):
    """Raised for a `value` that is not an unambiguous, finite number."""

    def __init__(self, value: str, reason: str) -> None:
        super().__init__(f"{value!r} {reason}")
        self.value = value
        self.reason = reason


def find_blank_values(values: pd.Index[str]) -> NDArray[np.bool_]:
    return values.str.lower().isin(BLANK_VALUES)


def parse_numbers(values: pd.Index[str]) -> NDArray[np.float64]:
    """Return the numbers in one column's `values`, with NaN for each blank.

    Raises
    ------
    InvalidNumberError
        For the first value that is not a number, is infinite, or has an ambiguous separator.
    """
    try:
        numbers = _cast_to_float(values)
    except pa.ArrowInvalid:
        is_blank = find_blank_values(values)
        numbers = np.full(len(values), np.nan)
        numbers[~is_blank] = _parse_localized_numbers(values[~is_blank])
    _raise_if_any(values[np.isinf(numbers)], "is not a finite number")

    # In a column that also holds 983, the value 1.204 may mean 1204.
    point_values = values[values.str.contains(".", regex=False)]
    has_thousands_format = point_values.str.fullmatch(_POINT_THOUSANDS_PATTERN).all()
    if has_thousands_format and values.str.fullmatch(_HUNDREDS_PATTERN).any():
        _raise_if_any(point_values, f"has a point that {_AMBIGUOUS_SEPARATOR}")
    return numbers


def _parse_localized_numbers(values: pd.Index[str]) -> NDArray[np.float64]:
    """Parse non-blank values, allowing decimal commas and the Unicode minus sign."""
    invalid_values = values[~values.str.fullmatch(NUMBER_PATTERN)]
    # Numbers with thousands separators get the more specific message below.
    has_thousands = invalid_values.str.fullmatch(_COMMA_THOUSANDS_PATTERN)
    _raise_if_any(invalid_values[~has_thousands], "is not a number")

    comma_values = values[values.str.contains(",", regex=False)]
    has_point = values.str.contains(".", regex=False).any()
    if has_point or comma_values.str.fullmatch(_COMMA_THOUSANDS_PATTERN).all():
        _raise_if_any(comma_values, f"has a comma that {_AMBIGUOUS_SEPARATOR}")
    _raise_if_any(invalid_values, "is not a number")
    return _cast_to_float(values.str.replace(",", ".").str.replace("−", "-"))


def _cast_to_float(values: pd.Index[str]) -> NDArray[np.float64]:
    return np.asarray(pa.array(values).cast(pa.float64()))


def _raise_if_any(invalid_values: pd.Index[str], reason: str) -> None:
    if len(invalid_values):
        raise InvalidNumberError(invalid_values[0], reason)
