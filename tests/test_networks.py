"""Training, sweeps, and the shipped networks."""

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.agents.networks import training
from yoked.agents.networks.trainer import Trainer
from yoked.agents.networks.training import TrainingRun
from yoked.data.storage.tensors import read_arrays

from helpers import simulate_records

MINIMAL_SETTINGS = {"updates": 20, "training_trials": 10, "units": 8}


def read_cell_weights(path):
    weights, _ = read_arrays(path, "checkpoint")
    return weights["cell"]


def test_fast_recipe_reduces_regret(tmp_path):
    (path,) = yoked.train(out=tmp_path / "net.safetensors")
    records = simulate_records(tmp_path, "restless", f"rnn:{path}", episodes=200)
    assert yoked.summary(records)["regret"].mean() < 1450
    rewards = pd.read_csv(path.with_suffix(".curve.csv"))["reward"]
    assert rewards.iloc[-1] > rewards.iloc[0]


def test_weights_are_independent_of_batching_and_interrupts(tmp_path, monkeypatch):
    batch_paths = yoked.train(out=tmp_path / "batch", networks=2, settings=MINIMAL_SETTINGS)
    (single_path,) = yoked.train(out=tmp_path / "single", seed=1, settings=MINIMAL_SETTINGS)
    expected_weights = read_cell_weights(single_path)
    np.testing.assert_allclose(expected_weights, read_cell_weights(batch_paths[1]), atol=1e-3)

    train_round = Trainer.train_round
    update_counts = []

    def interrupt_second_round(trainer):
        update_counts.append(trainer.update_count)
        if len(update_counts) == 2:
            raise KeyboardInterrupt
        return train_round(trainer)

    monkeypatch.setattr(Trainer, "train_round", interrupt_second_round)
    monkeypatch.setattr(training, "_SAVE_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        yoked.train(out=tmp_path / "resumed", seed=1, settings=MINIMAL_SETTINGS)
    (resumed_path,) = yoked.train(out=tmp_path / "resumed", seed=1, settings=MINIMAL_SETTINGS)
    assert update_counts == [0, 8, 8, 16]
    np.testing.assert_array_equal(read_cell_weights(resumed_path), expected_weights)


def test_non_finite_loss_stops_training(tmp_path):
    with pytest.raises(yoked.YokedError, match="no longer finite"):
        yoked.train(out=tmp_path, settings={**MINIMAL_SETTINGS, "learning_rate": 1e30})


def test_default_sweep_covers_24_architectures(tmp_path, open_report):
    settings = {**MINIMAL_SETTINGS, "updates": 2}
    table = yoked.sweep(out=tmp_path, seeds=1, settings=settings, episodes=2, jobs=1)
    assert table["variant"].nunique() == len(table) == 24
    report_text = open_report(tmp_path / "sweep.html").inner_text("body")
    assert "cell=rnn, noise=0, loss=reinforce" in report_text


def test_paper_networks_match_published_regret_and_switch_rate(walks, tmp_path):
    records = simulate_records(
        tmp_path, "restless", "rnn", episodes=120, schedule=walks, shuffle_arms=True
    )
    summary = yoked.summary(records)
    assert records["individual"].nunique() == 20
    assert summary["regret"].mean() == pytest.approx(1394, abs=250)
    assert summary["switch_rate"].mean() == pytest.approx(0.15, abs=0.04)


def simulate_regrets(output_directory, player, episode_count):
    records = simulate_records(output_directory, "restless", player, episodes=episode_count)
    return yoked.summary(records)["regret"]


def test_explorer_regret_is_close_to_ucb(tmp_path):
    ucb_regrets = simulate_regrets(tmp_path, "ucb", 4000)
    assert simulate_regrets(tmp_path, "rnn:explorer", 4000).mean() <= 1.03 * ucb_regrets.mean()


@pytest.mark.parametrize("episode_count", [500, pytest.param(4000, marks=pytest.mark.slow)])
def test_optimal_regret_is_no_higher_than_ucb(episode_count, tmp_path):
    """The true advantage is one standard error at 4000; benchmarks/four_arms.py measures it."""
    ucb_regrets = simulate_regrets(tmp_path, "ucb", episode_count)
    differences = simulate_regrets(tmp_path, "optimal", episode_count) - ucb_regrets
    assert differences.mean() < 2 * differences.sem()


@pytest.mark.parametrize("task", ["restless", "bandit", "reversal"])
def test_loss_setting_reaches_recipe_or_task(task, tmp_path):
    def plan_training(**settings):
        return TrainingRun.from_settings(
            task, "fast", settings, output_path=tmp_path, first_seed=0, network_count=1
        )

    assert plan_training(loss="reinforce").recipe.loss == "reinforce"
    payoff_settings = {"payoff": "bernoulli"} if task == "restless" else {}
    assert plan_training(loss="-1", **payoff_settings).task.loss == -1
