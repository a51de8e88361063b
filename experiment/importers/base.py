"""The interface of a task's importer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from yoked.data.importing.columns import RESPONSE_PATTERNS, ColumnPatterns
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.task import Task


@dataclass(frozen=True)
class TaskRecords:
    """The result of `Importer.read_records`."""

    task: Task
    records: pd.DataFrame
    """One row per decision, with `action`, `reward` and the columns of `Task.shown`.

    `settings` defaults to those of `task`, and `task_time` to the trial index.
    """
    notes: Mapping[str, str] = field(default_factory=dict)
    """Additional lines for the import report, by topic."""


class Importer(ABC):
    """Reads the table layout of one task type. Pass an instance to `register_importer`."""

    column_patterns: ClassVar[ColumnPatterns] = RESPONSE_PATTERNS
    """The task's `--column` keys with their default names. They extend `LABEL_PATTERNS`."""
    multi_column_keys: ClassVar[Collection[str]] = ()
    """The keys that take a comma-separated list of columns."""
    has_task_per_condition: ClassVar[bool] = False
    """Whether conditions are always read separately, because settings are inferred from each."""

    def prepare_context(self, context: ImportContext) -> ImportContext:
        """Return the context with the column mapping that the table's contents imply.

        It is called once, before the table is split by condition. See `ImportContext.remap`.
        """
        return context

    @abstractmethod
    def read_records(self, context: ImportContext) -> TaskRecords:
        """Read the rows of ``context.table``, which all have the same user settings.

        An implementation starts with `ImportContext.read_trials`, computes the task's columns,
        and passes both to `ImportContext.build_records`.
        """
