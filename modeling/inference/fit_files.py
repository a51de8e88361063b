"""The file of one fit: posterior draws, pointwise scores and JSON metadata."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yoked.core.errors import YokedError
from yoked.data.storage import tensors
from yoked.experiment.task import Arrays

_FORMAT_NAME = "fit"


def get_fit_path(directory: Path, key: str) -> Path:
    return directory / "draws" / f"{key}{tensors.SUFFIX}"


def write_fit_file(path: Path, arrays: Arrays, metadata: Mapping[str, Any]) -> None:
    tensors.write_arrays(path, _FORMAT_NAME, arrays, metadata)


def read_fit_arrays(path: Path, names: list[str]) -> Arrays:
    arrays, _ = tensors.read_arrays(path, _FORMAT_NAME, names)
    return arrays


def read_fit_metadata(path: Path) -> dict[str, Any]:
    _, metadata = tensors.read_arrays(path, _FORMAT_NAME, [])
    return metadata


def is_saved(directory: Path, key: str) -> bool:
    """Return whether `directory` holds an undamaged file for the cache key `key`."""
    try:
        read_fit_metadata(get_fit_path(directory, key))
    except FileNotFoundError, YokedError:
        return False
    return True
