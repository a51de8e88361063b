"""Reading a participants file, and matching its rows to the players of records."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list
from yoked.core.files import PathLike
from yoked.data.exporting.spreadsheet import unescape_formulas
from yoked.data.importing.columns import LABEL_PATTERNS, ColumnMapping
from yoked.data.importing.formats import ReadOptions
from yoked.data.importing.source_table import SourceTable
from yoked.data.importing.sources import read_sources
from yoked.data.schema import VISIT

type Participants = PathLike | pd.DataFrame

_KEY_PATTERNS = {
    **{key: LABEL_PATTERNS[key] for key in ("player", "group", "condition")},
    VISIT: ("visit", "visit(no|nr|number)"),
}
_MISSING_LABELS = ["NaN", "NA", "n/a", "N/A", "#N/A"]
_VISIT_LABEL_PATTERN = r"(?i)^(?:v|visit)?[ _-]*0*([1-9]\d{0,3})$"


class ParticipantTable:
    """A CSV, TSV or Excel file or a DataFrame, with one row per player, visit or condition.

    Attributes
    ----------
    table : SourceTable
    keys : DataFrame
        The labels of each row of `table`, as text: `player`, and those of `group`, `condition`
        and `visit` that the file has. An empty cell is "".
    """

    def __init__(self, source: Participants) -> None:
        self.table = _read_table(source)
        self.name = self.table.source_name
        try:
            self._mapping = ColumnMapping(self.table, _KEY_PATTERNS)
        except YokedError as error:
            # The message's remedy is an option of `yoked import`.
            raise YokedError(f"{str(error).rpartition(';')[0]}; rename all but one") from None
        columns = self._mapping.columns_by_key
        if "player" not in columns:
            raise YokedError(
                f"{self.name} needs a column called player; it has: "
                f"{format_list(self.table.column_names)}"
            )
        self.keys = pd.DataFrame({key: self.read_labels(name) for key, (name,) in columns.items()})
        self.raise_if_invalid(self.keys["player"] == "", "player", "is empty")
        if VISIT in self.keys:
            self.keys[VISIT] = _normalize_visits(self.keys[VISIT])

    def read_labels(self, column: str) -> pd.Series[str]:
        codes, values = self.table.encode_column(column)
        labels = pd.Series(values).mask(values.isin(_MISSING_LABELS), "")
        # A DataFrame stores integers as floats if their column has a missing value.
        if not self.table.is_text(column):
            labels = labels.str.removesuffix(".0")
        return unescape_formulas(labels).take(codes).reset_index(drop=True)

    def raise_if_invalid(self, is_invalid: pd.Series[bool], key: str, reason: str) -> None:
        """Raise an error that cites the first invalid cell in the column of `key`."""
        column = self._mapping.require_column(key)
        self.table.raise_if_invalid(is_invalid.to_numpy(), column, reason)

    def match_players(self, player_ids: pd.Series[str]) -> pd.Series[str]:
        """Return each id as the file spells it; unchanged if the file lacks it.

        A spreadsheet program saves 007 as 7. An id without an exact match therefore matches one
        that differs in leading zeros or letter case, if no other id could be meant.
        """
        file_ids = set(self.keys["player"])
        record_ids = set(player_ids)
        file_variants = _group_variants(file_ids - record_ids)
        matches = {}
        for normalized_id, record_variants in _group_variants(record_ids - file_ids).items():
            candidates = file_variants.get(normalized_id, [])
            if candidates and len(candidates) + len(record_variants) > 2:
                raise YokedError(
                    f"{self.name} has {format_list(candidates)}, and the records have player "
                    f"{format_list(record_variants)}; spell each id as the records do"
                )
            if candidates:
                matches[record_variants[0]] = candidates[0]
        return player_ids.replace(matches)

    def is_key(self, key: str, labels: pd.DataFrame) -> bool:
        """Return whether both the file and `labels` have the column `key`, with a common value.

        Otherwise the file's column is further information, such as a diagnosis in `group`.
        """
        if key not in self.keys or key not in labels:
            return False
        return bool(labels[key].str.casefold().isin(self.keys[key].str.casefold()).any())

    def find_rows(self, labels: pd.DataFrame, keys: Sequence[str]) -> NDArray[np.intp]:
        """Return the index of the row that matches each row of `labels`, or -1 if there is none.

        Rows are matched by player and by `keys`, whose letter case is ignored.
        """
        file_index = _make_key_index(self.keys, keys)
        is_duplicate = pd.Series(file_index.duplicated())
        if is_duplicate.any():
            row = self.keys[is_duplicate].iloc[0]
            details = "".join(f" for {key} {row[key]}" for key in keys)
            self.raise_if_invalid(is_duplicate, "player", f"is listed twice{details}")
        matched_labels = labels.assign(player=self.match_players(labels["player"]))
        return file_index.get_indexer(_make_key_index(matched_labels, keys))


def join_participants(
    records: pd.DataFrame, participants: ParticipantTable, names: Sequence[str]
) -> pd.DataFrame:
    """Add to `records` those of the numeric columns `names` that `participants` has.

    Rows are matched by player, and also by group, visit and condition where these are keys.
    """
    label_columns = [key for key in _KEY_PATTERNS if key in records]
    all_labels = records[label_columns].astype("str").fillna("")
    label_indices, distinct_labels = pd.MultiIndex.from_frame(all_labels).factorize()
    labels = pd.DataFrame(list(distinct_labels), columns=label_columns)
    if VISIT in labels:
        labels[VISIT] = _normalize_visits(labels[VISIT])

    keys = [key for key in ("group", VISIT) if participants.is_key(key, labels)]
    # A visit's condition in the file lacks the conditions of its blocks.
    is_row_per_visit = VISIT in keys and _make_key_index(participants.keys, keys).is_unique
    if participants.is_key("condition", labels) and not is_row_per_visit:
        keys.append("condition")
    row_indices = participants.find_rows(labels, keys)
    if (row_indices < 0).any():
        missing_labels = labels[row_indices < 0][["player", *keys]].drop_duplicates()
        missing_names = missing_labels.agg("/".join, axis=1)
        raise YokedError(f"{participants.name} has no row for {format_list(missing_names, 5)}")

    records = records.copy(deep=False)
    for name in names:
        if column := participants.table.find_column(name):
            records[name] = participants.table.read_numbers(column)[row_indices[label_indices]]
    return records


def _read_table(source: Participants) -> SourceTable:
    if not isinstance(source, pd.DataFrame) and not Path(source).is_file():
        raise YokedError(f"the `participants` file {source} does not exist", "participants")
    try:
        return read_sources(source, ReadOptions(), add_players=False)
    except YokedError as error:
        if error.parameter == "encoding":
            raise YokedError(f'{source} is not UTF-8 text; save it as "CSV UTF-8"') from None
        if error.parameter == "no_header":
            raise YokedError(f"{source} needs a header that names its columns") from None
        if error.parameter != "sheet":
            raise
        raise YokedError(
            f"{source} needs exactly one sheet that is not empty; save the participants' sheet "
            "as a file of its own"
        ) from None


def _normalize_visits(labels: pd.Series[str]) -> pd.Series[str]:
    """Reduce labels such as "Visit 1" and "1.0" to "1", and keep all others."""
    return labels.str.removesuffix(".0").str.replace(_VISIT_LABEL_PATTERN, r"\1", regex=True)


def _group_variants(player_ids: Collection[str]) -> dict[str, list[str]]:
    variants: dict[str, list[str]] = {}
    for player_id in sorted(player_ids):
        bare_id = player_id.casefold().removeprefix("sub-").removesuffix(".0")
        normalized_id = re.sub(r"(?<!\d)0+(?=\d)", "", bare_id)
        variants.setdefault(normalized_id, []).append(player_id)
    return variants


def _make_key_index(labels: pd.DataFrame, keys: Sequence[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays(
        [labels["player"], *(labels[key].str.casefold() for key in keys)]
    )
