"""The solvers' values, against reference cases and brute force."""

import json
from functools import cache

import numpy as np
import pytest

import yoked

from helpers import (
    TASK_NAMES,
    get_error_message,
    get_shared_path,
    run_command,
    start_command,
    wait_for_exit,
)

# The test files of horizon and reversal compare their solvers with brute force instead.
REFERENCE_TASK_NAMES = [
    name for name in [*TASK_NAMES, "gittins", "patch_mvt"] if name not in ("horizon", "reversal")
]


def read_reference_cases(task, *, has_large_table):
    all_cases = json.loads(get_shared_path("reference/normative.json").read_text())["cases"]
    assert len(all_cases) == 115
    return [
        case
        for case in all_cases
        if case["task"] == task and (case["params"].get("count_cap", 0) > 20) == has_large_table
    ]


@pytest.mark.parametrize(
    ("task", "has_large_table"),
    [
        *((task, False) for task in REFERENCE_TASK_NAMES),
        pytest.param("novelty", True, marks=pytest.mark.slow),
    ],
)
def test_values_match_reference_cases(task, has_large_table):
    cases = read_reference_cases(task, has_large_table=has_large_table)
    assert cases
    for case in cases:
        settings = case["params"] | ({"arms": 2} if task == "restless" else {})
        result = yoked.solve(task, settings=settings, state=case["state"])
        for name, expected in case["expected"].items():
            np.testing.assert_allclose(
                np.array(result[name], float),
                np.array(expected, float),
                rtol=0,
                atol=case["abs_tol"][name],
                err_msg=case["id"],
            )


def test_three_arms_with_unequal_priors_match_naive_recursion():
    priors = [[1, 1], [2, 3], [0.5, 0.7]]
    horizon = 6
    gamma = 0.9

    @cache
    def compute_q_values(counts):
        q_values = []
        for arm, (win_count, loss_count) in enumerate(counts):
            alpha, beta = priors[arm]
            win_probability = (win_count + alpha) / (win_count + loss_count + alpha + beta)
            outcomes = [
                (win_probability, 3, (win_count + 1, loss_count)),
                (1 - win_probability, -1, (win_count, loss_count + 1)),
            ]
            q_value = 0
            for probability, payoff, arm_counts in outcomes:
                next_counts = (*counts[:arm], arm_counts, *counts[arm + 1 :])
                is_terminal = np.sum(next_counts) >= horizon
                next_value = 0 if is_terminal else max(compute_q_values(next_counts))
                q_value += probability * (payoff + gamma * next_value)
            q_values.append(q_value)
        return q_values

    settings = {"priors": priors, "horizon": horizon, "gamma": gamma, "win": 3, "loss": -1}
    for counts in (((0, 0), (0, 0), (0, 0)), ((1, 0), (0, 2), (0, 0))):
        result = yoked.solve("bandit", settings=settings, state={"counts": counts})
        assert result["q"] == pytest.approx(compute_q_values(counts), abs=1e-12)


@pytest.mark.parametrize("preset", ["leheron-rich", "constantino-long"])
def test_patch_reward_rate_matches_the_best_threshold(preset):
    """Simulate patches from the published definitions, and try every leaving threshold."""
    if preset == "leheron-rich":
        initial_rates = np.repeat([32.5, 45, 57.5], [2, 3, 5])[:, None]
        harvests = -np.diff(initial_rates * np.exp(-0.075 * np.arange(61))) / 0.075
        expected_harvests = harvests
        harvest_seconds = 1
        travel_seconds = 6
    else:
        rng = np.random.default_rng(0)
        patch_count = 100_000
        factors = rng.beta(14.909, 2.033, (patch_count, 20))
        factors[:, 0] = rng.normal(10, 1, patch_count)
        harvests = factors.cumprod(axis=1)
        later_means = harvests[:, :-1] * 14.909 / 16.942
        expected_harvests = np.column_stack([np.full(patch_count, np.inf), later_means])
        harvest_seconds = 3
        travel_seconds = 12
    reward_rates = []
    for threshold in np.linspace(0.2, 0.6, 60) * harvests[:, 0].mean():
        is_harvested = expected_harvests > threshold
        total_seconds = harvest_seconds * is_harvested.sum() + travel_seconds * len(harvests)
        reward_rates.append((harvests * is_harvested).sum() / total_seconds)
    result = yoked.solve("patch", settings={"preset": preset})
    assert result["reward_per_tick"] == pytest.approx(max(reward_rates), rel=2e-3)


def test_values_of_recorded_decisions_match_reference(tmp_path):
    path = tmp_path / "one.csv"
    path.write_text("id,choice,reward\na,1,1\na,1,1\na,1,1\na,1,0\na,1,0\na,2,1\n")
    table = yoked.values(yoked.import_records(path, task="bandit", settings={"horizon": 50}))
    assert table["given_up"][:5].tolist() == pytest.approx([0, 0, 0, 0, 0.018658], abs=1e-6)
    assert table["bonus"][3] == pytest.approx(-0.120017, abs=1e-6)


def test_solve_command_prints_json_and_writes_a_plot(tmp_path):
    state = '{"draws": 1, "blue": 1}'
    plot_path = tmp_path / "q.svg"
    output = run_command("solve", "beads", "--state", state, "--json", "--plot", plot_path)
    assert json.loads(output)["q"] == pytest.approx([0.6, 0.4, 0.715135], abs=1e-6)
    assert "Guess blue" in plot_path.read_text()


@pytest.mark.parametrize(
    ("task", "name", "value"), [("bandit", "horizon", 5000), ("novelty", "count_cap", 500)]
)
def test_solve_command_rejects_an_oversized_state_space(task, name, value):
    process = start_command("solve", task, "--set", f"{name}={value}")
    message = get_error_message(wait_for_exit(process))
    assert "GiB" in message
    assert f"lower {name}" in message
