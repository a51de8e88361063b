"""The cells of imported files, with the file and row of each for error messages."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.input_log import InputLog, RowKind
from yoked.data.importing.numbers import InvalidNumberError, find_blank_values, parse_numbers

ELEMENT_COLUMN = "source_element"
"""Numbers the sessions in a JSON file, or the elements of a MATLAB struct array, from 1."""

_MAX_INTEGER_MAGNITUDE = 10**9


class EncodedColumn(NamedTuple):
    """A dictionary-encoded column: row `index` holds ``values[codes[index]]``."""

    codes: NDArray[np.intp]
    values: pd.Index[str]
    """The distinct values, in order of first appearance."""


@dataclass(frozen=True)
class SourceTable:
    """The cells of one or more files, under the names in their headers."""

    paths: tuple[Path, ...]
    cells: pa.Table
    """Trimmed text. Only the finite float columns of a DataFrame are not converted to text."""
    row_indices: pd.Index[int]
    """The index of each row among the data rows of all files, before any row was removed."""
    file_offsets: tuple[int, ...] = (0,)
    """The value of `row_indices` at which each file starts."""
    file_headers: tuple[Collection[str], ...] = ()
    """The column names of each file, if there are several files."""
    title: str = ""
    """The default name of the players' group."""
    log: InputLog = field(default_factory=InputLog)
    is_named_by_data: bool = False
    """Whether the file lacks the expected header, so that its first row also gives the names."""
    _encoding_cache: dict[str, EncodedColumn] = field(default_factory=dict, init=False)
    _number_cache: dict[str, NDArray[np.float64]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def column_names(self) -> list[str]:
        return list(self.cells.column_names)

    @property
    def source_name(self) -> str:
        """How error messages refer to the files."""
        if len(self.paths) == 1:
            return str(self.paths[0])
        return f"{self.paths[0]} (with {len(self.paths) - 1} more)"

    @property
    def file_indices(self) -> NDArray[np.intp]:
        """The index into `paths` of each row, shape (row_count,)."""
        return np.searchsorted(self.file_offsets, self.row_indices, side="right") - 1

    def select_rows(self, mask: NDArray[np.bool_]) -> SourceTable:
        if mask.all():
            return self
        return replace(self, cells=self.cells.filter(mask), row_indices=self.row_indices[mask])

    def drop_rows(self, masks: Mapping[RowKind, NDArray[np.bool_]]) -> SourceTable:
        """Remove the rows of the disjoint `masks`, and count each kind in `log`."""
        counts = Counter({kind: int(mask.sum()) for kind, mask in masks.items()})
        if not counts.total():
            return self
        is_dropped = np.logical_or.reduce(list(masks.values()))
        return self.select_rows(~is_dropped).extend_log(InputLog(dropped_row_counts=counts))

    def extend_log(self, log: InputLog) -> SourceTable:
        return replace(self, log=self.log + log)

    def set_column(self, name: str, values: pa.Array | pa.ChunkedArray) -> SourceTable:
        """Return the table with the column `name` replaced or appended."""
        if name in self.column_names:
            cells = self.cells.set_column(self.column_names.index(name), name, values)
        else:
            cells = self.cells.append_column(name, values)
        return replace(self, cells=cells)

    def find_column(self, name: str) -> str | None:
        """Return the column called exactly `name`, or else the one that differs in letter case."""
        matches = [column for column in self.column_names if column == name]
        if not matches:
            folded_name = name.strip().casefold()
            matches = [column for column in self.column_names if column.casefold() == folded_name]
        if len(matches) > 1:
            raise YokedError(
                f"{self.source_name} has several columns called {name!r}: {format_list(matches)}"
            )
        return matches[0] if matches else None

    def require_column(self, name: str, parameter: str) -> str:
        """Return ``find_column(name)``, or raise an error that cites `parameter` as its source."""
        column = self.find_column(name)
        if column is None:
            raise YokedError(
                f"{self.source_name} has no column {name!r}; check `{parameter}`. "
                f"Its columns are: {format_list(self.column_names)}",
                parameter=parameter,
            )
        return column

    def is_text(self, column: str) -> bool:
        return bool(self.cells[column].type == pa.string())

    def encode_column(self, column: str) -> EncodedColumn:
        if column not in self._encoding_cache:
            codes, values = self.cells[column].to_pandas().factorize(use_na_sentinel=False)
            self._encoding_cache[column] = EncodedColumn(codes, values.astype("str").fillna(""))
        return self._encoding_cache[column]

    def find_blanks(self, column: str) -> NDArray[np.bool_]:
        """Return the mask of the rows in which `column` is empty or holds a value such as NA."""
        codes, values = self.encode_column(column)
        return find_blank_values(values)[codes]

    def has_numbers(self, column: str) -> bool:
        """Return whether `read_numbers` accepts `column`."""
        try:
            self._parse_numbers(column)
        except InvalidNumberError:
            return False
        return True

    def read_numbers(self, column: str) -> NDArray[np.float64]:
        """Return the numbers in `column`, with NaN for each blank, shape (row_count,)."""
        try:
            return self._parse_numbers(column)
        except InvalidNumberError as error:
            codes, values = self.encode_column(column)
            is_invalid = (values == error.value)[codes]
            raise self._make_cell_error(is_invalid, column, error.reason) from None

    def read_integers(
        self, column: str, reason: str, parameter: str | None = None
    ) -> NDArray[np.int32]:
        """Return the integers in `column`. Any other cell is passed to `raise_if_invalid`."""
        numbers = self.read_numbers(column)
        is_valid = (numbers == np.floor(numbers)) & (np.abs(numbers) < _MAX_INTEGER_MAGNITUDE)
        self.raise_if_invalid(~is_valid, column, reason, parameter)
        return numbers.astype(np.int32)

    def raise_if_invalid(
        self, is_invalid: NDArray[np.bool_], column: str, reason: str, parameter: str | None = None
    ) -> None:
        """Raise a `YokedError` with the file, row and value of the first invalid cell, if any.

        Parameters
        ----------
        is_invalid : ndarray, shape (row_count,)
        column
            The column to cite.
        reason
            The text that follows the cell's value, such as "is not a number".
        parameter
            The argument that `reason` names in backticks, if any.
        """
        if is_invalid.any():
            raise self._make_cell_error(is_invalid, column, reason, parameter)

    def reject_values(
        self,
        invalid_values: Collection[str],
        column: str,
        reason: str,
        parameter: str | None = None,
    ) -> None:
        """Call `raise_if_invalid` for the cells of `column` that are among `invalid_values`."""
        codes, values = self.encode_column(column)
        self.raise_if_invalid(values.isin(invalid_values)[codes], column, reason, parameter)

    def require_column_in_all_files(self, column: str) -> None:
        """Raise an error if a file that still has rows lacks `column`."""
        if not self.file_headers:
            return
        for file_index in np.unique(self.file_indices):
            header = self.file_headers[file_index]
            if column not in header:
                raise YokedError(
                    f"{self.paths[file_index]} has no column {column!r}, as other files do; import "
                    f"it separately, or leave it out. Its columns are: {format_list(header)}"
                )

    def _parse_numbers(self, column: str) -> NDArray[np.float64]:
        if not self.is_text(column):
            return np.array(self.cells[column])
        if column not in self._number_cache:
            codes, values = self.encode_column(column)
            self._number_cache[column] = parse_numbers(values)[codes]
        return self._number_cache[column]

    def _make_cell_error(
        self, is_invalid: NDArray[np.bool_], column: str, reason: str, parameter: str | None = None
    ) -> YokedError:
        row_index = int(is_invalid.argmax())
        file_index = self.file_indices[row_index]
        row_number = self.row_indices[row_index] - self.file_offsets[file_index] + 1
        codes, values = self.encode_column(column)
        return YokedError(
            f"{self.paths[file_index]}, data row {row_number}, column {column!r}: "
            f"{values[codes[row_index]]!r} {reason}",
            parameter=parameter,
        )


def concatenate_tables(tables: Sequence[SourceTable]) -> SourceTable:
    """Concatenate tables of one file each, matching column names case-insensitively.

    A column that a file lacks is empty in that file's rows.
    """
    if len(tables) == 1:
        return tables[0]
    canonical_names: dict[str, str] = {}
    file_cells = []
    file_offsets = []
    row_indices = []
    offset = 0
    for table in tables:
        names = table.column_names
        if len({name.casefold() for name in names}) == len(names):
            names = [canonical_names.setdefault(name.casefold(), name) for name in names]
        file_cells.append(table.cells.rename_columns(names))
        file_offsets.append(offset)
        row_indices.append(table.row_indices.to_numpy() + offset)
        offset += int(table.row_indices[-1]) + 1
    cells = pa.concat_tables(file_cells, promote_options="default").combine_chunks()
    return SourceTable(
        paths=tuple(table.paths[0] for table in tables),
        cells=pa.table([column.fill_null("") for column in cells.columns], cells.column_names),
        row_indices=pd.Index(np.concatenate(row_indices), dtype=int),
        file_offsets=tuple(file_offsets),
        file_headers=tuple(arrow_table.column_names for arrow_table in file_cells),
        log=sum((table.log for table in tables), InputLog()),
    )
