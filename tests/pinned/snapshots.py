"""Comparison of results with the snapshots in ``expected/``.

A result may gain columns and keys, but must keep those of its snapshot with their values, and its
columns in their order. ``YOKED_RECORD_SNAPSHOTS=1 pytest FILE`` records missing snapshots, and
never replaces one. The files in ``released/`` were written by release 0.1.0 (commit c7a9e2d) and
must never be regenerated.
"""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

RELEASED_DIRECTORY = Path(__file__).parent / "released"
EXPECTED_DIRECTORY = Path(__file__).parent / "expected"
DOUBLE_TOLERANCE = 1e-7
SINGLE_TOLERANCE = 1e-4


def encode_table(table):
    """Return a table as lists of JSON values by column, with the `settings` column parsed."""
    columns = {}
    for name, column in table.items():
        values = json.loads(column.to_json(orient="values", double_precision=12))
        columns[name] = [json.loads(value) for value in values] if name == "settings" else values
    return columns


def assert_contains(actual, expected, tolerance=DOUBLE_TOLERANCE, location="result"):
    """Assert that two JSON values are equal, except for additional keys in `actual`."""
    if isinstance(expected, dict):
        assert isinstance(actual, dict), f"{location} is {actual!r}, expected an object"
        for key, value in expected.items():
            assert key in actual, f"{location} lacks the key {key!r}"
            assert_contains(actual[key], value, tolerance, f"{location}[{key!r}]")
    elif isinstance(expected, list):
        assert isinstance(actual, list), f"{location} is {actual!r}, expected a list"
        assert len(actual) == len(expected), (
            f"{location} has length {len(actual)}, expected {len(expected)}"
        )
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, tolerance, f"{location}[{index}]")
    else:
        is_equal = actual == expected
        if isinstance(expected, float) and not is_equal:
            is_equal = actual == pytest.approx(expected, rel=tolerance, abs=tolerance)
        assert is_equal, f"{location} is {actual!r}, expected {expected!r}"


def assert_columns_kept(actual, expected, location):
    """Assert that the names in `actual` include those in `expected`, in the same order."""
    retained_names = [name for name in actual if name in expected]
    assert retained_names == list(expected), (
        f"{location} has columns {list(actual)}, expected {expected}"
    )


def assert_table_contains(actual, expected, tolerance=DOUBLE_TOLERANCE):
    """Assert that the DataFrame `actual` has every column of `expected`, with equal values."""
    assert_columns_kept(actual.columns, list(expected.columns), "result")
    assert_contains(encode_table(actual), encode_table(expected), tolerance)


class Snapshots:
    """Named JSON values in the Parquet file ``expected/{file_stem}.parquet``."""

    def __init__(self, file_stem):
        self._path = EXPECTED_DIRECTORY / f"{file_stem}.parquet"
        self._documents = {}
        if self._path.exists():
            self._documents = pd.read_parquet(self._path).set_index("name")["json"].to_dict()

    def get_expected(self, name, actual):
        """Return the snapshot `name`. In recording mode, a missing one is set to `actual`."""
        if name not in self._documents and os.environ.get("YOKED_RECORD_SNAPSHOTS"):
            self._documents[name] = json.dumps(actual)
            table = pd.DataFrame(sorted(self._documents.items()), columns=["name", "json"])
            table.to_parquet(self._path, compression="zstd", compression_level=15)
        assert name in self._documents, f"{self._path.name} has no snapshot {name!r}"
        return json.loads(self._documents[name])

    def assert_value(self, name, actual, tolerance=DOUBLE_TOLERANCE):
        assert_contains(actual, self.get_expected(name, actual), tolerance, name)

    def assert_columns(self, name, table):
        columns = list(table.columns)
        assert_columns_kept(columns, self.get_expected(name, columns), name)

    def assert_table(self, name, table, tolerance=DOUBLE_TOLERANCE):
        actual = encode_table(table)
        expected = self.get_expected(name, actual)
        assert_columns_kept(actual, list(expected), name)
        assert_contains(actual, expected, tolerance, name)

    def assert_csv_files(self, name, directory, tolerance=DOUBLE_TOLERANCE, *, values=True):
        """Compare the names and columns of the CSV files in `directory`, and with `values` cells.

        Only the presence of prose in a `reason` column is compared, so that it can be reworded.
        """
        file_names = sorted(path.name for path in directory.glob("*.csv"))
        assert file_names, f"{directory} contains no CSV file"
        for file_name in self.get_expected(name, file_names):
            assert file_name in file_names, f"{name} wrote {file_names}, expected {file_name}"
            table = pd.read_csv(directory / file_name)
            if "reason" in table:
                table["reason"] = table["reason"].notna()
            if values:
                self.assert_table(f"{name}/{file_name}", table, tolerance)
            else:
                self.assert_columns(f"{name}/{file_name}", table)
