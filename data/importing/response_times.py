"""Reading response times and inferring their unit. An ambiguous unit raises an error."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.data.importing.choices import SINGLE_ITEM_LIST_PATTERN
from yoked.data.importing.source_table import SourceTable

_UNITS_PER_SECOND = {"s": 1, "ms": 1000}
_MAX_TYPICAL_SECONDS = 20
_MIN_TYPICAL_MILLISECONDS = 100
_MAX_SAMPLE_SIZE = 10_000
_MIN_OUTLIER_COUNT = 5
_MIN_OUTLIER_FRACTION = 0.95
_NEGATIVE_MISS_CODES = (-999, -9999)
_POSITIVE_MISS_CODES = (999, 9999)
"""These are ordinary times if the unit is milliseconds."""


class ResponseTimes(NamedTuple):
    seconds: NDArray[np.float64]
    """Shape (row_count,), with NaN for each miss."""
    source_unit: str


def read_raw_times(table: SourceTable, column: str) -> NDArray[np.float64]:
    """Return the times in the file's unit, accepting lists of one time such as `[0.5]`."""
    if not table.has_numbers(column):
        cells = pc.replace_substring_regex(table.cells[column], SINGLE_ITEM_LIST_PATTERN, r"\1")
        table = replace(table, cells=pa.table({column: cells}))
    return table.read_numbers(column)


def find_miss_codes(table: SourceTable, column: str, unit: str | None) -> NDArray[np.bool_]:
    """Return the rows whose time is a code for no answer, such as -999, shape (row_count,)."""
    times = read_raw_times(table, column)
    is_code = np.isin(times, _NEGATIVE_MISS_CODES)
    is_positive_code = np.isin(times, _POSITIVE_MISS_CODES)
    if is_positive_code.any():
        other_times = times[~is_positive_code & (times > 0)]
        if unit is None and len(other_times):
            unit = _infer_unit(table, other_times)
        if unit == "s":
            is_code |= is_positive_code
    if is_code.all():
        reason = "is a code for no answer, as in every row; ignore the times with --column rt=none"
        table.raise_if_invalid(is_code, column, reason)
    return is_code


def read_response_times(
    table: SourceTable,
    column: str,
    is_answered: NDArray[np.bool_],
    players: pd.Categorical[str],
    unit: str | None,
) -> ResponseTimes:
    """Convert the times in `column` to seconds.

    Parameters
    ----------
    is_answered : ndarray, shape (row_count,)
    players : Categorical, shape (row_count,)
    unit
        "s" or "ms". If None, it is inferred, and all players' times must be consistent with it.
    """
    times = np.where(is_answered, read_raw_times(table, column), np.nan)
    if unit is None:
        unit = _infer_unit(table, times)
        _reject_mixed_units(table, times, players, unit)
    if unit not in _UNITS_PER_SECOND:
        raise make_unknown_name_error("`rt_unit`", unit, _UNITS_PER_SECOND, parameter="rt_unit")
    return ResponseTimes(times / _UNITS_PER_SECOND[unit], unit)


def _infer_unit(table: SourceTable, times: NDArray[np.float64]) -> str:
    positive_times = times[times > 0]
    stride = 1 + len(positive_times) // _MAX_SAMPLE_SIZE
    median_time = np.median(positive_times[::stride]) if len(positive_times) else 0
    if median_time < _MAX_TYPICAL_SECONDS:
        return "s"
    if median_time > _MIN_TYPICAL_MILLISECONDS:
        return "ms"
    raise YokedError(
        f"the median response time in {table.source_name} is {median_time:g}, which could be "
        "seconds or milliseconds; set `rt_unit` to s or ms",
        parameter="rt_unit",
    )


def _reject_mixed_units(
    table: SourceTable, times: NDArray[np.float64], players: pd.Categorical[str], unit: str
) -> None:
    """Raise an error if nearly all times of one player are typical of the other unit."""
    is_positive = times > 0
    if unit == "s":
        is_outlier = times > _MIN_TYPICAL_MILLISECONDS
    else:
        is_outlier = is_positive & (times < _MAX_TYPICAL_SECONDS)
    player_count = len(players.categories)
    outlier_counts = np.bincount(players.codes[is_outlier], minlength=player_count)
    time_counts = np.bincount(players.codes[is_positive], minlength=player_count)
    has_other_unit = outlier_counts >= _MIN_OUTLIER_COUNT
    has_other_unit &= outlier_counts > _MIN_OUTLIER_FRACTION * time_counts
    if has_other_unit.any():
        player = players.categories[has_other_unit][0]
        raise YokedError(
            f"the response times in {table.source_name} look like {unit}, but those of player "
            f"{player!r} do not; import each unit's rows separately with --where, "
            f"or pass --rt-unit {unit} if all share it"
        )
