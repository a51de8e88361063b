"""Listing the data files in directories and zip archives, and the files that are skipped."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.input_log import InputLog

MAX_INPUT_SIZE = 2**30
"""The limit in bytes for a file, and for the uncompressed contents of an archive."""
MAX_ARCHIVE_FILE_COUNT = 10_000

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MATLAB_SUFFIX = ".mat"
BIDS_STEM = re.compile(
    r"sub-(?P<player>[^\W_]+)_(?:ses-(?P<condition>[^\W_]+)_)?task-(?P<task>[^_]*)"
    r".*?(?:_run-(?P<episode>\d+))?_(events|beh)"
)

_ARCHIVE_SUFFIXES = (".zip", ".jrzip")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *WORKBOOK_SUFFIXES)
_SUPPORTED_SUFFIXES = (*_TABLE_SUFFIXES, *JSON_SUFFIXES, MATLAB_SUFFIX)
_DOCUMENTATION_NAME = re.compile(r"readme.*|metadata\.json|dataset_description\.json")
_SYSTEM_NAME = re.compile(r"\._.*|\.DS_Store|\.~lock\..*|~\$.*")
"""The metadata files of macOS and the lock files of office programs."""


@dataclass(frozen=True)
class InputFile:
    path: Path
    """For a member of an archive, the archive's path joined with the member's name."""
    is_explicit: bool = False
    """Whether the user named the file itself."""
    content: bytes | None = field(default=None, repr=False)
    """The bytes of a member of an archive."""
    may_be_auxiliary: bool = False
    """Whether it is a JSON or MAT file among tables, where it often holds settings or stimuli."""

    def read_bytes(self) -> bytes:
        return read_file_bytes(self.path) if self.content is None else self.content


class InputFiles(NamedTuple):
    files: list[InputFile]
    log: InputLog
    """Names the other files."""


def read_file_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_INPUT_SIZE:
        raise YokedError(f"{path} is larger than the limit of 1 GiB; split it by player")
    return path.read_bytes()


def is_container(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _ARCHIVE_SUFFIXES


def list_input_files(source_paths: Sequence[Path]) -> InputFiles:
    """Return the files in `source_paths`, with the data files of each directory or archive."""
    files = []
    log = InputLog()
    for source_path in source_paths:
        if not is_container(source_path):
            files.append(InputFile(source_path, is_explicit=True))
            continue
        if source_path.is_dir():
            paths = sorted(source_path.rglob("*", recurse_symlinks=False))
            members = [InputFile(path) for path in paths if not _is_plain_directory(path)]
        else:
            members = _read_archive(source_path)
        selection = _select_data_files(members, source_path)
        files.extend(selection.files)
        log += selection.log
    return InputFiles(files, log)


def _is_plain_directory(path: Path) -> bool:
    """Return false for a link to a directory, which is not searched and so must be reported."""
    return path.is_dir() and not path.is_symlink()


def _read_archive(path: Path) -> list[InputFile]:
    """Read the members of a zip archive into memory. Nothing is extracted to disk."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                _check_archive_limits(members, path)
                files = []
                for member in sorted(members, key=lambda member: member.filename):
                    with archive.open(member) as stream:
                        content = stream.read(member.file_size)
                    name = member.filename.replace("\\", "/").lstrip("/")
                    files.append(InputFile(path / name, content=content))
                return files
        except (
            zipfile.BadZipFile,
            zlib.error,
            lzma.LZMAError,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise YokedError(f"{path} cannot be read as a zip archive: {error}") from None


def _check_archive_limits(members: Sequence[zipfile.ZipInfo], path: Path) -> None:
    hint = "extract it, and import the directory"
    if len(members) > MAX_ARCHIVE_FILE_COUNT:
        raise YokedError(f"{path} holds more than {MAX_ARCHIVE_FILE_COUNT:,} files; {hint}")
    if sum(member.file_size for member in members) > MAX_INPUT_SIZE:
        raise YokedError(f"{path} expands to more than the limit of 1 GiB; {hint}")
    if any(member.flag_bits & 1 for member in members):
        raise YokedError(f"{path} is encrypted; {hint}")


def _select_data_files(members: Sequence[InputFile], source_path: Path) -> InputFiles:
    """Return the members that may hold trials, which in a BIDS data set are only the events."""
    members = [member for member in members if not _SYSTEM_NAME.fullmatch(member.path.name)]
    table_stems = {
        member.path.with_suffix("")
        for member in members
        if member.path.suffix.lower() in _TABLE_SUFFIXES
    }
    is_bids = _check_bids_tasks(table_stems, source_path)
    files = []
    warnings = []
    for member in members:
        if topic := _find_skip_topic(member.path, table_stems, is_bids=is_bids):
            warnings.append((topic, str(member.path.relative_to(source_path))))
        else:
            is_other_format = member.path.suffix.lower() not in _TABLE_SUFFIXES
            files.append(replace(member, may_be_auxiliary=is_other_format and bool(table_stems)))
    if not files:
        names = [name for _, name in warnings]
        raise YokedError(
            f"{source_path} holds no file that ends in {format_list(_SUPPORTED_SUFFIXES)}; name "
            f"any other data files one by one. Its files are: {format_list(names, 5)}"
        )
    return InputFiles(files, InputLog(warnings=tuple(warnings)))


def _check_bids_tasks(table_stems: set[Path], source_path: Path) -> bool:
    """Return whether any of `table_stems` has a BIDS name, and require that all name one task."""
    matches = [BIDS_STEM.fullmatch(stem.name) for stem in table_stems]
    task_names = sorted({match["task"] for match in matches if match})
    if len(task_names) > 1:
        raise YokedError(
            f"{source_path} holds the BIDS tasks {format_list(task_names)}; name the files of one, "
            f"such as all *_task-{task_names[0]}_*.tsv"
        )
    return bool(task_names)


def _find_skip_topic(path: Path, table_stems: set[Path], *, is_bids: bool) -> str | None:
    """Return the report's topic for a file that is skipped, or None for a data file."""
    suffix = path.suffix.lower()
    if is_bids:
        is_events_file = suffix in _TABLE_SUFFIXES and BIDS_STEM.fullmatch(path.stem)
        return None if is_events_file else f"skipped {suffix} files, not BIDS events"
    if path.name.startswith((".", "~")):
        return "skipped hidden files"
    if _DOCUMENTATION_NAME.fullmatch(path.name.lower()):
        return "skipped documentation"
    if suffix not in _SUPPORTED_SUFFIXES:
        return f"skipped {suffix} files" if suffix else "skipped files without a suffix"
    if suffix not in _TABLE_SUFFIXES and path.with_suffix("") in table_stems:
        return f"skipped {suffix} files named like a table"
    return None
