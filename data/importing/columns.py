"""Mapping the keys of `--column`, such as `player` or `choice`, to the columns of a table."""

import re
from collections.abc import Collection, Mapping
from functools import cache

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.data.importing.source_table import SourceTable

type ColumnPatterns = Mapping[str, tuple[str, ...]]
"""For each key, the regular expressions of the column names that need no `--column`.

A name is matched in lower case and without punctuation. Each pattern is tried only if the earlier
ones match no column.
"""

# These cover hBayesDM, BIDS, PsychoPy and jsPsych.
LABEL_PATTERNS: ColumnPatterns = {
    "player": ("player", "subj?(ect)?(id|nr)?|participant(id)?", "id|pid|prolificpid|workerid"),
    "individual": ("individual",),
    "group": ("group",),
    "condition": ("condition",),
    "episode": ("episode",),
}
RESPONSE_PATTERNS: ColumnPatterns = {
    "trial": ("trial", "trialn(o|r|um|umber)", "trialsthisn"),
    "choice": ("choice", "response", ".+keys|keypress|buttonpressed"),
    "rt": ("rt|responsetime|reactiontime", "(key)?resp(onse)?[0-9]*rt|choicert"),
    "onset": (),
    "miss_if_empty": (),
}


class ColumnMapping:
    """The user's column mapping, completed with the columns that have default names.

    Parameters
    ----------
    patterns
        The valid keys, with their default names.
    user_mapping
        A column name by key. The name "none" leaves a key unmapped, unless a column has that name.
    multi_column_keys
        The keys that take a comma-separated list of names.

    Attributes
    ----------
    columns_by_key : dict of str to list of str
    """

    def __init__(
        self,
        table: SourceTable,
        patterns: ColumnPatterns,
        user_mapping: Mapping[str, str] | None = None,
        multi_column_keys: Collection[str] = (),
    ) -> None:
        user_mapping = user_mapping or {}
        for key in user_mapping:
            if key not in patterns:
                raise make_unknown_name_error("`columns` key", key, patterns, parameter="columns")

        self.table = table
        self.columns_by_key: dict[str, list[str]] = {}
        for key, value in user_mapping.items():
            if value != "none" or table.find_column(value):
                is_list = key in multi_column_keys and not table.find_column(value)
                names = value.split(",") if is_list else [value]
                self.columns_by_key[key] = [table.require_column(name, "columns") for name in names]

        default_keys = [key for key in patterns if key not in user_mapping]
        for key in default_keys:
            if column := self._find_default_column(key, patterns[key]):
                self.columns_by_key[key] = [column]
        # A column `onset` is the default only in a BIDS events file, which also has `duration`.
        if "onset" in default_keys and {"onset", "duration"} <= set(self.unmapped_columns):
            self.columns_by_key["onset"] = ["onset"]

    @property
    def unmapped_columns(self) -> list[str]:
        mapped_columns = {name for names in self.columns_by_key.values() for name in names}
        return [name for name in self.table.column_names if name not in mapped_columns]

    def get_column(self, key: str) -> str | None:
        return self.columns_by_key[key][0] if key in self.columns_by_key else None

    def require_column(self, key: str, hint: str = "") -> str:
        """Return the column of `key`, or raise an error in which `hint` follows the remedy."""
        if key not in self.columns_by_key:
            raise YokedError(
                f"{self.table.source_name} has no {key} column; name it with "
                f"--column {key}=NAME{hint}. "
                f"Its columns are: {format_list(self.table.column_names)}"
            )
        return self.columns_by_key[key][0]

    def unmap_key(self, key: str) -> None:
        """Remove the mapping of `key`, so that its column is kept as an extra column."""
        self.columns_by_key.pop(key, None)

    def find_unmapped_columns(self, pattern: str) -> list[str]:
        """Return the unmapped columns whose names match `pattern`, as in `ColumnPatterns`."""
        return [name for name in self.unmapped_columns if is_name_match(name, pattern)]

    def _find_default_column(self, key: str, patterns: tuple[str, ...]) -> str | None:
        for pattern in patterns:
            if matches := self.find_unmapped_columns(pattern):
                return matches[0] if len(matches) == 1 else self._disambiguate_columns(key, matches)
        return None

    def _disambiguate_columns(self, key: str, matches: list[str]) -> str:
        # PsychoPy has columns for every screen, which are filled only in that screen's rows.
        filled_columns = [name for name in matches if not self.table.find_blanks(name).all()]
        candidates = filled_columns or matches
        # It also repeats a column under the name of its loop.
        cells = self.table.cells
        if not all(cells[name].equals(cells[candidates[0]]) for name in candidates[1:]):
            raise YokedError(
                f"{self.table.source_name} has several columns that could be the {key}: "
                f"{format_list(candidates)}; choose one with --column {key}=NAME"
            )
        return candidates[0]


@cache
def is_name_match(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, normalize_column_name(name)))


def normalize_column_name(name: str) -> str:
    """Return the letters and digits of `name`, in lowercase."""
    return re.sub(r"[\W_]", "", name).lower()
