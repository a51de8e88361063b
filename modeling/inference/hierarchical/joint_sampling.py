"""Sampling the joint posterior of a population and its players with Stan."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from yoked.core.executor import Executor
from yoked.experiment.task import Floats
from yoked.modeling.inference.hierarchical.approximation import make_hierarchy_data
from yoked.modeling.inference.hierarchical.design import Design
from yoked.modeling.inference.hierarchical.metropolis import to_link_scale
from yoked.modeling.inference.hierarchical.priors import PopulationPriors, with_proper_priors
from yoked.modeling.inference.jobs import Job
from yoked.modeling.inference.nuts import StanRun, sample_player, sample_with_retries
from yoked.modeling.inference.sampling import Posterior, SamplerSettings
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.stan.compiler import compile_programs
from yoked.modeling.stan.data import StanData, make_shared_data
from yoked.modeling.stan.program import generate_program

_PILOT_SETTINGS = {"chains": 2, "warmup": 80, "draws": 100, "retries": 0}


@dataclass(frozen=True)
class JointPosterior:
    """The draws of the hierarchical program, split by variable. Arrays are on the link scale."""

    effects: Floats
    """Shape (chain_count, draw_count, parameter_count, effect_count)."""
    population_sds: Floats
    """Shape (chain_count, draw_count, parameter_count, level_count)."""
    individual_offsets: Floats
    """Shape (chain_count, draw_count, individual_count + 1, parameter_count). The last offset is
    0, for the players whose individual index is -1."""
    player_posteriors: list[Posterior]
    error_message: str
    """The diagnostics of the effects and the SDs that failed."""

    @classmethod
    def from_posterior(cls, posterior: Posterior, design: Design, parameter_count: int) -> Self:
        variable_sizes = [len(design.matrix), len(design.levels), len(design.individuals)]
        boundaries = parameter_count * np.cumsum(variable_sizes)
        _, population_end, offsets_end = boundaries
        effects, population_sds, offsets, _ = np.split(posterior.draws, boundaries, axis=2)
        sample_shape = posterior.draws.shape[:2]
        padded_offsets = np.dstack([offsets, np.zeros((*sample_shape, parameter_count))])
        start_indices = range(offsets_end, posterior.draws.shape[2], parameter_count)
        return cls(
            effects=effects.reshape(*sample_shape, parameter_count, -1),
            population_sds=population_sds.reshape(*sample_shape, parameter_count, -1),
            individual_offsets=padded_offsets.reshape(*sample_shape, -1, parameter_count),
            player_posteriors=[
                posterior.select_parameters(slice(start_index, start_index + parameter_count))
                for start_index in start_indices
            ],
            error_message=posterior.select_parameters(slice(population_end)).error_message,
        )


@dataclass(frozen=True)
class _JointJob:
    model_name: str
    executable: Path
    data: StanData
    sampler: SamplerSettings
    seed: int
    parallel_chain_count: int

    def __str__(self) -> str:
        return f"{self.model_name} for all players"


def sample_joint_posterior(
    jobs: list[Job], design: Design, priors: PopulationPriors, executor: Executor
) -> JointPosterior:
    """Fit each player briefly, and then all at once. `jobs` has one job per player of `design`."""
    first_job = jobs[0]
    model = with_proper_priors(first_job.model)
    programs = [
        generate_program(model, first_job.choices, template_name)
        for template_name in ("single", "hierarchical")
    ]
    pilot_executable, joint_executable = compile_programs(programs).values()

    pilot_sampler = first_job.sampler.with_overrides(**_PILOT_SETTINGS)
    pilot_jobs = [
        replace(job, model=with_proper_priors(job.model), sampler=pilot_sampler) for job in jobs
    ]
    pilot_draws = executor.run_jobs(partial(_run_pilot, pilot_executable), pilot_jobs, "Pilot fits")

    evaluators = [LikelihoodEvaluator(job.model, job.fitted_choices) for job in jobs]
    data = make_shared_data(model, evaluators)
    data |= make_hierarchy_data(model, design, priors, pilot_draws)
    # The seed is derived like a player's, from the first player's group and condition.
    seed_key = first_job.player_key._replace(player="all players")
    joint_job = _JointJob(
        model_name=model.name,
        executable=joint_executable,
        data=data,
        sampler=first_job.sampler,
        seed=replace(first_job, player_key=seed_key).player_seed,
        parallel_chain_count=min(executor.core_count, first_job.sampler.chains),
    )
    (posterior,) = executor.run_jobs(_run_joint_job, [joint_job], "Sampling")
    return JointPosterior.from_posterior(posterior, design, len(model.fitted_parameters))


def _run_pilot(executable: Path, job: Job) -> Floats:
    """Return draws on the link scale, shape (draw_count, parameter_count)."""
    return to_link_scale(job.model, np.concatenate(sample_player(executable, job).draws))


def _run_joint_job(job: _JointJob) -> Posterior:
    data = job.data
    variable_names = ["effects", "population_sd"]
    if data["individual_count"]:
        variable_names.append("individual_offset")
    variable_names.append("fitted_values")
    options = {"parallel_chains": job.parallel_chain_count, "show_progress": True, "inits": 0.5}
    run = StanRun(job.executable, lambda retry_level: data, variable_names, options)
    population_column_count = data["fitted_count"] * (data["effect_count"] + data["level_count"])
    # cmdstanpy ends its progress bars with blank lines, which do not belong on standard output.
    with redirect_stdout(sys.stderr):
        return sample_with_retries(run, job.sampler, job.seed, slice(population_column_count))
