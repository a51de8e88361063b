"""The interface of descriptions, and the description of a task that registers none."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from yoked.agents.beliefs import has_belief, make_initial_belief
from yoked.agents.solvers.base import Solver, SolverSettings, make_solver_state
from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.registry import get_solver
from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.core.settings import partition_settings
from yoked.experiment.task import Arrays, Task


class Description(ABC):
    """The report and the plot of one solver's solution."""

    solver: Solver

    @abstractmethod
    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """Return the entries of the report for `state`, as the user passed it to `solve`."""

    @abstractmethod
    def compute_curves(self) -> Curves: ...

    def make_report(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """Return `describe_state` in JSON types, and whether its values are exact."""
        report = {name: _to_json_value(value) for name, value in self.describe_state(state).items()}
        approximation = self.solver.approximation
        return report | {"exact": not approximation, "approximation": approximation or None}

    def _describe_action_values(self, solver_state: Arrays) -> dict[str, Any]:
        """Return the values, each of shape (action_count,), for a batch of one state."""
        values = self.solver.compute_values_once(solver_state)
        return {
            "q": values.q[0],
            "iev": values.iev[0],
            "fev": values.fev[0],
            "bonus": values.bonus[0],
        }


class DefaultDescription(Description):
    """Reports the action values in a first state, whose entries the user can override."""

    def __init__(self, task: Task, solver: Solver) -> None:
        self.task = task
        self.solver = solver

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        belief = make_initial_belief(self.task, 1) if has_belief(self.task) else None
        solver_state = make_solver_state(self.task.example_observation, belief)
        for name, value in state.items():
            if name not in solver_state:
                raise make_unknown_name_error("state key", name, solver_state)
            default = solver_state[name]
            try:
                solver_state[name] = np.array([value]).astype(default.dtype, casting="same_kind")
                is_valid = solver_state[name].shape == default.shape
            except TypeError, ValueError:
                is_valid = False
            if not is_valid:
                raise YokedError(
                    f"the state's {name} must have the type and shape of {default[0].tolist()}, "
                    f"not {value!r}"
                )
        return self._describe_action_values(solver_state)

    def compute_curves(self) -> Curves:
        raise YokedError(
            f"the solver of {self.task.name} has no plot; omit `plot`", parameter="plot"
        )


def build_default_description(
    task_type: type[Task], settings: Mapping[str, Any], state: Mapping[str, Any]
) -> Description:
    task, solver_settings = parse_settings(task_type, settings)
    return DefaultDescription(task, get_solver(task, solver_settings))


def parse_settings[TaskT: Task](
    task_type: type[TaskT], settings: Mapping[str, Any], **task_defaults: Any
) -> tuple[TaskT, SolverSettings]:
    """Divide `settings` between the task and its solver, and validate both."""
    task_values, solver_values = partition_settings(settings, task_type, SolverSettings)
    return task_type.parse(task_defaults | task_values), SolverSettings.parse(solver_values)


def infer_arm_count(state: Mapping[str, Any]) -> dict[str, int]:
    """Return the setting `arms` that a bandit's `state` implies, if it implies one."""
    for key in ("counts", "means", "sds"):
        if isinstance(state.get(key), list | tuple):
            return {"arms": len(state[key])}
    return {}


def prefer_exact_method(settings: SolverSettings) -> SolverSettings:
    """Make `exact` the default method, so that a task that is too large is an error."""
    return SolverSettings.parse({"method": "exact"} | settings.model_dump(exclude_unset=True))


def _to_json_value(value: Any) -> Any:
    """Convert NumPy types to Python's, and the infinite value of an illegal action to None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [_to_json_value(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value
