"""The `Renderer` that shows steps in the PsychoPy window."""

from collections.abc import Iterator
from contextlib import contextmanager

from yoked.stimuli.colours import BACKGROUND_COLOUR
from yoked.stimuli.protocol import (
    PAUSE_KEY,
    STOP_KEY,
    DisplayInfo,
    Renderer,
    RendererConfig,
    Report,
    Step,
)
from yoked.stimuli.renderers.psychopy.messages import StepEncoder, decode_report
from yoked.stimuli.renderers.psychopy.process import RendererProcess, start_renderer_process


class _WindowRenderer:
    def __init__(self, process: RendererProcess, display_info: DisplayInfo) -> None:
        self.display_info = display_info
        self._process = process
        self._encoder = StepEncoder()

    def show_step(self, step: Step) -> Report:
        return decode_report(self._process.request("step", self._encoder.encode_step(step)))

    def wait_for_response(self) -> Report:
        return decode_report(self._process.receive())


@contextmanager
def open_window(config: RendererConfig) -> Iterator[Renderer]:
    """Start the renderer's process, and open the marker ports and then the window in it."""
    window_settings = {
        "is_fullscreen": config.is_fullscreen,
        "monitor_number": config.monitor_number,
        "is_mouse_visible": config.is_mouse_visible,
        "background_colour": BACKGROUND_COLOUR,
        "keys": {"stop": STOP_KEY, "pause": PAUSE_KEY, "trigger": config.trigger_key},
    }
    with start_renderer_process() as process:
        process.request("open_ports", config.marker_ports.model_dump())
        display_info = DisplayInfo(**process.request("open_window", window_settings))
        process.has_window = True
        yield _WindowRenderer(process, display_info)
