"""Selecting and comparing records by unit, which is a player in one condition."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from yoked.data.schema import DECISION_COLUMNS, UNIT_COLUMNS

_COMPARED_COLUMNS = (*DECISION_COLUMNS, "action", "reward")


def select_units(records: pd.DataFrame, units: Collection[tuple[str, ...]]) -> pd.DataFrame:
    """Return the rows whose values of `UNIT_COLUMNS` are in `units`."""
    return records[pd.MultiIndex.from_frame(records[UNIT_COLUMNS]).isin(units)]


def find_changed_units(
    records: pd.DataFrame, other_records: pd.DataFrame, extra_columns: Sequence[str] = ()
) -> list[tuple[str, ...]]:
    """Return the units in both tables that differ in actions, rewards or `extra_columns`."""
    columns = [*_COMPARED_COLUMNS, *extra_columns]
    hashes = _hash_units(records, columns)
    other_hashes = _hash_units(other_records, columns)
    return [unit for unit in hashes if unit in other_hashes and hashes[unit] != other_hashes[unit]]


def _hash_units(records: pd.DataFrame, columns: list[str]) -> dict[Any, bytes]:
    """Return the concatenated row hashes of each unit."""
    # Adding 0 turns -0.0 into 0.0, whose hash differs.
    values = records[columns].assign(reward=records["reward"] + 0.0)
    row_hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
    return {
        unit: row_hashes[row_indices].tobytes()
        for unit, row_indices in records.groupby(UNIT_COLUMNS).indices.items()
    }
