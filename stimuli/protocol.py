"""The messages between the session flow and a renderer.

The flow yields a `Step`: the timed screens up to the next response. The renderer shows them, and
returns a `Report` at the onset of the last one. If the step has a prompt, the renderer continues
with it without waiting for the flow, which yields `AWAIT_RESPONSE` to receive a second report.

All times are seconds on the renderer's monotonic clock.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from yoked.experiment.session.equipment import MarkerPorts
from yoked.stimuli.display import DisplayList, Text
from yoked.stimuli.shapes import Area

STOP_KEY = "escape"
PAUSE_KEY = "p"
CONTINUE_KEY = "space"
SUBMIT_KEY = "return"

MARKER_CODES = {
    "start": 1,
    "end": 2,
    "pause": 3,
    "estimate": 7,
    "cue": 8,
    "preview": 9,
    "choice": 10,
    **{f"response_{position}": 10 + position for position in range(1, 11)},
    "confidence": 25,
    "miss": 29,
    "outcome": 30,
    "interval": 40,
}


@dataclass(frozen=True)
class Screen:
    display_list: DisplayList | None
    """None keeps the current screen, so that only the marker is sent at `scheduled_time`."""
    scheduled_time: float = 0.0
    """The screen appears at the nearest frame, or immediately if this time has passed."""
    marker_name: str = ""
    """A key of `MARKER_CODES`, whose code is sent at the onset."""
    is_interruptible: bool = False
    """Whether the step ends before this screen if `STOP_KEY` or `PAUSE_KEY` has been pressed."""


@dataclass(frozen=True)
class ResponseOption:
    key: str
    area: Area | None = None
    """Where a click also selects this option."""
    acknowledgement: DisplayList | None = None
    """Shown immediately after the response."""
    marker_name: str = ""
    """Sent at the response, before the acknowledgement appears."""


class AutomaticResponse(NamedTuple):
    """The response of a watched agent."""

    key: str
    response_time: float


@dataclass(frozen=True)
class ResponsePrompt:
    """Accepts the first response from the onset of the step's last screen until `timeout`."""

    options: Sequence[ResponseOption]
    timeout: float = math.inf
    automatic_response: AutomaticResponse | None = None
    """Selects one of `options` in place of the keyboard and the mouse."""


@dataclass(frozen=True)
class TextPrompt:
    """Accepts typed characters and backspace until `SUBMIT_KEY`.

    The characters follow the keyboard's layout. `PAUSE_KEY` is a character here.
    """

    text_field: Text
    """Drawn over the step's last screen, with the typed characters appended to its text."""
    max_length: int
    submit_area: Area | None = None
    """Where a click also submits the text."""


@dataclass(frozen=True)
class ScannerPrompt:
    """Waits for `pulse_count` pulses after the onset. The last of them is the response."""

    pulse_count: int
    acknowledgement: DisplayList
    marker_name: str
    emulated_repetition_seconds: float | None = None
    """Emulates pulses at this interval from the onset until the next `ScannerPrompt`."""


type Prompt = ResponsePrompt | TextPrompt | ScannerPrompt
"""`STOP_KEY` ends any prompt without a response."""


@dataclass(frozen=True)
class Step:
    screens: Sequence[Screen]
    prompt: Prompt | None = None
    """Omitted by the renderer, together with its report, if the screens were interrupted."""


@dataclass(frozen=True)
class Response:
    key: str
    """The key of the selected option, also for a click. Empty for a scanner pulse."""
    time: float
    is_click: bool = False
    text: str = ""
    """The submitted text of a `TextPrompt`."""
    acknowledgement_onset: float | None = None


class FocusChange(NamedTuple):
    time: float
    has_focus: bool


@dataclass(frozen=True)
class Report:
    """What has happened since the previous report."""

    onsets: Sequence[float] = ()
    """In a step's first report, the onset of each screen up to any interruption."""
    response: Response | None = None
    """In the report of a prompt; None after its timeout or `STOP_KEY`."""
    interrupt_key: str | None = None
    """In a step's last report, `STOP_KEY` or else `PAUSE_KEY` if pressed since the last step."""
    pulse_times: Sequence[float] = ()
    focus_changes: Sequence[FocusChange] = ()


class AwaitResponse:
    """The request for the report of the current step's prompt."""


AWAIT_RESPONSE = AwaitResponse()

type Flow[Result] = Generator[Step | AwaitResponse, Report, Result]


@dataclass(frozen=True)
class RendererConfig:
    is_fullscreen: bool = True
    monitor_number: int = 1
    """The monitor of the window, from 1."""
    is_mouse_visible: bool = False
    trigger_key: str | None = None
    """The key whose presses are scanner pulses."""
    marker_ports: MarkerPorts = field(default_factory=MarkerPorts)


class DisplayInfo(NamedTuple):
    width: int
    height: int
    frame_seconds: float
    """The median time between two flips."""
    keyboard_backend: str
    has_marker_ports: bool = False

    @property
    def refresh_rate(self) -> float:
        """Frames per second, rounded to one decimal."""
        return round(1 / self.frame_seconds, 1)

    def to_json(self) -> dict[str, object]:
        """Return the entries of a journal's `run` event."""
        values: dict[str, object] = {
            "refresh_hz": self.refresh_rate,
            "size": [self.width, self.height],
            "keyboard": self.keyboard_backend,
        }
        if self.has_marker_ports:
            values["marker_codes"] = MARKER_CODES
        return values


class Renderer(Protocol):
    """Owns the clock, the input devices and the marker ports."""

    @property
    def display_info(self) -> DisplayInfo: ...

    def show_step(self, step: Step) -> Report:
        """Start `step`, and return its first report."""

    def wait_for_response(self) -> Report:
        """Return the report of the current step's prompt."""


def run_flow[Result](flow: Flow[Result], renderer: Renderer) -> Result:
    """Present each step of `flow` on `renderer`, and return the flow's result."""
    try:
        request = next(flow)
        while True:
            if isinstance(request, Step):
                report = renderer.show_step(request)
            else:
                report = renderer.wait_for_response()
            request = flow.send(report)
    except StopIteration as stop:
        result: Result = stop.value
        return result
