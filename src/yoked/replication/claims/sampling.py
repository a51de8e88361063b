"""The claims of Averbeck (2015) about foraging by sampling."""

import numpy as np

from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.registry import build_description
from yoked.api.solve import solve
from yoked.replication.claims.base import Claim, Section

_MAGNITUDES = [20, 40, 60, 80, 100, 130]
_REDRAW_COST = -7


def make_sampling_section() -> Section:
    claims = [_check_constant_threshold(), _check_free_redraws()]
    panels = [_make_panel("A redraw costs 7", _REDRAW_COST), _make_panel("Redraws are free", 0)]
    return Section("Foraging by sampling", claims, panels)


def _check_constant_threshold() -> Claim:
    solution = solve("sampling", settings={"magnitudes": _MAGNITUDES, "cost": _REDRAW_COST})
    thresholds = np.array(solution["q_sample_by_offer"], float)
    is_constant = np.abs(thresholds - thresholds[0]) < 1e-3
    offer_count = np.argmin(is_constant)
    finding = f"it is {thresholds[0]:.3f} through offer {offer_count} of 60"
    return Claim(
        "Figure 7B",
        "Until the deadline nears, the value of a redraw is a constant threshold.",
        {finding: offer_count > len(thresholds) / 2},
    )


def _check_free_redraws() -> Claim:
    solution = solve("sampling", settings={"magnitudes": _MAGNITUDES, "cost": 0})
    thresholds = np.array(solution["q_sample_by_offer"], float)
    second_best_value = sorted(solution["pair_values"])[-2]
    offer_count = np.argmin(thresholds > second_best_value)
    return Claim(
        "Text",
        "If redraws are free, only the best pair is accepted until the deadline nears.",
        {f"that is so through offer {offer_count} of 60": offer_count > len(thresholds) / 2},
    )


def _make_panel(title: str, cost: float) -> Curves:
    description = build_description("sampling", {"magnitudes": _MAGNITUDES, "cost": cost})
    return description.compute_curves()._replace(title=title)
