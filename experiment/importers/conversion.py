"""Converting a table to records with the importer of its task."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.data.frames import concatenate_records
from yoked.data.importing.columns import ColumnMapping
from yoked.data.importing.identifiers import read_labels, repeat_label
from yoked.data.importing.source_table import SourceTable
from yoked.data.importing.trial_rows import TrialRows, TrialRowSelector
from yoked.data.schema import MISS, apply_schema
from yoked.experiment.completion import describe_unfinished_sessions, find_unfinished_sessions
from yoked.experiment.importers.base import Importer
from yoked.experiment.importers.context import ImportContext, ImportOptions, complete_patterns
from yoked.experiment.importers.registry import get_importer
from yoked.experiment.importers.report import (
    ConditionReport,
    ImportReport,
    RecordStatistics,
    RowReport,
)
from yoked.experiment.loop import flatten_columns
from yoked.experiment.task import Task


class ImportResult(NamedTuple):
    records: pd.DataFrame
    report: ImportReport


def convert_table(
    table: SourceTable, task_type: type[Task], options: ImportOptions
) -> ImportResult:
    """Convert another program's table to records of `task_type`."""
    importer = get_importer(task_type)
    trial_rows = _select_trial_rows(table, importer, options)
    table = trial_rows.table
    options = replace(options, columns=trial_rows.columns, choices=trial_rows.choices)
    table_context = ImportContext(
        table, task_type, options, importer.column_patterns, importer.multi_column_keys
    )
    table_context = importer.prepare_context(table_context)
    frames = []
    condition_reports = []
    for context in _split_by_condition(table_context, importer):
        result = importer.read_records(context)
        frames.append(_add_schema_columns(result.records, result.task))
        condition_reports.append(
            ConditionReport(
                condition=context.condition,
                task=result.task,
                choice_coding=context.choice_coding,
                time_unit=context.time_unit,
                notes={**context.notes, **result.notes},
            )
        )
    records = apply_schema(concatenate_records(frames))
    report = ImportReport(
        statistics=RecordStatistics.from_records(records),
        columns_by_key=table_context.mapping.columns_by_key,
        conditions=condition_reports,
        rows=RowReport(len(table), table.log, trial_rows.notes),
        completion=_describe_completion(records),
    )
    return ImportResult(records, report)


def make_export_report(records: pd.DataFrame, table: SourceTable | None = None) -> ImportReport:
    """Return the report for `records` that yoked exported, from which `table` was read, if any."""
    return ImportReport(
        statistics=RecordStatistics.from_records(records),
        rows=None if table is None else RowReport(len(table), table.log),
        completion=_describe_completion(records),
    )


def _select_trial_rows(table: SourceTable, importer: Importer, options: ImportOptions) -> TrialRows:
    patterns = complete_patterns(importer.column_patterns, options)
    selector = TrialRowSelector(
        lambda rows, columns: ColumnMapping(rows, patterns, columns, importer.multi_column_keys),
        columns=options.columns,
        filters=options.filters,
        choices=options.choices,
        misses=options.misses,
        may_merge_rows="reward" in patterns and "step" not in patterns,
    )
    return selector.select_rows(table)


def _describe_completion(records: pd.DataFrame) -> str | None:
    return describe_unfinished_sessions(find_unfinished_sessions(records))


def _split_by_condition(context: ImportContext, importer: Importer) -> list[ImportContext]:
    """Return one context per condition if their tasks can differ, or else `context` alone."""
    settings = context.options.settings
    prefixes = [key.rpartition(":")[0] for key in settings]
    requested_conditions = [prefix for prefix in prefixes if prefix]
    has_conditions = bool(context.mapping.get_column("condition"))
    if not requested_conditions and not (has_conditions and importer.has_task_per_condition):
        return [context]

    column = context.mapping.require_column("condition", ", as --set names one")
    conditions = read_labels(context.table, column)
    for condition in requested_conditions:
        if condition not in conditions.categories:
            raise make_unknown_name_error(
                "condition in `settings`", condition, conditions.categories, parameter="settings"
            )
    return [
        context.select_condition(
            condition, conditions == condition, _select_settings(settings, condition)
        )
        for condition in conditions.categories
    ]


def _select_settings(settings: Mapping[str, Any], condition: str) -> dict[str, Any]:
    """Return the settings without a prefix, overridden by those with the prefix `condition:`."""
    condition_settings = {}
    for key in sorted(settings, key=lambda key: ":" in key):
        prefix, _, name = key.rpartition(":")
        if prefix in ("", condition):
            condition_settings[name] = settings[key]
    return condition_settings


def _add_schema_columns(records: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Add the required columns that follow from `task` and from the importer's columns."""
    records = records.assign(
        missed=records["action"] == MISS,
        kind=repeat_label("imported", len(records)),
        task=repeat_label(task.name, len(records)),
    )
    if "settings" not in records:
        records["settings"] = repeat_label(task.model_dump_json(), len(records))
    if "task_time" not in records:
        records["task_time"] = records["trial"]

    shown_examples = flatten_columns(task.example_observation.shown)
    if missing_names := [name for name in shown_examples if name not in records]:
        raise YokedError(
            f"{task.name} shows {format_list(missing_names)}, which its importer does not read; "
            "register another with yoked.register_importer"
        )
    for name, example in shown_examples.items():
        # The observation of a trial that is absent from the file is unknown, and stored as zero.
        records[name] = records[name].fillna(example.dtype.type(0)).astype(example.dtype)
    return records
