"""The renderer's timing, markers and cache, on a simulated 60 Hz display."""

import random

import numpy as np
import pytest

from yoked.stimuli.display import Text
from yoked.stimuli.protocol import (
    MARKER_CODES,
    PAUSE_KEY,
    STOP_KEY,
    ResponseOption,
    ResponsePrompt,
    ScannerPrompt,
    Screen,
    Step,
)
from yoked.stimuli.renderers.psychopy.messages import StepEncoder
from yoked.stimuli.renderers.psychopy.program.errors import RendererError
from yoked.stimuli.renderers.psychopy.program.markers import MarkerSender
from yoked.stimuli.renderers.psychopy.program.ports import Port

from simulated_display import FRAME_SECONDS, SimulatedDisplay, VirtualTimer
from study_files import StudyDirectory

RESTLESS_BLOCK = '[[blocks]]\ntask = "restless"\n[blocks.settings]\ntrials = 40\n'


def draw_text(text):
    return [Text(text, 0, 0, 0.05)]


@pytest.mark.parametrize("pulse_width", [0.001, 0.005, 0.02])
def test_markers_return_to_zero_and_keep_width_at_zero_intervals(
    pulse_width, tmp_path, monkeypatch
):
    rng = random.Random(0)
    display = SimulatedDisplay(pulse_width, lambda: rng.uniform(0.001, 0.05))
    study_text = f"{RESTLESS_BLOCK}wait = 0\noutcome = 0\ninterval = 0\n"
    records = StudyDirectory(tmp_path, monkeypatch).run_session(study_text, display)

    times, codes = np.array(display.port_writes).T
    assert codes[::2].tolist() == [1, *[10, 11, 30, 40] * 40, 2]
    assert not codes[1::2].any()
    durations = np.diff(times)
    assert durations[::2] == pytest.approx(pulse_width)
    assert durations[1::2].min() >= pulse_width - 1e-9
    choice_times = times[codes == MARKER_CODES["choice"]] - times[0]
    assert choice_times == pytest.approx(records["onset"].to_numpy())


def test_session_keeps_schedule_and_sends_small_messages(tmp_path, monkeypatch):
    display = SimulatedDisplay(draw_response_time=lambda: 0.2345)
    study_text = f"{RESTLESS_BLOCK}trial_length = 2\ninterval = 0.505\n"
    records = StudyDirectory(tmp_path, monkeypatch).run_session(study_text, display)
    assert records["response_time"].to_numpy() == pytest.approx(0.2345)
    delays = records["onset"] - (0.505 + 2.505 * records["trial"])
    assert delays.abs().max() <= FRAME_SECONDS / 2 + 0.001
    assert np.median(display.message_sizes) < 2500


def test_stimuli_are_built_before_their_prompt_and_only_once():
    display = SimulatedDisplay()
    options = [ResponseOption(key, acknowledgement=draw_text(f"chose {key}")) for key in "12"]
    screens = [Screen(draw_text("outcome"), 0.5), Screen(draw_text("choice"), 0.5 + FRAME_SECONDS)]
    step = Step(screens, ResponsePrompt(options))
    display.press_key("2", 0.71)
    assert display.show_step(step).onsets == pytest.approx([0.5, 0.5 + FRAME_SECONDS])
    assert display.wait_for_response().response.acknowledgement_onset == pytest.approx(43 / 60)
    display.press_key("1", 1)
    display.show_step(step)
    assert len(display.window.build_times) == 4
    assert max(display.window.build_times) < 0.5
    assert display.window.frames[2::3] == [["chose 2"], ["chose 1"]]


def test_cache_evicts_least_recently_used_drawables():
    display = SimulatedDisplay(encoder=StepEncoder(cache_capacity=2))
    screen_texts = ["a", "b", "a", "c", "a", "b", "defg"]
    for letters in screen_texts:
        display.show_step(Step([Screen([Text(letter, 0, 0, 0.05) for letter in letters])]))
    assert ["".join(frame) for frame in display.window.frames] == screen_texts
    assert len(display.window.build_times) == len("abcbdefg")


@pytest.mark.parametrize(
    ("press_time", "is_accepted"), [(0.999, False), (1.001, True), (1.4999, True), (1.5001, False)]
)
def test_press_counts_from_onset_until_timeout(press_time, is_accepted):
    display = SimulatedDisplay()
    display.press_key("1", press_time)
    display.show_step(Step([Screen([], 1)], ResponsePrompt([ResponseOption("1")], timeout=0.5)))
    assert (display.wait_for_response().response is not None) == is_accepted


def test_interrupt_ends_step_and_discards_screen_drawn_ahead():
    display = SimulatedDisplay()
    display.press_key(STOP_KEY, 0.2)
    display.press_key(PAUSE_KEY, 0.3)
    screens = [Screen(draw_text("outcome"), 0.5), Screen(draw_text("choice"), 1, "choice", True)]
    report = display.show_step(Step(screens, ResponsePrompt([])))
    assert (len(report.onsets), report.interrupt_key) == (1, STOP_KEY)
    assert display.show_step(Step([Screen(draw_text("stop?"))])).interrupt_key is None
    assert display.window.frames == [["outcome"], ["stop?"]]
    assert display.port_writes == []


def test_scanner_prompt_counts_only_pulses_after_its_onset():
    display = SimulatedDisplay()
    for pulse_time in (0.5, 2, 3, 4):
        display.press_key("5", pulse_time)
    first_report = display.show_step(Step([Screen([], 1)], ScannerPrompt(2, [], "start")))
    second_report = display.wait_for_response()
    third_report = display.show_step(Step([Screen(None, 5)]))
    assert second_report.response.time == 3
    reports = [first_report, second_report, third_report]
    assert [report.pulse_times for report in reports] == [[0.5], [2, 3], [4]]


def test_failed_reset_stops_session_at_next_marker():
    def write_code(code):
        if code == 0:
            raise OSError("device unplugged")

    markers = MarkerSender([Port(write_code, needs_reset=True)], 0.005, VirtualTimer())
    markers.send_marker(10)
    with pytest.raises(RendererError, match="device unplugged"):
        markers.send_marker(11)
