"""The columns that all records share. Records have one row per decision."""

from typing import Any

lazy import pandas as pd

MISS = -1
"""The action that is recorded when a player does not respond."""

COLUMNS: dict[str, Any] = {
    "player": "category",
    "individual": "category",
    "group": "category",
    "condition": "category",
    "kind": "category",
    "task": "category",
    "episode": "int32",
    "trial": "int32",
    "step": "int32",
    "action": "int32",
    "missed": "bool",
    "reward": "float64",
    "task_time": "float64",
    "response_time": "float64",
    "onset": "float64",
    "settings": "category",
}
"""The dtype of each shared column, in the order of the columns."""

REQUIRED_COLUMNS = [name for name in COLUMNS if name not in ("response_time", "onset")]
"""The columns that have a value in every row."""

PLANNED_EPISODES = "planned_episodes"
"""A column that only a live session has, and only if it stopped before its last episode."""

VISIT = "visit"
"""A column that only a study with visits has: the number of the visit, from 1."""

PLAYER_COLUMNS = ["group", "player"]
"""The key of a player."""

UNIT_COLUMNS = [*PLAYER_COLUMNS, "condition"]
"""The key of a unit: a player in one condition, with separate episodes and fitted parameters."""

SESSION_COLUMNS = [*UNIT_COLUMNS, "task"]
"""The key of a session: the episodes of one unit in one task."""

EPISODE_COLUMNS = [*SESSION_COLUMNS, "episode"]
"""The key of an episode."""

DECISION_COLUMNS = [*EPISODE_COLUMNS, "trial", "step"]
"""The key of a row, from the most to the least significant column of the row order."""


def apply_schema(records: pd.DataFrame) -> pd.DataFrame:
    """Return `records` with `COLUMNS` first and cast to their dtypes.

    Absent `response_time` and `onset` columns are filled with NaN.
    """
    extra_columns = [name for name in records.columns if name not in COLUMNS]
    records = records.reindex(columns=[*COLUMNS, *extra_columns])
    actual_dtypes = records.dtypes.to_dict()
    for name, dtype in COLUMNS.items():
        if actual_dtypes[name] != dtype:
            records[name] = records[name].astype(dtype)
    if VISIT in records:
        records[VISIT] = _cast_visits(records[VISIT])
    return records


def _cast_visits(visits: pd.Series[Any]) -> pd.Series[Any]:
    """Cast whole numbers to integers. An imported column of that name may hold anything else."""
    values = pd.Series(visits.dropna().unique().tolist())
    if values.empty or values.dtype.kind not in "if" or (values % 1 != 0).any():
        return visits
    return visits.astype("Int64") if visits.hasnans else visits.astype("int64")
