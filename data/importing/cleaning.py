"""Building a `SourceTable` from raw columns: unique names, trimmed cells and only data rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.data.importing.input_log import InputLog, RowKind
from yoked.data.importing.numbers import BLANK_VALUES, NUMBER_PATTERN
from yoked.data.importing.source_table import SourceTable

MISS_PATTERN = r"miss|time[d _-]*out|late|slow|no[ _-]*(?:resp|answer|choice)"
"""Occurs in the lower-case labels of missed trials."""

_DEFAULT_COLUMN_NAME = "unnamed"
_SINGLE_QUOTED_PATTERN = r"^u?'(.*)'$"
_UNIT_CELL = re.compile(r"[-–—=]+|[(\[][a-z%.-]+[)\]]|m?s(ecs?)?|(milli)?seconds|points|pts|%")


class NoRowsError(YokedError):
    """Raised for a file without data rows, which is skipped if other files have some."""

    @classmethod
    def from_path(cls, path: Path) -> Self:
        return cls(f"{path} has no rows below its header")


class NoTableError(YokedError):
    """Raised for a JSON or MATLAB file that holds something other than a table of trials."""


def build_source_table(
    names: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    path: Path,
    *,
    cell_counts: NDArray[np.intp] | None = None,
    has_header: bool = True,
    is_named_by_data: bool = False,
) -> SourceTable:
    """Return the table of `columns`, without empty rows, units, repeated headers and footers.

    Empty columns without a name are left out too.

    Parameters
    ----------
    cell_counts : ndarray, shape (row_count,), optional
        The number of cells of each row before it was padded. Only a footer may have too few.
    has_header
        Whether `names` come from a header, which later rows may repeat.
    is_named_by_data
        See `SourceTable`.
    """
    if not columns:
        raise NoRowsError.from_path(path)
    row_count = len(columns[0])
    columns = [
        pc.utf8_trim_whitespace(column) if column.type == pa.string() else column
        for column in columns
    ]
    cells = {}
    filled_counts = np.zeros(row_count, np.intp)
    for name, column in zip(_make_unique_names(names), columns, strict=True):
        is_filled = _find_filled_cells(column)
        filled_counts += is_filled
        if is_filled.any() or not name.startswith(_DEFAULT_COLUMN_NAME):
            cells[name] = column

    is_empty = filled_counts == 0
    is_header = _find_headers(names, columns) if has_header else np.zeros(row_count, bool)
    is_short = np.zeros(row_count, bool) if cell_counts is None else cell_counts < len(columns)
    is_footer = _find_footers(columns[0], filled_counts, is_header, is_short)
    is_units = np.zeros(row_count, bool)
    is_units[:1] = has_header and row_count > 1 and _starts_with_units(columns)
    is_data = ~(is_empty | is_header | is_footer | is_units)
    if cell_counts is not None and (is_truncated := is_data & is_short).any():
        row_index = int(is_truncated.argmax())
        raise YokedError(
            f"{path}, data row {row_index + 1}, which starts with "
            f"{columns[0][row_index].as_py()!r}: Expected {len(columns)} columns, "
            f"got {cell_counts[row_index]}"
        )
    if not is_data.any():
        raise NoRowsError.from_path(path)

    table = SourceTable(
        (path,),
        pa.table(cells),
        pd.RangeIndex(row_count),
        title=path.stem,
        log=InputLog(row_count),
        is_named_by_data=is_named_by_data,
    )
    masks = {
        RowKind.UNITS: is_units,
        RowKind.EMPTY: is_empty,
        RowKind.REPEATED_HEADER: is_header,
        RowKind.FOOTER: is_footer & ~is_units,
    }
    return table.drop_rows(masks)


def build_table_from_rows(rows: Sequence[Mapping[str, str]], path: Path) -> SourceTable:
    """Return the table of `rows`, in which a key that a row lacks is an empty cell."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    # Unlike an empty line, a row of missing values is a missed trial.
    rows = [row if any(row.values()) else dict.fromkeys(row, "NaN") for row in rows]
    columns = [
        pa.chunked_array([[row.get(name, "") for row in rows]], pa.string()) for name in names
    ]
    return build_source_table(names, columns, path, has_header=False)


def strip_single_quotes(table: SourceTable) -> SourceTable:
    """Unquote each column whose text is all in single quotes, as old PsychoPy versions write it."""
    for name in filter(table.is_text, table.column_names):
        column = table.cells[name]
        if not pc.any(pc.ends_with(column, "'")).as_py():
            continue
        values = table.encode_column(name).values
        is_text = ~(values.str.lower().isin(BLANK_VALUES) | values.str.fullmatch(NUMBER_PATTERN))
        if values[is_text].str.match(_SINGLE_QUOTED_PATTERN).all():
            column = pc.replace_substring_regex(column, _SINGLE_QUOTED_PATTERN, r"\1")
            table = table.set_column(name, column)
    names = [re.sub(_SINGLE_QUOTED_PATTERN, r"\1", name) for name in table.column_names]
    return replace(table, cells=table.cells.rename_columns(_make_unique_names(names)))


def _find_filled_cells(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    is_filled = pc.not_equal(column, "") if column.type == pa.string() else column.is_valid()
    return np.asarray(is_filled, bool)


def _find_headers(names: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> NDArray[np.bool_]:
    """Return the mask of the rows that repeat `names`, as concatenated files do."""
    is_header = np.ones(len(columns[0]), bool)
    for name, column in zip(names, columns, strict=True):
        if column.type != pa.string() or not is_header.any():
            return np.zeros_like(is_header)
        if name := name.strip().lower():
            # Each of the concatenated files may have started with a byte order mark.
            lowercase_cells = pc.utf8_lower(pc.utf8_trim(column, '\ufeff"'))
            is_header &= np.asarray(pc.equal(lowercase_cells, name), bool)
    return is_header & any(name.strip() for name in names)


def _starts_with_units(columns: Sequence[pa.ChunkedArray]) -> bool:
    """Return whether the first row holds only units or dashes.

    If each of its values recurs in its column, the row is data, such as a miss written as dashes.
    """
    filled_columns = [column for column in columns if column[0].as_py() not in (None, "")]
    if not all(_UNIT_CELL.fullmatch(str(column[0].as_py()).lower()) for column in filled_columns):
        return False
    return any(not pc.any(pc.equal(column[1:], column[0])).as_py() for column in filled_columns)


def _find_footers(
    first_column: pa.ChunkedArray,
    filled_counts: NDArray[np.intp],
    is_header: NDArray[np.bool_],
    is_short: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """Return the mask of the lines of text that end the file or precede a repeated header.

    Such a line has too few cells, or a single filled cell of several words. A line is data if it
    starts with the label of a miss, or with the same value as a row of data.
    """
    is_footer = np.zeros_like(is_header)
    if first_column.type != pa.string():
        return is_footer
    is_candidate = is_short | (filled_counts == 1)
    data_values = first_column.filter(~is_candidate)
    for end_index in [*np.flatnonzero(is_header), len(is_header)]:
        for index in reversed(range(end_index)):
            if not filled_counts[index]:
                continue
            value = first_column[index].as_py()
            is_sentence = is_candidate[index] and (is_short[index] or " " in value)
            if is_header[index] or not is_sentence or not _is_footer_text(value, data_values):
                break
            is_footer[index] = True
    return is_footer


def _is_footer_text(value: str, data_values: pa.ChunkedArray) -> bool:
    if not re.match(r"[^\W\d]|[#*=%]|--", value) or re.search(MISS_PATTERN, value.lower()):
        return False
    return not pc.any(pc.equal(data_values, value)).as_py()


def _make_unique_names(names: Sequence[str]) -> list[str]:
    """Number every occurrence of a repeated name, so that none of them matches a default name."""
    names = [name.strip() or _DEFAULT_COLUMN_NAME for name in names]
    return [
        f"{name} ({column_number})" if names.count(name) > 1 else name
        for column_number, name in enumerate(names, 1)
    ]
