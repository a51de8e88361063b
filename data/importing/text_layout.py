"""Detecting the separator and the header of delimited text from its first lines."""

import re
from collections import Counter
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from yoked.core.errors import YokedError
from yoked.data.importing.numbers import BLANK_VALUES, NUMBER_PATTERN

_MAX_SAMPLE_LENGTH = 2**20
_MAX_SAMPLE_LINE_COUNT = 60
_SEPARATORS = "\t;|, "
"""In order of precedence."""
_NEAR_TIE_RATIO = 0.7

_QUOTED_CELL = re.compile(r'(?<![^\t;|, \r\n])(?:"[^"]*")+')
_LOGICAL_LINE = re.compile(rf'(?!\Z)(?:[^"\r\n]+|{_QUOTED_CELL.pattern}|")*+(?:\r\n?|\n|\Z)')
"""A line with its terminator. Line breaks within a quoted cell do not end it."""
_LINE_BREAK = re.compile(r"\r\n?|\n")
_SPACE_DELIMITED_CELL = re.compile(r'(?:"[^"]*"|[^ ])+')


class _CellType(Enum):
    EMPTY = auto()
    MISSING = auto()
    """A value such as NA."""
    NUMBER = auto()
    TEXT = auto()


type _Row = list[_CellType]


class _SeparatorScore(NamedTuple):
    """The most frequent column count under a separator, and the number of lines that have it."""

    line_count: int
    column_count: int


class TextLayout:
    """The structure of the first lines of `text`. Error messages cite `path`.

    Attributes
    ----------
    lines : list of str
        The first logical lines, with their terminators. All indices refer to these.
    separator : str
    column_count : int
        The most frequent number of cells in a line.
    """

    def __init__(self, text: str, path: Path) -> None:
        matches = _LOGICAL_LINE.finditer(text[:_MAX_SAMPLE_LENGTH])
        self.lines = [match[0] for match in islice(matches, _MAX_SAMPLE_LINE_COUNT)]
        self._masked_lines = [_QUOTED_CELL.sub(_mask_quoted_cell, line) for line in self.lines]
        scores = {
            separator: _score_separator(self._masked_lines, separator) for separator in _SEPARATORS
        }
        self.separator = _select_separator(scores)
        self.column_count = scores[self.separator].column_count
        if not self.column_count:
            raise YokedError(f"{path} holds no table: no line has two columns")
        self._rows = [
            [_classify_cell(cell) for cell in line.split(self.separator)]
            for line in self._masked_lines
        ]
        self._full_row_indices = self._find_full_rows()
        if not self._full_row_indices:
            raise YokedError(f"{path} holds no table: no line has two filled cells")

    @property
    def is_space_aligned(self) -> bool:
        masked_line = _QUOTED_CELL.sub("x", self.lines[self._full_row_indices[0]])
        return self.separator == " " and "  " in masked_line

    def find_header(self) -> int | None:
        """Return the index of the header, or None if the first row evidently holds data.

        The header is the line above the data that has text in the most columns of numbers.
        """
        number_row_indices = [
            index for index in self._full_row_indices if _CellType.NUMBER in self._rows[index]
        ]
        last_index = (number_row_indices or self._full_row_indices)[0]
        numeric_columns = self._find_numeric_columns(0)
        scores = {}
        for index, row in enumerate(self._rows[: last_index + 1]):
            name_count = _select_cells(row, numeric_columns).count(_CellType.TEXT)
            if name_count and _count_filled(row) >= 2:
                scores[index] = (len(row) == self.column_count, name_count, _count_filled(row))
        if scores:
            return max(scores, key=lambda index: scores[index])
        first_index = self.find_first_row()
        return None if self._is_data_row(first_index) else first_index

    def find_first_row(self) -> int:
        """Return the index of the first line below any title, in a text that may lack a header."""
        full_index = self._full_row_indices[0]
        return next((index for index in range(full_index) if self._is_data_row(index)), full_index)

    def _find_full_rows(self) -> list[int]:
        """Return the indices of the lines with `column_count` cells, nearly all of them filled."""
        filled_counts = [
            _count_filled(row) if len(row) == self.column_count else 0 for row in self._rows
        ]
        # An index column often has no name.
        min_filled_count = max(max(filled_counts) - 1, 2)
        return [index for index, count in enumerate(filled_counts) if count >= min_filled_count]

    def _find_numeric_columns(self, start_index: int) -> list[int]:
        rows = [row for row in self._rows[start_index:] if len(row) == self.column_count]
        return [
            index
            for index, cells in enumerate(zip(*rows, strict=True))
            if cells.count(_CellType.NUMBER) >= max(cells.count(_CellType.TEXT), 1)
        ]

    def _is_data_row(self, index: int) -> bool:
        """Return whether a line has numbers and no text in the numeric columns of later lines."""
        row = self._rows[index]
        cells = _select_cells(row, self._find_numeric_columns(index + 1))
        has_numbers_only = _CellType.NUMBER in cells and _CellType.TEXT not in cells
        return len(row) == self.column_count and has_numbers_only


def collapse_spaces(text: str) -> str:
    """Leave one space between the cells of each line."""
    lines = _LINE_BREAK.split(text)
    return "\n".join(" ".join(_SPACE_DELIMITED_CELL.findall(line)) for line in lines)


def _classify_cell(cell: str) -> _CellType:
    cell = cell.strip()
    if not cell:
        return _CellType.EMPTY
    if cell.lower() in BLANK_VALUES:
        return _CellType.MISSING
    return _CellType.NUMBER if re.fullmatch(NUMBER_PATTERN, cell) else _CellType.TEXT


def _mask_quoted_cell(match: re.Match[str]) -> str:
    """Return a placeholder of the same type as a quoted cell, which may contain separators."""
    placeholders = {_CellType.EMPTY: "", _CellType.MISSING: "NA", _CellType.NUMBER: "0"}
    return placeholders.get(_classify_cell(match[0].strip('"')), "x")


def _count_filled(row: _Row) -> int:
    return len(row) - row.count(_CellType.EMPTY)


def _select_cells(row: _Row, column_indices: list[int]) -> _Row:
    return [row[index] for index in column_indices if index < len(row)]


def _score_separator(lines: list[str], separator: str) -> _SeparatorScore:
    histogram = Counter(line.count(separator) + 1 for line in lines if separator in line)
    scores = [
        _SeparatorScore(line_count, column_count) for column_count, line_count in histogram.items()
    ]
    return max(scores, default=_SeparatorScore(0, 0))


def _select_separator(scores: dict[str, _SeparatorScore]) -> str:
    """Return the separator that splits the most lines into equally many columns."""
    # A title may contain commas or spaces, so precedence decides near ties.
    min_line_count = _NEAR_TIE_RATIO * max(score.line_count for score in scores.values())
    separator = next(
        candidate for candidate in _SEPARATORS if scores[candidate].line_count >= min_line_count
    )
    # A text column may have a semicolon in every row. Decimal commas never give this many columns.
    score = scores[separator]
    comma_score = scores[","]
    if (
        _SEPARATORS.index(separator) < _SEPARATORS.index(",")
        and comma_score.line_count > score.line_count
        and comma_score.column_count > score.column_count + 1
    ):
        return ","
    return separator
