"""The names of blinded conditions: `visit1`, or `visit1 easy` in a block with its own condition."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from yoked.data.grouping import Groups
from yoked.data.schema import PLAYER_COLUMNS, UNIT_COLUMNS, VISIT

type Unit = tuple[str, str, str]
"""The values of `UNIT_COLUMNS`."""

_BLINDED_CONDITION = re.compile(r"visit([1-9]\d*)( .+)?")


class BlindedCondition(NamedTuple):
    visit: int
    suffix: str
    """A space and the block's condition, or empty."""


def parse_blinded_condition(condition: str) -> BlindedCondition | None:
    match = _BLINDED_CONDITION.fullmatch(condition)
    return BlindedCondition(int(match[1]), match[2] or "") if match else None


def has_blinded_conditions(records: pd.DataFrame) -> bool:
    return any(map(parse_blinded_condition, records["condition"].unique()))


def has_both_namings(records: pd.DataFrame, other_records: pd.DataFrame) -> bool:
    """Return whether a player's visit is blinded in one of the tables and named in the other."""
    if VISIT not in records or VISIT not in other_records:
        return False
    key_columns = [*PLAYER_COLUMNS, VISIT]
    columns = [*key_columns, "condition"]
    units = pd.concat([table[columns].drop_duplicates() for table in (records, other_records)])
    is_blinded = [bool(parse_blinded_condition(condition)) for condition in units["condition"]]
    naming_counts = units.assign(is_blinded=is_blinded).groupby(key_columns)["is_blinded"].nunique()
    return bool((naming_counts > 1).any())


def rename_conditions(table: pd.DataFrame, new_conditions: Mapping[Unit, str]) -> pd.DataFrame:
    """Return `table` with the condition of each unit in `new_conditions` replaced."""
    units = Groups(table, UNIT_COLUMNS)
    unit_labels = table[UNIT_COLUMNS].take(units.first_rows).itertuples(index=False, name=None)
    conditions = [new_conditions.get(unit, unit[-1]) for unit in unit_labels]
    return table.assign(condition=pd.Categorical(conditions).take(units.group_indices))
