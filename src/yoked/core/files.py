"""Atomic writes, overwrite protection, format headers and hashes."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from yoked.core.errors import YokedError
lazy from yoked.core.version import __version__

FORMAT_VERSIONS = {
    "journal": 1,
    "answers": 1,
    "table": 1,
    "activity": 1,
    "checkpoint": 1,
    "training": 1,
    "solution": 1,
    "fit": 1,
    "fits": 2,
    "manifest": 1,
    "study": 1,
}
"""The version that this release writes, by format name. It also reads all earlier versions."""

type PathLike = str | os.PathLike[str]


def make_format_header(format_name: str) -> dict[str, Any]:
    """Return the fields with which the metadata of every stored file starts."""
    return {
        "format": f"yoked-{format_name}",
        "format_version": FORMAT_VERSIONS[format_name],
        "yoked_version": __version__,
    }


def has_format_header(metadata: object, format_name: str) -> bool:
    return isinstance(metadata, Mapping) and metadata.get("format") == f"yoked-{format_name}"


def check_format_header(metadata: Mapping[str, Any], format_name: str, path: Path) -> None:
    """Raise unless `metadata`, read from `path`, declares a readable version of `format_name`."""
    if not has_format_header(metadata, format_name):
        raise YokedError(f"{path} is not a yoked {format_name} file")
    file_version = metadata.get("format_version")
    if not isinstance(file_version, int):
        raise YokedError(f"{path} is damaged: it has no format version")
    latest_version = FORMAT_VERSIONS[format_name]
    if file_version > latest_version:
        raise YokedError(
            f"{path} has {format_name} format {file_version}, and this release reads up to "
            f"{latest_version}; upgrade yoked"
        )


def compute_hash(*values: object) -> str:
    """Return 24 hexadecimal digits of the SHA-256 of `values`: bytes as they are, others' repr."""
    hasher = hashlib.sha256()
    for value in values:
        hasher.update(value if isinstance(value, bytes) else repr(value).encode())
    return hasher.hexdigest()[:24]


def encode_file_name(text: str) -> str:
    """Percent-encode `text`, so that distinct ids give distinct, portable file names."""
    return quote(text, safe="+")


def raise_if_exists(path: Path, hint: str = "", parameter: str | None = None) -> None:
    """Raise if writing to `path` would overwrite a file.

    This check fails early, before any work is done. Only `create_exclusively` and
    ``write_atomically(path, replace=False)`` also exclude a concurrent writer.

    Parameters
    ----------
    hint
        What the user can do instead, such as "give another `out`".
    parameter
        The argument that `hint` names in backticks, as in `YokedError`.
    """
    if path.exists():
        raise _make_exists_error(path, hint, parameter)


def create_exclusively(path: Path) -> None:
    """Create an empty file at `path`, atomically, or raise if one exists."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        raise _make_exists_error(path) from None


def _make_exists_error(path: Path, hint: str = "", parameter: str | None = None) -> YokedError:
    message = f"{path} already exists and is never overwritten"
    return YokedError(f"{message}; {hint}" if hint else message, parameter)


@contextmanager
def write_atomically(path: Path, *, replace: bool = True) -> Iterator[Path]:
    """Yield a temporary path, whose file is synced and renamed to `path` if the block succeeds.

    With ``replace=False``, raise instead of replacing an existing file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{os.getpid()}-{uuid4().hex}.partial")
    try:
        yield temporary_path
        sync_file(temporary_path)
        if not replace:
            create_exclusively(path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def sync_file(path: Path) -> None:
    """Flush the contents of the file at `path` to disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def sync_directory(directory: Path) -> None:
    """Flush the entries of `directory`, so that a new file survives a power failure.

    This does nothing on Windows, which has no such call.
    """
    if os.name != "posix":
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
