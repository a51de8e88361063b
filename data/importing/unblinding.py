"""Naming blinded conditions from a participants file."""

import re
from collections.abc import Sequence

import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.data.blinding import Unit, parse_blinded_condition, rename_conditions
from yoked.data.importing.columns import normalize_column_name
from yoked.data.importing.participants import Participants, ParticipantTable
from yoked.data.schema import PLAYER_COLUMNS, UNIT_COLUMNS, VISIT

_PARTNER_COLUMNS = [f"yoked_{name}" for name in PLAYER_COLUMNS]
_WIDE_COLUMN_NAME = re.compile(r"(?:condition)?visit0*([1-9]\d*)(?:condition)?")


def unblind(table: pd.DataFrame, participants: Participants) -> pd.DataFrame:
    """Return `table`, such as records, with its blinded conditions named by `participants`."""
    return rename_conditions(table, resolve_conditions([table], ParticipantTable(participants)))


def names_conditions(participants: ParticipantTable) -> bool:
    """Return whether the file has the columns that `resolve_conditions` needs."""
    return _is_long_format(participants) or bool(_find_wide_columns(participants))


def resolve_conditions(
    tables: Sequence[pd.DataFrame], participants: ParticipantTable
) -> dict[Unit, str]:
    """Return the real condition of each blinded unit in `tables`, for `rename_conditions`.

    Raises if the file is incomplete or ambiguous, or contradicts a condition that is not blinded.
    """
    if not names_conditions(participants):
        raise YokedError(
            f"{participants.name} names no conditions: it needs the columns player, visit and "
            "condition, or player, visit1, visit2 and so on; it has: "
            f"{format_list(participants.table.column_names)}"
        )
    units = _list_units_with_visits(tables)
    if units.empty:
        raise YokedError(
            "these records have no visits, so `participants` cannot name their conditions",
            parameter="participants",
        )
    units["name"] = _look_up_names(units, participants)
    is_blinded = units["suffix"].notna()
    _check_open_conditions(units[~is_blinded], participants.name)
    blinded_units = units[is_blinded]
    _check_names(blinded_units, participants.name)
    new_conditions = blinded_units["name"] + blinded_units["suffix"]
    return dict(zip(blinded_units["unit"], new_conditions, strict=True))


def _is_long_format(participants: ParticipantTable) -> bool:
    return VISIT in participants.keys and "condition" in participants.keys


def _find_wide_columns(participants: ParticipantTable) -> dict[str, str]:
    """Return the columns such as "Visit 1", by their visit number as text."""
    columns: dict[str, str] = {}
    for column in participants.table.column_names:
        match = _WIDE_COLUMN_NAME.fullmatch(normalize_column_name(column))
        if match and columns.setdefault(match[1], column) != column:
            raise YokedError(
                f"{participants.name} has two columns for visit {match[1]}: "
                f"{columns[match[1]]} and {column}"
            )
    return columns


def _list_units_with_visits(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return each `unit` with the labels to look up, and its `suffix` if it is blinded."""
    columns = [*UNIT_COLUMNS, VISIT, *_PARTNER_COLUMNS]
    unit_tables = [table.drop_duplicates(UNIT_COLUMNS).reindex(columns=columns) for table in tables]
    rows: list[tuple[object, ...]] = []
    for labels in pd.concat(unit_tables).drop_duplicates(UNIT_COLUMNS).itertuples(index=False):
        group, player, condition, visit, partner_group, partner_player = labels
        unit = (group, player, condition)
        # A yoked agent has the conditions of the person whose schedule it played.
        if pd.notna(partner_player):
            group = partner_group
            player = partner_player
        if blinded_condition := parse_blinded_condition(condition):
            visit, suffix = blinded_condition
            rows.append((unit, group, player, condition, str(visit), suffix))
        elif pd.notna(visit):
            rows.append((unit, group, player, condition, str(visit).removesuffix(".0"), None))
    return pd.DataFrame(rows, columns=["unit", *UNIT_COLUMNS, VISIT, "suffix"], dtype=object)


def _look_up_names(units: pd.DataFrame, participants: ParticipantTable) -> list[str]:
    """Return the condition that the file gives each of `units`; "" if it gives none."""
    labels = units[[*PLAYER_COLUMNS, VISIT]].astype("str")
    keys = ["group"] if participants.is_key("group", labels) else []
    players = labels[units["suffix"].notna()].drop_duplicates(PLAYER_COLUMNS)["player"]
    if not keys and players.duplicated().any():
        raise YokedError(
            f"player {players[players.duplicated()].iloc[0]!r} occurs in several groups, so "
            f"{participants.name} needs a column group with the groups of the records"
        )
    if _is_long_format(participants):
        is_numbered = participants.keys[VISIT].str.fullmatch(r"[1-9]\d*")
        if units["suffix"].notna().any():
            participants.raise_if_invalid(~is_numbered, VISIT, "is not the number of a visit")
        row_indices = participants.find_rows(labels, [*keys, VISIT])
        names_by_visit = dict.fromkeys(labels[VISIT], participants.keys["condition"])
    else:
        row_indices = participants.find_rows(labels, keys)
        wide_columns = _find_wide_columns(participants).items()
        names_by_visit = {visit: participants.read_labels(column) for visit, column in wide_columns}
    return [
        names_by_visit[visit].iloc[row_index] if row_index >= 0 and visit in names_by_visit else ""
        for visit, row_index in zip(labels[VISIT], row_indices, strict=True)
    ]


def _check_open_conditions(units: pd.DataFrame, source_name: str) -> None:
    """Raise if the file contradicts a condition that the records already name."""
    for unit in units.to_dict("records"):
        recorded_prefix = f"{unit['condition']} ".casefold()
        if unit["name"] and not recorded_prefix.startswith(f"{unit['name']} ".casefold()):
            raise YokedError(
                f"{source_name} gives player {unit['player']!r} the condition {unit['name']!r} at "
                f"visit {unit[VISIT]}, but the records have {unit['condition']!r}"
            )


def _check_names(units: pd.DataFrame, source_name: str) -> None:
    """Raise for a missing name, one with two spellings, and one at two visits of a player."""
    visits = units.drop_duplicates([*PLAYER_COLUMNS, VISIT]).to_dict("records")
    if missing_visits := [visit for visit in visits if not visit["name"]]:
        descriptions = [f"{visit['player']!r} at visit {visit[VISIT]}" for visit in missing_visits]
        raise YokedError(
            f"{source_name} has no condition for player {format_list(descriptions, 8)}"
        )
    spellings: dict[str, str] = {}
    first_visits: dict[Unit, str] = {}
    for visit in visits:
        name = visit["name"]
        prefix = f"{source_name} gives player {visit['player']!r} the condition {name!r}"
        if name.startswith("#") and name.endswith(("!", "?")):
            raise YokedError(f"{prefix}, which is a spreadsheet's error")
        spelling = spellings.setdefault(name.casefold(), name)
        if spelling != name:
            raise YokedError(f"{prefix}, which is elsewhere {spelling!r}; use one spelling")
        first_visit = first_visits.setdefault((visit["group"], visit["player"], name), visit[VISIT])
        if first_visit != visit[VISIT]:
            raise YokedError(
                f"{prefix} at visits {first_visit} and {visit[VISIT]}; if that is right, give "
                "each visit its own name, because a condition holds one session per player"
            )
