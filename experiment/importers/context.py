"""The input of an importer, and the steps that all importers share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from yoked.core.errors import YokedError
from yoked.data.importing.choices import ChoiceCoding, DecodedChoices, decode_choices
from yoked.data.importing.columns import LABEL_PATTERNS, ColumnMapping, ColumnPatterns
from yoked.data.importing.extra_columns import assign_output_names, read_with_inferred_dtype
from yoked.data.importing.filtering import reject_non_trial_rows
from yoked.data.importing.identifiers import RowIdentifiers, read_identifiers
from yoked.data.importing.ordering import sort_and_fill_gaps
from yoked.data.importing.response_times import find_miss_codes, read_response_times
from yoked.data.importing.source_table import SourceTable
from yoked.data.importing.trials import read_trial_indices
from yoked.data.schema import MISS
from yoked.experiment.importers.report import format_topic
from yoked.experiment.task import Arrays, Bools, Task


@dataclass(frozen=True)
class ImportOptions:
    """The arguments of `yoked.import_records` that determine how a table is interpreted."""

    columns: Mapping[str, str]
    settings: Mapping[str, Any]
    group: str | None = None
    choices: Sequence[str] = ()
    misses: Sequence[str] = ()
    rt_unit: str | None = None
    ids_per_group: bool = False
    renumber: bool = False
    filters: Sequence[str] = ()
    """The expressions of `where`."""


def complete_patterns(column_patterns: ColumnPatterns, options: ImportOptions) -> ColumnPatterns:
    """Return an importer's `column_patterns`, preceded by those of the labels."""
    patterns = {**LABEL_PATTERNS, **column_patterns}
    if options.group is not None:
        del patterns["group"]
    return patterns


class _ParentSelection(NamedTuple):
    context: ImportContext
    row_mask: Bools


class ImportContext:
    """A table to import as `task_type`, or the rows of one of its conditions.

    Parameters
    ----------
    column_patterns, multi_column_keys
        Those of the task's `Importer`.

    Attributes
    ----------
    mapping : ColumnMapping
    condition : str
        The label passed to `select_condition`, or "" for the entire table.
    choice_coding : ChoiceCoding or None
        Set by `read_choices`.
    time_unit : str or None
        The file's unit of response times. Set by `build_records`.
    notes : dict of str to str
        Lines for the import report, by topic.
    """

    def __init__(
        self,
        table: SourceTable,
        task_type: type[Task],
        options: ImportOptions,
        column_patterns: ColumnPatterns,
        multi_column_keys: Collection[str],
    ) -> None:
        self.table = table
        self.task_type = task_type
        self.options = options
        self.condition = ""
        self.choice_coding: ChoiceCoding | None = None
        self.time_unit: str | None = None
        self.notes: dict[str, str] = {}
        self._column_patterns = column_patterns
        self._multi_column_keys = multi_column_keys
        self._parent: _ParentSelection | None = None

        patterns = complete_patterns(column_patterns, options)
        self.mapping = ColumnMapping(table, patterns, options.columns, multi_column_keys)
        if choice_column := self.mapping.get_column("choice"):
            # The rows of a file without this column would be read as misses.
            table.require_column_in_all_files(choice_column)
            if not options.filters:
                reject_non_trial_rows(table, choice_column, self.mapping.unmapped_columns)

    def select_condition(
        self, condition: str, row_mask: Bools, settings: Mapping[str, Any]
    ) -> ImportContext:
        """Return the context for the rows of one condition, with that condition's `settings`.

        Trial indices and the dtypes of extra columns are still inferred from all rows.
        """
        options = replace(self.options, settings=settings)
        context = self._derive_context(self.table.select_rows(row_mask), options)
        context.condition = condition
        context._parent = _ParentSelection(self, row_mask)
        return context

    def remap(
        self, columns: Mapping[str, str], new_columns: Mapping[str, NDArray[Any]] | None = None
    ) -> ImportContext:
        """Return the context as if the user had also passed `columns`.

        Parameters
        ----------
        new_columns : dict of ndarray, each of shape (row_count,)
            Columns to append to the table, which `columns` may name.
        """
        table = self.table
        for name, values in (new_columns or {}).items():
            table = table.set_column(name, pa.array(values.astype(str)))
        options = replace(self.options, columns={**self.options.columns, **columns})
        return self._derive_context(table, options)

    def with_row_order(self, order: NDArray[np.intp]) -> ImportContext:
        """Return the context with its rows permuted by `order`, shape (row_count,)."""
        table = replace(
            self.table,
            cells=self.table.cells.take(order),
            row_indices=self.table.row_indices[order],
        )
        return self._derive_context(table, self.options)

    def _derive_context(self, table: SourceTable, options: ImportOptions) -> ImportContext:
        context = ImportContext(
            table, self.task_type, options, self._column_patterns, self._multi_column_keys
        )
        context.notes = dict(self.notes)
        return context

    @property
    def episode_indices(self) -> NDArray[np.int32]:
        """The index of each row's episode among those of all players, shape (row_count,)."""
        return self.identifiers.episodes.group_indices

    def varies_within_episodes(self, column: str) -> bool:
        """Return whether `column` has several values among the answered rows of an episode."""
        codes = self.table.encode_column(column).codes
        rows = pd.DataFrame({"episode": self.episode_indices, "code": codes})
        if choice_column := self.mapping.get_column("choice"):
            rows = rows[~self.table.find_blanks(choice_column)]
        return bool(rows.drop_duplicates().duplicated("episode").any())

    def is_specified(self, key: str) -> bool:
        """Return whether `key` was mapped or disabled explicitly, and not by a default name."""
        return key in self.options.columns

    @property
    def settings(self) -> dict[str, Any]:
        """The task settings that the user provided, with any preset expanded."""
        return self.task_type.expand_preset(self.options.settings)

    def require_setting(self, name: str) -> None:
        """Raise an error unless the user provided the setting `name` or a preset."""
        if name in self.settings or "preset" in self.options.settings:
            return
        location = ""
        if column := self.mapping.get_column("condition"):
            location = f" in condition {self.table.encode_column(column).values[0]!r}"
        raise YokedError(
            f"a file does not contain the task's settings{location}; give --set {name}= or preset="
        )

    def read_trials(self) -> pd.DataFrame:
        """Return the labels, `episode` and `trial` of each row of `table`, with a `step` of 0."""
        return self.identifiers.labels.assign(trial=self._trial_indices, step=np.int32(0))

    def read_choices(
        self, action_count: int, labels: Sequence[str], is_answered: Bools | None = None
    ) -> DecodedChoices:
        """Apply `decode_choices` to the choice column, and keep the coding for the report."""
        choices = decode_choices(
            self.choice_table,
            self.mapping.require_column("choice"),
            action_count,
            labels,
            miss_labels=self.options.misses,
            is_answered=is_answered,
        )
        self.choice_coding = choices.coding
        return choices

    @cached_property
    def choice_table(self) -> SourceTable:
        """`table`, with an empty choice in each row that another column marks as a miss."""
        marks = {}
        if column := self.mapping.get_column("miss_if_empty"):
            self.table.require_column_in_all_files(column)
            marks[f"an empty {column}"] = self.table.find_blanks(column)
        if column := self.mapping.get_column("rt"):
            is_code = find_miss_codes(self.table, column, self.options.rt_unit)
            marks[f"a code for no answer in {column}"] = is_code
        descriptions = [f"{mask.sum()} with {mark}" for mark, mask in marks.items() if mask.any()]
        if not descriptions:
            return self.table
        self.notes[format_topic("misses", self.condition)] = "; ".join(descriptions)
        choice_column = self.mapping.require_column("choice")
        codes, values = self.table.encode_column(choice_column)
        choices = values.take(codes).where(~np.any(list(marks.values()), axis=0), "")
        return self.table.set_column(choice_column, pa.array(choices).cast(pa.string()))

    def build_records(
        self,
        trials: pd.DataFrame,
        task_columns: Arrays,
        reserved_names: Sequence[str] = (),
        retained_keys: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Combine all columns, sort the rows, and insert a miss for each absent trial.

        Response times, onsets and the file's extra columns are added here.

        Parameters
        ----------
        trials
            The result of `read_trials`, with other steps if a trial has several decisions.
        task_columns : dict of ndarray, each of shape (row_count,)
            The task's columns, including `action`.
        reserved_names
            The columns that the importer adds later, which no extra column may be called.
        retained_keys
            The keys whose columns are also kept as extra columns.
        """
        columns: dict[Any, Any] = dict(trials.items()) | task_columns
        if time_column := self.mapping.get_column("rt"):
            is_answered = task_columns["action"] != MISS
            players = pd.Categorical(trials["player"])
            response_times = read_response_times(
                self.table, time_column, is_answered, players, self.options.rt_unit
            )
            columns["response_time"] = response_times.seconds
            self.time_unit = response_times.source_unit
        if onset_column := self.mapping.get_column("onset"):
            columns["onset"] = self.table.read_numbers(onset_column)
        extra_columns = self.mapping.unmapped_columns
        for key in [*retained_keys, "miss_if_empty"]:
            extra_columns += self.mapping.columns_by_key.get(key, [])
        output_names = assign_output_names(extra_columns, [*task_columns, *reserved_names])
        for column, output_name in output_names.items():
            columns[output_name] = self._read_extra_column(column)
        return sort_and_fill_gaps(pd.DataFrame(columns), self.identifiers, self.mapping)

    def _read_extra_column(self, column: str) -> Any:
        if self._parent:
            return self._parent.context._read_extra_column(column)[self._parent.row_mask]
        return read_with_inferred_dtype(self.table, column)

    @cached_property
    def identifiers(self) -> RowIdentifiers:
        """The labels and the episode of each row of `table`."""
        default_group = self.options.group or self.table.title
        return read_identifiers(
            self.mapping, default_group, ids_per_group=self.options.ids_per_group
        )

    @cached_property
    def _trial_indices(self) -> NDArray[np.int32]:
        if self._parent and self.mapping.get_column("trial"):
            return self._parent.context._trial_indices[self._parent.row_mask]
        return read_trial_indices(self.mapping, self.identifiers, renumber=self.options.renumber)
