"""The description of the patch task's solution, and of the marginal value theorem."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.base import DefaultDescription, Description, parse_settings
from yoked.agents.solvers.patch import PatchSolver
from yoked.agents.solvers.registry import get_solver
from yoked.core.settings import Settings
from yoked.experiment.tasks.patch import Patch


class _State(Settings):
    reward: float | None = Field(default=None, ge=0)
    """The expected reward of the next harvest. By default the first of a new patch."""
    delay: float | None = Field(default=None, ge=0)
    """The travel time after leaving, in ticks. By default the middle one of the task's."""


class PatchDescription(Description):
    solver: PatchSolver

    def __init__(self, solver: PatchSolver) -> None:
        self.solver = solver
        self.task = solver.task

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        request = _State.parse(state)
        solver = self.solver
        first_harvests = self.task.mean_first_harvests
        is_first_harvest = request.reward is None
        reward = np.array([first_harvests[0] if is_first_harvest else request.reward])
        delay = solver.delays[len(solver.delays) // 2] if request.delay is None else request.delay
        solver_state = {
            "expected": reward,
            "delay": np.array([delay]),
            "harvests": np.array([0 if is_first_harvest else 1]),
        }
        # Shape (patch_type_count, delay_count), or (delay_count,) with one patch type.
        harvest_counts = solver.count_optimal_harvests(first_harvests[:, None], solver.delays)
        harvest_counts = harvest_counts.clip(self.task.first_forced).astype(int)
        if len(harvest_counts) == 1:
            harvest_counts = harvest_counts[0]
        fixed_point_key = "reward_per_tick" if solver.gamma == 1 else "new_patch_value"
        return self._describe_action_values(solver_state) | {
            "delay": delay,
            fixed_point_key: solver.fixed_point,
            "threshold_by_delay": solver.compute_thresholds(solver.delays),
            "harvests_by_delay": harvest_counts,
            "stay_minus_leave_by_delay": solver.compute_stay_advantage(
                reward, solver.delays, is_first_harvest=is_first_harvest
            ),
        }

    def compute_curves(self) -> Curves:
        _, max_reward = self.task.reward_scale
        rewards = np.linspace(0, max_reward, 61)
        delays = np.unique(np.quantile(self.solver.delays, [0, 0.5, 1], method="nearest"))
        lines = {
            f"Travel {delay:g} ticks": self.solver.compute_stay_advantage(
                rewards, np.array([delay]), is_first_harvest=False
            )
            for delay in delays
        }
        return Curves(
            title="Stay while the lead is above 0",
            x_label="Next harvest",
            x=rewards,
            y_label="Stay − leave",
            lines=lines,
        )


class MarginalValueDescription(PatchDescription):
    """Also solves each of the task's travel times as a separate environment."""

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        reports = []
        for delay in self.task.travel_ticks:
            solver = PatchSolver(self.task.with_overrides(travel_ticks=delay), gamma=1)
            reports.append(PatchDescription(solver).describe_state({}))
        return super().describe_state(state) | {
            "harvests_by_delay": np.hstack([report["harvests_by_delay"] for report in reports]),
            "threshold_by_delay": np.hstack([report["threshold_by_delay"] for report in reports]),
            "reward_per_tick_by_delay": [report["reward_per_tick"] for report in reports],
        }


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    task, solver_settings = parse_settings(Patch, settings)
    solver = get_solver(task, solver_settings)
    if isinstance(solver, PatchSolver):
        return PatchDescription(solver)
    return DefaultDescription(task, solver)


def build_marginal_value_description(
    settings: Mapping[str, Any], state: Mapping[str, Any]
) -> Description:
    return MarginalValueDescription(PatchSolver(Patch.parse(settings), gamma=1))
