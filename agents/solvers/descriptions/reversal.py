"""The description of the reversal task's solution."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import NonNegativeInt

from yoked.agents.solvers.base import Solver
from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.base import Description, parse_settings
from yoked.agents.solvers.registry import get_solver
from yoked.core.errors import YokedError
from yoked.core.settings import Probability, Settings
from yoked.experiment.tasks.reversal import Reversal


class _State(Settings):
    belief: tuple[Probability, ...] | None = None
    """The probability that each arm is the best. By default they are equal."""
    trial: NonNegativeInt = 0
    """The number of completed trials."""


class ReversalDescription(Description):
    def __init__(self, task: Reversal, solver: Solver) -> None:
        self.task = task
        self.solver = solver

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        task = self.task
        request = _State.parse(state)
        belief = request.belief or [1 / task.arms] * task.arms
        if len(belief) != task.arms or not math.isclose(sum(belief), 1, abs_tol=1e-6):
            raise YokedError(f"belief must hold {task.arms} probabilities that add up to 1")
        if request.trial >= task.trials:
            raise YokedError(f"trial must be below trials={task.trials}, not {request.trial}")
        solver_state = {"belief": np.array([belief]), "trial": np.array([request.trial])}
        return self._describe_action_values(solver_state)

    def compute_curves(self) -> Curves:
        probabilities = np.linspace(0, 1, 101)
        other_count = self.task.arms - 1
        other_probabilities = [(1 - probabilities) / other_count] * other_count
        state = {
            "belief": np.column_stack([probabilities, *other_probabilities]),
            "trial": np.zeros(len(probabilities), np.int64),
        }
        q_values = self.solver.compute_values(state).q
        return Curves(
            title="The first trial",
            x_label="Probability that arm 0 is the best",
            x=probabilities,
            y_label="Q",
            lines={"Arm 0": q_values[:, 0], "Arm 1": q_values[:, 1]},
        )


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    task, solver_settings = parse_settings(Reversal, settings)
    return ReversalDescription(task, get_solver(task, solver_settings))
