"""The description of one arm's Gittins index."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.base import Description
from yoked.agents.solvers.gittins import GittinsSettings, GittinsSolver
from yoked.core.settings import Positive, Settings


class _State(Settings):
    alpha: Positive = 1.0
    """The prior's alpha plus the observed wins."""
    beta: Positive = 1.0
    """The prior's beta plus the observed losses."""


class GittinsDescription(Description):
    solver: GittinsSolver

    def __init__(self, solver: GittinsSolver) -> None:
        self.solver = solver

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        request = _State.parse(state)
        alpha = np.array([request.alpha])
        beta = np.array([request.beta])
        values = self.solver.compute_values({"alpha": alpha, "beta": beta})
        return {
            "q": values.q[0],
            "iev": values.iev[0],
            "fev": values.fev[0],
            "index": self.solver.indices.get_indices(alpha, beta).item(),
        }

    def compute_curves(self) -> Curves:
        concentrations = np.arange(2.0, 31)
        lines = {}
        for mean in (0.75, 0.5, 0.25):
            alpha = mean * concentrations
            beta = (1 - mean) * concentrations
            lines[f"Mean {mean}"] = self.solver.indices.get_indices(alpha, beta)
        return Curves(
            title="The index falls to the mean with experience",
            x_label="α + β",
            x=concentrations,
            y_label="Index",
            lines=lines,
        )


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    return GittinsDescription(GittinsSolver(GittinsSettings.parse(settings).gamma))
