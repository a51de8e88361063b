"""The claims of Averbeck (2015) about patch leaving."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.registry import build_description
from yoked.api.solve import solve
from yoked.experiment.tasks.patch import Patch
from yoked.replication.claims.base import Claim, Section, format_numbers, is_increasing

_DISCOUNT_SETTINGS = {"gamma_per_tick": 0.99}
_DISCOUNT_LABEL = "γ = 0.99 a tick"


def make_patch_section() -> Section:
    state = {"reward": 160}
    discounted_solution = solve("patch", settings=_DISCOUNT_SETTINGS, state=state)
    undiscounted_solution = solve("patch", state=state)
    fixed_delay_solution = solve("patch_mvt", state=state)
    claims = [
        _check_discounted_stays(discounted_solution),
        _check_current_delay(undiscounted_solution),
        _check_fixed_delay(fixed_delay_solution),
    ]

    harvest_panel = Curves(
        title="How long to stay",
        x_label="Ticks of travel",
        x=np.array(Patch().travel_ticks, float),
        y_label="Harvests",
        lines={
            _DISCOUNT_LABEL: np.array(discounted_solution["harvests_by_delay"]),
            "No discount": np.array(undiscounted_solution["harvests_by_delay"]),
            "No discount, one delay throughout": np.array(
                fixed_delay_solution["harvests_by_delay"]
            ),
        },
    )
    panels = [
        _make_value_panel(_DISCOUNT_LABEL, _DISCOUNT_SETTINGS),
        _make_value_panel("No discount: the three lines are one", {}),
        harvest_panel,
    ]
    return Section("Patch leaving", claims, panels)


def _check_discounted_stays(solution: Mapping[str, Any]) -> Claim:
    harvest_counts = solution["harvests_by_delay"]
    return Claim(
        "Figure 6B to D",
        "With discounting, longer delays mean longer stays.",
        {f"harvests: {format_numbers(harvest_counts)}": is_increasing(harvest_counts[::5])},
    )


def _check_current_delay(solution: Mapping[str, Any]) -> Claim:
    value_range = np.ptp(solution["stay_minus_leave_by_delay"])
    harvest_range = np.ptp(solution["harvests_by_delay"])
    return Claim(
        "Figure 6E and F",
        "Without discounting, the value of staying over leaving ignores the current delay.",
        {f"it varies by {value_range:.6f}, and harvests by {harvest_range}": value_range < 1e-9},
    )


def _check_fixed_delay(solution: Mapping[str, Any]) -> Claim:
    harvest_counts = solution["harvests_by_delay"]
    finding = f"harvests, if one delay holds throughout: {format_numbers(harvest_counts)}"
    return Claim(
        "Text",
        "Foragers who do not discount ignore travel time.",
        {finding: np.ptp(harvest_counts) == 0},
    )


def _make_value_panel(title: str, settings: Mapping[str, float]) -> Curves:
    return build_description("patch", settings).compute_curves()._replace(title=title)
