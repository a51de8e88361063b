"""The claims of Averbeck (2015) about the beads task."""

import numpy as np

from yoked.agents.solvers.base import TIE_TOLERANCE
from yoked.agents.solvers.beads import BeadsSolver
from yoked.agents.solvers.curves import Curves
from yoked.api.solve import solve
from yoked.experiment.tasks.beads import DRAW, Beads
from yoked.replication.claims.base import Claim, Section, format_numbers

_SEQUENCE = "BBOBOBOOBOBB"
_ACTION_NAMES = ("Guess blue", "Guess orange", "Draw")


def make_beads_section() -> Section:
    cost_claim, panels = _check_cost_effect()
    return Section("Beads", [cost_claim, _check_free_draws()], panels)


def _check_cost_effect() -> tuple[Claim, list[Curves]]:
    stop_draws = []
    panels = []
    for cost in (-0.005, -0.025):
        solution = solve("beads", settings={"cost": cost}, state={"sequence": _SEQUENCE})
        stop_draws.append(solution["stop_draw"])
        q_values = np.array(solution["q_by_draw"], float)
        panel = Curves(
            title=f"Each further bead costs {-cost}",
            x_label="Beads seen",
            x=np.arange(1.0, len(_SEQUENCE) + 1),
            y_label="Q",
            lines=dict(zip(_ACTION_NAMES, q_values.T, strict=True)),
        )
        panels.append(panel)
    claim = Claim(
        "Figure 5",
        "One sequence ends at bead 11 at a low cost, and at bead 2 at a high one. (The paper "
        f"omits its sequence; ours is {_SEQUENCE}.)",
        {f"it ends at beads {format_numbers(stop_draws)}": stop_draws == [11, 2]},
    )
    return claim, panels


def _check_free_draws() -> Claim:
    task = Beads(cost=0)
    blue_counts, draw_counts = np.triu_indices(task.max_draws)
    # The first pair, with no beads drawn, is not a state.
    state = {"draws": draw_counts[1:], "blue": blue_counts[1:]}
    q_values = BeadsSolver(task).compute_values(state).q
    draw_advantages = q_values[:, DRAW] - q_values[:, :DRAW].max(axis=1)
    worse_count = np.count_nonzero(draw_advantages < -TIE_TOLERANCE)
    not_better_count = np.count_nonzero(draw_advantages <= TIE_TOLERANCE)
    return Claim(
        "Text",
        "If beads are free, it is best to draw them all.",
        {
            f"drawing is worse in {worse_count} of {len(q_values)} states": worse_count == 0,
            f"it is no better in {not_better_count} of them": not_better_count == 0,
        },
    )
