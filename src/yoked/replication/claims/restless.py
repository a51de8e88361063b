"""The claims of Averbeck (2015) about the restless bandit."""

from collections.abc import Sequence

import numpy as np

from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.normal import NormalDescription
from yoked.agents.solvers.restless import RestlessSolver
from yoked.experiment.kalman import KalmanFilter
from yoked.experiment.task import Floats
from yoked.experiment.tasks.restless import Restless
from yoked.replication.claims.base import Claim, Section, format_numbers, is_increasing

_DISCOUNTS = (0.9, 0.99)
_TRIAL_COUNT = 200


class _TenPointSolver(RestlessSolver):
    """Integrates over the next payoff at ten points within two SDs, as the paper does."""

    def compute_transition_matrix(self, variance: float) -> Floats:
        grid = self.difference_grid
        z_scores = np.linspace(-2, 2, 10)
        next_differences = self.task.decay * grid[:, None] + np.sqrt(variance) * z_scores
        next_differences = next_differences.clip(grid[0], grid[-1])
        # Linear interpolation onto the grid, shape (grid_size, 10, grid_size).
        distances = np.abs(next_differences[..., None] - grid) / (grid[1] - grid[0])
        interpolation_weights = (1 - distances).clip(0)
        densities = np.exp(-z_scores * z_scores / 2)
        return np.asarray(np.average(interpolation_weights, axis=1, weights=densities))


def make_restless_section() -> Section:
    task = Restless(arms=2)
    solvers = [RestlessSolver(task, gamma) for gamma in _DISCOUNTS]
    uncertainty_claim, uncertainty_panel = _check_uncertainty_value(solvers)
    revisit_claim, revisit_panel = _check_revisits(solvers)
    variance_claim, variance_panel = _check_variance_growth(task)
    return Section(
        "Restless bandit with two arms",
        [uncertainty_claim, revisit_claim, _check_quadrature(solvers), variance_claim],
        [uncertainty_panel, revisit_panel, variance_panel],
    )


def _check_uncertainty_value(solvers: Sequence[RestlessSolver]) -> tuple[Claim, Curves]:
    second_sds = np.linspace(3, 15, 13)
    first_sds = np.full_like(second_sds, 4.0)
    sds = np.column_stack([first_sds, second_sds])
    state = {"means": np.full_like(sds, 50.0), "sds": sds}
    added_values = {}
    for solver in solvers:
        state_values = solver.compute_values(state).q.max(axis=1)
        added_values[f"γ = {solver.gamma}"] = state_values - state_values[0]
    gains = [values[-1] for values in added_values.values()]
    finding = f"an SD of 15 for one of 3 adds {format_numbers(gains)} at γ = 0.9, 0.99"
    claim = Claim(
        "Figure 4A and B",
        "Uncertainty adds value, and more so at a higher discount.",
        {finding: is_increasing([0, *gains])},
    )
    panel = Curves(
        title="Both means are 50; the first SD is 4",
        x_label="SD of the second arm",
        x=second_sds,
        y_label="Added value",
        lines=added_values,
    )
    return claim, panel


def _check_revisits(solvers: Sequence[RestlessSolver]) -> tuple[Claim, Curves]:
    state = {"sds": [4, 4], "fixed_payouts": [45, 55]}
    pull_counts = {}
    for solver in solvers:
        choices = NormalDescription(solver.task, solver).describe_state(state)["choices"]
        pull_counts[f"γ = {solver.gamma}"] = np.cumsum(np.equal(choices, 0))
    totals = [counts[-1] for counts in pull_counts.values()]
    finding = f"pulls in {_TRIAL_COUNT} trials: {format_numbers(totals)} at γ = 0.9, 0.99"
    claim = Claim(
        "Figure 4C to F",
        "The worse arm is revisited again and again, more often at a higher discount.",
        {finding: is_increasing([2, *totals])},
    )
    panel = Curves(
        title="The arms always pay 45 and 55",
        x_label="Trial",
        x=np.arange(1.0, _TRIAL_COUNT + 1),
        y_label="Pulls of the worse arm",
        lines=pull_counts,
    )
    return claim, panel


def _check_quadrature(solvers: Sequence[RestlessSolver]) -> Claim:
    exact_points = [_find_indifference_point(solver) for solver in solvers]
    approximate_points = [
        _find_indifference_point(_TenPointSolver(solver.task, solver.gamma)) for solver in solvers
    ]
    finding = (
        f"SDs of 4 and 10 balance at leads of {format_numbers(approximate_points)}, "
        f"not {format_numbers(exact_points)}"
    )
    return Claim(
        "Methods",
        "Ten points within two SDs integrate the payoff with minimal error (here: under 2%).",
        {finding: np.allclose(approximate_points, exact_points, rtol=0.02)},
    )


def _find_indifference_point(solver: RestlessSolver) -> float:
    """Return the difference in means at which arms with SDs of 4 and 10 have equal values."""
    description = NormalDescription(solver.task, solver)
    return float(description.describe_state({"sds": [4, 10]})["indifference_lead"])


def _check_variance_growth(task: Restless) -> tuple[Claim, Curves]:
    belief = KalmanFilter(
        mean=np.zeros(1),
        variance=np.full(1, 16.0),
        noise_sd=4,
        drift_sd=task.drift_sd,
        decay=task.decay,
        center=0,
    )
    variances = np.empty(_TRIAL_COUNT)
    for trial in range(_TRIAL_COUNT):
        variances[trial] = belief.variance.item()
        belief.update(is_chosen=np.zeros(1, bool), reward=np.zeros(1))
    increments = np.diff(variances)[[0, -1]]
    is_linear = np.ptp(increments) < increments[0] / 10
    claim = Claim(
        "Methods",
        "An unobserved arm's variance grows linearly.",
        {f"its first and its 200th step are {format_numbers(increments)}": is_linear},
    )
    panel = Curves(
        title="An arm that is never chosen",
        x_label="Trial",
        x=np.arange(1.0, _TRIAL_COUNT + 1),
        y_label="Variance",
        lines={"": variances},
    )
    return claim, panel
