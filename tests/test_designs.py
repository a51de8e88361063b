"""The rules of forced trials, offers, sides, safe arms and the further drift processes."""

import numpy as np
import pandas as pd
import pytest
from design_settings import for_each_design

import yoked
from yoked.experiment.importers.processes import assign_processes
from yoked.experiment.tasks import TASKS
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.restless import Restless

from helpers import simulate_records


def draw_world(task, episode_count=500, seed=0):
    return task.draw(np.random.default_rng(seed), episode_count)


def make_records(actions, offers, means):
    offered = np.array([[str(arm) in offer for arm in range(len(means))] for offer in offers])
    columns = {"trial": range(len(actions)), "step": 0, "run": 0, "action": actions}
    columns |= {"missed": np.equal(actions, yoked.MISS), "forced": offered.sum(axis=1) == 1}
    for arm, mean in enumerate(means):
        columns |= {f"offered_{arm}": offered[:, arm], f"mean_{arm}": mean}
    return pd.DataFrame(columns)


def test_initial_forced_trials_are_balanced_and_later_ones_have_their_rate():
    offered = draw_world(Bandit(arms=3, forced_trials=6, forced_rate=0.25))["offered"]
    assert (offered[:, :6].sum(axis=1) == 2).all()
    assert set(offered[:, 6:].sum(axis=2).ravel()) == {1, 3}
    assert (offered[:, 6:].sum(axis=2) == 1).mean() == pytest.approx(0.25, abs=0.01)


def test_subsets_are_equally_frequent():
    offered = draw_world(Restless(offer_size=2, trials=50))["offered"].reshape(-1, 4)
    subsets, counts = np.unique(offered, axis=0, return_counts=True)
    assert subsets.sum(axis=1).tolist() == [2] * 6
    assert counts / len(offered) == pytest.approx(1 / 6, abs=0.01)


def test_pairs_take_turns_with_their_probabilities_and_swap_sides():
    world = draw_world(Bandit.parse({"preset": "frank2004"}), 200)
    offered = world["offered"]
    assert (offered[..., 0::2] == offered[..., 1::2]).all()
    assert (offered.reshape(200, -1, 3, 6).sum(axis=2) == 1).all()
    expected = [0.8, 0.2, 0.7, 0.3, 0.6, 0.4]
    assert world["payoffs"].mean(axis=(0, 1)) == pytest.approx(expected, abs=0.015)
    assert (np.sort(world["side"][offered].reshape(-1, 2)) == [0, 1]).all()
    assert (world["side"][~offered] == -1).all()
    assert world["side"][..., 0][offered[..., 0]].mean() == pytest.approx(0.5, abs=0.02)


def test_regret_and_switches_count_only_free_choices_among_the_offered_arms():
    task = Bandit(arms=4, offer_size=2, forced_rate=0.1)
    offers = ["01", "23", "1", "01", "23", "01", "01"]
    records = make_records([0, 2, 1, 0, 3, yoked.MISS, 1], offers, [0.1, 0.3, 0.9, 0.5])
    assert task.find_forced_decisions(records).tolist() == [offer == "1" for offer in offers]
    regrets = task.compute_regrets(records)
    np.testing.assert_allclose(regrets[:3, :2], [[0.2, 0], [np.nan] * 2, [np.nan] * 2])
    np.testing.assert_allclose(regrets[1, 2:], [0, 0.4])
    expected_switches = [np.nan, np.nan, np.nan, 0, 1, np.nan, 1]
    np.testing.assert_array_equal(task.measures(records)["switch_rate"], expected_switches)


def test_each_arm_has_its_noise():
    world = draw_world(Bandit.parse({"payoff": "gaussian", "arms": 3, "noise_sd": "0,2,8"}))
    noise_sds = (world["payoffs"] - world["means"]).std(axis=(0, 1))
    assert noise_sds == pytest.approx([0, 2, 8], rel=0.02)


def test_safe_arms_change_between_episodes():
    world = draw_world(Bandit.parse({"preset": "gershman2019-safe"}), 2000)
    noise = world["payoffs"] - world["means"]
    assert (world["safe"] == world["safe"][:, :1]).all()
    assert not noise[world["safe"]].any()
    assert noise[~world["safe"]].std() == pytest.approx(6, rel=0.02)
    _, counts = np.unique(world["safe"][:, 0], axis=0, return_counts=True)
    assert counts / 2000 == pytest.approx([0.25] * 4, abs=0.04)


def test_pure_random_walk_spreads_within_its_payoff_range():
    task = Restless(decay=1, noise_sd=0, drift_sd=3, start_sd=10, trials=101)
    payoffs = draw_world(task, 2000)["payoffs"]
    assert payoffs[:, [0, 100]].std(axis=(0, 2)) == pytest.approx([10, 1000**0.5], rel=0.03)
    assert task.payoff_range == (-49, 150)
    assert task.with_practice_length(5).payoff_range == (-49, 150)


def test_win_probabilities_start_uniform_and_drift_within_their_limits():
    world = draw_world(Restless.parse({"payoff": "bernoulli", "trials": 50, "win": 1}))
    means = world["means"]
    assert np.quantile(means[:, 0], [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.04)
    assert (means.min(), means.max()) == (0, 1)
    steps = np.diff(means, axis=1)[np.abs(means[:, :-1] - 0.5) < 0.1]
    assert steps.std() == pytest.approx(0.1, rel=0.03)
    is_high = means > 0.7
    assert world["payoffs"][is_high].mean() == pytest.approx(means[is_high].mean(), abs=0.01)


@pytest.mark.parametrize(
    ("task_name", "settings", "message"),
    [
        ("bandit", {"offer_size": 3}, "at most arms=2"),
        ("bandit", {"offer_sets": "[[1,2]]"}, "from 0 to 1"),
        ("restless", {"offer_sets": "[[1,1]]"}, "different arms"),
        ("restless", {"offer_sets": "[[0,1]]", "offer_size": 2}, "not both"),
        ("bandit", {"forced_trials": 51}, "at most horizon=50"),
        ("bandit", {"safe_rate": 0.5}, "payoff=gaussian"),
        ("bandit", {"win_probabilities": "0.5"}, "each of 2 arms"),
        ("restless", {"noise_sd": "0,4"}, "each of 4 arms"),
        ("restless", {"noise_sd": "0,4,4,-1"}, "noise_sd.*greater than or equal to 0"),
        ("restless", {"payoff": "bernoulli", "drift_sd": 2.8}, "from 0 to 1"),
        ("restless", {"payoff": "bernoulli", "noise_sd": 4}, "need payoff=gaussian"),
        ("restless", {"win": 10}, "need payoff=bernoulli"),
    ],
)
def test_invalid_design_is_named(task_name, settings, message):
    with pytest.raises(yoked.YokedError, match=message):
        TASKS.get(task_name).parse(settings)


@for_each_design
def test_recorded_design_replaces_the_drawn_one(task_name, settings, tmp_path):
    task = TASKS.get(task_name).parse(settings)
    assert type(task).model_validate_json(task.model_dump_json()) == task
    records = simulate_records(tmp_path, task_name, settings=settings)
    world = task.apply_recorded_design(records, draw_world(task, 3))
    shown = task.read_observation(records).shown
    assert shown
    for name in shown.keys() - {"forced"}:
        assert (world[name] == shown[name]).all()
    if "safe" in shown and "means" in world:
        assert ((world["payoffs"] == world["means"]) == world["safe"]).all()


@pytest.mark.parametrize(
    "settings",
    [{"forced_trials": 4}, {"offer_size": 3}, {"offer_sets": ((0, 1), (1, 2, 3))}, {}],
)
def test_settings_are_inferred_from_recorded_offers(settings):
    task = Bandit(arms=4, **settings)
    offered = draw_world(task, 5).get("offered", np.ones((5, 50, 4), bool)).reshape(-1, 4)
    trials = np.tile(np.arange(50), 5)
    assert Bandit(arms=4).with_recorded_design({"offered": offered}, trials) == task


def test_settings_that_exclude_the_recorded_offers_are_rejected():
    shown = {"offered": np.array([[True, False], [True, True]])}
    with pytest.raises(yoked.YokedError, match="leave out --set forced_trials"):
        Bandit().with_recorded_design(shown, np.arange(2), ["forced_trials"])


@pytest.mark.parametrize(
    ("task_name", "provided", "hidden"),
    [
        ("bandit", {"preset": "gershman2019-safe"}, {"noise_sd": 15}),
        ("restless", {"decay": 1, "trials": 50}, {"drift_sd": 8, "start_sd": 20}),
        ("restless", {"noise_sd": "0,4,4,4", "trials": 50}, {"drift_sd": 1}),
        ("restless", {"payoff": "bernoulli", "trials": 50}, {"drift_sd": 0.03}),
    ],
)
def test_process_is_estimated(task_name, provided, hidden, tmp_path):
    records = simulate_records(tmp_path, task_name, settings=provided | hidden, episodes=150)
    task = TASKS.get(task_name).parse(provided)
    (settings_json,) = assign_processes(records, task, provided, "").settings.unique()
    estimated_task = type(task).model_validate_json(settings_json)
    for name, value in hidden.items():
        assert getattr(estimated_task, name) == pytest.approx(value, rel=0.12)


def test_noisy_arm_that_is_declared_safe_is_rejected(tmp_path):
    records = simulate_records(tmp_path, "bandit", settings={"payoff": "gaussian"})
    with pytest.raises(yoked.YokedError, match="safe arm's rewards vary"):
        assign_processes(records, Bandit(payoff="gaussian", noise_sd=(0, 10)), [], "")


def test_schedule_keeps_its_payoffs_and_gains_offers(tmp_path):
    path = tmp_path / "walk.csv"
    path.write_text("a,b,c\n" + "20,50,70\n" * 6)
    settings = {"offer_size": 2, "forced_trials": 1}
    records = simulate_records(tmp_path / "out", "restless", schedule=path, settings=settings)
    assert records.filter(like="offered").sum(axis=1).tolist() == [1, 2, 2, 2, 2, 2]
    assert records["reward"].tolist() == [[20, 50, 70][action] for action in records["action"]]
    with pytest.raises(yoked.YokedError, match="safe_rate"):
        simulate_records(tmp_path / "safe", "restless", schedule=path, settings={"safe_rate": 0.5})


def test_practice_has_free_trials_and_other_win_probabilities():
    task = Bandit(forced_trials=4, win_probabilities=(0.8, 0.2))
    assert task.with_practice_length(4) == Bandit(horizon=4, forced_trials=2)


@pytest.mark.parametrize("win_probabilities", [(), (1, 0, 1)])
def test_world_needs_only_the_means_of_the_offered_arms(win_probabilities):
    task = Bandit(arms=3, horizon=2, offer_size=2, win_probabilities=win_probabilities)
    records = make_records([0, 1], ["01", "12"], [np.nan] * 3).assign(reward=[1.0, 0.0])
    if not win_probabilities:
        records = records.assign(mean_0=[1, np.nan], mean_1=0, mean_2=[np.nan, 1])
    world = task.reconstruct_world(records, draw_world(task, 1))
    assert world["offered"][0].tolist() == [[True, True, False], [False, True, True]]
    assert world["payoffs"][world["offered"]].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("dropped_entry", ["payoff_", "mean_"])
def test_drifting_probabilities_are_reconstructed_from_either_entry(dropped_entry, tmp_path):
    settings = {"payoff": "bernoulli", "trials": 30}
    task = Restless.parse(settings)
    records = simulate_records(tmp_path, "restless", settings=settings)
    partial_records = records.drop(columns=records.filter(like=dropped_entry).columns)
    world = task.reconstruct_world(partial_records, draw_world(task, 1, seed=5))
    assert world["payoffs"][0, range(30), records["action"]].tolist() == records["reward"].tolist()
    expected_means = partial_records.reindex(columns=records.filter(like="mean_").columns)
    np.testing.assert_array_equal(world["means"][0], expected_means)
