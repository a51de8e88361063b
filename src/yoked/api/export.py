"""`yoked export`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

lazy import numpy as np
lazy import pandas as pd

from yoked.api.options import (
    Option,
    RecordsArgument,
    Syntax,
    TaskFilterOption,
    UnblindingOption,
    document_parameters,
)
from yoked.core.errors import YokedError, make_unknown_name_error
lazy from yoked.api.load import load
lazy from yoked.core.files import PathLike, raise_if_exists
lazy from yoked.data.exporting.bids import write_bids
lazy from yoked.data.exporting.hbayesdm import Offers, make_hbayesdm_table
lazy from yoked.data.exporting.spreadsheet import write_csv
lazy from yoked.data.storage import tables
lazy from yoked.experiment.replay import group_by_task
lazy from yoked.experiment.tasks import get_task_type
lazy from yoked.stimuli.protocol import MARKER_CODES

_FORMATS = ("csv", "parquet", "bids", "hbayesdm")


@document_parameters
def export(
    records: RecordsArgument,
    *,
    format: Annotated[
        str,
        Option(
            "csv and parquet hold everything, and import again unchanged; hbayesdm holds a "
            "bandit's answered trials.",
            metavar="csv|parquet|bids|hbayesdm",
        ),
    ],
    out: Annotated[
        PathLike,
        Option("A new file, or for BIDS a directory.", metavar="PATH", syntax=Syntax.PATH),
    ],
    task: TaskFilterOption = None,
    participants: UnblindingOption = None,
    layout: Annotated[
        str | None,
        Option(
            "For hbayesdm: the family of models. By default pst if pairs of arms are offered, "
            "and otherwise bandit, which includes any recorded gains and losses.",
            metavar="bandit|bandit4arm|prl|prl_multipleB|pst",
        ),
    ] = None,
    modality: Annotated[
        str,
        Option(
            "For BIDS: func and eeg add events to a data set of recordings.", metavar="beh|func|eeg"
        ),
    ] = "beh",
    labels: Annotated[
        Mapping[str, str] | None,
        Option(
            "For BIDS: the entities of a group, player, condition or task whose name differs, "
            "such as drug=ses-01 or patients/01=sub-101.",
            metavar="NAME=ENTITIES",
            syntax=Syntax.PAIRS,
            name="label",
        ),
    ] = None,
) -> Path:
    """Write records for other programs.

    No file is ever overwritten.
    """
    if format not in _FORMATS:
        raise make_unknown_name_error("format", format, _FORMATS)
    if layout is not None and format != "hbayesdm":
        raise YokedError(
            f"`layout` applies to the format hbayesdm, not to {format}", parameter="layout"
        )
    loaded_records = load(records, task, participants=participants)
    output_path = Path(out)
    if format == "bids":
        write_bids(loaded_records, output_path, modality, labels or {}, MARKER_CODES)
        return output_path
    raise_if_exists(output_path, "name a new file with `out`", parameter="out")
    if format == "csv":
        write_csv(loaded_records, output_path)
    elif format == "parquet":
        _write_parquet(loaded_records, output_path)
    else:
        _write_hbayesdm(loaded_records, output_path, layout)
    return output_path


def _write_parquet(records: pd.DataFrame, path: Path) -> None:
    if path.suffix != tables.SUFFIX:
        raise YokedError(
            f"for a Parquet file, `out` must end in {tables.SUFFIX}, unlike {path}", parameter="out"
        )
    tables.write_table([records], path, {})


def _write_hbayesdm(records: pd.DataFrame, path: Path, layout: str | None) -> None:
    task_names = records["task"].unique()
    if len(task_names) > 1 or not get_task_type(task_names[0]).has_arms:
        raise YokedError(
            "hBayesDM's layout holds the trials of one bandit; choose it with `task`",
            parameter="task",
        )
    table = make_hbayesdm_table(records, _read_offers(records), layout)
    write_csv(table, path, sep="\t", float_format="%.15g")


def _read_offers(records: pd.DataFrame) -> Offers:
    task_groups = list(group_by_task(records))
    arm_counts = np.empty(len(records), np.int64)
    is_offered = np.zeros((len(records), max(task.actions for task, _, _ in task_groups)), bool)
    for task, row_indices, task_records in task_groups:
        arm_counts[row_indices] = task.actions
        is_offered[row_indices, : task.actions] = task.read_observation(task_records).legal
    return Offers(is_offered, arm_counts)
