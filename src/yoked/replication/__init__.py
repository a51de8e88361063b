"""`yoked replicate`."""

from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import (
    Argument,
    ClusterOption,
    JobsOption,
    Option,
    SeedOption,
    Syntax,
    document_parameters,
)
from yoked.core.errors import make_unknown_name_error
lazy from yoked.core.files import PathLike
lazy from yoked.experiment.randomness import resolve_seed
lazy from yoked.replication.normative import replicate_normative
lazy from yoked.replication.restless import replicate_restless


@document_parameters
def replicate(
    study: Annotated[
        str, Argument("restless (Tuzsus and colleagues 2024) or normative (Averbeck 2015).")
    ],
    *,
    out: Annotated[
        PathLike,
        Option(
            "The directory to write to. An interrupted replication continues there.",
            metavar="DIR",
            syntax=Syntax.PATH,
            cli_default="replication",
        ),
    ],
    data: Annotated[
        PathLike | None,
        Option(
            "For restless: the files of the data set tuzsus2024. By default they are downloaded.",
            metavar="DIR",
            syntax=Syntax.PATH,
        ),
    ] = None,
    quick: Annotated[
        bool, Option("For restless: four models, and fewer networks and simulations.")
    ] = False,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> pd.DataFrame:
    """Repeat a published study, and report where it agrees.

    Returns
    -------
    DataFrame
        The verdicts, which are also in `report.html`.
    """
    if study == "normative":
        return replicate_normative(Path(out))
    if study == "restless":
        data_directory = None if data is None else Path(data)
        seed = resolve_seed(seed)
        return replicate_restless(Path(out), data_directory, quick, seed, jobs, cluster)
    raise make_unknown_name_error("study", study, ("restless", "normative"))
