"""A renderer with a virtual clock and a scripted participant, which runs a session at once."""

import math
from contextlib import nullcontext
from dataclasses import replace

from yoked.stimuli.display import Text
from yoked.stimuli.protocol import (
    CONTINUE_KEY,
    PAUSE_KEY,
    STOP_KEY,
    SUBMIT_KEY,
    DisplayInfo,
    Report,
    Response,
    ScannerPrompt,
    TextPrompt,
)

_MAX_SCREEN_COUNT = 100_000


class SimulatedCrashError(Exception):
    pass


def list_texts(display_list):
    return [drawable.text for drawable in display_list if isinstance(drawable, Text)]


def press_space_or_first_key(prompt, texts):
    """Type "30" into a text field; otherwise press space, or else "1", if that is an option."""
    if isinstance(prompt, TextPrompt):
        return "30"
    keys = [option.key for option in prompt.options]
    return next((key for key in (CONTINUE_KEY, "1") if key in keys), None)


class ScriptedRenderer:
    """Records each screen and marker, and answers each prompt after `response_time`.

    Parameters
    ----------
    respond
        Receives a prompt and the texts on the screen. Returns a key, the text to type, or None
        for no response. `PAUSE_KEY` is followed by a second call for the same prompt.
    get_delay
        Returns the seconds by which the screen with an index is late.
    crash_screen_index
        The index of the screen that raises `SimulatedCrashError`.
    """

    display_info = DisplayInfo(1024, 768, frame_seconds=0.001, keyboard_backend="simulated")

    def __init__(
        self,
        respond=press_space_or_first_key,
        response_time=0.05,
        get_delay=lambda screen_index: 0,
        crash_screen_index=None,
    ):
        self.time = 0.0
        self.steps = []
        self.display_lists = []
        self.marker_names = []
        self.pending_interrupt_key = None
        self._respond = respond
        self._response_time = response_time
        self._get_delay = get_delay
        self._crash_screen_index = crash_screen_index
        self._next_pulse_time = math.inf
        self._repetition_seconds = math.inf

    def install(self, monkeypatch):
        monkeypatch.setattr("yoked.stimuli.presenter.open_window", lambda config: nullcontext(self))
        return self

    @property
    def texts(self):
        """The texts of each screen so far, joined by line breaks."""
        return ["\n".join(list_texts(display_list)) for display_list in self.display_lists]

    def show_step(self, step):
        self.steps.append(step)
        onsets = []
        for screen in step.screens:
            self.time = max(self.time, screen.scheduled_time)
            if screen.is_interruptible and self.pending_interrupt_key:
                return self._make_last_report(onsets=onsets)
            onsets.append(self._show(screen.display_list))
            self._send_marker(screen.marker_name)
        if step.prompt is None:
            return self._make_last_report(onsets=onsets)
        return Report(onsets, pulse_times=self._pop_pulse_times())

    def wait_for_response(self):
        prompt = self.steps[-1].prompt
        if self.pending_interrupt_key == STOP_KEY:
            return self._make_last_report()
        if isinstance(prompt, ScannerPrompt):
            return self._make_last_report(response=self._wait_for_scanner(prompt))
        return self._make_last_report(response=self._answer_prompt(prompt))

    def _wait_for_scanner(self, prompt):
        self._repetition_seconds = prompt.emulated_repetition_seconds
        self._next_pulse_time = self.time + self._repetition_seconds
        self.time += (prompt.pulse_count + 1e-9) * self._repetition_seconds
        return self._acknowledge(Response("", self.time), prompt)

    def _answer_prompt(self, prompt):
        response_time = self._response_time
        if automatic_response := getattr(prompt, "automatic_response", None):
            answer, response_time = automatic_response
        else:
            answer = self._respond(prompt, list_texts(self.display_lists[-1]))
        if answer == STOP_KEY:
            self.pending_interrupt_key = STOP_KEY
            return None
        if isinstance(prompt, TextPrompt):
            self.time += response_time
            return Response(SUBMIT_KEY, self.time, text=prompt.text_field.text + answer)
        if answer == PAUSE_KEY:
            self.pending_interrupt_key = PAUSE_KEY
            return self._answer_prompt(prompt)
        option = next((option for option in prompt.options if option.key == answer), None)
        if option is None or response_time > prompt.timeout:
            assert math.isfinite(prompt.timeout), f"{answer!r} does not end {self.texts[-1]!r}"
            self.time += prompt.timeout
            return None
        self.time += response_time
        return self._acknowledge(Response(option.key, self.time), option)

    def _acknowledge(self, response, option):
        self._send_marker(option.marker_name)
        if option.acknowledgement is None:
            return response
        return replace(response, acknowledgement_onset=self._show(option.acknowledgement))

    def _show(self, display_list):
        if display_list is not None:
            screen_index = len(self.display_lists)
            assert screen_index < _MAX_SCREEN_COUNT, f"the session repeats {self.texts[-1]!r}"
            if screen_index == self._crash_screen_index:
                raise SimulatedCrashError
            self.time += self._get_delay(screen_index)
            self.display_lists.append(display_list)
        return self.time

    def _send_marker(self, marker_name):
        if marker_name:
            self.marker_names.append(marker_name)

    def _pop_pulse_times(self):
        pulse_times = []
        while self._next_pulse_time <= self.time:
            pulse_times.append(self._next_pulse_time)
            self._next_pulse_time += self._repetition_seconds
        return pulse_times

    def _make_last_report(self, **fields):
        interrupt_key = self.pending_interrupt_key
        self.pending_interrupt_key = None
        return Report(**fields, interrupt_key=interrupt_key, pulse_times=self._pop_pulse_times())
