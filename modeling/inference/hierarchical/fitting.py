"""Fitting each model to all players at once, unless that fit is already saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from yoked.core.errors import YokedError
from yoked.core.executor import Executor
from yoked.experiment.task import Floats
from yoked.modeling.inference.batches import Entry
from yoked.modeling.inference.cache_keys import compute_job_keys, compute_json_hash
from yoked.modeling.inference.code_fingerprint import compute_module_fingerprint
from yoked.modeling.inference.fit_files import get_fit_path, is_saved, write_fit_file
from yoked.modeling.inference.hierarchical.design import Covariates, Design
from yoked.modeling.inference.hierarchical.joint_sampling import (
    JointPosterior,
    sample_joint_posterior,
)
from yoked.modeling.inference.hierarchical.metropolis import run_metropolis_sweeps
from yoked.modeling.inference.hierarchical.population import summarize_population
from yoked.modeling.inference.hierarchical.priors import (
    PopulationPriors,
    build_population_priors,
    with_proper_priors,
)
from yoked.modeling.inference.jobs import Job
from yoked.modeling.inference.nuts import NutsBackend
from yoked.modeling.inference.sampling import Posterior
from yoked.modeling.inference.summaries import Population
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model
from yoked.modeling.stan.program import generate_program, strip_comments


class HierarchicalResult(NamedTuple):
    entries: list[Entry]
    """One per player and model."""
    population_keys: list[str]
    """The cache key of each model's population."""


@dataclass(frozen=True)
class _ScoringJob:
    """One player's part of a joint posterior."""

    job: Job
    output_path: Path
    posterior: Posterior
    prior_mean: Floats
    """With `prior_sd`, the player's population distribution in each draw, on the link scale."""
    prior_sd: Floats
    population_error_message: str

    def __str__(self) -> str:
        return str(self.job)


def fit_hierarchically(
    jobs: list[Job],
    covariates: Covariates,
    settings: Mapping[str, object],
    output_directory: Path,
    executor: Executor,
) -> HierarchicalResult:
    """Fit the models of `jobs` one after another. `settings` may hold population priors."""
    result = HierarchicalResult([], [])
    for model_name in dict.fromkeys(job.model.name for job in jobs):
        model_jobs = [job for job in jobs if job.model.name == model_name]
        entries, population_key = _fit_model(
            model_jobs, covariates, settings, output_directory, executor
        )
        result.entries.extend(entries)
        result.population_keys.append(population_key)
    return result


def _fit_model(
    jobs: list[Job],
    covariates: Covariates,
    settings: Mapping[str, object],
    output_directory: Path,
    executor: Executor,
) -> tuple[list[Entry], str]:
    """Return one entry per job, and the cache key of the population."""
    valid_jobs = [job for job in jobs if not job.skip_reason]
    _check_compatible(valid_jobs)
    model = valid_jobs[0].model
    design = Design([job.player_key for job in valid_jobs], covariates)
    priors = build_population_priors(with_proper_priors(model), settings)
    population_key = _compute_population_key(valid_jobs, design, priors)
    cache_keys = {
        player_key: compute_json_hash([population_key, player_key.to_json()])
        for player_key in design.players
    }
    if not all(is_saved(output_directory, key) for key in [population_key, *cache_keys.values()]):
        posterior = sample_joint_posterior(valid_jobs, design, priors, executor)
        paths = [get_fit_path(output_directory, key) for key in cache_keys.values()]
        scoring_jobs = _make_scoring_jobs(valid_jobs, paths, design, posterior)
        executor.run_jobs(_save_player_fit, scoring_jobs, "Scoring")
        population_path = get_fit_path(output_directory, population_key)
        _save_population(population_path, model, design, priors, posterior)
    entries = [
        Entry(job.player_key, model.name, cache_keys.get(job.player_key, ""), job.skip_reason)
        for job in jobs
    ]
    return entries, population_key


def _check_compatible(jobs: list[Job]) -> None:
    if len(jobs) < 2:
        raise YokedError("a hierarchical fit needs at least two players that can be fitted")
    first_job = jobs[0]
    for job in jobs:
        has_same_priors = job.model.priors == first_job.model.priors
        if not has_same_priors or job.model.task.actions != first_job.model.task.actions:
            raise YokedError(
                f"players {first_job.player_key.player!r} and {job.player_key.player!r} faced "
                "tasks that differ in their arms or in the priors that follow from their payoffs, "
                "so they cannot share a hierarchical fit"
            )


def _compute_population_key(jobs: list[Job], design: Design, priors: PopulationPriors) -> str:
    program = generate_program(jobs[0].model, jobs[0].choices, "hierarchical")
    return compute_json_hash(
        {
            "jobs": compute_job_keys(jobs, NutsBackend()),
            "players": [player_key.to_json() for player_key in design.players],
            "design": design.matrix.tolist(),
            "covariates": list(design.covariates),
            "priors": [array.tolist() for array in priors],
            "code": [compute_module_fingerprint(__name__), strip_comments(program)],
        }
    )


def _make_scoring_jobs(
    jobs: list[Job], output_paths: list[Path], design: Design, posterior: JointPosterior
) -> list[_ScoringJob]:
    scoring_jobs = []
    for index, job in enumerate(jobs):
        offset = posterior.individual_offsets[:, :, design.individual_indices[index]]
        scoring_job = _ScoringJob(
            job=job,
            output_path=output_paths[index],
            posterior=posterior.player_posteriors[index],
            prior_mean=posterior.effects @ design.matrix[:, index] + offset,
            prior_sd=posterior.population_sds[..., design.player_level_indices[index]],
            population_error_message=posterior.error_message,
        )
        scoring_jobs.append(scoring_job)
    return scoring_jobs


def _save_player_fit(scoring_job: _ScoringJob) -> None:
    """Save one player's fit, after Metropolis steps if only that player's chains mixed badly."""
    job = scoring_job.job
    posterior = scoring_job.posterior
    population_error_message = scoring_job.population_error_message
    if posterior.error_message and not population_error_message and job.sampler.retries:
        draws = run_metropolis_sweeps(
            LikelihoodEvaluator(job.model, job.fitted_choices),
            posterior.draws,
            scoring_job.prior_mean,
            scoring_job.prior_sd,
            job.player_seed,
        )
        posterior = Posterior.from_draws(draws, 0, posterior.attempt_count + 1)
    error_message = population_error_message or posterior.error_message
    job.save_fit(scoring_job.output_path, posterior, error_message)


def _save_population(
    path: Path, model: Model, design: Design, priors: PopulationPriors, posterior: JointPosterior
) -> None:
    estimates, draws = summarize_population(
        model, design, posterior.effects, posterior.population_sds
    )
    population = Population(
        model=model.name,
        parameters=estimates,
        is_converged=not posterior.error_message,
        priors=priors.format_settings(model),
    )
    write_fit_file(path, {"draws": draws}, population.to_json())
