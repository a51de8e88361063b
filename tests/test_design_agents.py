"""Agents in the designs of `bandit` and `restless`, against independent values."""

from functools import cache
from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from design_settings import DESIGNS, for_each_design

import yoked
from yoked.agents.beliefs import make_initial_belief
from yoked.agents.solvers.registry import get_solver
from yoked.experiment.tasks import TASKS
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.restless import Restless
from yoked.gym import TaskEnv

from helpers import simulate_records


def enumerate_q_values(task, gamma):
    """Return Q as a function of each arm's (wins, losses), by enumerating offers and outcomes."""
    arms = range(task.arms)
    subsets = list(combinations(arms, task.offer_size or task.arms))

    @cache
    def compute_q(counts, arm):
        wins, losses = counts[arm]
        probability = (wins + 1) / (wins + losses + 2)
        after_win = compute_value((*counts[:arm], (wins + 1, losses), *counts[arm + 1 :]))
        after_loss = compute_value((*counts[:arm], (wins, losses + 1), *counts[arm + 1 :]))
        return probability * (1 + gamma * after_win) + (1 - probability) * gamma * after_loss

    def compute_value(counts):
        trial = sum(map(sum, counts))
        if trial == task.horizon:
            return 0
        if trial < task.forced_trials and not task.offer_size:
            due_arms = [arm for arm in arms if sum(counts[arm]) == trial // task.arms]
            return fmean(compute_q(counts, arm) for arm in due_arms)
        forced_value = fmean(compute_q(counts, arm) for arm in arms)
        free_value = fmean(max(compute_q(counts, arm) for arm in subset) for subset in subsets)
        forced_rate = 1 if trial < task.forced_trials else task.forced_rate
        return forced_rate * forced_value + (1 - forced_rate) * free_value

    return compute_q


@pytest.mark.parametrize("gamma", [1, 0.9])
@pytest.mark.parametrize(
    "settings",
    [
        {"forced_trials": 4},
        {"forced_rate": 0.4},
        {"offer_size": 2},
        {"offer_size": 2, "forced_trials": 3, "forced_rate": 0.2},
    ],
)
def test_exact_values_match_enumeration(settings, gamma):
    settings = {"arms": 3, "horizon": 7, **settings}
    compute_q = enumerate_q_values(Bandit(**settings), gamma)
    for counts in [((0, 0), (0, 0), (0, 0)), ((1, 0), (0, 1), (1, 1))]:
        report = yoked.solve(
            "bandit", settings=settings | {"gamma": gamma}, state={"counts": counts}
        )
        assert report["exact"]
        assert report["q"] == pytest.approx([compute_q(counts, arm) for arm in range(3)], abs=1e-12)


def test_optimal_player_earns_the_computed_value(tmp_path):
    settings = {"arms": 3, "horizon": 6, "offer_size": 2, "forced_trials": 1, "forced_rate": 0.2}
    records = simulate_records(tmp_path, "bandit", "optimal", settings=settings, episodes=8000)
    expected = fmean(yoked.solve("bandit", settings=settings)["q"])
    assert records["reward"].sum() / 8000 == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("name", ["pairs", "safe", "noise", "walk", "probabilities"])
def test_approximation_is_declared_and_exact_method_is_refused(name):
    task_name, settings = DESIGNS[name]
    assert not yoked.solve(task_name, settings=settings)["exact"]
    with pytest.raises(yoked.YokedError, match="method=auto"):
        yoked.solve(task_name, settings=settings | {"method": "exact"})


def test_simplified_tasks_are_declared():
    assert "priors" in get_solver(Bandit(win_probabilities=(0.8, 0.2))).approximation
    assert "forced" in get_solver(Restless(arms=2, forced_trials=2)).approximation


def test_index_prefers_to_sample_a_safe_arm():
    settings = {"preset": "gershman2019-safe"}
    assert yoked.solve("bandit", settings=settings, state={"safe": [True, False]})["bonus"][0] > 0


def test_kalman_belief_reads_the_safe_arms():
    task = Bandit.parse({"preset": "gershman2019-safe"})
    belief = make_initial_belief(task, 1)
    observation = task.example_observation._replace(shown={"safe": np.array([[True, False]])})
    for arm in range(2):
        belief.update_from_observation(observation)
        belief.observe(yoked.Outcome(np.array([arm]), np.array([17.0]), {}))
    assert belief.mean[:, 0] == pytest.approx([17, 17 * 100 / 136])
    assert belief.variance[:, 0] == pytest.approx([0, 100 * 36 / 136])


@pytest.mark.parametrize("settings", [{}, {"drift_sd": 0.005}, {"decay": 0.8, "center": 0.3}])
def test_belief_about_drifting_probabilities_matches_rejection_sampling(settings):
    task = Restless.parse({"payoff": "bernoulli", "arms": 2, "trials": 5, **settings})
    rewards = [1, 1, 0, 1]
    world = task.draw(np.random.default_rng(0), 200_000)
    samples = world["means"][(world["payoffs"][:, :4, 0] == rewards).all(axis=1), 4]
    belief = make_initial_belief(task, 1)
    for reward in rewards:
        belief.observe(yoked.Outcome(np.array([0]), np.array([reward], float), {}))
    assert belief.mean[:, 0] == pytest.approx(samples.mean(axis=0), abs=0.01)
    assert belief.variance[:, 0] ** 0.5 == pytest.approx(samples.std(axis=0), abs=0.01)
    quantiles = belief.compute_quantiles(np.full((2, 1), 0.3))[:, 0]
    assert quantiles == pytest.approx(np.quantile(samples, 0.3, axis=0), abs=0.015)


@for_each_design
def test_learning_agents_beat_chance_with_legal_choices(task_name, settings, tmp_path):
    players = ["random", "ucb", "thompson", "optimal"]
    if TASKS.get(task_name).parse(settings).payoff == "bernoulli" and task_name == "bandit":
        players.append("gittins")
    chance_reward, *rewards = (
        simulate_records(tmp_path / player, task_name, player, settings=settings, episodes=600)[
            "reward"
        ].mean()
        for player in players
    )
    assert min(rewards) > chance_reward


@for_each_design
def test_partner_gets_the_design_and_payoffs_of_the_source(task_name, settings, tmp_path):
    records = simulate_records(tmp_path / "a", task_name, settings=settings, episodes=2)
    partners = simulate_records(tmp_path / "b", task_name, "ucb", seed=1, yoke=tmp_path / "a")
    pattern = "^(offered_|forced|side_|safe_|payoff_)"
    np.testing.assert_array_equal(partners.filter(regex=pattern), records.filter(regex=pattern))


@for_each_design
def test_network_trains_and_plays(task_name, settings, tmp_path):
    path = tmp_path / "network.safetensors"
    recipe_settings = {"updates": 2, "batch": 8, "training_trials": 10}
    yoked.train(task_name, recipe="explorer", settings=settings | recipe_settings, out=path)
    records = simulate_records(tmp_path / "out", task_name, f"rnn:{path}", settings=settings)
    assert not records["missed"].any()
    assert np.isfinite(records["value"]).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"safe_rate": 0.5}, "without safe arms"), ({"payoff": "bernoulli"}, "payoff=gaussian")],
)
def test_shipped_network_refuses_before_writing(settings, message, tmp_path):
    with pytest.raises(yoked.YokedError, match=f"{message}.*yoked train"):
        simulate_records(tmp_path / "out", "restless", "rnn", settings=settings)
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


@pytest.mark.parametrize("task_name", ["bandit", "restless"])
def test_shipped_network_plays_forced_trials_with_a_warning(task_name, tmp_path, capsys):
    records = simulate_records(tmp_path, task_name, "rnn", settings={"forced_trials": 4})
    assert records["action"][:4].value_counts().nunique() == 1
    assert "do not see the offer" in capsys.readouterr().err


def test_action_mask_is_the_offer_and_an_illegal_action_is_a_miss():
    environment = TaskEnv("restless", offer_size=2)
    vector, info = environment.reset(seed=0)
    assert info["action_mask"].tolist() == info["offered"] == vector[-4:].tolist()
    assert environment.step(info["action_mask"].argmin())[1] == 0
