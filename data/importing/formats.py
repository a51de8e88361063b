"""Reading one file of any supported format, or a DataFrame, into a `SourceTable`."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from python_calamine import CalamineError

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.data.importing.cleaning import build_source_table
from yoked.data.importing.delimited import parse_delimited
from yoked.data.importing.input_files import (
    JSON_SUFFIXES,
    MATLAB_SUFFIX,
    WORKBOOK_SUFFIXES,
    InputFile,
)
from yoked.data.importing.json_files import is_json, parse_json
from yoked.data.importing.matlab_files import read_matlab
from yoked.data.importing.source_table import SourceTable


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `yoked.import_records` that determine how files are read."""

    columns: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    """The sheet of each workbook, or the variable of each MAT file."""
    encoding: str = "UTF-8"
    no_header: bool = False

    @property
    def first_column_number(self) -> int | None:
        return 1 if self.no_header else None


def read_input_file(file: InputFile, options: ReadOptions) -> SourceTable:
    path = file.path
    suffix = path.suffix.lower()
    content = file.read_bytes()
    if suffix == MATLAB_SUFFIX:
        choice_name = options.columns.get("choice")
        return read_matlab(content, path, options.sheet, choice_name, no_header=options.no_header)
    if suffix in WORKBOOK_SUFFIXES:
        # As text, a sheet gets the same header detection as any other file.
        text = _read_sheet(content, path, options.sheet).to_csv(index=False, header=False, sep="\t")
    else:
        text = _decode_text(content, path, options.encoding)
        if suffix in JSON_SUFFIXES or is_json(text):
            return parse_json(text, path)
    table = parse_delimited(text, path, first_column_number=options.first_column_number)
    if table.is_named_by_data and not _names_first_row_values(table, options.columns):
        raise YokedError(
            f"{path} has no header: its first row is {format_list(table.column_names, 6)}; pass "
            "`no_header`, and name the columns by their numbers from 1, as in --column choice=3",
            parameter="no_header",
        )
    return table


def convert_dataframe(frame: pd.DataFrame) -> SourceTable:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name) for name in frame.columns]
    columns = [_convert_series(series) for _, series in frame.items()]
    return build_source_table(names, columns, Path("DataFrame"))


def _convert_series(series: pd.Series[Any]) -> pa.ChunkedArray:
    """Convert `series` to text, unless it holds finite floats, which would only be parsed again."""
    if series.dtype == np.float64 and not np.isinf(series).any():
        return pa.chunked_array([pa.array(series)])
    return pa.chunked_array(pa.array(series.astype("str"))).cast(pa.string()).fill_null("")


def _decode_text(content: bytes, path: Path, encoding: str) -> str:
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise YokedError(
            f"`encoding` takes a text encoding such as cp1252 or utf-16, not {encoding!r}",
            parameter="encoding",
        ) from None
    except UnicodeError:
        raise YokedError(
            f'{path} is not {encoding} text; save it as "CSV UTF-8", or set `encoding`, such as '
            "cp1252 or utf-16",
            parameter="encoding",
        ) from None


def _read_sheet(content: bytes, path: Path, sheet: str | None) -> pd.DataFrame:
    try:
        workbook = pd.read_excel(
            io.BytesIO(content),
            sheet_name=None,
            header=None,
            dtype=str,
            na_filter=False,
            engine="calamine",
        )
    except CalamineError as error:
        raise YokedError(f"{path} cannot be read as a workbook: {error}") from None
    sheets = {str(name): frame for name, frame in workbook.items() if not frame.empty}
    if sheet is None and len(sheets) != 1:
        raise YokedError(
            f"{path} has the sheets {format_list(sheets)}; choose one with `sheet`",
            parameter="sheet",
        )
    sheet = sheet or next(iter(sheets))
    if sheet not in sheets:
        raise make_unknown_name_error("`sheet`", sheet, sheets, parameter="sheet")
    return sheets[sheet]


def _names_first_row_values(table: SourceTable, columns: Mapping[str, str]) -> bool:
    """Return whether `columns` identifies columns by their first values, not by their numbers."""
    names = set(columns.values())
    column_numbers = {str(number) for number in range(1, len(table.column_names) + 1)}
    return names <= set(table.column_names) and not names <= column_numbers
