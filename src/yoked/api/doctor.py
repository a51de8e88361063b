"""`yoked doctor`."""

from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import Option, Syntax, document_parameters
lazy from yoked.api import equipment_checks, system_checks
lazy from yoked.core.files import PathLike
lazy from yoked.experiment.session.study import Study


@document_parameters
def doctor(
    *,
    out: Annotated[
        PathLike,
        Option(
            "The directory for records, whose disk is tested.", metavar="DIR", syntax=Syntax.PATH
        ),
    ] = "records",
    config: Annotated[
        PathLike | None,
        Option(
            "A study file whose monitor, keys, trigger and ports are tested.",
            metavar="FILE",
            syntax=Syntax.PATH,
        ),
    ] = None,
) -> pd.DataFrame:
    """Check the display, keyboard, ports, disk and CmdStan, and install PsychoPy if needed.

    Returns
    -------
    DataFrame
        One row per check, with the columns `check`, `status`, `found` and `fix`.
    """
    study = Study.from_file(Path(config)) if config else Study()
    results = [
        *equipment_checks.check_equipment(study),
        system_checks.check_disk(Path(out)),
        system_checks.check_cmdstan(),
    ]
    return pd.DataFrame([result.to_row() for result in results])
