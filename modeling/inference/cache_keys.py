"""The key under which a fit is saved and reused: a hash of everything that decides its result."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from yoked.agents.solvers.registry import find_solver_spec
from yoked.core.files import compute_hash
from yoked.experiment.task import Task
from yoked.modeling.inference.backend import InferenceBackend
from yoked.modeling.inference.code_fingerprint import (
    compute_callable_fingerprint,
    compute_class_fingerprint,
    compute_module_fingerprint,
)
from yoked.modeling.inference.jobs import Job
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.family import ModelFamily
from yoked.modeling.models.model import Model
from yoked.modeling.models.registry import get_model_family
from yoked.modeling.models.terms.base import Term

INFERENCE_VERSION = 1
"""Increment to invalidate all fits for a reason that no fingerprint covers, such as a bug fix in
a dependency."""


def compute_job_keys(jobs: Sequence[Job], backend: InferenceBackend) -> list[str]:
    """Return the cache key of each job.

    Call this in the main process: a worker receives a plugin's classes without their source.
    """
    # Players with the same task settings share a model object.
    example_jobs = {id(job.model): job for job in jobs}
    method_hashes = {
        model_id: _compute_method_hash(job, backend) for model_id, job in example_jobs.items()
    }
    return [
        compute_json_hash(
            {
                "method": method_hashes[id(job.model)],
                "data": _compute_data_hash(job.choices),
                "sampler": job.sampler.model_dump(),
                "seed": job.player_seed,
            }
        )
        for job in jobs
    ]


def compute_json_hash(value: Any) -> str:
    """Hash the JSON form of `value`, which does not depend on the names of Python classes."""
    return compute_hash(json.dumps(value, sort_keys=True).encode())


def _compute_method_hash(job: Job, backend: InferenceBackend) -> str:
    """Hash what all players of `job.model` share: the model, the task and the code."""
    model = job.model
    family_type: type = type(get_model_family(model.task))
    code_fingerprints = [
        compute_module_fingerprint(Job.__module__),
        compute_class_fingerprint(type(backend), InferenceBackend),
        backend.compute_fingerprint(job),
        compute_class_fingerprint(type(model.task), Task),
        compute_class_fingerprint(family_type, ModelFamily),
        *(compute_class_fingerprint(term_type, Term) for term_type in model.terms),
    ]
    # A term finds the solver through the registry, so its imports do not lead to a plugin's.
    if solver_spec := find_solver_spec(model.task):
        code_fingerprints.append(compute_callable_fingerprint(solver_spec.make_solver))
    return compute_json_hash(
        {
            "inference_version": INFERENCE_VERSION,
            "backend": backend.name,
            "task": model.task.name,
            "task_settings": model.task.model_dump_json(),
            "model": _serialize_model(model),
            "code": code_fingerprints,
        }
    )


def _serialize_model(model: Model) -> dict[str, Any]:
    # A fingerprint covers a whole module, so the class name tells the terms of one module apart.
    components = [
        [term_type.__qualname__, feature_name, weight.name if weight else None]
        for term_type, feature_name, weight in model.components
    ]
    parameters = [
        {
            "name": parameter.name,
            "value": float(parameter.value),
            "bounds": [float(parameter.lower), float(parameter.upper)],
            "prior": str(parameter.prior) if parameter.fitted else None,
        }
        for parameter in model.parameters.values()
    ]
    return {"name": model.name, "components": components, "parameters": parameters}


def _compute_data_hash(choices: Choices) -> str:
    observation = choices.observation
    arrays = [
        choices.action,
        choices.reward,
        choices.is_episode_start,
        observation.trial,
        observation.step,
        observation.legal,
        *observation.shown.values(),
    ]
    return compute_hash(*(np.ascontiguousarray(array).tobytes() for array in arrays))
