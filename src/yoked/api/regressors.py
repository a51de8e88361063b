"""`yoked regressors`."""

from pathlib import Path

lazy import pandas as pd

from yoked.api.options import (
    FitsArgument,
    FittedModelsOption,
    OutputCsvOption,
    document_parameters,
)
lazy from yoked.api.fit_selection import select_fits
lazy from yoked.core.executor import Executor
lazy from yoked.data.exporting.outputs import encode_csv, write_output
lazy from yoked.modeling.analysis.regressors import compute_regressors


@document_parameters
def regressors(
    fits: FitsArgument, *, out: OutputCsvOption = None, model: FittedModelsOption = None
) -> pd.DataFrame:
    """Write trial-wise regressors for fMRI and EEG.

    Returns
    -------
    DataFrame
        One row per decision and model, with value, uncertainty, prediction error, choice
        probability and exploration. The last two are NaN in the trials that `forced` marks.
    """
    tables = Executor().run_jobs(
        lambda selected_fit: compute_regressors(selected_fit.fit, selected_fit.records),
        select_fits(fits, model),
        "Replaying",
    )
    table = pd.concat(tables, ignore_index=True)
    if "forced" in table:
        table["forced"] = table["forced"].eq(True)
    # Move this column to the end, after the features of every model.
    table["unfinished"] = table.pop("unfinished")
    if out is not None:
        write_output(Path(out), "regressors", encode_csv(table))
    return table
