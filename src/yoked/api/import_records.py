"""`yoked import`."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

lazy import pandas as pd

from yoked.api.options import (
    Argument,
    Option,
    SettingValues,
    Syntax,
    document_parameters,
    make_settings_option,
)
from yoked.core.errors import YokedError, format_list
lazy from yoked.core.files import PathLike
lazy from yoked.core.logs import get_logger
lazy from yoked.data.importing.exported_records import is_export, read_exported_records
lazy from yoked.data.importing.filtering import apply_filters, log_excluded_sources
lazy from yoked.data.importing.formats import ReadOptions
lazy from yoked.data.importing.sources import Sources, list_source_paths, read_sources
lazy from yoked.data.loading import load
lazy from yoked.data.storage import tables
lazy from yoked.experiment.importers.context import ImportOptions
lazy from yoked.experiment.importers.conversion import convert_table, make_export_report
lazy from yoked.experiment.plan import make_records_path
lazy from yoked.experiment.tasks import get_task_type


@document_parameters
def import_records(
    files: Annotated[
        Sources,
        Argument(
            "Delimited text, workbooks, JSON or MAT files, or directories or zip archives with "
            "one file per player.",
            metavar="FILE...",
            syntax=Syntax.PATHS,
            python_help="Also a DataFrame.",
        ),
    ],
    *,
    task: Annotated[
        str | None, Option("The task that was played. An exported file names its task.")
    ] = None,
    out: Annotated[
        PathLike | None,
        Option(
            "The directory to save the records in.",
            metavar="DIR",
            syntax=Syntax.PATH,
            python_help="By default nothing is written.",
            cli_default="records",
        ),
    ] = None,
    columns: Annotated[
        Mapping[str, str | int] | None,
        Option(
            "The file's column for the player, individual, group, condition, episode, trial, "
            "choice, reward (A,B is a sum), loss, rt, forced, offered, pair, safe, "
            "miss_if_empty, or the payoffs (one per arm, joined by commas); none if no column has "
            "that role.",
            metavar="OURS=THEIRS",
            syntax=Syntax.PAIRS,
            name="column",
            python_help='For example `{"player": "vp", "payoffs": "a,b,c,d"}`.',
        ),
    ] = None,
    group: Annotated[
        str | None,
        Option("The group of all players. By default a group column, or else the file's name."),
    ] = None,
    settings: Annotated[SettingValues, make_settings_option("Settings of the task.")] = None,
    choices: Annotated[
        Sequence[str],
        Option("The value for each action, in order.", metavar="A,B,...", syntax=Syntax.COMMA_LIST),
    ] = (),
    misses: Annotated[
        Sequence[str],
        Option(
            "The values that mark a missed response.",
            metavar="A,...",
            syntax=Syntax.COMMA_LIST,
            name="miss",
        ),
    ] = (),
    rt_unit: Annotated[str | None, Option("The unit of response times.", metavar="s|ms")] = None,
    ids_per_group: Annotated[bool, Option("Treat one id in two groups as two people.")] = False,
    renumber: Annotated[
        bool, Option("Number each episode's trials consecutively; gaps are not misses.")
    ] = False,
    where: Annotated[
        str | Sequence[str],
        Option(
            "Keep only these rows; also COLUMN!=A,B.", metavar="COLUMN=A,B", syntax=Syntax.STRINGS
        ),
    ] = (),
    sheet: Annotated[
        str | None,
        Option("The sheet of a workbook, or the variable of a MAT file, that has several."),
    ] = None,
    no_header: Annotated[
        bool, Option("The first row is data; the columns are numbered from 1.")
    ] = False,
    encoding: Annotated[
        str, Option("The encoding of text files, such as cp1252 or utf-16.", metavar="NAME")
    ] = "UTF-8",
) -> pd.DataFrame:
    """Convert other programs' files of choices into records.

    How the files were interpreted is reported on standard error.
    """
    paths = list_source_paths(files)
    filters = [where] if isinstance(where, str) else where
    options = ImportOptions(
        columns={key: str(name) for key, name in (columns or {}).items()},
        settings=settings or {},
        group=group,
        choices=[str(label) for label in choices],
        misses=[str(label) for label in misses],
        rt_unit=rt_unit,
        ids_per_group=ids_per_group,
        renumber=renumber,
        filters=filters,
    )
    if group is not None and "group" in options.columns:
        raise YokedError("give either --group or --column group=, not both")

    if paths and all(path.suffix == tables.SUFFIX for path in paths):
        title = paths[0].stem
        records = load(paths)
        _validate_export(records, task, [group, columns, settings, renumber, filters])
        report = make_export_report(records)
    else:
        table = read_sources(files, ReadOptions(options.columns, sheet, encoding, no_header))
        title = table.title
        if is_export(table):
            selection = apply_filters(table, filters)
            table = log_excluded_sources(selection, table, table.find_column("player"))
            records = load(read_exported_records(table))
            _validate_export(records, task, [group, columns, settings, renumber])
            report = make_export_report(records, table)
        elif task is None:
            raise YokedError("name the task that was played, with `task`", parameter="task")
        else:
            records, report = convert_table(table, get_task_type(task), options)

    entries = report.format_entries()
    if out is not None:
        task_name = records["task"].iloc[0]
        output_path = make_records_path(Path(out), task_name, title, group or "", tables.SUFFIX)
        metadata = {"sources": [path.name for path in paths], **entries}
        tables.write_table([records], output_path, metadata)
        entries["saved as"] = str(output_path)
    warning_topics = report.warning_topics
    for topic, text in entries.items():
        level = logging.WARNING if topic in warning_topics else logging.INFO
        get_logger(__name__).log(level, "%14s: %s", topic, text)
    return records


def _validate_export(
    records: pd.DataFrame, task: str | None, unsupported_arguments: Sequence[Any]
) -> None:
    """Require that exported `records` include `task`, and that no unsupported argument is set."""
    if any(unsupported_arguments):
        raise YokedError("this file holds yoked's own records, which import without options")
    task_names = records["task"].unique()
    if task is not None and task not in task_names:
        raise YokedError(f"this file holds records of {format_list(task_names)}, not of {task}")
