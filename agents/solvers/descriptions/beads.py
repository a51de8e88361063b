"""The description of the beads task's solution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from yoked.agents.solvers.beads import BeadsSolver
from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.base import DefaultDescription, Description, parse_settings
from yoked.agents.solvers.registry import get_solver
from yoked.core.errors import YokedError
from yoked.core.settings import Settings
from yoked.experiment.task import Arrays, Bools, Ints
from yoked.experiment.tasks.beads import BLUE, DRAW, ORANGE, Beads


class _State(Settings):
    draws: int = Field(default=1, ge=1)
    """The number of beads drawn."""
    blue: int = Field(default=1, ge=0)
    """How many of them were blue."""
    sequence: str | None = Field(default=None, pattern="^[BObo]+$")
    """Beads in order, as B and O. The values are those where the optimal player stops."""


class BeadsDescription(Description):
    solver: BeadsSolver

    def __init__(self, solver: BeadsSolver) -> None:
        self.solver = solver
        self._max_draw_count = solver.task.max_draws

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        request = _State.parse(state)
        if request.sequence:
            report = self._describe_sequence(request.sequence)
        else:
            self._check_counts(request.draws, request.blue)
            report = self._describe_action_values(_make_state(request.draws, request.blue))
        return report | self._describe_policy()

    def compute_curves(self) -> Curves:
        draw_counts = np.arange(1, self._max_draw_count + 1)
        blue_counts = draw_counts - draw_counts // 3
        q_values = self.solver.compute_values(_make_state(draw_counts, blue_counts)).q
        return Curves(
            title="Every third bead is orange",
            x_label="Beads seen",
            x=draw_counts.astype(float),
            y_label="Q",
            lines={
                "Guess blue": q_values[:, BLUE],
                "Guess orange": q_values[:, ORANGE],
                "Draw": q_values[:, DRAW],
            },
        )

    def _check_counts(self, draw_count: int, blue_count: int) -> None:
        if not blue_count <= draw_count <= self._max_draw_count:
            raise YokedError(
                f"blue must be at most draws, and draws at most {self._max_draw_count}"
            )

    def _describe_sequence(self, sequence: str) -> dict[str, Any]:
        """Describe the state in which the optimal player stops, or else the last one."""
        blue_counts = np.cumsum([bead == "B" for bead in sequence.upper()])
        self._check_counts(len(sequence), blue_counts[-1])
        states = _make_state(np.arange(1, len(sequence) + 1), blue_counts)
        stop_indices = np.flatnonzero(self._find_stopping_states(states)).tolist()
        stop_draw = stop_indices[0] + 1 if stop_indices else None
        draw_count = stop_draw or len(sequence)
        report = self._describe_action_values(_make_state(draw_count, blue_counts[draw_count - 1]))
        return report | {"stop_draw": stop_draw, "q_by_draw": self.solver.compute_values(states).q}

    def _find_stopping_states(self, states: Arrays) -> Bools:
        return np.asarray(self.solver.find_optimal_actions(states)[:, DRAW] == 0)

    def _describe_policy(self) -> dict[str, Any]:
        """Return statistics of the optimal policy, by propagating its distribution over states."""
        # The probability of reaching each blue count without having stopped.
        state_probabilities = np.array([0.5, 0.5])
        mean_draw_count = 0.0
        accuracy = 0.0
        stop_thresholds = []
        for draw_count in range(1, self._max_draw_count + 1):
            blue_counts = np.arange(draw_count + 1)
            draw_counts = np.full_like(blue_counts, draw_count)
            is_stop = self._find_stopping_states(_make_state(draw_counts, blue_counts))
            count_differences = np.abs(2 * blue_counts - draw_count)
            stop_thresholds.append(min(count_differences[is_stop].tolist(), default=None))

            urn_probabilities = self.solver.blue_urn_probabilities[draw_count, blue_counts]
            correct_probabilities = np.maximum(urn_probabilities, 1 - urn_probabilities)
            mean_draw_count += draw_count * state_probabilities @ is_stop
            accuracy += (state_probabilities * is_stop) @ correct_probabilities

            continuing_mass = state_probabilities * ~is_stop
            bead_probabilities = self.solver.blue_bead_probabilities[draw_count, blue_counts]
            blue_mass = continuing_mass * bead_probabilities
            state_probabilities = np.r_[continuing_mass - blue_mass, 0] + np.r_[0, blue_mass]
        return {
            "value_after_first_bead": self.solver.compute_values(_make_state(1, 1)).q.max(),
            "mean_draws": mean_draw_count,
            "accuracy": accuracy,
            "stop_lead_by_draw": stop_thresholds,
        }


def _make_state(draw_counts: Ints | int, blue_counts: Ints | int) -> Arrays:
    return {"draws": np.atleast_1d(draw_counts), "blue": np.atleast_1d(blue_counts)}


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    task, solver_settings = parse_settings(Beads, settings)
    solver = get_solver(task, solver_settings)
    if isinstance(solver, BeadsSolver):
        return BeadsDescription(solver)
    return DefaultDescription(task, solver)
