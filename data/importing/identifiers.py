"""Reading the player, individual, group, condition and episode of each imported row."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.data.grouping import Groups
from yoked.data.importing.columns import ColumnMapping
from yoked.data.importing.source_table import SourceTable
from yoked.data.schema import PLAYER_COLUMNS, UNIT_COLUMNS

_SUMMARY_LABELS = ["total", "totals", "sum", "mean", "average", "median"]
_EMPTY_LABELS = ["", "NaN", "n/a", "#N/A"]
_FORMULA_ERRORS = ["#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"]


class RowIdentifiers(NamedTuple):
    labels: pd.DataFrame
    """The columns `player`, `individual`, `group`, `condition` and `episode` of each row."""
    episodes: Groups
    """The rows, grouped by all of `labels`."""


def read_identifiers(
    mapping: ColumnMapping, default_group: str, *, ids_per_group: bool
) -> RowIdentifiers:
    """Read and validate the labels of each row, and number each unit's episodes from 0.

    Parameters
    ----------
    default_group
        The group of all rows if no group column is mapped.
    ids_per_group
        Whether a player id may occur in several groups.
    """
    table = mapping.table
    players = _read_player_ids(table, mapping.require_column("player"))
    labels = pd.DataFrame(
        {
            "player": players,
            "individual": players,
            "group": repeat_label(default_group, len(table)),
            "condition": repeat_label("", len(table)),
            "episode": np.zeros(len(table), np.int32),
        }
    )
    for key in ("individual", "group", "condition"):
        if column := mapping.get_column(key):
            labels[key] = read_labels(table, column)
    if episode_column := mapping.get_column("episode"):
        labels["episode"] = _rank_episode_labels(read_labels(table, episode_column))

    episodes = Groups(labels, list(labels.columns))
    episode_labels = labels.take(episodes.first_rows)
    _reject_shared_ids(episode_labels, table, ids_per_group=ids_per_group)
    _reject_id_variants(labels, mapping)

    units = Groups(episode_labels, UNIT_COLUMNS)
    episode_order = units.compute_order(episode_labels["episode"].to_numpy())
    labels["episode"] = episodes.broadcast(units.compute_positions(episode_order))
    return RowIdentifiers(labels, episodes)


def read_labels(table: SourceTable, column: str) -> pd.Categorical[str]:
    """Return the non-empty labels in `column`, with categories in order of first appearance."""
    table.reject_values(_EMPTY_LABELS, column, "is empty")
    table.reject_values(_FORMULA_ERRORS, column, "is a spreadsheet's error")
    codes, categories = table.encode_column(column)
    if categories.str.fullmatch(r"\d+\.0").all():
        categories = categories.str.removesuffix(".0")
    return pd.Categorical.from_codes(codes, categories)


def repeat_label(label: str, row_count: int) -> pd.Categorical[str]:
    return pd.Categorical([label]).repeat(row_count)


def _read_player_ids(table: SourceTable, column: str) -> pd.Categorical[str]:
    player_ids = read_labels(table, column)
    for label in player_ids.categories[player_ids.categories.str.lower().isin(_SUMMARY_LABELS)]:
        is_summary_row = player_ids == label
        if is_summary_row.sum() == 1:
            reason = f"looks like a row of totals; leave it out with --where '{column}!={label}'"
            table.raise_if_invalid(is_summary_row, column, reason)
    return player_ids


def _rank_episode_labels(labels: pd.Categorical[str]) -> NDArray[np.int32]:
    """Rank `labels` by value if all are numbers, or else by first appearance."""
    numbers = np.asarray(pd.to_numeric(labels.categories.to_numpy(), errors="coerce"))
    if np.isnan(numbers).any():
        return labels.codes.astype(np.int32)
    category_ranks = np.unique_inverse(numbers).inverse_indices
    return category_ranks.astype(np.int32)[labels.codes]


def _reject_shared_ids(
    episode_labels: pd.DataFrame, table: SourceTable, *, ids_per_group: bool
) -> None:
    """Raise an error if a player id has several individuals or, by default, several groups."""
    players = episode_labels.drop_duplicates([*PLAYER_COLUMNS, "individual"])
    duplicate_ids = players["player"][players.duplicated(PLAYER_COLUMNS)]
    if len(duplicate_ids):
        raise YokedError(
            f"player {duplicate_ids.iloc[0]!r} in {table.source_name} belongs to "
            "several individuals"
        )
    duplicate_ids = players["player"][players.duplicated("player")]
    if len(duplicate_ids) and not ids_per_group:
        raise YokedError(
            f"player {duplicate_ids.iloc[0]!r} in {table.source_name} occurs in several groups; "
            "pass --ids-per-group if these are different people, or use --column condition= if not"
        )


def _reject_id_variants(labels: pd.DataFrame, mapping: ColumnMapping) -> None:
    """Raise an error for ids such as `p01` and `P1`, unless they have a trial in common.

    A common trial proves that they are two players.
    """
    player_ids = pa.array(labels["player"].cat.categories)
    lowercase_ids = pc.utf8_lower(pc.utf8_normalize(player_ids, "NFD"))
    unpadded_ids = pc.replace_substring_regex(lowercase_ids, r"(^|\D)0+(\d)", r"\1\2")
    canonical_codes, canonical_ids = unpadded_ids.to_pandas().factorize()
    if len(canonical_ids) == len(player_ids):
        return

    trial_column = mapping.get_column("trial")
    trials = labels.assign(
        canonical_id=canonical_codes[labels["player"].cat.codes],
        trial=mapping.table.encode_column(trial_column).codes if trial_column else 0,
    ).drop_duplicates()
    is_common_trial = trials.duplicated(["group", "canonical_id", "condition", "episode", "trial"])
    has_common_trial = trials["canonical_id"].isin(trials["canonical_id"][is_common_trial])
    players = trials[~has_common_trial].drop_duplicates(PLAYER_COLUMNS)
    id_variants = players["player"][players.duplicated(["group", "canonical_id"])]
    mapping.table.reject_values(
        id_variants.tolist(),
        mapping.require_column("player"),
        "looks like another spelling of an earlier id; spell them identically, or rename one",
    )
