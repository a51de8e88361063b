"""Output that several printers share."""

from pathlib import Path

lazy import pandas as pd

lazy from yoked.modeling.report.wording import format_number


def print_table(table: pd.DataFrame) -> None:
    """Print `table` without its index, followed by a blank line."""
    print(table.to_string(index=False, float_format=format_number, na_rep="–"), end="\n\n")


def print_report_path(path: Path) -> None:
    print(f"Report: {path.resolve()}")
