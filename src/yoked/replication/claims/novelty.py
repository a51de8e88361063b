"""The claims of Averbeck (2015) about the novelty bandit."""

import numpy as np

from yoked.agents.solvers.curves import Curves
from yoked.experiment.task import Floats
from yoked.replication.claims.base import (
    WIN,
    Claim,
    Section,
    accumulate_counts,
    compute_bernoulli_values,
    format_numbers,
    is_increasing,
)

_STATES = {"unequal": [[0, 0], [4, 1], [1, 3]], "equal": [[0, 0], [2, 2], [2, 2]]}
"""The outcome counts of a new option and of two alternatives, which are unequal or equal."""


def make_novelty_section() -> Section:
    future_value_claim, future_value_panel = _check_future_values()
    bonus_claim, bonus_panels = _check_bonuses()
    return Section(
        "Novelty bandit",
        [future_value_claim, bonus_claim],
        [future_value_panel, _make_horizon_panel(), *bonus_panels],
    )


def _check_future_values() -> tuple[Claim, Curves]:
    future_values = compute_bernoulli_values("novelty", accumulate_counts(3, [(0, WIN)] * 8)).fev
    winning_values = future_values[:, 0]
    untried_values = future_values[:, 1]
    min_advantage = (untried_values - winning_values)[1:].min()

    # The states before and after the first option is replaced.
    replacement_counts = [[[2, 2], [2, 2], [2, 2]], _STATES["equal"]]
    advantages = compute_bernoulli_values("novelty", replacement_counts).fev @ [1, -0.5, -0.5]

    sampled_values_text = format_numbers(untried_values[::4])
    claim = Claim(
        "Figure 3A to D",
        "Wins on one option lift every future value, untried options have the larger one, and "
        "a replacement lifts an option's. (The paper omits its script; the states are ours.)",
        {
            f"after 0, 4 and 8 wins: {sampled_values_text}": is_increasing(future_values.T),
            f"the untried lead by at least {format_numbers([min_advantage])}": min_advantage > 0,
            f"a replacement adds {format_numbers(np.diff(advantages))}": is_increasing(advantages),
        },
    )
    panel = Curves(
        title="A run of wins on one option",
        x_label="Wins",
        x=np.arange(9.0),
        y_label="Future value",
        lines={"The winning option": winning_values, "An untried one": untried_values},
    )
    return claim, panel


def _check_bonuses() -> tuple[Claim, list[Curves]]:
    discounts = np.array([0.8, 0.95, 0.99])
    rates = np.array([0.01, 0.05, 0.2])
    bonuses_by_discount = _compute_bonuses("gamma", discounts)
    bonuses_by_rate = _compute_bonuses("replace_prob", rates)
    findings: dict[str, bool | np.bool_] = {}
    for name, bonuses in bonuses_by_discount.items():
        findings[f"by discount, {name} rivals: {format_numbers(bonuses)}"] = is_increasing(bonuses)
    for name, bonuses in bonuses_by_rate.items():
        findings[f"by rate, {name} rivals: {format_numbers(bonuses)}"] = is_increasing(-bonuses)
    claim = Claim(
        "Figure 3F",
        "A new option's bonus rises with the discount (0.8, 0.95, 0.99), and falls with the "
        "rate of replacement (0.01, 0.05, 0.2).",
        findings,
    )
    title = "Against unequal and equal rivals"
    y_label = "Bonus of a new option"
    panels = [
        Curves(title, "Discount γ", discounts, y_label, bonuses_by_discount),
        Curves(title, "Rate of replacement", rates, y_label, bonuses_by_rate),
    ]
    return claim, panels


def _compute_bonuses(setting_name: str, setting_values: Floats) -> dict[str, Floats]:
    """Return the new option's bonus over the second option in each state, per setting value."""
    bonus_rows = []
    for setting_value in setting_values:
        settings = {setting_name: setting_value}
        values = compute_bernoulli_values("novelty", list(_STATES.values()), **settings)
        bonus_rows.append(values.fev @ [1, -1, 0])
    return dict(zip(_STATES, np.array(bonus_rows).T, strict=True))


def _make_horizon_panel() -> Curves:
    discounts = np.linspace(0.5, 0.99, 50)
    return Curves(
        title="The effective horizon, −1 / ln γ",
        x_label="Discount γ",
        x=discounts,
        y_label="Trials",
        lines={"": -1 / np.log(discounts)},
    )
