"""Reducing the rows of the input to one per trial, or one per decision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from yoked.core.errors import format_list
from yoked.data.importing.columns import ColumnMapping
from yoked.data.importing.events import (
    decode_outcome_events,
    find_event_column,
    group_events,
    infer_choice_labels,
    match_labels,
)
from yoked.data.importing.filtering import apply_filters, log_excluded_sources
from yoked.data.importing.merging import (
    group_by_trial_number,
    join_feedback_rows,
    merge_trial_rows,
)
from yoked.data.importing.psychopy_rows import drop_rows_outside_loops, reject_practice_loops
from yoked.data.importing.source_table import SourceTable

_SHORT_NAMES = {"choice": "c", "reward": "r"}
"""Usual in MATLAB files. Either name alone is too ambiguous to be a default."""
_OUTCOME_COLUMN = "event_reward"


class TrialRows(NamedTuple):
    table: SourceTable
    columns: Mapping[str, str]
    """The user's column mapping, with any inferred entries."""
    choices: Sequence[str]
    """The user's labels of the actions, or those inferred from the names of events."""
    notes: Mapping[str, str]
    """Lines for the import report, by topic."""


@dataclass
class TrialRowSelector:
    """Applies the user's filters, and then each step that the layout of the rows calls for."""

    map_columns: Callable[[SourceTable, Mapping[str, str]], ColumnMapping]
    """Returns the task's mapping for a table and the user's columns."""
    columns: Mapping[str, str]
    filters: Sequence[str]
    choices: Sequence[str]
    misses: Sequence[str]
    may_merge_rows: bool
    """Whether the task reads rewards from a table that has one row per trial."""
    _notes: dict[str, str] = field(default_factory=dict, init=False)

    def select_rows(self, all_rows: SourceTable) -> TrialRows:
        table = apply_filters(all_rows, self.filters)
        mapping = self.map_columns(table, self.columns)
        has_short_names = set(_SHORT_NAMES.values()) <= set(mapping.unmapped_columns)
        if self.may_merge_rows and has_short_names and not mapping.get_column("choice"):
            reward_entry = {} if mapping.get_column("reward") else _SHORT_NAMES
            self.columns = {**reward_entry, "choice": _SHORT_NAMES["choice"], **self.columns}
            mapping = self.map_columns(table, self.columns)

        if choice_column := mapping.get_column("choice"):
            table = drop_rows_outside_loops(table, choice_column)
            if not self.filters:
                reject_practice_loops(table)
            if self.may_merge_rows:
                table = self._merge_rows(table, all_rows)
        table = log_excluded_sources(table, all_rows, mapping.get_column("player"))
        return TrialRows(table, self.columns, self.choices, self._notes)

    def _merge_rows(self, table: SourceTable, all_rows: SourceTable) -> SourceTable:
        mapping = self.map_columns(table, self.columns)
        choice_column = mapping.require_column("choice")
        if event_column := find_event_column(mapping):
            table, all_rows = self._add_event_rewards(mapping, all_rows, event_column)
            mapping = self.map_columns(table, self.columns)
            if events := group_events(mapping, event_column, self.choices, self.misses):
                self.choices = events.labels
                return merge_trial_rows(mapping, events.trial_indices, events.has_choice)
            if event_column == choice_column and _OUTCOME_COLUMN in table.column_names:
                self.choices = self.choices or infer_choice_labels(table, choice_column)

        has_choice = ~table.find_blanks(choice_column)
        if (trial_indices := group_by_trial_number(mapping, has_choice)) is not None:
            table = merge_trial_rows(mapping, trial_indices, has_choice)
            mapping = self.map_columns(table, self.columns)
        trials = join_feedback_rows(mapping, all_rows)
        if trials is not table:
            self._notes["feedback"] = "read from the rows that follow each trial"
        return trials

    def _add_event_rewards(
        self, mapping: ColumnMapping, all_rows: SourceTable, event_column: str
    ) -> tuple[SourceTable, SourceTable]:
        """Add a reward column to both tables, if only events such as `won` give the rewards."""
        table = mapping.table
        choice_column = mapping.require_column("choice")
        if mapping.get_column("reward") not in (None, event_column):
            return table, all_rows
        rewards = decode_outcome_events(all_rows, event_column)
        if rewards is None:
            return table, all_rows
        is_outcome = (rewards != "").to_numpy()
        # In a table of one row per trial, `win` and `loss` may well be conditions.
        has_choice = ~all_rows.find_blanks(choice_column)
        if self.choices:
            has_choice = match_labels(all_rows, choice_column, self.choices)
        if choice_column != event_column and has_choice[is_outcome].any():
            return table, all_rows
        codes, names = all_rows.encode_column(event_column)
        pairs = dict(zip(names.take(codes[is_outcome]), rewards[is_outcome], strict=True))
        self._notes["outcomes"] = format_list(f"{name}={value}" for name, value in pairs.items())
        self.columns = {**self.columns, "reward": _OUTCOME_COLUMN}
        cells = pa.array(rewards).cast(pa.string())
        positions = all_rows.row_indices.get_indexer(table.row_indices)
        return (
            table.set_column(_OUTCOME_COLUMN, cells.take(positions)),
            all_rows.set_column(_OUTCOME_COLUMN, cells),
        )
