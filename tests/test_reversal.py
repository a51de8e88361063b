"""Reversal learning: its designs, its equality with the example plugin, solution and models."""

import runpy
from itertools import product

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.experiment.tasks import TASKS
from yoked.experiment.tasks.reversal import Reversal

from helpers import EXAMPLES_DIRECTORY, simulate_records


def draw_best_arms(settings):
    return Reversal.parse(settings).draw(np.random.default_rng(0), 500)["means"].argmax(axis=2)


@pytest.mark.parametrize("settings", [{}, {"arms": 3, "trials": 40, "chance": 0.7, "hazard": 0.2}])
def test_records_equal_those_of_the_example_plugin(settings, tmp_path, monkeypatch):
    def simulate_and_yoke(directory):
        source = simulate_records(
            directory / "source", "reversal", "model:kalman+EP", episodes=3, settings=settings
        )
        partners = yoked.run(player="random", yoke=source, seed=1, out=directory / "partners")
        return source, yoked.load(partners)

    built_in_tables = simulate_and_yoke(tmp_path / "built_in")
    monkeypatch.setattr(TASKS, "_registered", dict(TASKS._registered))
    plugin = runpy.run_path(EXAMPLES_DIRECTORY / "reversal_task.py")
    assert TASKS.get("reversal") is plugin["Reversal"]
    for actual, expected in zip(built_in_tables, simulate_and_yoke(tmp_path), strict=True):
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_bartolo_preset_reverses_once_between_trials_30_and_50():
    is_reversal = np.diff(draw_best_arms({"preset": "bartolo"})) != 0
    assert (is_reversal.sum(axis=1) == 1).all()
    assert set(is_reversal.argmax(axis=1) + 1) == set(range(30, 51))
    assert not yoked.solve("reversal", settings={"preset": "bartolo"})["exact"]


def test_run_lengths_bound_the_trials_between_reversals():
    is_reversal = np.diff(draw_best_arms({"run_lengths": "18,22"})) != 0
    run_lengths = [np.diff(np.flatnonzero(row), prepend=-1) for row in is_reversal]
    assert set(np.concatenate(run_lengths)) == {18, 19, 20, 21, 22}
    assert min(map(len, run_lengths)) >= 9


def enumerate_paths(task):
    """Return every sequence of best arms, shape (path_count, trial_count), and its probability."""
    factors = product(range(task.arms), *[(0, 1)] * (task.trials - 1))
    increments = np.array(list(factors))
    probabilities = np.where(increments[:, 1:], task.hazard, 1 - task.hazard).prod(axis=1)
    return increments.cumsum(axis=1) % task.arms, probabilities / task.arms


def search_values(task, paths, weights, trial):
    """Return each arm's Q times the probability of the history, whose paths have `weights`."""
    q_values = []
    for arm in range(task.arms):
        wins = weights * np.where(paths[:, trial] == arm, task.chance, 1 - task.chance)
        losses = weights - wins
        value = task.win * wins.sum() + task.loss * losses.sum()
        if trial + 1 < task.trials:
            value += sum(max(search_values(task, paths, w, trial + 1)) for w in (wins, losses))
        q_values.append(value)
    return q_values


@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [
        ({"trials": 7}, 2e-4),
        ({"trials": 6, "chance": 0.9, "hazard": 0.7, "loss": -1}, 2e-4),
        ({"trials": 4, "arms": 3, "hazard": 0.2}, 1e-12),
    ],
)
def test_optimal_values_match_brute_force_along_recorded_histories(settings, tolerance, tmp_path):
    task = Reversal.parse(settings)
    records = simulate_records(tmp_path, "reversal", settings=settings, episodes=3)
    values = yoked.values(records).filter(regex=r"^q_\d").to_numpy()
    paths, prior = enumerate_paths(task)
    for row, q_values in zip(records.itertuples(), values, strict=True):
        if row.trial == 0:
            weights = prior
        expected = search_values(task, paths, weights / weights.sum(), row.trial)
        assert q_values == pytest.approx(expected, abs=tolerance)
        is_expected_outcome = (paths[:, row.trial] == row.action) == (row.reward == task.win)
        weights = weights * np.where(is_expected_outcome, task.chance, 1 - task.chance)


def test_values_of_a_long_episode_grow_at_a_constant_rate():
    values = [
        yoked.solve("reversal", settings={"trials": count})["q"][0] for count in (500, 900, 2100)
    ]
    assert (values[2] - values[1]) / 1200 == pytest.approx((values[1] - values[0]) / 400)


def test_bayesian_learner_matches_the_closed_form(tmp_path):
    path = tmp_path / "choices.csv"
    path.write_text("id,choice,reward\na,1,1\na,,\na,2,0\na,1,1\n")
    records = yoked.import_records(path, task="reversal")
    settings = {"beta": 3, "believed_chance": 0.9, "believed_hazard": 0.2}
    decisions = yoked.shadow(records, player="model:bayes", settings=settings).decisions
    # The belief in arm 0 is 0.9 after the win, and then passes the hazard of two trials.
    after_miss = 0.5 + 0.4 * 0.6**2
    posterior = 0.9 * after_miss / (0.9 * after_miss + 0.1 * (1 - after_miss))
    after_loss = 0.8 * posterior + 0.2 * (1 - posterior)
    log_odds = 3 * np.array([0, 1 - 2 * after_miss, 2 * after_loss - 1])
    assert decisions["probability"].dropna().tolist() == pytest.approx(1 / (1 + np.exp(-log_odds)))


@pytest.mark.slow
def test_believed_hazard_is_recovered(tmp_path):
    truth = {"beta": "uniform(3,6)", "believed_hazard": "uniform(0.01,0.25)"}
    result = yoked.recover(
        "reversal", model="bayes", players=6, truth=truth, settings={"trials": 400}, out=tmp_path
    )
    assert result.recovery.set_index("parameter")["correlation"]["believed_hazard"] > 0.7
