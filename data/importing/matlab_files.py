"""Reading the structs, vectors and matrices of MATLAB files."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.io import loadmat
lazy from scipy.io.matlab import MatlabOpaque

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.data.importing.cleaning import NoTableError, build_table_from_rows
from yoked.data.importing.columns import RESPONSE_PATTERNS, is_name_match, normalize_column_name
from yoked.data.importing.input_log import InputLog
from yoked.data.importing.source_table import ELEMENT_COLUMN, SourceTable

type _Struct = dict[str, Any]
type _Row = dict[str, str]

_DEFAULT_CHOICE_PATTERN = "|".join([*RESPONSE_PATTERNS["choice"], "c"])


def read_matlab(
    content: bytes, path: Path, variable: str | None, choice_name: str | None, *, no_header: bool
) -> SourceTable:
    """Return the trials in a MAT file of version 7 or earlier.

    Parameters
    ----------
    variable
        The variable to read. It is required if several could hold the trials.
    choice_name
        The field of the choices, unless it has a default name. Its length is the row count.
    no_header
        Whether to read a matrix, with its columns numbered from 1.
    """
    variables = _load_variables(content, path)
    if variable is not None:
        if variable not in variables:
            raise make_unknown_name_error("`sheet`", variable, variables, parameter="sheet")
        variables = {variable: variables[variable]}
    if no_header:
        matrices = {name: value for name, value in variables.items() if _is_matrix(value)}
        matrix = _select_variable(matrices, variables, path)
        rows = [
            {str(number): _format_cell(cell) for number, cell in enumerate(row, 1)}
            for row in matrix
        ]
        return build_table_from_rows(rows, path)

    reader = _StructReader(path, choice_name)
    if reader.find_choice_field(variables):
        return reader.read_table([variables])
    structs = {name: value for name, value in variables.items() if _list_elements(value)}
    trial_structs = {name: value for name, value in structs.items() if reader.has_choices(value)}
    struct = _select_variable(trial_structs or structs, variables, path)
    return reader.read_table(_list_elements(struct))


def make_choice_pattern(choice_name: str | None) -> str:
    """Return the pattern of the choices' column for `is_name_match`, given any mapped name."""
    return re.escape(normalize_column_name(choice_name)) if choice_name else _DEFAULT_CHOICE_PATTERN


def _load_variables(content: bytes, path: Path) -> _Struct:
    try:
        variables = loadmat(io.BytesIO(content), simplify_cells=True)
    except NotImplementedError:
        raise YokedError(f"{path} is a version 7.3 MAT file; save it with -v7") from None
    except Exception as error:
        # For a damaged file, SciPy raises whichever exception its parser runs into.
        raise YokedError(f"{path} cannot be read as a MAT file: {error}") from None
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _select_variable(candidates: _Struct, variables: _Struct, path: Path) -> Any:
    if len(candidates) > 1:
        raise YokedError(
            f"{path} has the variables {format_list(candidates)}; choose one with `sheet`",
            parameter="sheet",
        )
    if candidates:
        return next(iter(candidates.values()))
    if any(isinstance(value, MatlabOpaque) for value in variables.values()):
        raise YokedError(f"{path} holds a MATLAB object, such as a table; save it with writetable")
    raise NoTableError(
        f"{path} holds no table; name a vector with --column choice=, or read a matrix with "
        f"--no-header. Its variables are: {format_list(variables)}"
    )


class _StructReader:
    """Converts structs whose fields hold either one value per trial or one for all trials."""

    def __init__(self, path: Path, choice_name: str | None) -> None:
        self._path = path
        self._choice_pattern = make_choice_pattern(choice_name)
        self._skipped_fields: set[str] = set()
        self._empty_elements: list[str] = []

    def read_table(self, elements: list[_Struct]) -> SourceTable:
        table = build_table_from_rows(self._read_elements(elements), self._path)
        field_log = InputLog.from_warnings("skipped fields", sorted(self._skipped_fields))
        element_log = InputLog.from_warnings("no trials", self._empty_elements)
        return table.extend_log(field_log + element_log)

    def find_choice_field(self, struct: _Struct) -> str | None:
        for name, value in struct.items():
            is_match = is_name_match(name, self._choice_pattern)
            if is_match and not _list_elements(value):
                return name
        return None

    def has_choices(self, value: Any) -> bool:
        """Return whether `value` is a struct array with a field of choices at any depth."""
        return any(
            self.find_choice_field(element) or any(map(self.has_choices, element.values()))
            for element in _list_elements(value)
        )

    def _read_elements(self, elements: list[_Struct]) -> list[_Row]:
        """Read a struct array in which each element is a trial, or each is a series of trials."""
        row_lists = [self._read_struct(element) for element in elements]
        if len(elements) == 1 or all(len(rows) == 1 for rows in row_lists):
            return [row for rows in row_lists for row in rows]
        if any(ELEMENT_COLUMN in rows[0] for rows in row_lists):
            raise YokedError(
                f"{self._path} nests several levels of struct arrays; save one element per player"
            )
        labelled_rows: list[_Row] = []
        for number, (element, rows) in enumerate(zip(elements, row_lists, strict=True), 1):
            choice_field = self.find_choice_field(element)
            if len(rows) == 1 and not (choice_field and rows[0].get(choice_field)):
                self._empty_elements.append(f"{self._path}, element {number}")
            else:
                labelled_rows.extend(row | {ELEMENT_COLUMN: str(number)} for row in rows)
        return labelled_rows

    def _read_struct(self, struct: _Struct) -> list[_Row]:
        struct_names = [name for name, value in struct.items() if _list_elements(value)]
        fields = {name: _to_array(struct[name]) for name in struct if name not in struct_names}
        choice_field = self.find_choice_field(struct)
        nested_names = [name for name in struct_names if self.has_choices(struct[name])]
        if not choice_field and len(nested_names) > 1:
            raise YokedError(
                f"{self._path} has choices in the fields {format_list(nested_names)}; "
                "save the trials to import as a variable of their own"
            )
        rows: list[_Row]
        if not choice_field and nested_names:
            struct_names.remove(nested_names[0])
            rows = self._read_elements(_list_elements(struct[nested_names[0]]))
        else:
            rows = [{} for _ in range(self._count_rows(fields, choice_field))]
        self._skipped_fields.update(struct_names)
        for name, values in fields.items():
            self._add_field(rows, name, values)
        return rows

    def _count_rows(self, fields: dict[str, NDArray[Any]], choice_field: str | None) -> int:
        """Return the length of the choices, or without them the most frequent length."""
        if choice_field is None:
            lengths = Counter(len(values) for values in fields.values() if len(values) > 1)
            return max(lengths, key=lambda length: (lengths[length], length), default=1)
        if fields[choice_field].ndim > 1:
            raise YokedError(
                f"{choice_field!r} in {self._path} has the shape {fields[choice_field].shape}; "
                "save a struct array with one vector of choices per element"
            )
        return max(len(fields[choice_field]), 1)

    def _add_field(self, rows: list[_Row], name: str, values: NDArray[Any]) -> None:
        """Add a scalar or a vector as one column, and a matrix as `name_1`, `name_2` and so on."""
        if values.size <= 1:
            values = np.resize(values, len(rows)) if values.size else np.full(len(rows), "")
        elif len(rows) == 1 and values.ndim == 1:
            values = values[None]
        elif len(values) != len(rows):
            values = values.T
        if len(values) != len(rows) or values.ndim > 2:
            self._skipped_fields.add(name)
            return
        for row, value in zip(rows, values, strict=True):
            if values.ndim == 1:
                row.setdefault(name, _format_cell(value))
            else:
                for number, cell in enumerate(value, 1):
                    row.setdefault(f"{name}_{number}", _format_cell(cell))


def _list_elements(value: Any) -> list[_Struct]:
    """Return the elements of a struct, a struct array or a cell array of structs, or else none."""
    if isinstance(value, dict):
        return [value]
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return [item if isinstance(item, dict) else {} for item in value]
    return []


def _to_array(value: Any) -> NDArray[Any]:
    if isinstance(value, list):
        return np.fromiter(value, object)
    return np.atleast_1d(np.asarray(value))


def _is_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2


def _format_cell(value: Any) -> str:
    if isinstance(value, np.ndarray) and not value.size:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return str(value)
