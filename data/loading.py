"""Loading any combination of journals, Parquet tables and DataFrames into one DataFrame."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.core.files import PathLike, has_format_header
from yoked.data.frames import concatenate_records
from yoked.data.grouping import Groups, compute_sort_order
from yoked.data.schema import (
    PLANNED_EPISODES,
    REQUIRED_COLUMNS,
    SESSION_COLUMNS,
    apply_schema,
)
from yoked.data.storage import journal, tables

type Records = PathLike | pd.DataFrame | Iterable[PathLike | pd.DataFrame]


def load(records: Records, task: str | None = None) -> pd.DataFrame:
    """Read records into one table, with one row per decision.

    Parameters
    ----------
    records
        A file, a directory (searched recursively), a DataFrame of records, or a list of these.
    task
        Read only the records of this task.

    Returns
    -------
    DataFrame
        Players in order of appearance, and each player's decisions in chronological order.
    """
    all_sources = _read_sources(records)
    sources = {name: table for name, table in all_sources.items() if len(table)}
    if not sources:
        raise YokedError(f"there are no decisions in {format_list(all_sources)}")
    if task is not None:
        sources = _select_task(sources, task)
    combined_records = apply_schema(concatenate_records(list(sources.values())))
    return _sort_decisions(_normalize_extra_dtypes(combined_records), sources)


def load_one_task(records: Records, task: str | None, hint: str = "`task`") -> pd.DataFrame:
    """Load `records`, and raise if they hold several tasks and `task` is None.

    `hint` completes the error message "choose one with ...".
    """
    table = load(records, task)
    task_names = table["task"].unique()
    if len(task_names) > 1:
        raise YokedError(
            f"these records hold the tasks {format_list(task_names)}; choose one with {hint}",
            parameter="task",
        )
    return table


def list_record_files(records: Records) -> list[Path]:
    """Return the files that `load` reads for `records`, in order and without duplicates."""
    paths = {
        path.resolve(): path
        for source in _list_sources(records)
        if not isinstance(source, pd.DataFrame)
        for path in _find_record_files(Path(source))
    }
    return list(paths.values())


def filter_rows(records: pd.DataFrame, column: str, labels: list[str]) -> pd.DataFrame:
    """Return the rows whose `column` is in `labels`, each of which must occur."""
    valid_labels = list(records[column].unique())
    for label in labels or [""]:
        if label not in valid_labels:
            raise make_unknown_name_error(column, label, valid_labels)
    return records[records[column].isin(labels)]


def _list_sources(records: Records) -> list[PathLike | pd.DataFrame]:
    return [records] if isinstance(records, str | os.PathLike | pd.DataFrame) else list(records)


def _find_record_files(path: Path) -> list[Path]:
    if not path.exists():
        raise YokedError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    paths = [candidate for candidate in sorted(path.rglob("[!.]*")) if _is_record_file(candidate)]
    if not paths:
        raise YokedError(f"{path} holds no records; `yoked run` and `yoked import` write them")
    return paths


def _is_record_file(path: Path) -> bool:
    if path.suffix == tables.SUFFIX:
        # This excludes other programs' Parquet files, and the copy of the records in a fit index.
        return has_format_header(tables.read_metadata(path), "table")
    return path.suffix == journal.SUFFIX


def _read_sources(records: Records) -> dict[str, pd.DataFrame]:
    """Return the records of each file or DataFrame, by its name in error messages."""
    sources = {}
    visited_paths: set[Path] = set()
    for source_number, source in enumerate(_list_sources(records), 1):
        if isinstance(source, pd.DataFrame):
            name = f"DataFrame {source_number}"
            sources[name] = _validate_records(source, name)
            continue
        for path in list_record_files(source):
            if (resolved_path := path.resolve()) not in visited_paths:
                visited_paths.add(resolved_path)
                sources[str(path)] = _read_file(path)
    return sources


def _read_file(path: Path) -> pd.DataFrame:
    if path.suffix == tables.SUFFIX:
        return tables.read_table(path)
    if path.suffix == journal.SUFFIX:
        return _read_journal_records(path)
    if path.suffix == journal.ANSWERS_SUFFIX:
        raise YokedError(f"{path} holds answers, not trials; `yoked participants` reads it")
    raise YokedError(f"{path} is not a file of records; `yoked import` turns a CSV into one")


def _read_journal_records(path: Path) -> pd.DataFrame:
    contents = journal.read_journal(path)
    if not contents.rows:
        return pd.DataFrame()
    header = contents.header
    records = pd.DataFrame(contents.rows).assign(**header["shared"])
    for name in records.columns[records.dtypes == "object"]:
        if pd.api.types.infer_dtype(records[name]) not in ("empty", "boolean", "string"):
            raise YokedError(f"{path} is damaged: {name} holds a value of the wrong type")
    records = _validate_records(records, str(path))
    if header["one_player"] and records["episode"].nunique() < header["episodes"]:
        records[PLANNED_EPISODES] = float(header["episodes"])
    return records


def _validate_records(records: pd.DataFrame, source_name: str) -> pd.DataFrame:
    """Check the required columns, and return `records` with the schema applied."""
    if missing_columns := [name for name in REQUIRED_COLUMNS if name not in records]:
        raise YokedError(f"{source_name} lacks the record columns {format_list(missing_columns)}")
    if incomplete_columns := [name for name in REQUIRED_COLUMNS if records[name].hasnans]:
        raise YokedError(
            f"{source_name} has rows without a value for {format_list(incomplete_columns)}"
        )
    try:
        return apply_schema(records)
    except (TypeError, ValueError, OverflowError) as error:
        raise YokedError(f"{source_name} holds a value of the wrong type: {error}") from None


def _select_task(sources: dict[str, pd.DataFrame], task: str) -> dict[str, pd.DataFrame]:
    """Keep the rows of `task`, and drop the columns that only other tasks use."""
    task_names = dict.fromkeys(
        name for records in sources.values() for name in records["task"].unique()
    )
    if task not in task_names:
        raise make_unknown_name_error("task in these records", task, task_names)
    if len(task_names) == 1:
        return sources
    task_sources = {}
    for source_name, records in sources.items():
        task_records = records[records["task"] == task]
        if len(task_records):
            task_sources[source_name] = apply_schema(task_records.dropna(axis=1, how="all"))
    return task_sources


def _normalize_extra_dtypes(records: pd.DataFrame) -> pd.DataFrame:
    """Cast `object` columns to nullable Booleans or strings, and `int8` columns to `int64`."""
    dtypes = dict.fromkeys(records.columns[records.dtypes == "int8"], "int64")
    for name in records.columns[records.dtypes == "object"]:
        is_boolean = pd.api.types.infer_dtype(records[name]) == "boolean"
        dtypes[name] = "boolean" if is_boolean else "str"
    return records.astype(dtypes)


def _sort_decisions(records: pd.DataFrame, sources: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Sort `records`, the concatenation of `sources`, and raise if a decision occurs twice."""
    sort_keys = [Groups(records, SESSION_COLUMNS).group_indices]
    sort_keys += [records[name].to_numpy() for name in ("episode", "trial", "step")]
    sort_order = compute_sort_order(sort_keys)
    if sort_order is None:
        return records
    if len(sort_order.duplicates):
        first_index, second_index = sort_order.duplicates[0]
        row = records.iloc[first_index]
        raise YokedError(
            f"player {row['player']!r} of group {row['group']!r} has the same trials in "
            f"{_find_source_name(sources, first_index)} and in "
            f"{_find_source_name(sources, second_index)}; leave one out, or record them under "
            "different ids or groups"
        )
    return records.take(sort_order.order).reset_index(drop=True)


def _find_source_name(sources: Mapping[str, pd.DataFrame], row_index: int) -> str:
    """Return the name of the source that holds row `row_index` of the concatenation."""
    end_indices = np.cumsum([len(records) for records in sources.values()])
    return list(sources)[np.searchsorted(end_indices, row_index, "right")]
