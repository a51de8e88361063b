"""Fitting models to records: validation, sampling, and the update of the output directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.executor import Executor
from yoked.core.logs import get_logger
from yoked.experiment.completion import describe_unfinished_sessions, find_unfinished_sessions
from yoked.experiment.randomness import resolve_seed
from yoked.modeling.inference.batches import Batch, Provenance
from yoked.modeling.inference.fit_index import add_batch, check_can_add
from yoked.modeling.inference.fitting import fit_separately, log_skipped_players, plan_jobs
from yoked.modeling.inference.hierarchical.design import read_covariates
from yoked.modeling.inference.hierarchical.fitting import fit_hierarchically
from yoked.modeling.inference.hierarchical.priors import (
    POPULATION_SUFFIXES,
    check_population_settings,
)
from yoked.modeling.inference.jobs import Job
from yoked.modeling.inference.nuts import NutsBackend
from yoked.modeling.inference.results import Fits
from yoked.modeling.stan.toolchain import get_cmdstan_version

logger = get_logger(__name__)


@dataclass(frozen=True)
class FitOptions:
    """The options of `yoked.fit` that decide its results."""

    model_names: Sequence[str]
    priors: str = "default"
    settings: Mapping[str, object] = field(default_factory=dict)
    """The settings of the sampler, the parameters and the population together."""
    seed: int = 0
    is_hierarchical: bool = False
    covariate_names: Sequence[str] = ()


@dataclass(frozen=True)
class FitPlan:
    """A validated call of `fit`, for which nothing has been sampled yet."""

    records: pd.DataFrame
    options: FitOptions
    output_directory: Path
    jobs: list[Job]
    provenance: Provenance


def plan_fits(records: pd.DataFrame, options: FitOptions, output_directory: Path) -> FitPlan:
    """Validate `options` and `output_directory`, and list one job per player and model."""
    output_directory = output_directory.absolute()
    population_settings = [
        key
        for key in options.settings
        if options.is_hierarchical and key.endswith(POPULATION_SUFFIXES)
    ]
    job_settings = {
        key: value for key, value in options.settings.items() if key not in population_settings
    }
    seed = resolve_seed(options.seed)
    jobs = plan_jobs(records, options.model_names, options.priors, job_settings, seed)
    check_population_settings(population_settings, [job.model for job in jobs])
    provenance = Provenance(
        priors=options.priors,
        settings={key: str(value) for key, value in options.settings.items()},
        seed=options.seed,
        sampler=jobs[0].sampler,
        is_hierarchical=options.is_hierarchical,
        yoked_version=version("yoked"),
        cmdstanpy_version=version("cmdstanpy"),
        cmdstan_version=get_cmdstan_version(),
    )
    check_can_add(output_directory, records, provenance)
    log_skipped_players(jobs)
    if description := describe_unfinished_sessions(find_unfinished_sessions(records)):
        logger.warning(description)
    return FitPlan(records, options, output_directory, jobs, provenance)


def run_fit_plan(plan: FitPlan, executor: Executor) -> Fits:
    """Run the jobs of `plan` that are not saved yet, and update the index and the tables."""
    if plan.options.is_hierarchical:
        covariates = read_covariates(plan.records, plan.options.covariate_names)
        entries, population_keys = fit_hierarchically(
            plan.jobs, covariates, plan.options.settings, plan.output_directory, executor
        )
    else:
        entries = fit_separately(plan.jobs, NutsBackend(), plan.output_directory, executor)
        population_keys = []
    if not any(entry.key for entry in entries):
        raise YokedError(f"no player could be fitted: {entries[0].error_message}")
    batch = Batch(plan.provenance, entries, population_keys)
    return add_batch(plan.output_directory, plan.records, batch)
