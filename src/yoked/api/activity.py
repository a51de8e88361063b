"""`yoked activity`."""

import os
from pathlib import Path
from typing import Annotated

lazy import numpy as np
lazy from numpy.typing import ArrayLike

from yoked.api.options import (
    Option,
    RecordsArgument,
    ReportDirectoryOption,
    Syntax,
    document_parameters,
)
from yoked.core.errors import YokedError, format_list
lazy from yoked.core.files import PathLike
lazy from yoked.data.loading import Records, list_record_files, load
lazy from yoked.data.storage.activity import flatten_activity, get_activity_path, read_activity
lazy from yoked.modeling.analysis.activity import Activity
lazy from yoked.modeling.report.activity import write_activity_page


@document_parameters
def activity(
    records: RecordsArgument,
    *,
    out: ReportDirectoryOption = None,
    array: Annotated[
        PathLike | ArrayLike | None,
        Option(
            "Activity whose last axis is the units, and whose other axes follow the records' "
            "rows. By default the files that --set activity=true saved beside the records.",
            metavar="NPY|NPZ",
            syntax=Syntax.PATH,
            python_help="Also an array.",
        ),
    ] = None,
) -> Activity:
    """Analyse hidden activity: components, axes and decoding.

    Compute principal components and the value and switch axes, and decode the next choice. The
    report is `activity.html`.
    """
    loaded_records = load(records)
    if array is None:
        array = _read_saved_activity(records)
    elif isinstance(array, str | os.PathLike):
        array = read_activity(Path(array))
    activations = flatten_activity(np.asarray(array), len(loaded_records))
    result = Activity.from_records(loaded_records, activations)
    if out is not None:
        write_activity_page(result, Path(out))
    return result


def _read_saved_activity(records: Records) -> ArrayLike:
    """Return the activity beside the record files, shape (decision_count, unit_count)."""
    paths = [get_activity_path(path) for path in list_record_files(records)]
    if not paths or not all(path.exists() for path in paths):
        raise YokedError(
            "not all of these records have activity beside them; give it with `array`, or "
            "record it with: yoked run TASK --player rnn --set activity=true",
            parameter="array",
        )
    arrays = [read_activity(path) for path in paths]
    unit_counts = sorted({array.shape[1] for array in arrays})
    if len(unit_counts) > 1:
        raise YokedError(
            f"these networks differ in their units ({format_list(unit_counts)}); analyse one "
            "network size at a time"
        )
    return np.concatenate(arrays)
