"""Single steps in a real window, on the second of two virtual screens."""

import numpy as np
import pytest
from PIL import Image as PillowImage
from PIL import ImageGrab

from yoked.core.errors import YokedError
from yoked.stimuli.display import Image, Text
from yoked.stimuli.protocol import (
    STOP_KEY,
    RendererConfig,
    ResponseOption,
    ResponsePrompt,
    Screen,
    Step,
    TextPrompt,
)
from yoked.stimuli.renderers.psychopy.client import open_window
from yoked.stimuli.renderers.psychopy.environment import is_psychopy_available
from yoked.stimuli.shapes import Area

from helpers import require_dependency, wait_until
from participant import run_xdotool, start_display


@pytest.fixture(scope="module")
def second_screen(tmp_path_factory):
    """The variables that address the second screen. This process's default is the first."""
    require_dependency(is_psychopy_available(), "PsychoPy, from `make lab`")
    home_directory = tmp_path_factory.mktemp("display") / "home"
    with (
        start_display(home_directory, ["1024x768", "800x600"]) as environment,
        pytest.MonkeyPatch.context() as monkeypatch,
    ):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        screen_environment = {**environment, "DISPLAY": f"{environment['DISPLAY']}.1"}
        run_xdotool(screen_environment, "mousemove", "--screen", 1, 400, 300)
        yield screen_environment


@pytest.fixture(scope="module")
def renderer(second_screen):
    with open_window(RendererConfig(monitor_number=2, trigger_key="t")) as renderer:
        yield renderer


def test_image_and_left_aligned_text_appear_on_second_monitor(renderer, second_screen, tmp_path):
    picture = PillowImage.new("RGB", (40, 20), "blue")
    picture.paste("red", (0, 0, 40, 10))
    picture.save(tmp_path / "picture.png")
    display_list = [
        Image(tmp_path / "picture.png", 0.1, 0.2, 0.5, 0.5),
        Text("H", 0, -0.3, 0.1, "#00FF00", wrap_width=1, alignment="left"),
    ]
    renderer.show_step(Step([Screen(display_list)]))

    def find_pixels(colour):
        pixels = np.array(ImageGrab.grab(xdisplay=second_screen["DISPLAY"]))
        return np.argwhere((pixels == colour).all(axis=-1))

    assert renderer.display_info[:2] == (800, 600)
    wait_until(lambda: len(find_pixels([255, 0, 0])))
    # The image is 300 by 150 pixels, and centered on row 180 and column 460.
    assert find_pixels([255, 0, 0]).min(axis=0).tolist() == [105, 310]
    assert find_pixels([0, 0, 255]).max(axis=0).tolist() == [254, 609]
    assert 100 <= find_pixels([0, 255, 0])[:, 1].min() < 110


def test_text_prompt_accepts_characters_of_layout(renderer, second_screen):
    prompt = TextPrompt(Text("Gx", 0, 0, 0.05), max_length=7, submit_area=Area(0, 0, 0.1, 0.1))
    renderer.show_step(Step([Screen([])], prompt))
    # xdotool types ü through a temporary mapping, which must last until the window has read it.
    run_xdotool(second_screen, "key", "BackSpace", "r", "key", "--delay", 1000, "udiaeresis")
    run_xdotool(second_screen, "type", "n P?xyz")
    run_xdotool(second_screen, "key", "Return")
    report = renderer.wait_for_response()
    assert (report.response.text, report.interrupt_key) == ("Grün P?", None)

    renderer.show_step(Step([Screen([])], prompt))
    run_xdotool(second_screen, "mousemove", "--screen", 1, 400, 300, "click", 1)
    assert renderer.wait_for_response().response.is_click

    renderer.show_step(Step([Screen([])], prompt))
    run_xdotool(second_screen, "key", "Escape")
    report = renderer.wait_for_response()
    assert (report.response, report.interrupt_key) == (None, STOP_KEY)


def test_keys_and_pulses_arrive_without_focus(renderer, second_screen):
    window_id = run_xdotool(second_screen, "getwindowfocus", "-f").strip()
    root_id = run_xdotool(second_screen, "search", "--maxdepth", 0, "--name", "").split()[0]
    renderer.show_step(Step([Screen([])], ResponsePrompt([ResponseOption("return")], 60)))
    run_xdotool(second_screen, "windowfocus", "--sync", root_id, "key", "t", "t", "KP_Enter")
    reports = [renderer.wait_for_response()]
    run_xdotool(second_screen, "windowfocus", "--sync", window_id)
    reports.append(renderer.show_step(Step([Screen([]), Screen([])])))
    assert reports[0].response.key == "return"
    assert len(reports[0].pulse_times) == 2
    focus_changes = [change for report in reports for change in report.focus_changes]
    assert [change.has_focus for change in focus_changes] == [False, True]


def test_absent_monitor_is_refused(second_screen):
    with (
        pytest.raises(YokedError, match="monitor=3 does not exist"),
        open_window(RendererConfig(monitor_number=3)),
    ):
        pass
