"""CSV output that escapes text which a spreadsheet program would evaluate as a formula."""

from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.files import write_atomically

# A formula that already has leading apostrophes gets one more, so that escaping is reversible.
_FORMULA_PREFIX_PATTERN = r"('*[=+\-@\t\r])"


def format_csv(table: pd.DataFrame, **csv_options: Any) -> str:
    """Return `table` as CSV, with an apostrophe before each formula-like cell or column name.

    `csv_options` are passed to `DataFrame.to_csv`.
    """
    escaped_table = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        escaped_table[name] = _escape_formulas(table[name].astype("str"))
    escaped_table.columns = pd.Index(_escape_formulas(pd.Series(table.columns, dtype="str")))
    return str(escaped_table.to_csv(index=False, lineterminator="\n", **csv_options))


def write_csv(table: pd.DataFrame, path: Path, **csv_options: Any) -> None:
    """Write a new file. For a file that a command may rewrite, see the `outputs` module."""
    with write_atomically(path, replace=False) as temporary_path:
        temporary_path.write_text(format_csv(table, **csv_options), newline="")


def _escape_formulas(text: pd.Series[str]) -> pd.Series[str]:
    return text.str.replace(f"^{_FORMULA_PREFIX_PATTERN}", r"'\1", regex=True)


def unescape_formulas(text: pd.Series[str]) -> pd.Series[str]:
    """Remove the apostrophes that `format_csv` has added."""
    return text.str.replace(f"^'{_FORMULA_PREFIX_PATTERN}", r"\1", regex=True)
