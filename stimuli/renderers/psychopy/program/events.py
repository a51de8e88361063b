"""Input events, and the scanner pulses, interrupts and focus changes among them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple


class InputEvent(NamedTuple):
    event_type: Literal["key", "click", "text", "backspace", "submit", "focus"]
    """A key press gives "key", and in a text field also one of the three editing types."""
    time: float
    value: Any = None
    """The key's name, the click's position, the characters, or whether the window has focus."""


class EventLog:
    """Collects what the next report must contain.

    Parameters
    ----------
    keys
        The names of the "stop" and "pause" keys, and of the "trigger" key or None.
    """

    def __init__(self, keys: Mapping[str, str | None]) -> None:
        self.is_pause_enabled = True
        self.pulse_times: list[float] = []
        self._keys = keys
        self._interrupt_key: str | None = None
        self._focus_changes: list[tuple[float, bool]] = []
        self._next_emulated_time = math.inf
        self._repetition_seconds = math.inf

    @property
    def is_interrupted(self) -> bool:
        return self._interrupt_key is not None

    @property
    def is_stopped(self) -> bool:
        return self._interrupt_key == self._keys["stop"]

    def emulate_pulses(self, start_time: float, repetition_seconds: float | None) -> None:
        """Emulate a pulse every `repetition_seconds` after `start_time`; None ends that."""
        self._repetition_seconds = repetition_seconds or math.inf
        self._next_emulated_time = start_time + self._repetition_seconds

    def add_events(self, events: Iterable[InputEvent], current_time: float) -> None:
        while self._next_emulated_time <= current_time:
            self.pulse_times.append(self._next_emulated_time)
            self._next_emulated_time += self._repetition_seconds
        for event in events:
            if event.event_type == "focus":
                self._focus_changes.append((event.time, event.value))
            elif event.event_type == "key":
                self._add_key_press(event.value, event.time)

    def pop_report(self, is_last_of_step: bool) -> dict[str, Any]:
        report: dict[str, Any] = {
            "pulse_times": self.pulse_times,
            "focus_changes": self._focus_changes,
        }
        self.pulse_times = []
        self._focus_changes = []
        if is_last_of_step:
            report["interrupt_key"] = self._interrupt_key
            self._interrupt_key = None
        return report

    def _add_key_press(self, key: str, press_time: float) -> None:
        is_pause = key == self._keys["pause"] and self.is_pause_enabled
        if key == self._keys["trigger"]:
            self.pulse_times.append(press_time)
        elif key == self._keys["stop"] or (is_pause and not self.is_stopped):
            self._interrupt_key = key
