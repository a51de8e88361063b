"""The training profile of each task type. Subclasses inherit only its control variates."""

from yoked.agents.networks.profiles import (
    bandit,
    beads,
    horizon,
    novelty,
    patch,
    restless,
    reversal,
    sampling,
)
from yoked.agents.networks.profiles.base import ControlVariateFunction, TrainingProfile
from yoked.core.registry import TypeRegistry
from yoked.experiment.task import Task
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.novelty import Novelty
from yoked.experiment.tasks.patch import Patch
from yoked.experiment.tasks.restless import Restless
from yoked.experiment.tasks.reversal import Reversal
from yoked.experiment.tasks.sampling import Sampling

_DEFAULT_PROFILE = TrainingProfile()
_PROFILES: TypeRegistry[TrainingProfile] = TypeRegistry(
    {
        Bandit: bandit.PROFILE,
        Beads: beads.PROFILE,
        Horizon: horizon.PROFILE,
        Novelty: novelty.PROFILE,
        Patch: patch.PROFILE,
        Restless: restless.PROFILE,
        Reversal: reversal.PROFILE,
        Sampling: sampling.PROFILE,
    }
)


def get_training_profile(task: Task) -> TrainingProfile:
    return _PROFILES.find_exact(type(task)) or _DEFAULT_PROFILE


def find_control_variate_function(task: Task) -> ControlVariateFunction | None:
    profile = _PROFILES.find(type(task)) or _DEFAULT_PROFILE
    return profile.compute_control_variates
