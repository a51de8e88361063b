"""Detecting copies among imported files, which would count as additional players or trials."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from yoked.core.errors import YokedError
from yoked.core.files import compute_hash
from yoked.data.importing.source_table import SourceTable

_COPY_WORD = r"(copy|kopie|copie|copia|cópia|kopia|backup|bak|conflicted copy)"
_COPY_AFFIX = re.compile(
    rf"^{_COPY_WORD}( \(\d+\))? (of|von|de|van) |[\W_]+(\([^)]*)?{_COPY_WORD}(?![a-z]).*",
    re.IGNORECASE,
)
_NUMBER_SUFFIX = re.compile(r"( ?\(\d+\)| \d+)$")
_MIN_DISTINCTIVE_ROW_COUNT = 20
"""Shorter files of two players can be equal by coincidence."""


def find_copies(tables: Sequence[SourceTable]) -> list[int]:
    """Return the sorted indices of the tables that copy another in both content and file name.

    A table that matches another in only one of the two raises an error.
    """
    if len(tables) == 1:
        return []
    paths = [table.paths[0] for table in tables]
    tables_by_stem = {table.paths[0].with_suffix(""): table for table in tables}
    paths_by_hash: dict[str, Path] = {}
    copy_indices = []
    # An original has a shorter name than its copies, so it is visited first.
    for index in sorted(range(len(tables)), key=lambda index: len(paths[index].stem)):
        table = tables[index]
        path = paths[index]
        content_hash = _hash_cells(table)
        if original_path := paths_by_hash.get(content_hash):
            if _is_named_as_copy(path, original_path):
                copy_indices.append(index)
                continue
            if len(table) >= _MIN_DISTINCTIVE_ROW_COUNT:
                raise YokedError(
                    f"{path} holds the same rows as {original_path}; leave one out, or if they "
                    "are two players, give each file a player column"
                )
        paths_by_hash.setdefault(content_hash, path)
        _reject_modified_copy(table, tables_by_stem)
    return sorted(copy_indices)


def _is_named_as_copy(path: Path, original_path: Path) -> bool:
    base_stems = (_COPY_AFFIX.sub("", path.stem), _NUMBER_SUFFIX.sub("", path.stem))
    if original_path.stem not in base_stems:
        return False
    return original_path.stem != path.stem or original_path.parent == path.parent


def _reject_modified_copy(table: SourceTable, tables_by_stem: Mapping[Path, SourceTable]) -> None:
    path = table.paths[0]
    base_stem = _COPY_AFFIX.sub("", path.stem)
    has_copy_affix = base_stem != path.stem
    if not has_copy_affix:
        base_stem = _NUMBER_SUFFIX.sub("", path.stem)
    original_table = tables_by_stem.get(path.parent / base_stem)
    if original_table is None or original_table.paths[0].stem == path.stem:
        return
    # A number alone is not evidence: a browser also numbers the downloads of different players.
    if has_copy_affix or _has_same_first_rows(table, original_table):
        raise YokedError(
            f"{path} is named as a copy of {original_table.paths[0]}, but its rows differ; "
            "leave one out, or rename it if it is another player"
        )


def _has_same_first_rows(table: SourceTable, other_table: SourceTable) -> bool:
    row_count = min(len(table), len(other_table), _MIN_DISTINCTIVE_ROW_COUNT)
    return bool(table.cells[:row_count].equals(other_table.cells[:row_count]))


def _hash_cells(table: SourceTable) -> str:
    batches = table.cells.combine_chunks().to_batches()
    serialized_batches = [batch.serialize().to_pybytes() for batch in batches]
    return compute_hash(table.column_names, *serialized_batches)
