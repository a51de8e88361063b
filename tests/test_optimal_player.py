"""The returns of the optimal player, against its solver's values and against other players."""

from functools import partial
from operator import itemgetter

import numpy as np
import pytest
from scipy import stats

import yoked
from yoked.agents.heuristics import RandomPlayer, UcbPlayer, UcbSettings
from yoked.agents.optimal import OptimalPlayer
from yoked.agents.solvers.base import SolverSettings
from yoked.api.players import build_agent
from yoked.experiment.randomness import RandomStreams, draw_episodes
from yoked.experiment.simulation import play_batch
from yoked.experiment.tasks import get_task_type


def simulate_returns(task_name, settings, player, episode_count=1000, gamma=1.0):
    """Return each episode's return, discounted per tick in a patch and otherwise per trial."""
    task = get_task_type(task_name).parse(settings)
    episodes = range(episode_count)
    columns = play_batch(task, draw_episodes(task, 1, episodes), player, RandomStreams(1, episodes))
    delays = columns["task_time"] * 10 + 4 if task_name == "patch" else columns["trial"]
    return np.bincount(columns["episode"], columns["reward"] * gamma**delays)


def make_optimal_player(**settings):
    return OptimalPlayer(SolverSettings.parse(settings))


def get_max_q(result):
    return max(result["q"])


@pytest.mark.parametrize(
    ("task_name", "settings", "solver_settings", "get_value", "baseline_names"),
    [
        ("bandit", {"horizon": 20}, {}, get_max_q, "ucb thompson gittins model:normative"),
        ("bandit", {"horizon": 9, "arms": 3}, {"gamma": 0.9}, get_max_q, "ucb gittins"),
        ("novelty", {"trials": 220}, {"gamma": 0.95}, get_max_q, "ucb thompson gittins rnn"),
        (
            "restless",
            {"arms": 2, "trials": 120, "low": -99, "high": 199},
            {"gamma": 0.9},
            get_max_q,
            "ucb thompson",
        ),
        ("beads", {"trials": 1}, {}, itemgetter("value_after_first_bead"), "rnn model:threshold"),
        (
            "sampling",
            {"trials": 1, "magnitudes": "20,40,60,80,100,130"},
            {},
            itemgetter("bout_value"),
            "rnn model:threshold",
        ),
        (
            "patch",
            {"block_seconds": 150},
            {"gamma_per_tick": 0.99},
            itemgetter("new_patch_value"),
            "rnn model:threshold",
        ),
    ],
)
def test_optimal_return_matches_its_value_and_bounds_all_baselines(
    task_name, settings, solver_settings, get_value, baseline_names
):
    episode_count = 20_000 if settings.get("trials", 1) == 1 else 3000
    gamma = min([1, *solver_settings.values()])
    simulate_player = partial(
        simulate_returns, task_name, settings, episode_count=episode_count, gamma=gamma
    )
    optimal_returns = simulate_player(make_optimal_player(**solver_settings))
    expected = get_value(yoked.solve(task_name, settings=settings | solver_settings))
    assert optimal_returns.mean() == pytest.approx(expected, abs=4 * stats.sem(optimal_returns))
    for baseline_name in ("random", *baseline_names.split()):
        differences = simulate_player(build_agent(baseline_name, {})) - optimal_returns
        assert differences.mean() <= 4 * stats.sem(differences), baseline_name


@pytest.mark.parametrize(
    ("task_name", "settings"),
    [
        ("restless", {"arms": 2, "trials": 80}),
        ("novelty", {"trials": 80}),
        pytest.param("restless", {"arms": 2}, marks=pytest.mark.slow),
        pytest.param("novelty", {}, marks=pytest.mark.slow),
    ],
)
def test_spline_achieves_most_of_the_exact_gain_over_greedy(task_name, settings):
    simulate_player = partial(simulate_returns, task_name, settings)
    greedy_return = simulate_player(UcbPlayer(UcbSettings(bonus=0))).mean()
    exact_return = simulate_player(make_optimal_player(method="exact")).mean()
    spline_return = simulate_player(make_optimal_player(method="spline")).mean()
    assert spline_return - greedy_return >= 0.8 * (exact_return - greedy_return) > 0


@pytest.mark.parametrize(
    "settings",
    [
        {"horizon": 500},
        {"arms": 10, "horizon": 100},
        {"arms": 4, "horizon": 200, "payoff": "gaussian"},
    ],
)
def test_index_approximation_is_no_worse_than_heuristics(settings):
    optimal_returns = simulate_returns("bandit", settings, make_optimal_player())
    for baseline_name in ("ucb", "thompson"):
        baseline_returns = simulate_returns("bandit", settings, build_agent(baseline_name, {}))
        differences = baseline_returns - optimal_returns
        assert differences.mean() <= 4 * stats.sem(differences), baseline_name


@pytest.mark.parametrize(
    "task_name", ["bandit", "novelty", "beads", "patch", "sampling", "horizon", "reversal"]
)
def test_shipped_network_achieves_most_of_the_optimal_gain_over_random(task_name):
    settings = {"games": 8} if task_name == "horizon" else {}
    simulate_player = partial(simulate_returns, task_name, settings)
    random_return = simulate_player(RandomPlayer()).mean()
    optimal_return = simulate_player(make_optimal_player()).mean()
    network_return = simulate_player(build_agent("rnn", {})).mean()
    assert network_return - random_return >= 0.9 * (optimal_return - random_return) > 0
