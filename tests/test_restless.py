"""The restless bandit, its measures and its heuristic players."""

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.experiment.randomness import draw_episodes
from yoked.experiment.tasks.restless import Restless

from helpers import ScriptedPlayer, simulate_records


def test_payoffs_are_stationary_with_the_published_sd_and_autocovariance():
    deviations = draw_episodes(Restless(), 0, range(2000))["payoffs"] - 50
    for trial in (0, 299):
        assert deviations[:, trial].std() == pytest.approx(np.hypot(15.5, 4), rel=0.03)
        assert abs(deviations[:, trial].mean()) < 0.7
    autocovariance = np.mean(deviations[:, :-30] * deviations[:, 30:])
    assert autocovariance == pytest.approx(15.5**2 * 0.9836**30, rel=0.05)


@pytest.mark.parametrize(
    ("player", "expected_regret"), [("random", 4947), ("thompson", 1143), ("ucb", 825)]
)
def test_heuristic_players_match_the_reference_regret(player, expected_regret, tmp_path):
    records = simulate_records(tmp_path, "restless", player, episodes=2000)
    regrets = yoked.summary(records)["regret"]
    assert regrets.mean() == pytest.approx(expected_regret, abs=5 * regrets.sem())


@pytest.mark.parametrize("player", ["thompson", "model:delta+BP", "rnn"])
def test_episodes_do_not_depend_on_the_batch_size(player, tmp_path):
    settings = {"trials": 20}
    small_run = simulate_records(tmp_path / "a", "restless", player, episodes=3, settings=settings)
    large_run = simulate_records(
        tmp_path / "b", "restless", player, episodes=2100, settings=settings
    )
    columns = ["action", "reward", "payoff_0", "payoff_3"]
    pd.testing.assert_frame_equal(small_run[columns], large_run[columns].head(60))
    assert large_run["player"].nunique() == 2100
    assert large_run.query("trial == 0")["payoff_0"].is_unique


def test_rewards_are_integers_from_1_to_100(tmp_path):
    rewards = simulate_records(tmp_path, "restless", episodes=500)["reward"]
    assert (rewards.min(), rewards.max()) == (1, 100)
    assert (rewards % 1 == 0).all()


def test_default_reward_range_depends_on_the_process(tmp_path):
    wide_process = {"center": 0, "drift_sd": 11, "noise_sd": 16}
    rewards = simulate_records(tmp_path, "restless", episodes=50, settings=wide_process)["reward"]
    assert rewards.min() < -150
    assert rewards.max() > 150

    narrow_process = {"center": 0.5, "drift_sd": 0.03, "noise_sd": 0.04}
    with pytest.raises(yoked.YokedError, match="set low and high"):
        simulate_records(tmp_path, "restless", settings=narrow_process)


def test_summary_matches_a_worked_example(tmp_path):
    schedule_path = tmp_path / "walk.csv"
    schedule_path.write_text("10.4,30\n20,10\n5,90\n40,41.5\n60,50\n")
    player = ScriptedPlayer([0, 0, yoked.MISS, 0, 1])
    records = simulate_records(tmp_path / "out", "restless", player, schedule=schedule_path)
    (row,) = yoked.summary(records).to_dict("records")
    assert (row["decisions"], row["missed"], row["reward"]) == (5, 1, 10 + 20 + 40 + 50)
    assert row["regret"] == pytest.approx(19.6 + 0 + 1.5 + 10)
    assert row["switch_rate"] == pytest.approx(1 / 3)
