"""`yoked check`."""

from pathlib import Path
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import (
    FitsArgument,
    FittedModelsOption,
    JobsOption,
    Option,
    ReportDirectoryOption,
    SeedOption,
    document_parameters,
)
from yoked.core.arguments import check_range
lazy from yoked.api.fit_selection import select_fits
lazy from yoked.executors import open_executor
lazy from yoked.experiment.randomness import resolve_seed
lazy from yoked.modeling.analysis.checks import PredictiveCheckJob, run_predictive_check
lazy from yoked.modeling.report.validation import write_checks_page

_MIN_SIMULATION_COUNT = 10
_MAX_SIMULATION_COUNT = 10_000
_MAX_SERIAL_JOB_COUNT = 20
"""Up to this many checks run faster in this process than in newly started workers."""


@document_parameters
def check(
    fits: FitsArgument,
    *,
    out: ReportDirectoryOption = None,
    model: FittedModelsOption = None,
    simulations: Annotated[int, Option("Simulations per player.")] = 200,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
) -> pd.DataFrame:
    """Check whether fitted models behave like their players.

    Each player's behaviour is compared with simulations from their posterior. The report is
    `checks.html`, with `checks.csv`.

    Returns
    -------
    DataFrame
        One row per player, model, type of check and measure.
    """
    check_range([simulations], "simulations", _MIN_SIMULATION_COUNT, _MAX_SIMULATION_COUNT)
    check_jobs = [
        PredictiveCheckJob(fit, records, simulations, resolve_seed(seed))
        for fit, records in select_fits(fits, model)
    ]
    process_count = jobs if len(check_jobs) > _MAX_SERIAL_JOB_COUNT else 1
    with open_executor(process_count, None, None) as executor:
        results = executor.run_jobs(run_predictive_check, check_jobs, "Simulating")
    checks = pd.DataFrame(row for job_rows in results for row in job_rows)
    if out is not None:
        write_checks_page(checks, simulations, seed, Path(out))
    return checks
