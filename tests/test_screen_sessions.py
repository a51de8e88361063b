"""The timing, payment and scenes of whole sessions on a scripted renderer."""

from itertools import takewhile
from typing import ClassVar

import numpy as np
import pytest

import yoked
from yoked.experiment.tasks import TASKS
from yoked.stimuli.scenes.arms import ArmsScene

from scripted_renderer import ScriptedRenderer
from study_files import FAST_SETTINGS, format_block


def test_late_frames_do_not_shift_planned_onsets(study_directory):
    renderer = ScriptedRenderer(
        response_time=0.075, get_delay=lambda screen_index: 0.03 if screen_index % 7 == 0 else 0
    )
    scanner = "[scanner]\nemulate = 0.25\nlead_in = 0.5\n"
    timeline = "deadline = 0.08\ntrial_length = 0.16\ntrials = 30\n"
    study_text = scanner + FAST_SETTINGS + timeline + format_block()
    records = study_directory.run_session(study_text, renderer)
    onset_delays = records["onset"] - records["onset_planned"]
    assert records["onset_planned"].tolist() == pytest.approx(0.5 + 0.2 * np.arange(30))
    assert records["response_time"].tolist() == pytest.approx([0.075] * 30)
    assert onset_delays.max() == pytest.approx(0.03, abs=0.002)
    trial_markers = ["choice", "response_1", "outcome", "interval"]
    assert renderer.marker_names == ["start", *trial_markers * 30, "end"]


def test_each_block_is_paid_at_its_rate(study_directory, capsys):
    blocks = format_block(20, 40, per_point=0.07) + format_block(20, 40, per_point=0)
    study_directory.run_session(f"[payment]\nper_point = 1\n{FAST_SETTINGS}{blocks}")
    assert "Payment: 4.20" in capsys.readouterr().err


def test_watched_agent_is_closed_once(study_directory):
    class ClosablePlayer(yoked.Player):
        close_count = 0

        def act(self, observation):
            return np.zeros_like(observation.trial)

        def close(self):
            self.close_count += 1

    agent = ClosablePlayer()
    study_directory.run_session(FAST_SETTINGS + format_block(20), player=agent, watch=True)
    assert agent.close_count == 1


def test_session_stopped_between_episodes_is_unfinished(study_directory):
    records = study_directory.run_session(FAST_SETTINGS + format_block(20, 40, episodes=2))
    assert not yoked.summary(records)["unfinished"].item()
    journal_path = study_directory.output_directory / "restless-00.jsonl"
    lines = journal_path.read_text().splitlines(keepends=True)
    journal_path.write_text("".join(takewhile(lambda line: '"episode":1' not in line, lines)))
    summary = yoked.summary(journal_path)
    assert summary[["decisions", "unfinished"]].to_numpy().tolist() == [[3, True]]


def test_registered_scene_presents_its_task(study_directory, monkeypatch):
    rendered_rewards = []

    class ConstantArms(yoked.Arms):
        name: ClassVar[str] = "constant"
        arms: int = 2
        trials: int = 3

        def draw(self, rng, episodes):
            payoffs = np.full((episodes, self.trials, self.arms), 7.0)
            return {"means": payoffs, "payoffs": payoffs}

    class RecordingScene(ArmsScene):
        def render_outcome(self, action, reward):
            rendered_rewards.append(reward)
            return super().render_outcome(action, reward)

    monkeypatch.setitem(TASKS.built_in, ConstantArms.name, ConstantArms)
    yoked.register_scene(ConstantArms, RecordingScene)
    study_directory.run_session(FAST_SETTINGS + format_block(task="constant"))
    # The check before the session renders each of the three outcomes too.
    assert rendered_rewards == [7] * 6
