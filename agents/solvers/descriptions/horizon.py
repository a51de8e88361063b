"""The description of the horizon task's solution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from yoked.agents.solvers.base import Solver
from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.base import Description, parse_settings
from yoked.agents.solvers.registry import get_solver
from yoked.core.errors import YokedError
from yoked.core.settings import Settings
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.offers import make_offer_entries


class _State(Settings):
    plays: tuple[NonNegativeInt, NonNegativeInt] | None = None
    """How often each arm has been played in the game. By default, the last of `forced_counts`."""
    means: tuple[float, float] | None = None
    """The mean of each arm's payoffs so far."""
    remaining: PositiveInt | None = None
    """The free choices left, including this one. By default, the longest horizon."""


class HorizonDescription(Description):
    def __init__(self, task: Horizon, solver: Solver) -> None:
        self.task = task
        self.solver = solver

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        task = self.task
        request = _State.parse(state)
        play_counts = request.plays or task.forced_counts[-1]
        remaining_count = request.remaining or max(task.horizons)
        if sum(play_counts) + remaining_count > task.max_game_length:
            raise YokedError(
                f"plays and remaining add up to {sum(play_counts) + remaining_count} choices, "
                f"but the longest game has {task.max_game_length}"
            )
        means = np.array([request.means or [task.process.center] * 2])
        return self._describe_action_values(self._make_state(play_counts, means, remaining_count))

    def compute_curves(self) -> Curves:
        task = self.task
        play_counts = task.forced_counts[-1]
        differences = np.linspace(-1, 1, 81) * task.noise_sd
        means = task.process.center + np.outer(differences, [-0.5, 0.5])
        lines = {}
        for horizon in sorted(set(task.horizons)):
            q_values = self.solver.compute_values(self._make_state(play_counts, means, horizon)).q
            lines[f"Horizon {horizon}"] = q_values[:, 1] - q_values[:, 0]
        return Curves(
            title=f"The first free choice, after {play_counts[0]} plays of arm 0 and "
            f"{play_counts[1]} of arm 1",
            x_label="Mean payoff of arm 1 minus that of arm 0",
            x=differences,
            y_label="Q of arm 1 minus Q of arm 0",
            lines=lines,
        )

    def _make_state(
        self, play_counts: tuple[int, int], means: Floats, remaining_count: int
    ) -> Arrays:
        """Return the states of a free choice, for `means` of shape (state_count, 2)."""
        return {
            **make_offer_entries(np.ones(means.shape, bool)),
            "step": np.full(len(means), self.task.forced_count),
            "horizon": np.full(len(means), remaining_count),
            "play_count": np.broadcast_to(play_counts, means.shape),
            "payoff_sum": means * play_counts,
        }


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    task, solver_settings = parse_settings(Horizon, settings)
    return HorizonDescription(task, get_solver(task, solver_settings))
