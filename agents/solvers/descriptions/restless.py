"""The description of the restless bandit's solution."""

from collections.abc import Mapping
from typing import Any

from yoked.agents.solvers.descriptions.base import Description, infer_arm_count, parse_settings
from yoked.agents.solvers.descriptions.normal import NormalDescription
from yoked.agents.solvers.registry import get_solver
from yoked.experiment.tasks.restless import Restless


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    task, solver_settings = parse_settings(Restless, settings, **infer_arm_count(state))
    return NormalDescription(task, get_solver(task, solver_settings))
