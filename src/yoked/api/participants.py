"""`yoked participants`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import Argument, Option, Syntax, UnblindingOption, document_parameters
lazy from yoked.core.files import PathLike
lazy from yoked.data.exporting.outputs import encode_csv, write_output
lazy from yoked.data.importing.unblinding import unblind
lazy from yoked.experiment.session.forms.table import make_participants_table


@document_parameters
def participants(
    records: Annotated[
        PathLike | Iterable[PathLike],
        Argument("Files or directories of sessions.", metavar="RECORDS...", syntax=Syntax.PATHS),
    ],
    *,
    csv: Annotated[
        PathLike | None, Option("Write the table to this file.", metavar="FILE", syntax=Syntax.PATH)
    ] = None,
    participants: UnblindingOption = None,
    response_times: Annotated[bool, Option("Add the response time of each item.")] = False,
) -> pd.DataFrame:
    """Tabulate questionnaire answers, consents and quiz results.

    Returns
    -------
    DataFrame
        One row per player and visit or condition. A sum score is missing if any of its items is.
    """
    sources = [records] if isinstance(records, str | os.PathLike) else records
    table = make_participants_table(map(Path, sources), has_response_times=response_times)
    if participants is not None:
        table = unblind(table, participants).astype({"condition": "str"})
    if csv is not None:
        write_output(Path(csv), "participants", encode_csv(table), parameter="csv")
    return table
