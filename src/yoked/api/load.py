"""`yoked.load`."""

lazy import pandas as pd

from yoked.api.options import (
    RecordsArgument,
    TaskFilterOption,
    UnblindingOption,
    document_parameters,
)
lazy from yoked.data import loading
lazy from yoked.data.importing.unblinding import unblind


@document_parameters
def load(
    records: RecordsArgument,
    task: TaskFilterOption = None,
    *,
    participants: UnblindingOption = None,
) -> pd.DataFrame:
    """Read records into one table, with one row per decision.

    Directories are searched recursively.

    Returns
    -------
    DataFrame
        Players in order of appearance, and each player's decisions in chronological order.
    """
    table = loading.load(records, task)
    return table if participants is None else unblind(table, participants)
