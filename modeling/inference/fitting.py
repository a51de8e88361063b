"""Fitting every model to every player separately, except for the fits that are already saved."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.executor import Executor
from yoked.core.logs import get_logger
from yoked.experiment.task import Task
from yoked.modeling.inference.backend import InferenceBackend, SampleFunction
from yoked.modeling.inference.batches import Entry
from yoked.modeling.inference.cache_keys import compute_job_keys
from yoked.modeling.inference.fit_files import get_fit_path, is_saved
from yoked.modeling.inference.jobs import Job
from yoked.modeling.inference.sampling import SamplerSettings
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.model import Model
from yoked.modeling.models.registry import build_configured_models

logger = get_logger(__name__)


@dataclass(frozen=True)
class _PreparedJob:
    job: Job
    sample_posterior: SampleFunction
    output_path: Path

    def __str__(self) -> str:
        return str(self.job)


def plan_jobs(
    records: pd.DataFrame,
    model_names: Iterable[str],
    priors: str,
    settings: Mapping[str, object],
    seed: int,
) -> list[Job]:
    """Return one job per player and model. `settings` are the sampler's and the models'."""
    sampler_keys = SamplerSettings.model_fields
    sampler_settings = {key: value for key, value in settings.items() if key in sampler_keys}
    sampler = SamplerSettings.parse(sampler_settings)
    model_names = list(model_names)

    @cache
    def build_models(task: Task) -> list[Model]:
        models = build_configured_models(model_names, task, priors, settings, sampler_keys)
        for model in models:
            if not model.fitted_parameters:
                raise YokedError(
                    f"every parameter of {model.name} is fixed, so there is nothing to fit"
                )
        return models

    return [
        Job(player_key, choices, model, sampler, seed)
        for player_key, choices in split_choices_by_player(records)
        for model in build_models(choices.task)
    ]


def log_skipped_players(jobs: list[Job]) -> None:
    skip_reasons = {job.player_key: job.skip_reason for job in jobs}
    for player_key, skip_reason in skip_reasons.items():
        if skip_reason:
            logger.warning("Player %r cannot be fitted: %s.", player_key.player, skip_reason)


def fit_separately(
    jobs: list[Job], backend: InferenceBackend, output_directory: Path, executor: Executor
) -> list[Entry]:
    """Run the `jobs` that `output_directory` holds no fit of, and return one entry per job."""
    keys = compute_job_keys(jobs, backend)
    jobs_by_key = dict(zip(keys, jobs, strict=True))
    error_messages = {key: job.skip_reason for key, job in jobs_by_key.items()}
    pending_jobs = {
        key: job
        for key, job in jobs_by_key.items()
        if not error_messages[key] and not is_saved(output_directory, key)
    }
    sample_functions = backend.prepare_jobs(list(pending_jobs.values()))
    prepared_jobs = [
        _PreparedJob(job, sample_function, get_fit_path(output_directory, key))
        for (key, job), sample_function in zip(pending_jobs.items(), sample_functions, strict=True)
    ]
    sampling_errors = executor.run_jobs(_fit_and_save, prepared_jobs, "Fitting")
    error_messages.update(zip(pending_jobs, sampling_errors, strict=True))
    entries = []
    for key, job in zip(keys, jobs, strict=True):
        stored_key = "" if error_messages[key] else key
        entries.append(Entry(job.player_key, job.model.name, stored_key, error_messages[key]))
    return entries


def _fit_and_save(prepared_job: _PreparedJob) -> str:
    """Return the error message if sampling fails, so that one player never stops the others."""
    job = prepared_job.job
    try:
        posterior = prepared_job.sample_posterior(job)
    except YokedError as error:
        return str(error)
    job.save_fit(prepared_job.output_path, posterior, posterior.error_message)
    return ""
