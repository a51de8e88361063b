"""Reading the CSV files that `yoked export` writes."""

from typing import Any

import pandas as pd

from yoked.data.exporting.spreadsheet import unescape_formulas
from yoked.data.importing.extra_columns import read_with_inferred_dtype
from yoked.data.importing.source_table import SourceTable
from yoked.data.schema import COLUMNS

_SIGNATURE_COLUMNS = ("task", "settings", "action", "missed", "step")


def is_export(table: SourceTable) -> bool:
    return all(table.find_column(name) for name in _SIGNATURE_COLUMNS)


def read_exported_records(table: SourceTable) -> pd.DataFrame:
    """Return the records from which `yoked export --format csv` wrote `table`."""
    schema_names = {table.require_column(name, "columns"): name for name in COLUMNS}
    columns = {}
    for column in table.column_names:
        if name := schema_names.get(column):
            columns[name] = _read_column(table, column, COLUMNS[name])
        else:
            name = unescape_formulas(pd.Series([column])).item()
            columns[name] = _read_column(table, column, None)
    return pd.DataFrame(columns)


def _read_column(table: SourceTable, column: str, schema_dtype: str | None) -> Any:
    if schema_dtype == "category":
        codes, labels = table.encode_column(column)
        return pd.Categorical(unescape_formulas(pd.Series(labels))).take(codes)
    if schema_dtype not in (None, "bool"):
        return table.read_numbers(column)
    values = pd.Series(read_with_inferred_dtype(table, column))
    return unescape_formulas(values) if values.dtype == "str" else values
