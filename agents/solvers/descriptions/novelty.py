"""The description of the novelty bandit's solution."""

from collections.abc import Mapping
from typing import Any

from yoked.agents.solvers.descriptions.base import (
    Description,
    infer_arm_count,
    parse_settings,
    prefer_exact_method,
)
from yoked.agents.solvers.descriptions.counts import CountDescription
from yoked.agents.solvers.registry import get_solver
from yoked.experiment.tasks.novelty import Novelty


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    task, solver_settings = parse_settings(Novelty, settings, **infer_arm_count(state))
    return CountDescription(task, get_solver(task, prefer_exact_method(solver_settings)))
