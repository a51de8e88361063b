"""`yoked values`."""

from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import (
    OutputCsvOption,
    RecordsArgument,
    SettingValues,
    document_parameters,
    make_settings_option,
)
lazy from yoked.agents.solvers.base import SolverSettings
lazy from yoked.data.exporting.outputs import encode_csv, write_output
lazy from yoked.data.loading import load
lazy from yoked.modeling.analysis.shadowing import compute_optimal_values


@document_parameters
def values(
    records: RecordsArgument,
    *,
    out: OutputCsvOption = None,
    settings: Annotated[SettingValues, make_settings_option("Settings of the solver.")] = None,
) -> pd.DataFrame:
    """Write each decision's optimal values and the value given up."""
    table = compute_optimal_values(load(records), SolverSettings.parse(settings or {}))
    if out is not None:
        write_output(Path(out), "values", encode_csv(table))
    return table
