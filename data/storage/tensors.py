"""Arrays in safetensors files with JSON metadata, which never hold pickles."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from yoked.core.errors import YokedError
from yoked.core.files import check_format_header, make_format_header, write_atomically

SUFFIX = ".safetensors"
_METADATA_KEY = "yoked"


class StoredArrays(NamedTuple):
    arrays: dict[str, NDArray[Any]]
    metadata: dict[str, Any]
    """The format header, followed by the `metadata` of `write_arrays`."""


def write_arrays(
    path: Path,
    format_name: str,
    arrays: Mapping[str, NDArray[Any]],
    metadata: Mapping[str, Any],
    *,
    replace: bool = True,
) -> None:
    """Write `arrays` atomically, with a format header and the JSON values in `metadata`."""
    contiguous_arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    metadata_json = json.dumps({**make_format_header(format_name), **metadata})
    with write_atomically(path, replace=replace) as temporary_path:
        temporary_path.write_bytes(save(contiguous_arrays, {_METADATA_KEY: metadata_json}))


def read_arrays(path: Path, format_name: str, names: list[str] | None = None) -> StoredArrays:
    """Return the arrays in `names` (by default all) and the metadata, after checking the format."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = json.loads((file.metadata() or {}).get(_METADATA_KEY, "{}"))
            check_format_header(metadata, format_name, path)
            array_names = file.keys() if names is None else names
            return StoredArrays({name: file.get_tensor(name) for name in array_names}, metadata)
    except SafetensorError:
        raise YokedError(f"{path} is damaged or is not a safetensors file") from None
