"""Parquet files, for records that are written once: simulations and imports."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from yoked.core.errors import YokedError
from yoked.core.files import check_format_header, make_format_header, write_atomically
from yoked.data.schema import apply_schema

SUFFIX = ".parquet"
_METADATA_KEY = b"yoked"
_MAX_DICTIONARY_BYTES = 2**16
"""Columns of distinct numbers, such as payoffs, reach this early and are then stored plainly."""
_LABEL_TYPE = pa.dictionary(pa.int32(), pa.string())
"""The type of every categorical column, whose index width in pandas can differ between chunks."""


def write_table(
    chunks: Iterable[pd.DataFrame],
    path: Path,
    metadata: Mapping[str, Any],
    *,
    format_name: str = "table",
    replace: bool = False,
) -> None:
    """Write records atomically, chunk by chunk, so that they need not fit in memory.

    Parameters
    ----------
    chunks
        One or more DataFrames of records with the same columns.
    metadata
        JSON values to store after the format header.
    replace
        Whether an existing file may be replaced.
    """
    arrow_tables = map(_convert_to_arrow, chunks)
    first_table = next(arrow_tables)
    metadata_json = json.dumps({**make_format_header(format_name), **metadata})
    schema = pa.schema(map(_normalize_field, first_table.schema), {_METADATA_KEY: metadata_json})
    with (
        write_atomically(path, replace=replace) as temporary_path,
        pq.ParquetWriter(
            temporary_path, schema, dictionary_pagesize_limit=_MAX_DICTIONARY_BYTES
        ) as writer,
    ):
        writer.write_table(first_table.cast(schema))
        for table in arrow_tables:
            writer.write_table(table.cast(schema))


def _convert_to_arrow(records: pd.DataFrame) -> pa.Table:
    return pa.table({str(name): pa.array(column) for name, column in apply_schema(records).items()})


def _normalize_field(field: pa.Field) -> pa.Field:
    return field.with_type(_LABEL_TYPE) if pa.types.is_dictionary(field.type) else field


def read_metadata(path: Path) -> dict[str, Any]:
    """Return the format header and metadata; empty for a file that yoked did not write."""
    try:
        schema_metadata = pq.read_schema(path).metadata or {}
    except pa.ArrowInvalid:
        raise YokedError(f"{path} is damaged or is not a Parquet file") from None
    metadata: dict[str, Any] = json.loads(schema_metadata.get(_METADATA_KEY, "{}"))
    return metadata


def read_table(path: Path, format_name: str = "table") -> pd.DataFrame:
    """Return the records in a file, after checking that its format is `format_name`."""
    check_format_header(read_metadata(path), format_name, path)
    with pq.ParquetFile(path) as file:
        return apply_schema(file.read().to_pandas())
