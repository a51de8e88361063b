"""The description of each task type's solution."""

from collections.abc import Callable, Mapping
from typing import Any

from yoked.agents.solvers.descriptions import (
    bandit,
    beads,
    gittins,
    horizon,
    novelty,
    patch,
    restless,
    reversal,
    sampling,
)
from yoked.agents.solvers.descriptions.base import Description, build_default_description
from yoked.core.registry import TypeRegistry
from yoked.experiment.tasks import get_task_type
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.novelty import Novelty
from yoked.experiment.tasks.patch import Patch
from yoked.experiment.tasks.restless import Restless
from yoked.experiment.tasks.reversal import Reversal
from yoked.experiment.tasks.sampling import Sampling

type DescriptionFactory = Callable[[Mapping[str, Any], Mapping[str, Any]], Description]
"""Called with the `settings` and the `state` of `solve`. A state can imply settings."""

_DESCRIPTIONS: TypeRegistry[DescriptionFactory] = TypeRegistry(
    {
        Bandit: bandit.build_description,
        Beads: beads.build_description,
        Horizon: horizon.build_description,
        Novelty: novelty.build_description,
        Patch: patch.build_description,
        Restless: restless.build_description,
        Reversal: reversal.build_description,
        Sampling: sampling.build_description,
    }
)
_STANDALONE_PROBLEMS: dict[str, DescriptionFactory] = {
    "gittins": gittins.build_description,
    "patch_mvt": patch.build_marginal_value_description,
}
"""What `solve` accepts besides the tasks."""


def build_description(
    name: str, settings: Mapping[str, Any], state: Mapping[str, Any] | None = None
) -> Description:
    """Return the description, and with it the solver, of a task or a standalone problem."""
    state = state or {}
    if name in _STANDALONE_PROBLEMS:
        return _STANDALONE_PROBLEMS[name](settings, state)
    task_type = get_task_type(name)
    factory = _DESCRIPTIONS.find_exact(task_type)
    if factory is None:
        return build_default_description(task_type, settings, state)
    return factory(settings, state)
