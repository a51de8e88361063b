"""The task-independent part of the flow: queued screens, pages, scanner runs and interrupts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from yoked.core.errors import YokedError
from yoked.experiment.session.equipment import Scanner
from yoked.stimuli.colours import MUTED_COLOUR
from yoked.stimuli.display import DisplayList, Polygon, Text
from yoked.stimuli.protocol import (
    AWAIT_RESPONSE,
    CONTINUE_KEY,
    STOP_KEY,
    SUBMIT_KEY,
    DisplayInfo,
    Flow,
    Prompt,
    Report,
    Response,
    ResponseOption,
    ResponsePrompt,
    ScannerPrompt,
    Screen,
    Step,
)
from yoked.stimuli.shapes import Area, make_cross
from yoked.stimuli.texts import Texts

FIXATION_CROSS = Polygon(make_cross(0, 0, 0.025, 0.003), MUTED_COLOUR)
_AGENT_PAGE_SECONDS = 2.0
_AGENT_REPETITION_SECONDS = 2.0
_WHOLE_SCREEN = Area(0, 0, 100, 100)
# Key names are positions, and Y moves between layouts, so the screen names the first of each.
_CONFIRM_KEYS = (SUBMIT_KEY, "y")
_CANCEL_KEYS = (CONTINUE_KEY, "n")

type OnsetCallback = Callable[[float], None]
type EventLogger = Callable[[Mapping[str, object]], None]


class _QueuedScreen(NamedTuple):
    screen: Screen
    callbacks: list[OnsetCallback]


class ScreenController:
    """Collects timed screens, and sends them as one step when a response is due.

    Parameters
    ----------
    speed
        None for a person. For an agent, the factor by which all durations are shortened.

    Attributes
    ----------
    log_event
        Writes to the journal of the current block.
    progress_label
        The position in the session, which every page shows.
    interrupt_key
        `STOP_KEY` or `PAUSE_KEY`, from its report until it is handled.
    last_onset
        The onset of the latest screen.
    """

    def __init__(
        self, display_info: DisplayInfo, texts: Texts, scanner: Scanner | None, speed: float | None
    ) -> None:
        self.display_info = display_info
        self.texts = texts
        self.scanner = scanner
        self.speed = speed
        self.is_mouse_enabled = False
        self.log_event: EventLogger = lambda event: None
        self.progress_label = ""
        self.interrupt_key: str | None = None
        self.last_onset = 0.0
        self._queue: list[_QueuedScreen] = []
        self._pulse_times: list[float] = []

    def scale_duration(self, seconds: float) -> float:
        return seconds / (self.speed or 1)

    def make_option(self, key: str, area: Area | None = None) -> ResponseOption:
        """Return an option whose `area` is clickable only if the mouse is enabled."""
        return ResponseOption(key, area if self.is_mouse_enabled else None)

    def enqueue(self, screen: Screen, on_onset: OnsetCallback | None = None) -> None:
        """Add `screen` to the next step. `on_onset` is not called if it is interrupted."""
        self._queue.append(_QueuedScreen(screen, [on_onset] if on_onset else []))

    def call_when_shown(self, callback: Callable[[], None]) -> None:
        """Call `callback` once the queued screens have appeared; now, if there are none."""
        if self._queue:
            self._queue[-1].callbacks.append(lambda onset: callback())
        else:
            callback()

    def present(self, prompt: Prompt | None = None) -> Flow[Response | None]:
        """Show the queued screens, and return the response to `prompt`.

        Returns None without a prompt, after its timeout, and after an interruption.
        """
        queue = self._queue
        self._queue = []
        if not queue:
            return None
        report = yield Step([entry.screen for entry in queue], prompt)
        self._read_report(report)
        for entry, onset in zip(queue, report.onsets, strict=False):
            self.last_onset = onset
            for callback in entry.callbacks:
                callback(onset)
        if prompt is None or len(report.onsets) < len(queue):
            return None
        report = yield AWAIT_RESPONSE
        self._read_report(report)
        return report.response

    def show_prompt(
        self, event_name: str | None, display_list: DisplayList, prompt: Prompt
    ) -> Flow[Response | None]:
        """Show `display_list` until a response or the timeout, and log `event_name` at its onset.

        After `STOP_KEY`, this asks whether to stop, and otherwise shows it again.
        """

        def log_onset(onset: float) -> None:
            if event_name:
                self.log_event({"event": event_name})

        progress_text = Text(self.progress_label, 0, 0.46, 0.025, MUTED_COLOUR)
        while True:
            if self.interrupt_key == STOP_KEY:
                yield from self.confirm_stop()
            self.enqueue(Screen([*display_list, progress_text]), log_onset)
            response = yield from self.present(prompt)
            if response or self.interrupt_key != STOP_KEY:
                return response

    def ask_for_key(
        self,
        event_name: str | None,
        display_list: DisplayList,
        options: Sequence[ResponseOption],
        timeout: float = math.inf,
    ) -> Flow[str | None]:
        """Return the key of the result of `ask_for_response`."""
        response = yield from self.ask_for_response(event_name, display_list, options, timeout)
        return response.key if response else None

    def ask_for_response(
        self,
        event_name: str | None,
        display_list: DisplayList,
        options: Sequence[ResponseOption],
        timeout: float = math.inf,
    ) -> Flow[Response | None]:
        """Show an untimed screen, and return the response; None after `timeout` seconds.

        With an agent, it always times out after a short time.
        """
        if self.speed:
            timeout = self.scale_duration(_AGENT_PAGE_SECONDS)
        prompt = ResponsePrompt(options, timeout)
        return (yield from self.show_prompt(event_name, display_list, prompt))

    def show_page(
        self, event_name: str, content: str | DisplayList, timeout: float = math.inf
    ) -> Flow[None]:
        """Show a text or a display list until `CONTINUE_KEY`, a click or `timeout`."""
        display_list = [Text(content, 0, 0.02, 0.036)] if isinstance(content, str) else content
        footer = self.texts.format_text("click_on" if self.is_mouse_enabled else "go_on")
        footer_text = Text(footer, 0, -0.44, 0.03, MUTED_COLOUR)
        options = [self.make_option(CONTINUE_KEY, _WHOLE_SCREEN)]
        yield from self.ask_for_key(event_name, [*display_list, footer_text], options, timeout)

    def show_named_page(self, name: str) -> Flow[None]:
        """Show the text `name`, and log it under that name."""
        yield from self.show_page(name, self.texts.format_text(name))

    def confirm_stop(self) -> Flow[None]:
        """Ask whether to stop the session, and raise if so. A second `STOP_KEY` confirms."""
        self.interrupt_key = None
        question = Text(self.texts.format_text("confirm_stop"), 0, 0, 0.04)
        self.enqueue(Screen([question]), lambda onset: self.log_event({"event": "confirm_stop"}))
        trigger_key = self.scanner.trigger if self.scanner else None
        keys = (*_CONFIRM_KEYS, *_CANCEL_KEYS)
        options = [ResponseOption(key) for key in keys if key != trigger_key]
        response = yield from self.present(ResponsePrompt(options))
        if not response or response.key in _CONFIRM_KEYS:
            self.log_event({"event": "stopped"})
            raise YokedError(
                "stopped by Escape; all trials so far are saved, and `resume` continues",
                parameter="resume",
            )

    def start_run(self) -> Flow[float]:
        """Return the time from which onsets count: now, or the scanner's first stored volume."""
        if not self.scanner:
            self.enqueue(Screen([FIXATION_CROSS], marker_name="start"))
            yield from self.present()
            return self.last_onset
        prompt = ScannerPrompt(
            self.scanner.dummies + 1, [FIXATION_CROSS], "start", self._emulated_repetition_seconds
        )
        waiting_page: DisplayList = [Text(self.texts.format_text("scanner"), 0, 0.02, 0.036)]
        screen = Screen(waiting_page)
        self.enqueue(screen, lambda onset: self.log_event({"event": "awaiting_scanner"}))
        response = yield from self.present(prompt)
        start_time = self.last_onset
        while not response:
            yield from self.confirm_stop()
            # Pulses that arrived during the question count, since the scanner has not waited.
            pulse_times = [time for time in self._pulse_times if time >= start_time]
            if len(pulse_times) > self.scanner.dummies:
                self.enqueue(Screen([FIXATION_CROSS], marker_name="start"))
                break
            self.enqueue(screen)
            remaining_count = self.scanner.dummies + 1 - len(pulse_times)
            response = yield from self.present(replace(prompt, pulse_count=remaining_count))
        self._pulse_times = [time for time in self._pulse_times if time >= start_time]
        return self._pulse_times[self.scanner.dummies]

    def end_run(self, scheduled_time: float) -> Flow[None]:
        """Wait for `scheduled_time` and the scanner's `lead_out`, then send the end marker."""
        lead_out_seconds = self.scanner.lead_out if self.scanner else 0
        self.enqueue(Screen(None, scheduled_time + self.scale_duration(lead_out_seconds), "end"))
        yield from self.present()

    def pop_pulse_times(self) -> list[float]:
        """Return the times of the scanner pulses since the last call, or since the run began."""
        pulse_times = self._pulse_times
        self._pulse_times = []
        return pulse_times

    @property
    def _emulated_repetition_seconds(self) -> float | None:
        """None for a real scanner. An agent's session always emulates the scanner."""
        if self.scanner and self.scanner.emulate:
            return self.scale_duration(self.scanner.emulate)
        return self.scale_duration(_AGENT_REPETITION_SECONDS) if self.speed else None

    def _read_report(self, report: Report) -> None:
        self._pulse_times += report.pulse_times
        if report.interrupt_key and self.interrupt_key != STOP_KEY:
            self.interrupt_key = report.interrupt_key
        for change in report.focus_changes:
            self.log_event({"event": "focus_gained" if change.has_focus else "focus_lost"})
