"""The solver of each task type.

A subclass of a task may have changed any rule, so it does not inherit a solver.
"""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

lazy import pandas as pd

from yoked.agents.solvers import (
    bandit,
    beads,
    horizon,
    novelty,
    patch,
    restless,
    reversal,
    sampling,
)
from yoked.agents.solvers.base import Solver, SolverSettings, SolverSpec
from yoked.core.errors import YokedError
from yoked.core.registry import TypeRegistry
from yoked.experiment.task import Floats, Task
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.novelty import Novelty
from yoked.experiment.tasks.patch import Patch
from yoked.experiment.tasks.restless import Restless
from yoked.experiment.tasks.reversal import Reversal
from yoked.experiment.tasks.sampling import Sampling

_SOLVERS: TypeRegistry[SolverSpec] = TypeRegistry(
    {
        Bandit: bandit.SOLVER_SPEC,
        Beads: beads.SOLVER_SPEC,
        Horizon: horizon.SOLVER_SPEC,
        Novelty: novelty.SOLVER_SPEC,
        Patch: patch.SOLVER_SPEC,
        Restless: restless.SOLVER_SPEC,
        Reversal: reversal.SOLVER_SPEC,
        Sampling: sampling.SOLVER_SPEC,
    }
)


def register_solver[TaskT: Task, SolverT: Solver](
    task_type: type[TaskT],
    make_solver: Callable[[TaskT, SolverSettings], SolverT],
    *,
    setting_names: Collection[str] = (),
    fixed_settings: Mapping[str, object] | None = None,
    compute_measures: Callable[[SolverT, pd.DataFrame], dict[str, Floats]] | None = None,
) -> None:
    """Register the solver that the player `optimal`, `solve` and `values` use for a task type.

    Parameters
    ----------
    task_type
        The exact class of the task. Its subclasses need their own registration.
    make_solver
        Called as ``make_solver(task, settings)``.
    setting_names
        The fields of `SolverSettings` that `make_solver` reads. Setting another is an error.
    fixed_settings
        Further fields that may be set, but only to these values.
    compute_measures
        Called as ``compute_measures(solver, records)``. Returns behavioural measures that need
        the solution, in the form of `Task.measures`.
    """
    spec = SolverSpec(make_solver, setting_names, fixed_settings or {}, compute_measures)
    _SOLVERS.register(task_type, spec)
    get_solver.cache_clear()


def find_solver_spec(task: Task) -> SolverSpec | None:
    """Return the registration of the solver of `task`, if it has one."""
    return _SOLVERS.find_exact(type(task))


def has_solver(task: Task) -> bool:
    return find_solver_spec(task) is not None


@lru_cache(8)
def get_solver(task: Task, settings: SolverSettings | None = None) -> Solver:
    """Return the solver of `task`, reusing a recent one with the same arguments."""
    spec = find_solver_spec(task)
    if spec is None:
        raise YokedError(f"there is no optimal solver for the task {task.name}")
    settings = settings or SolverSettings()
    for name, value in settings.model_dump(exclude_unset=True).items():
        is_fixed_value = name in spec.fixed_settings and value == spec.fixed_settings[name]
        if name not in spec.setting_names and not is_fixed_value:
            raise YokedError(f"the solver of {task.name} does not take the setting {name}")
    return spec.make_solver(task, settings)


def compute_solver_measures(task: Task, records: pd.DataFrame) -> dict[str, Floats]:
    """Return the behavioural measures that need the solution, in the form of `Task.measures`.

    A task without such measures is not solved.
    """
    spec = find_solver_spec(task)
    if spec is None or spec.compute_measures is None:
        return {}
    return spec.compute_measures(get_solver(task), records)
