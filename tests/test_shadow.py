"""Scoring agents and fits on recorded decisions."""

import shutil
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import yoked
from yoked.experiment.tasks.restless import Restless

from helpers import simulate_records


def test_fits_are_scored_out_of_sample_and_only_on_their_records(tmp_path):
    options = {"id": "p", "settings": {"trials": 60}}
    fitted_records = simulate_records(tmp_path / "a", "restless", "thompson", **options)
    fits = yoked.fit(fitted_records, model="kalman+P", out=tmp_path / "fits")
    other_records = simulate_records(tmp_path / "b", "restless", "thompson", seed=1, **options)
    with pytest.raises(yoked.YokedError, match="player 'p' has other trials"):
        yoked.shadow(other_records, fits=fits)
    probabilities = yoked.shadow(fitted_records, fits=[fits, fits]).decisions["probability"]
    assert np.log(probabilities).sum() == pytest.approx(fits.scores["elpd_loo"].item())


def test_networks_with_the_same_file_name_are_both_scored(tmp_path):
    paths = [tmp_path / name / "network.safetensors" for name in "ab"]
    for path in paths:
        path.parent.mkdir()
        shutil.copy(Path(__file__).parent / "formats/network.safetensors", path)
    records = simulate_records(tmp_path / "records", "restless", settings={"trials": 5})
    agent_names = [f"rnn:{path}" for path in paths]
    decisions = yoked.shadow(records, player=agent_names).decisions
    assert decisions["agent"].unique().tolist() == agent_names


def test_agent_predicts_its_recorded_choices(tmp_path):
    records = simulate_records(tmp_path, "novelty", "gittins", episodes=2)
    assert yoked.shadow(records, player="gittins").decisions["probability"].min() >= 1 / 3


def test_agent_receives_the_shown_entries_of_each_outcome(tmp_path):
    @yoked.register_task
    class FullFeedback(Restless):
        name: ClassVar[str] = "full_feedback"

        def step(self, world, state, action):
            next_state, outcome = super().step(world, state, action)
            return next_state, outcome._replace(shown={"all": yoked.now(world, state, "payoffs")})

    class PreviousBestPlayer(yoked.Player):
        has_random_state = False

        def start(self, task, random):
            super().start(task, random)
            self.best_actions = np.zeros(len(random), int)

        def act(self, observation):
            return self.best_actions

        def observe(self, outcome):
            self.best_actions = outcome.shown["all"].argmax(axis=1)

    records = simulate_records(tmp_path, "full_feedback", PreviousBestPlayer(), episodes=2)
    assert yoked.shadow(records, player=PreviousBestPlayer()).decisions["probability"].min() == 1
