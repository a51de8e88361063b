"""The claims of Averbeck (2015) about the stationary bandit."""

import numpy as np

from yoked.agents.solvers.curves import Curves
from yoked.api.solve import solve
from yoked.replication.claims.base import (
    LOSS,
    WIN,
    Claim,
    Section,
    accumulate_counts,
    compute_bernoulli_values,
    format_numbers,
    is_increasing,
)

_ARM_CONTRAST = [1, -1]
"""The weights that give the first arm's value minus the second's."""


def make_bandit_section() -> Section:
    sequence_claim, sequence_panel = _check_outcome_sequence()
    horizon_claim, horizon_panel = _check_horizon_effect()
    late_loss_claim, late_loss_panel = _check_late_loss()
    return Section(
        "Stationary bandit",
        [_check_prior_effect(), sequence_claim, horizon_claim, late_loss_claim],
        [sequence_panel, horizon_panel, late_loss_panel],
    )


def _check_prior_effect() -> Claim:
    initial_counts = accumulate_counts(2, [])
    values = compute_bernoulli_values("bandit", initial_counts, horizon=8, priors="[[1,1],[2,2]]")
    mean_rewards = values.q[0] / 8
    is_confirmed = np.allclose(mean_rewards, [0.585, 0.575], atol=5e-4)
    return Claim(
        "Figure 1",
        "Over eight trials, starting with the arm of prior (1, 1) earns 0.585 a trial, and "
        "with that of prior (2, 2) 0.575.",
        {f"Q/8 is {format_numbers(mean_rewards)}": is_confirmed},
    )


def _check_outcome_sequence() -> tuple[Claim, Curves]:
    pulls = [(arm, outcome) for arm in (0, 1) for outcome in (WIN, LOSS) for _ in range(3)]
    values = compute_bernoulli_values("bandit", accumulate_counts(2, pulls))
    q_differences = values.q @ _ARM_CONTRAST
    future_differences = values.fev @ _ARM_CONTRAST
    q_after_wins = q_differences[1:4]
    future_after_wins = future_differences[1:4]
    q_after_losses = q_differences[[4, 6]]
    claim = Claim(
        "Figure 2A",
        "An arm that wins three times leads despite its smaller future value. The untried arm "
        "takes over after the first loss, and leads when the immediate values are equal.",
        {
            f"leads on trials 2 to 4: {format_numbers(q_after_wins)}": all(q_after_wins > 0),
            f"future values there: {format_numbers(future_after_wins)}": all(future_after_wins < 0),
            f"leads on trials 5 and 7: {format_numbers(q_after_losses)}": all(q_after_losses < 0),
        },
    )
    panel = Curves(
        title="Three wins, then three losses, on each arm in turn",
        x_label="Trial",
        x=np.arange(1.0, 14),
        y_label="Lead of arm 1",
        lines={
            "Q": q_differences,
            "Immediate value": q_differences - future_differences,
            "Future value": future_differences,
        },
    )
    return claim, panel


def _check_horizon_effect() -> tuple[Claim, Curves]:
    horizons = [10, 25, 50, 100, 150, 200]
    state = {"counts": [[3, 0], [0, 0]]}
    bonuses = [
        solve("bandit", settings={"horizon": horizon}, state=state)["bonus"][1]
        for horizon in horizons
    ]
    finding = f"at {format_numbers(horizons)} trials: {format_numbers(bonuses)}"
    claim = Claim(
        "Figure 2B",
        "The untried arm's bonus grows with the horizon.",
        {finding: is_increasing(bonuses)},
    )
    panel = Curves(
        title="After three wins on the other arm",
        x_label="Horizon",
        x=np.array(horizons),
        y_label="Bonus of the untried arm",
        lines={"": np.array(bonuses)},
    )
    return claim, panel


def _check_late_loss() -> tuple[Claim, Curves]:
    pulls = [(0, WIN)] * 15 + [(0, LOSS)]
    values = compute_bernoulli_values("bandit", accumulate_counts(2, pulls))
    q_differences = values.q @ _ARM_CONTRAST
    claim = Claim(
        "Figure 2C",
        "An arm that first loses on trial 16 keeps its lead.",
        {f"its lead is then {format_numbers(q_differences[-1:])}": q_differences[-1] > 0},
    )
    panel = Curves(
        title="Fifteen wins, then a loss",
        x_label="Trial",
        x=np.arange(1.0, 18),
        y_label="Lead of arm 1's Q",
        lines={"": q_differences},
    )
    return claim, panel
