"""Pauses, stops and lost focus at each point of a trial, and what a step may contain."""

from dataclasses import replace

import numpy as np
import pytest

import yoked
from yoked.stimuli.protocol import FocusChange

from scripted_renderer import ScriptedRenderer, list_texts, press_space_or_first_key
from study_files import FAST_SETTINGS, format_block

FIVE_TRIALS = f"{FAST_SETTINGS}trials = 5\n{format_block()}"
SCANNER = "[scanner]\nemulate = 0.02\ndummies = 2\n"


def interrupt_at(screen_index, key, respond=press_space_or_first_key):
    """Return a renderer whose participant presses `key` as a screen appears."""

    def press_key(current_index):
        if current_index == screen_index:
            renderer.pending_interrupt_key = key
        return 0

    renderer = ScriptedRenderer(respond, get_delay=press_key)
    return renderer


@pytest.mark.parametrize("key", ["p", "escape"])
@pytest.mark.parametrize("screen_index", range(18))
def test_cancelled_interrupt_changes_no_decision(key, screen_index, study_directory, tmp_path):
    study_text = f"{FAST_SETTINGS}trials = 5\ncue = 0.1\nconfidence = 3\n{format_block()}"
    records = study_directory.run_session(study_text, interrupt_at(screen_index, key), seed=1)
    assert records["action"].tolist() == [0] * 5
    assert records["confidence"].tolist() == [1] * 5
    assert records["response_time"].tolist() == pytest.approx([0.05] * 5)
    assert (records["interval_onset"] - records["outcome_onset"]).tolist() == pytest.approx(
        [0.03] * 5
    )
    assert records["dropped_frames"].sum() == 0
    assert len(study_directory.read_events("confirm_stop")) == (key == "escape")


def test_pause_begins_before_next_decision_and_starts_run(study_directory):
    # Three pages and the fixation precede the first choice, wait and outcome.
    renderer = interrupt_at(6, "p")
    records = study_directory.run_session(FIVE_TRIALS, renderer)
    assert records["clock_run"].tolist() == [1, 2, 2, 2, 2]
    assert renderer.marker_names[4:9] == ["interval", "pause", "end", "start", "choice"]


@pytest.mark.parametrize("confirm_key", ["return", "y", "escape"])
def test_confirmed_stop_keeps_rows_and_resumes(confirm_key, study_directory):
    def respond(prompt, texts):
        is_question = texts[0].startswith("Stop the session?")
        return confirm_key if is_question else press_space_or_first_key(prompt, texts)

    with pytest.raises(yoked.YokedError, match="stopped by Escape"):
        study_directory.run_session(FIVE_TRIALS, interrupt_at(10, "escape", respond))
    stopped_records = yoked.load(study_directory.output_directory)
    assert stopped_records["outcome_onset"].notna().tolist() == [True, True]
    records = study_directory.run_session(FIVE_TRIALS, resume=True)
    assert records["clock_run"].tolist() == [1, 1, 2, 2, 2]


@pytest.mark.parametrize("screen_index", range(3, 12))
def test_cancelled_stop_loses_no_scanner_pulse(screen_index, study_directory):
    study_directory.run_session(SCANNER + FIVE_TRIALS, interrupt_at(screen_index, "escape"))
    onsets = [onset for event in study_directory.read_events("pulses") for onset in event["onsets"]]
    assert onsets == pytest.approx(0.02 * np.arange(-2, len(onsets) - 2), abs=1e-6)
    assert onsets[-1] > 2.7


def test_lost_focus_is_logged_and_summarized(study_directory, capsys):
    class UnfocusedRenderer(ScriptedRenderer):
        def wait_for_response(self):
            report = super().wait_for_response()
            if self.marker_names.count("choice") == 2:
                return replace(report, focus_changes=[FocusChange(self.time, has_focus=False)])
            return report

    study_directory.run_session(FIVE_TRIALS, UnfocusedRenderer())
    assert len(study_directory.read_events("focus_lost")) == 1
    assert "focus lost ×1" in capsys.readouterr().err


def test_payoff_is_sent_only_after_its_row_is_saved(study_directory, tmp_path):
    (tmp_path / "71.csv").write_text("a,b\n71,81\n72,82\n73,83\n")
    saved_counts = {}

    class InspectingRenderer(ScriptedRenderer):
        def show_step(self, step):
            display_lists = [screen.display_list for screen in step.screens]
            options = step.prompt.options if step.prompt else []
            display_lists += [option.acknowledgement for option in options]
            (path,) = study_directory.output_directory.glob("*.jsonl")
            for display_list in filter(None, display_lists):
                for text in list_texts(display_list):
                    saved_counts.setdefault(text, path.read_text().count('"action":'))
            return super().show_step(step)

    study_directory.run_session(FAST_SETTINGS + format_block(71), InspectingRenderer())
    assert [saved_counts[payoff] for payoff in ("71", "72", "73")] == [1, 2, 3]
    assert not {"81", "82", "83"} & saved_counts.keys()
