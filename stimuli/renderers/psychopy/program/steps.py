"""The presentation of steps, as protocol.py of yoked's `stimuli` package specifies it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .connection import Connection, Message
from .events import EventLog, InputEvent
from .markers import MarkerSender
from .stimuli import StimulusCache
from .timer import Timer

if TYPE_CHECKING:
    from .window import Window

_POLL_SECONDS = 0.0005
_MAX_FRAME_SECONDS = 1 / 50
# The stimuli of later screens are built only while the next flip is at least this far away.
_BUILD_MARGIN_SECONDS = 0.04
_CARET = "|"


class StepRunner:
    """Shows each step, and sends its reports. A display list is a sequence of drawable ids."""

    def __init__(
        self,
        window: Window,
        markers: MarkerSender,
        event_log: EventLog,
        connection: Connection,
        timer: Timer,
    ) -> None:
        self._window = window
        self._markers = markers
        self._event_log = event_log
        self._connection = connection
        self._timer = timer
        self._stimuli = StimulusCache(window.create_stimulus)

    def run_step(self, step: Message) -> None:
        self._stimuli.update(step["drawables"], step["evicted_ids"])
        screens = step["screens"]
        prompt = step["prompt"]
        onsets = self._show_screens(screens, prompt)
        has_prompt = prompt is not None and len(onsets) == len(screens)
        report = self._event_log.pop_report(is_last_of_step=not has_prompt)
        self._connection.send({**report, "onsets": onsets})
        if not has_prompt:
            return
        match prompt["type"]:
            case "response":
                response = self._wait_for_response(prompt, onsets[-1])
            case "text":
                response = self._wait_for_text(prompt, onsets[-1], screens[-1]["display_list"])
            case _:
                response = self._wait_for_scanner(prompt, onsets[-1])
        report = self._event_log.pop_report(is_last_of_step=True)
        self._connection.send({**report, "response": response})

    def poll_events(self) -> list[InputEvent]:
        """Return the window's new events, after logging the pulses and interrupts among them."""
        self._connection.raise_if_closed()
        events = self._window.poll_events()
        self._event_log.add_events(events, self._window.get_time())
        return events

    def _show_screens(self, screens: Sequence[Message], prompt: Message | None) -> list[float]:
        """Return the onset of each screen up to any interruption."""
        required_ids = [list(screen["display_list"] or ()) for screen in screens]
        overlay = None
        if prompt:
            # Building an acknowledgement after the response would delay it.
            required_ids[-1] += _list_acknowledgement_ids(prompt)
            if prompt["type"] == "text":
                overlay = self._create_text_field(prompt, prompt["text_field"]["text"])
        onsets = []
        for index, screen in enumerate(screens):
            self._markers.wait_for_pulse_end()
            while self._stimuli.build_next(required_ids[index]):
                self.poll_events()
            later_ids = [drawable_id for ids in required_ids[index + 1 :] for drawable_id in ids]
            is_last = index == len(screens) - 1
            onset = self._show_screen(screen, overlay if is_last else None, later_ids)
            if onset is None:
                break
            onsets.append(onset)
        return onsets

    def _show_screen(self, screen: Message, overlay: Any, later_ids: Sequence[int]) -> float | None:
        """Draw in advance, flip at the nearest frame, and return the onset; None if interrupted."""
        flip_time = screen["scheduled_time"]
        has_flip = screen["display_list"] is not None
        if has_flip:
            self._stimuli.draw(screen["display_list"])
            if overlay is not None:
                overlay.draw()
            flip_time -= min(self._window.frame_seconds, _MAX_FRAME_SECONDS) / 2
        build_deadline = flip_time - _BUILD_MARGIN_SECONDS
        while self._window.get_time() < build_deadline and self._stimuli.build_next(later_ids):
            self.poll_events()
        self.poll_events()
        # The screen waits for the previous pulse, so that its marker still coincides with it.
        marker_code = screen["marker_code"]
        while self._window.get_time() < flip_time or (marker_code and not self._markers.is_ready):
            self._timer.sleep(_POLL_SECONDS)
            self.poll_events()
        if screen["is_interruptible"] and self._event_log.is_interrupted:
            self._window.clear()
            return None
        onset = self._window.flip() if has_flip else self._window.get_time()
        if marker_code:
            self._markers.send_marker(marker_code)
        return onset

    def _poll_until(self, end_time: float = math.inf) -> Iterator[list[InputEvent]]:
        """Yield the events of each poll, until `end_time` or the stop key."""
        while not self._event_log.is_stopped:
            # Reading the clock before the poll keeps a response from just before `end_time`.
            is_expired = self._window.get_time() >= end_time
            yield self.poll_events()
            if is_expired:
                return
            self._timer.sleep(_POLL_SECONDS)

    def _wait_for_response(self, prompt: Message, onset: float) -> Message | None:
        if prompt["automatic_response"]:
            return self._respond_automatically(prompt, onset)
        end_time = onset + prompt["timeout"]
        for events in self._poll_until(end_time):
            for event in events:
                option = _find_option(event, prompt["options"])
                if option and onset <= event.time <= end_time:
                    response = {"key": option["key"], "is_click": event.event_type == "click"}
                    return self._acknowledge({**response, "time": event.time}, option)
        return None

    def _respond_automatically(self, prompt: Message, onset: float) -> Message | None:
        key, response_seconds = prompt["automatic_response"]
        response_time = onset + response_seconds
        for _ in self._poll_until(response_time):
            pass
        if self._event_log.is_stopped:
            return None
        option = next(option for option in prompt["options"] if option["key"] == key)
        return self._acknowledge({"key": key, "time": response_time}, option)

    def _wait_for_scanner(self, prompt: Message, onset: float) -> Message | None:
        self._event_log.emulate_pulses(onset, prompt["emulated_repetition_seconds"])
        for _ in self._poll_until():
            pulse_times = [time for time in self._event_log.pulse_times if time >= onset]
            if len(pulse_times) >= prompt["pulse_count"]:
                response = {"key": "", "time": pulse_times[prompt["pulse_count"] - 1]}
                return self._acknowledge(response, prompt)
        return None

    def _wait_for_text(
        self, prompt: Message, onset: float, display_list: Sequence[int]
    ) -> Message | None:
        text = prompt["text_field"]["text"]
        self._event_log.is_pause_enabled = False
        try:
            for events in self._poll_until():
                displayed_text = text
                for event in events:
                    is_click = _is_click_in(event, prompt["submit_area"])
                    if event.time >= onset and (is_click or event.event_type == "submit"):
                        response = {"key": prompt["submit_key"], "is_click": is_click}
                        return {**response, "time": event.time, "text": text}
                    if event.time >= onset:
                        text = _edit_text(text, event)[: prompt["max_length"]]
                if text != displayed_text:
                    self._stimuli.draw(display_list)
                    self._create_text_field(prompt, text).draw()
                    self._window.flip()
        finally:
            self._event_log.is_pause_enabled = True
        return None

    def _create_text_field(self, prompt: Message, text: str) -> Any:
        return self._window.create_stimulus({**prompt["text_field"], "text": text + _CARET})

    def _acknowledge(self, response: Message, option: Message) -> Message:
        """Send the marker and show the acknowledgement of `option`, and add its onset."""
        if option["marker_code"]:
            self._markers.send_marker(option["marker_code"])
        if option["acknowledgement"] is None:
            return response
        self._markers.wait_for_pulse_end()
        self._stimuli.draw(option["acknowledgement"])
        return {**response, "acknowledgement_onset": self._window.flip()}


def _list_acknowledgement_ids(prompt: Message) -> list[int]:
    options = prompt.get("options", [prompt])
    return [
        drawable_id for option in options for drawable_id in option.get("acknowledgement") or ()
    ]


def _find_option(event: InputEvent, options: Sequence[Message]) -> Message | None:
    for option in options:
        is_key = event.event_type == "key" and event.value == option["key"]
        if is_key or _is_click_in(event, option["area"]):
            return option
    return None


def _is_click_in(event: InputEvent, area: Message | None) -> bool:
    if event.event_type != "click" or area is None:
        return False
    x, y = event.value
    return bool(
        abs(x - area["x"]) <= area["width"] / 2 and abs(y - area["y"]) <= area["height"] / 2
    )


def _edit_text(text: str, event: InputEvent) -> str:
    if event.event_type == "text":
        return f"{text}{event.value}"
    return text[:-1] if event.event_type == "backspace" else text
