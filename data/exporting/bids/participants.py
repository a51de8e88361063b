"""The mapping from players to the subjects of a BIDS data set, across all exports into it."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.exporting.bids.labels import make_label, normalize_label
from yoked.data.exporting.bids.tables import format_json, format_tsv
from yoked.data.exporting.spreadsheet import unescape_formulas
from yoked.data.schema import PLAYER_COLUMNS

PlayerKey = tuple[str, str]
"""A group and a player id."""

_PARTICIPANTS_FILE = "participants.tsv"
_MAPPING_FILE = "sourcedata/yoked_participants.tsv"
"""Holds each subject's group and player, where participants.tsv has no cells for them."""
_MAPPING_COLUMNS = ["participant_id", *PLAYER_COLUMNS]
_COLUMN_DESCRIPTIONS = {
    "group": "The group of players.",
    "player": "The id in the original records.",
}
_MISSING_VALUE = "n/a"


class Participants:
    """The subjects of the data set in `directory`. A `participant_id` is `sub-` and a label."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._table = self._read_table(_PARTICIPANTS_FILE)
        self._has_player_columns = set(PLAYER_COLUMNS) <= set(self._table)
        mapping = self._table.reindex(columns=_MAPPING_COLUMNS, fill_value=_MISSING_VALUE)
        if not self._has_player_columns:
            mapping = mapping.assign(player=_MISSING_VALUE)
        self._anonymous_ids = set(mapping["participant_id"][mapping["player"] == _MISSING_VALUE])
        mapping = pd.concat([mapping, self._read_table(_MAPPING_FILE)]).apply(unescape_formulas)
        self._labels_by_player: dict[PlayerKey, str] = {
            (group, player_id): participant_id.removeprefix("sub-")
            for participant_id, group, player_id in mapping[_MAPPING_COLUMNS].to_numpy()
            if player_id != _MISSING_VALUE
        }
        self._existing_labels = {
            participant_id.removeprefix("sub-")
            for participant_id in (*self._table["participant_id"], *_find_recorded_ids(directory))
        }

    def assign_subjects(
        self, requested_labels: Mapping[PlayerKey, str | None]
    ) -> dict[PlayerKey, str]:
        """Return the subject label of each player, and choose one where none is requested."""
        for player, label in requested_labels.items():
            if label:
                self._assign_label(player, label)
        unassigned_players = [
            player
            for player in requested_labels
            if _replace_separators(player) not in self._labels_by_player
        ]
        id_counts = Counter(_normalize_id(player) for player in unassigned_players)
        for player in unassigned_players:
            is_id_unique = id_counts[_normalize_id(player)] == 1
            self._assign_label(player, self._choose_label(player, is_id_unique))
        return {
            player: self._labels_by_player[_replace_separators(player)]
            for player in requested_labels
        }

    def format_changed_files(self) -> dict[str, str]:
        """Return the text of the files that need further rows. Existing rows do not change."""
        player_rows = {
            f"sub-{label}": dict(zip(PLAYER_COLUMNS, player, strict=True))
            for player, label in self._labels_by_player.items()
        }
        directory_ids = sorted(path.name for path in self._directory.glob("sub-*") if path.is_dir())
        participant_rows: dict[str, dict[str, str]] = {
            participant_id: {} for participant_id in (*player_rows, *directory_ids)
        }
        if self._has_player_columns:
            participant_rows |= player_rows
        mapping_rows = {
            participant_id: row
            for participant_id, row in player_rows.items()
            if not self._has_player_columns or participant_id in self._anonymous_ids
        }
        files = {
            _PARTICIPANTS_FILE: self._format_extended_table(_PARTICIPANTS_FILE, participant_rows),
            _MAPPING_FILE: self._format_extended_table(_MAPPING_FILE, mapping_rows),
        }
        return {name: text for name, text in files.items() if text}

    def format_sidecar(self) -> dict[str, str]:
        """Return participants.json by name, unless participants.tsv lacks the player columns."""
        if not self._has_player_columns:
            return {}
        sidecar = {column: {"Description": text} for column, text in _COLUMN_DESCRIPTIONS.items()}
        return {"participants.json": format_json(sidecar)}

    def _choose_label(self, player: PlayerKey, is_id_unique: bool) -> str:
        """Return the unassigned subject whose label matches the player id, or else a new label."""
        group, player_id = player
        assigned_labels = set(self._labels_by_player.values())
        matches = sorted(
            label
            for label in self._existing_labels - assigned_labels
            if normalize_label(label) == _normalize_id(player)
        )
        if not matches:
            return make_label(player_id, self._existing_labels | assigned_labels)
        exact_label = make_label(player_id.removeprefix("sub-"))
        label = exact_label if exact_label in matches else matches[0]
        if len(matches) > 1 or not is_id_unique or self._is_in_other_group(label, group):
            raise YokedError(
                f"sub-{label} in {self._directory} may or may not be player {player_id!r} of "
                f"group {group!r}; name their subject with --label {group}/{player_id}=sub-LABEL"
            )
        return label

    def _is_in_other_group(self, label: str, group: str) -> bool:
        """Return whether participants.tsv has `group`, but lists the subject in another one."""
        groups = self._table.set_index("participant_id").reindex(columns=["group"])["group"]
        subject_group = groups.get(f"sub-{label}", _MISSING_VALUE)
        return (
            any(_is_same_group(group, other_group) for other_group in groups.dropna())
            and subject_group != _MISSING_VALUE
            and not _is_same_group(group, subject_group)
        )

    def _assign_label(self, player: PlayerKey, label: str) -> None:
        """Record the assignment, and raise unless the mapping stays one-to-one."""
        stored_key = _replace_separators(player)
        for other_player, other_label in self._labels_by_player.items():
            if (other_player == stored_key) != (other_label == label):
                raise YokedError(
                    f"player {'/'.join(player)} cannot be sub-{label}: in {self._directory}, "
                    f"sub-{other_label} is player {'/'.join(other_player)}"
                )
        self._labels_by_player[stored_key] = label

    def _read_table(self, name: str) -> pd.DataFrame:
        path = self._directory / name
        if not path.exists():
            return pd.DataFrame(columns=_MAPPING_COLUMNS, dtype=str)
        try:
            table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
        except ValueError as error:
            raise YokedError(f"{path} cannot be read: {error}") from None
        if "participant_id" not in table:
            raise YokedError(f"{path} has no column participant_id")
        return table

    def _format_extended_table(self, name: str, rows: Mapping[str, Mapping[str, str]]) -> str:
        """Return the file's text plus those `rows` whose id it lacks; empty if it lacks none."""
        table = self._read_table(name)
        existing_ids = set(table["participant_id"])
        new_rows = [
            {"participant_id": participant_id, **row}
            for participant_id, row in rows.items()
            if participant_id not in existing_ids
        ]
        if not new_rows:
            return ""
        new_text = format_tsv(pd.DataFrame(new_rows, columns=table.columns))
        path = self._directory / name
        if not path.exists():
            return new_text
        _, _, new_lines = new_text.partition("\n")
        return path.read_bytes().decode().rstrip("\r\n") + "\n" + new_lines


def _find_recorded_ids(directory: Path) -> set[str]:
    """Return the subjects with files outside `beh`, which an export alone has not created."""
    return {
        path.relative_to(directory).parts[0]
        for path in directory.glob("sub-*/**/sub-*.*")
        if path.parent.name != "beh"
    }


def _is_same_group(group: str, other_group: str) -> bool:
    """Compare group names, ignoring letter case and plurals, as in `Control` and `controls`."""
    return normalize_label(group).rstrip("s") == normalize_label(other_group).rstrip("s")


def _normalize_id(player: PlayerKey) -> str:
    _, player_id = player
    return normalize_label(player_id.removeprefix("sub-"))


def _replace_separators(player: PlayerKey) -> PlayerKey:
    """Return `player` as a TSV file stores it, with spaces for tabs and line breaks."""
    group, player_id = (re.sub(r"[\t\r\n]", " ", name) for name in player)
    return group, player_id
