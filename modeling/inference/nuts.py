"""Sampling with Stan's No-U-Turn Sampler, repeated until the diagnostics pass."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np

from yoked.core.errors import YokedError
from yoked.modeling.inference.backend import InferenceBackend, SampleFunction
from yoked.modeling.inference.jobs import Job
from yoked.modeling.inference.sampling import MIN_ESS, Posterior, SamplerSettings
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.stan.compiler import compile_programs
from yoked.modeling.stan.data import StanData
from yoked.modeling.stan.program import generate_program, strip_comments
from yoked.modeling.stan.single_data import make_single_data

_ADAPT_DELTAS = (0.8, 0.95, 0.99, 0.998)
"""The target acceptance rate at each retry level."""
_MAX_LENGTH_FACTOR = 20
_DEFAULT_OPTIONS = {"inits": 1.0, "parallel_chains": 1, "show_progress": False}


class NutsBackend(InferenceBackend):
    """Compiles one Stan program for each distinct model structure, and samples it with CmdStan."""

    name = "nuts"

    def prepare_jobs(self, jobs: Sequence[Job]) -> list[SampleFunction]:
        # Players with the same task settings share a model object.
        example_jobs = {id(job.model): job for job in jobs}
        programs = {
            model_id: generate_program(job.model, job.choices, "single")
            for model_id, job in example_jobs.items()
        }
        executables = compile_programs(programs.values())
        return [partial(sample_player, executables[programs[id(job.model)]]) for job in jobs]

    def compute_fingerprint(self, job: Job) -> str:
        return strip_comments(generate_program(job.model, job.choices, "single"))


@dataclass(frozen=True)
class StanRun:
    """A compiled program with its data, and the variables to read from its output."""

    executable: Path
    make_data: Callable[[int], StanData]
    """Takes the retry level: the number of earlier attempts that had divergences."""
    variable_names: Sequence[str]
    """Their flattened draws are concatenated in this order."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further keyword arguments of `cmdstanpy.CmdStanModel.sample`."""


def sample_player(executable: Path, job: Job) -> Posterior:
    """Sample the posterior of `job` with the compiled single-player program."""
    evaluator = LikelihoodEvaluator(job.model, job.fitted_choices)
    make_data = partial(make_single_data, evaluator)
    run = StanRun(executable, make_data, ["fitted_values"], {"metric": "dense_e"})
    return sample_with_retries(run, job.sampler, job.player_seed)


def sample_with_retries(
    run: StanRun, sampler: SamplerSettings, seed: int, monitored_parameters: slice = slice(None)
) -> Posterior:
    """Sample, and retry while a diagnostic of the `monitored_parameters` fails.

    A retry has longer chains if they mixed slowly, and a higher retry level if they diverged.
    """
    length_factor = 1
    retry_level = 0
    for attempt_number in range(1, sampler.retries + 2):
        posterior = _run_attempt(run, sampler, seed, attempt_number, length_factor, retry_level)
        monitored_posterior = posterior.select_parameters(monitored_parameters)
        if not monitored_posterior.error_message:
            break
        if posterior.divergence_count:
            retry_level += 1
        if monitored_posterior.list_mixing_failures():
            ess_ratio = 2 * MIN_ESS / np.nan_to_num(monitored_posterior.ess_bulk.min(), nan=1)
            growth_factor = int(np.clip(np.ceil(ess_ratio), 2, 5))
            length_factor = min(length_factor * growth_factor, _MAX_LENGTH_FACTOR)
    return posterior


def _run_attempt(
    run: StanRun,
    sampler: SamplerSettings,
    seed: int,
    attempt_number: int,
    length_factor: int,
    retry_level: int,
) -> Posterior:
    warmup_count = round(sampler.warmup * min(1.5 * attempt_number - 0.5, 5))
    draw_count = sampler.draws * length_factor
    # The local executor removes cmdstanpy's temporary directory, even after a crash.
    parent_directory = getattr(cmdstanpy, "_TMPDIR", None)
    with (
        cmdstanpy.disable_logging(),
        tempfile.TemporaryDirectory(dir=parent_directory) as output_directory,
    ):
        options: dict[str, Any] = {**_DEFAULT_OPTIONS, **run.options}
        try:
            fit = _load_stan_model(run.executable).sample(
                run.make_data(retry_level),
                chains=sampler.chains,
                seed=(seed + attempt_number) % 2**31,
                iter_warmup=warmup_count,
                iter_sampling=draw_count,
                adapt_delta=_ADAPT_DELTAS[retry_level],
                adapt_init_phase=warmup_count // 10,
                adapt_metric_window=warmup_count // 5,
                adapt_step_size=warmup_count // 4,
                output_dir=output_directory,
                **options,
            )
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise YokedError(f"Stan stopped: {cause[:200]}") from None
        shape = (sampler.chains, draw_count, -1)
        draws = np.dstack([fit.stan_variable(name).reshape(shape) for name in run.variable_names])
        divergence_count = int(fit.method_variables()["divergent__"].sum())
    return Posterior.from_draws(draws, divergence_count, attempt_number)


@cache
def _load_stan_model(executable: Path) -> cmdstanpy.CmdStanModel:
    return cmdstanpy.CmdStanModel(exe_file=executable)
