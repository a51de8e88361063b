"""Reading delimited text with any separator, a title above the header, and empty rows."""

import csv
import io
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.data.importing.cleaning import NoRowsError, build_source_table
from yoked.data.importing.input_files import MAX_INPUT_SIZE, read_file_bytes
from yoked.data.importing.input_log import InputLog, RowKind
from yoked.data.importing.quotes import escape_stray_quotes
from yoked.data.importing.source_table import SourceTable
from yoked.data.importing.text_layout import TextLayout, collapse_spaces

_MIN_DEFAULT_NAME_COUNT = 3
"""From this length on, the first row 0, 1, 2, ... is taken for the default header of pandas."""


class _Body(NamedTuple):
    columns: list[pa.ChunkedArray]
    cell_counts: NDArray[np.intp] | None = None
    """The number of cells of each row before it was padded, or None if all rows are complete."""


def read_delimited(path: Path, *, header: bool = True) -> SourceTable:
    """Read a UTF-8 file.

    If `header` is false, the first row is data, and the columns are named "0", "1" and so on.
    """
    try:
        text = read_file_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise YokedError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None
    return parse_delimited(text, path, first_column_number=None if header else 0)


def parse_delimited(
    text: str, path: Path, *, first_column_number: int | None = None
) -> SourceTable:
    """Parse `text`. Error messages cite `path`.

    Parameters
    ----------
    first_column_number
        If provided, the text has no header, and the columns are numbered from this value.
    """
    if not text.strip():
        raise NoRowsError(f"{path} holds no table: it is empty")
    layout = TextLayout(text, path)
    if layout.is_space_aligned:
        text = collapse_spaces(text)
        layout = TextLayout(text, path)
    header_index = layout.find_header() if first_column_number is None else None
    title_count = layout.find_first_row() if header_index is None else header_index
    (names,) = _split_rows(layout.lines[title_count], layout.separator, path)[:1]

    has_default_names = names == [str(index) for index in range(len(names))]
    has_header = header_index is not None
    if first_column_number is not None:
        names = [str(first_column_number + index) for index in range(layout.column_count)]
    elif has_default_names and len(names) >= _MIN_DEFAULT_NAME_COUNT:
        has_header = True

    body_text = text[sum(map(len, layout.lines[: title_count + has_header])) :]
    if not body_text.strip():
        raise NoRowsError.from_path(path)
    body_text, warnings = escape_stray_quotes(body_text, layout.separator, layout.column_count)
    body = _parse_body(body_text, layout.separator, layout.column_count, path)
    if len(names) != layout.column_count:
        is_quoted = layout.lines[title_count].startswith('"')
        names = _align_names(names, body.columns, path, warnings, is_quoted=is_quoted)

    table = build_source_table(
        names,
        body.columns,
        path,
        cell_counts=body.cell_counts,
        has_header=has_header,
        is_named_by_data=not has_header and first_column_number is None,
    )
    title_log = InputLog(title_count, Counter({RowKind.TITLE: title_count}))
    repair_log = InputLog.from_warnings("malformed", [f"{path}: {item}" for item in warnings])
    return table.extend_log(title_log + repair_log)


def _align_names(
    names: list[str],
    columns: list[pa.ChunkedArray],
    path: Path,
    warnings: list[str],
    *,
    is_quoted: bool,
) -> list[str]:
    """Return one name per column, for a header of another length. A shift extends `warnings`."""
    name_count = max(index for index, name in enumerate(names, 1) if name.strip())
    is_filled = [
        bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())
        for column in columns
    ]
    surplus_count = max(np.flatnonzero(is_filled), default=-1) + 1 - name_count
    empty_indices = [index for index in range(name_count + surplus_count) if not is_filled[index]]
    aligned_names = names[:name_count]
    may_be_from_r = surplus_count == 1 and (is_quoted or not empty_indices)
    if may_be_from_r and _has_row_numbers(columns[0]):
        # R's write.table numbers the rows, omits that column from the header, and quotes names.
        aligned_names.insert(0, "")
    elif surplus_count > 0 and surplus_count == len(empty_indices):
        for index in empty_indices:
            aligned_names.insert(index, "")
            warnings.append(f"the header was read as omitting the empty column {index + 1}")
    elif surplus_count > 0 or name_count > len(columns):
        raise YokedError(
            f"the header of {path} has {len(names)} cells, but its rows have {len(columns)}; "
            f"give each column one name. The header is: {', '.join(names)}"
        )
    return aligned_names + [""] * (len(columns) - len(aligned_names))


def _has_row_numbers(column: pa.ChunkedArray) -> bool:
    values = column.filter(pc.not_equal(column, ""))
    is_unique = len(values.unique()) == len(values)
    return is_unique and bool(pc.all(pc.utf8_is_digit(values)).as_py())


def _parse_body(text: str, separator: str, column_count: int, path: Path) -> _Body:
    try:
        return _Body(_parse_complete_rows(text, separator, column_count).columns)
    except pa.ArrowInvalid:
        # Arrow's `invalid_row_handler` could handle other rows, but it is a Python callback.
        rows = _split_rows(text, separator, path)
    cell_counts = []
    for row_number, row in enumerate(rows, 1):
        if "".join(row[column_count:]).strip():
            raise YokedError(
                f"{path}, data row {row_number}: Expected {column_count} columns, got {len(row)}"
            )
        cell_counts.append(min(len(row), column_count))
        row.extend([""] * (column_count - len(row)))
    columns = [
        pa.chunked_array([[row[index] for row in rows]], pa.string())
        for index in range(column_count)
    ]
    return _Body(columns, np.array(cell_counts))


def _split_rows(text: str, separator: str, path: Path) -> list[list[str]]:
    previous_limit = csv.field_size_limit(MAX_INPUT_SIZE)
    try:
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    except csv.Error as error:
        raise YokedError(f"{path} is not a table of text: {error}") from None
    finally:
        csv.field_size_limit(previous_limit)


def _parse_complete_rows(text: str, separator: str, column_count: int) -> pa.Table:
    # Arrow's threads must own no Python object, neither a buffer nor a callback: releasing one
    # needs the GIL, and deadlocks if the interpreter is shutting down. So the text is copied into
    # Arrow's memory.
    stream = pa.BufferOutputStream()
    stream.write(text.encode())
    names = [str(index) for index in range(column_count)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(stream.getvalue()),
        pyarrow.csv.ReadOptions(column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
