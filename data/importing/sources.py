"""Combining files, directories, archives or a DataFrame into one `SourceTable`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from yoked.core.errors import YokedError
from yoked.core.files import PathLike
from yoked.data.importing.cleaning import NoRowsError, NoTableError, strip_single_quotes
from yoked.data.importing.columns import (
    LABEL_PATTERNS,
    RESPONSE_PATTERNS,
    ColumnMapping,
    is_name_match,
)
from yoked.data.importing.duplicates import find_copies
from yoked.data.importing.exported_records import is_export
from yoked.data.importing.formats import ReadOptions, convert_dataframe, read_input_file
from yoked.data.importing.input_files import BIDS_STEM, InputFile, is_container, list_input_files
from yoked.data.importing.input_log import InputLog, RowKind
from yoked.data.importing.matlab_files import make_choice_pattern
from yoked.data.importing.source_table import ELEMENT_COLUMN, SourceTable, concatenate_tables

type Sources = PathLike | pd.DataFrame | Sequence[PathLike]

_ROW_KEY_PATTERNS = {**LABEL_PATTERNS, "trial": RESPONSE_PATTERNS["trial"]}
_JATOS_PATH = re.compile(r"(?:.*/)?(?P<player>study_result_\d+)/comp-result_\d+/data\.txt")


def list_source_paths(sources: Sources) -> list[Path]:
    """Return the files and directories that `sources` names, which for a DataFrame is none."""
    if isinstance(sources, pd.DataFrame):
        return []
    if isinstance(sources, str | os.PathLike):
        return [Path(sources)]
    return [Path(source) for source in sources]


def read_sources(
    sources: Sources, options: ReadOptions, *, add_players: bool = True
) -> SourceTable:
    """Read the rows of all `sources` into one table, whose log names each skipped file.

    With `add_players`, a file that lacks a player column gets ids from its name or its elements.
    """
    if isinstance(sources, pd.DataFrame):
        return convert_dataframe(sources)
    source_paths = list_source_paths(sources)
    files, listing_log = list_input_files(source_paths)
    if not files:
        raise YokedError("name at least one file to import")

    tables, reading_log = _read_files(files, options)
    copy_indices = find_copies(tables)
    copy_paths = [tables[index].paths[0] for index in copy_indices]
    copy_log = InputLog.from_warnings("skipped copies", copy_paths)
    tables = [table for index, table in enumerate(tables) if index not in copy_indices]

    first_source = source_paths[0]
    if add_players and "player" not in options.columns:
        is_bids_file = bool(BIDS_STEM.fullmatch(files[0].path.stem))
        has_file_per_player = len(files) > 1 or is_container(first_source) or is_bids_file
        tables = _add_player_labels(tables, options, has_file_per_player=has_file_per_player)
    title = first_source.resolve().name if first_source.is_dir() else first_source.stem
    table = replace(concatenate_tables(tables), title=title)
    return table.extend_log(listing_log + reading_log + copy_log)


def _read_files(
    files: Sequence[InputFile], options: ReadOptions
) -> tuple[list[SourceTable], InputLog]:
    """Return the table of each file that has rows, and a log of the others."""
    tables = []
    log = InputLog()
    errors: list[YokedError] = []
    for file in files:
        try:
            table = read_input_file(file, options)
            if file.may_be_auxiliary:
                _require_choices(table, options)
        except NoRowsError as error:
            errors.append(error)
            log += InputLog.from_warnings("no trials", [file.path])
        except YokedError as error:
            is_auxiliary = isinstance(error, NoTableError) and not file.is_explicit
            if not is_auxiliary and not file.may_be_auxiliary:
                raise
            errors.append(error)
            log += InputLog.from_warnings("skipped files", [error])
        else:
            tables.append(table if is_export(table) else strip_single_quotes(table))
    if not tables:
        raise errors[0]
    return tables, log


def _require_choices(table: SourceTable, options: ReadOptions) -> None:
    pattern = make_choice_pattern(options.columns.get("choice"))
    if not any(is_name_match(name, pattern) for name in table.column_names):
        raise NoTableError(f"{table.source_name} has no choice column")


def _add_player_labels(
    tables: list[SourceTable], options: ReadOptions, *, has_file_per_player: bool
) -> list[SourceTable]:
    """Take the ids from the elements of a single file, or else from the file names."""
    is_element_mapped = ELEMENT_COLUMN in options.columns.values()
    for table in tables:
        if is_element_mapped or not _has_anonymous_elements(table):
            continue
        if len(tables) > 1:
            raise YokedError(
                f"{table.paths[0]} holds several sessions or struct elements without a player id; "
                f"import it alone if they are players, or pass --column episode={ELEMENT_COLUMN}"
            )
        return [table.set_column("player", table.cells[ELEMENT_COLUMN])]
    if not has_file_per_player and not is_element_mapped:
        return tables
    if _ROW_KEY_PATTERNS.keys().isdisjoint(options.columns):
        _reject_colliding_file_names(tables)
    return [_add_file_name_labels(table) for table in tables]


def _has_anonymous_elements(table: SourceTable) -> bool:
    if ELEMENT_COLUMN not in table.column_names or _JATOS_PATH.fullmatch(table.paths[0].as_posix()):
        return False
    return ColumnMapping(table, LABEL_PATTERNS).get_column("player") is None


def _read_path_labels(path: Path) -> dict[str, str]:
    """Return the player that `path` names, and for BIDS also the condition and the episode."""
    match = BIDS_STEM.fullmatch(path.stem) or _JATOS_PATH.fullmatch(path.as_posix())
    return match.groupdict() if match else {"player": path.stem}


def _reject_colliding_file_names(tables: Sequence[SourceTable]) -> None:
    """Raise an error if two files have the same stem and no column that identifies rows."""
    paths_by_stem: dict[str, Path] = {}
    for table in tables:
        path = table.paths[0]
        if _JATOS_PATH.fullmatch(path.as_posix()):
            continue
        first_path = paths_by_stem.setdefault(path.stem, path)
        if first_path != path and not ColumnMapping(table, _ROW_KEY_PATTERNS).columns_by_key:
            raise YokedError(
                f"{first_path} and {path} would both be player {path.stem!r}; rename one, or "
                "name the column that distinguishes them, as in --column condition="
            )


def _add_file_name_labels(table: SourceTable) -> SourceTable:
    mapping = ColumnMapping(table, LABEL_PATTERNS)
    if table.log.dropped_row_counts[RowKind.REPEATED_HEADER] and not mapping.get_column("player"):
        warning = f"{table.paths[0]}: its header repeats, but all rows were read as one player's"
        table = table.extend_log(InputLog.from_warnings("malformed", [warning]))
    for key, label in _read_path_labels(table.paths[0]).items():
        if label and key in LABEL_PATTERNS and key not in mapping.columns_by_key:
            table = table.set_column(key, pa.repeat(label, len(table)))
    return table
