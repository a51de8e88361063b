"""The description of the stationary bandit's solution."""

from collections.abc import Mapping
from typing import Any

from yoked.agents.solvers.descriptions.base import (
    Description,
    infer_arm_count,
    parse_settings,
    prefer_exact_method,
)
from yoked.agents.solvers.descriptions.counts import CountDescription
from yoked.agents.solvers.descriptions.normal import NormalDescription
from yoked.agents.solvers.registry import get_solver
from yoked.experiment.tasks.bandit import Bandit


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    task, solver_settings = parse_settings(Bandit, settings, **infer_arm_count(state))
    if task.payoff == "bernoulli":
        if not task.offer_sets:
            solver_settings = prefer_exact_method(solver_settings)
        return CountDescription(task, get_solver(task, solver_settings), task.horizon)
    return NormalDescription(task, get_solver(task, solver_settings))
