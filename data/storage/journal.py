"""The journal of a live session: a JSON Lines file with a header, then decisions and events."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from yoked.core.errors import YokedError
from yoked.core.files import (
    check_format_header,
    make_format_header,
    raise_if_exists,
    sync_directory,
)
from yoked.data.storage.journal_header import JournalHeader

SUFFIX = ".jsonl"
ANSWERS_SUFFIX = ".answers"
"""Journals of answers have this suffix, so that loading a directory never takes them for trials."""


class JournalFormat(NamedTuple):
    name: str
    """A key of `FORMAT_VERSIONS`."""
    header_type: type[BaseModel]
    row_noun: str
    """The plural by which messages refer to the rows."""


RECORDS_FORMAT = JournalFormat("journal", JournalHeader, "decisions")


@dataclass(frozen=True)
class JournalContents:
    """The parsed lines of a journal."""

    header: dict[str, Any] = field(default_factory=dict)
    """The keys of `JournalHeader`; empty if the process ended before it had written them."""
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The record columns of each decision, except those in ``header["shared"]``."""
    events: list[dict[str, Any]] = field(default_factory=list)
    """The lines with an `event` key, except those that only add columns to a row."""
    torn_line: bytes = b""
    """The bytes after the last newline, which an interrupted write has left."""


def read_journal(path: Path, journal_format: JournalFormat = RECORDS_FORMAT) -> JournalContents:
    """Parse a journal, and raise if its header or any complete line is invalid."""
    *lines, torn_line = path.read_bytes().split(b"\n")
    entries = [
        _parse_line(line, line_number, path)
        for line_number, line in enumerate(lines, 1)
        if line.strip()
    ]
    if not entries:
        return JournalContents(torn_line=torn_line)
    header = entries[0]
    _check_header(header, path, journal_format)
    rows: list[dict[str, Any]] = []
    events = []
    for entry in entries[1:]:
        if "event" not in entry:
            rows.append(entry)
        elif rows and isinstance(entry.get("of_last_row"), dict):
            # A row is saved before its outcome is displayed, so those onsets follow in an event.
            rows[-1] |= entry["of_last_row"]
        else:
            events.append(entry)
    return JournalContents(header, rows, events, torn_line)


def peek_header(path: Path) -> dict[str, Any]:
    """Return the header without reading further; empty if the first line is not a valid one."""
    with path.open("rb") as file:
        try:
            header: dict[str, Any] = from_json(file.readline())
            JournalHeader.model_validate(header, strict=True)
        except ValueError:
            return {}
    return header


def _parse_line(line: bytes, line_number: int, path: Path) -> dict[str, Any]:
    try:
        entry = from_json(line)
    except ValueError:
        entry = None
    if not isinstance(entry, dict):
        raise YokedError(f"{path} is damaged: line {line_number} is not a JSON object")
    return entry


def _check_header(header: dict[str, Any], path: Path, journal_format: JournalFormat) -> None:
    check_format_header(header, journal_format.name, path)
    try:
        journal_format.header_type.model_validate(header, strict=True)
    except ValidationError as error:
        key_path = ".".join(map(str, error.errors()[0]["loc"]))
        raise YokedError(f"{path} is damaged: its first line has no valid {key_path}") from None


class Journal:
    """Appends lines to a journal, and syncs each to disk before returning. See `open_journal`."""

    def __init__(self, path: Path, journal_format: JournalFormat = RECORDS_FORMAT) -> None:
        self.path = path
        self.initial_contents = (
            read_journal(path, journal_format) if path.exists() else JournalContents()
        )
        """The contents of the file when it was opened."""
        self.decision_count = len(self.initial_contents.rows)
        self.keep_if_empty = bool(self.initial_contents.header)
        """Whether `open_journal` keeps the file even if it has no decision."""
        self.is_discarded = False
        """Whether `open_journal` removes the file whatever it holds."""
        self._format = journal_format
        self._file = path.open("ab", buffering=0)

    def write_header(self, header: Mapping[str, Any]) -> None:
        """Write `header`, or a `resumed` event if the file has one. Call this before appending."""
        self._move_torn_line()
        if self.initial_contents.header:
            self.log_event({"event": "resumed"})
        else:
            self.log_event({**make_format_header(self._format.name), **header})
            sync_directory(self.path.parent)

    def append_decision(self, row: Mapping[str, Any]) -> None:
        """Write the record columns of one decision."""
        self._write_line(row)
        self.decision_count += 1

    def log_event(self, entry: Mapping[str, Any]) -> None:
        """Write a line that is not a decision, with a UTC timestamp."""
        self._write_line({"time": datetime.now(UTC).isoformat(), **entry})

    def close(self) -> None:
        self._file.close()

    def _move_torn_line(self) -> None:
        """Move any incomplete last line to the end of a `.torn` file."""
        torn_line = self.initial_contents.torn_line
        if not torn_line:
            return
        with self.path.with_suffix(".torn").open("ab") as torn_file:
            torn_file.write(torn_line + b"\n")
        self._file.truncate(self.path.stat().st_size - len(torn_line))

    def _write_line(self, entry: Mapping[str, Any]) -> None:
        remaining_bytes = to_json(entry, inf_nan_mode="null") + b"\n"
        try:
            # An unbuffered write may be partial.
            while remaining_bytes:
                written_byte_count = self._file.write(remaining_bytes)
                remaining_bytes = remaining_bytes[written_byte_count:]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise YokedError(
                f"cannot write to {self.path}: {error.strerror}; the {self.decision_count} "
                f"{self._format.row_noun} before this one are saved, and `resume` continues "
                "from them",
                parameter="resume",
            ) from None


@contextmanager
def open_journal(
    path: Path, *, resume: bool, journal_format: JournalFormat = RECORDS_FORMAT
) -> Iterator[Journal]:
    """Open a journal under an exclusive lock.

    The file must exist if `resume` is true, and must not exist otherwise. On exit, a new journal
    without a decision is removed, unless `Journal.keep_if_empty` has been set.
    """
    if resume and not path.exists():
        raise YokedError(f"there is no session to resume at {path}; check --id and --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    with _lock_journal(path):
        if not resume:
            raise_if_exists(path, "continue it with --resume, or give another --id")
        journal = Journal(path, journal_format)
        try:
            yield journal
        finally:
            journal.close()
            if journal.is_discarded:
                path.with_suffix(".torn").unlink(missing_ok=True)
            if journal.is_discarded or not (journal.keep_if_empty or journal.decision_count):
                path.unlink()
    if journal.is_discarded:
        _make_lock_path(path).unlink(missing_ok=True)


def _make_lock_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextmanager
def _lock_journal(path: Path) -> Iterator[None]:
    lock = FileLock(_make_lock_path(path), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise YokedError(f"{path} is in use by another running session") from None
    try:
        yield
    finally:
        lock.release()
