"""The renderer's own logic on a virtual clock, with a window that has a 60 Hz vertical sync."""

import json
import math
from collections import deque
from contextlib import nullcontext
from types import SimpleNamespace

from yoked.stimuli.protocol import CONTINUE_KEY, PAUSE_KEY, STOP_KEY, DisplayInfo
from yoked.stimuli.renderers.psychopy.messages import StepEncoder, decode_report
from yoked.stimuli.renderers.psychopy.program.events import EventLog, InputEvent
from yoked.stimuli.renderers.psychopy.program.markers import MarkerSender
from yoked.stimuli.renderers.psychopy.program.ports import Port
from yoked.stimuli.renderers.psychopy.program.steps import StepRunner

FRAME_SECONDS = 1 / 60
BUILD_SECONDS = 0.004


class VirtualTimer:
    def __init__(self):
        self._time = 0.0
        self._callbacks = []

    def get_time(self):
        return self._time

    def sleep(self, seconds):
        end_time = self._time + seconds
        while self._callbacks and self._callbacks[0][0] <= end_time:
            self._time, callback = self._callbacks.pop(0)
            callback()
        self._time = end_time

    def call_at(self, scheduled_time, callback):
        self._callbacks.append((scheduled_time, callback))


class SimulatedWindow:
    """A flip blocks until the next sync, and building a stimulus takes `BUILD_SECONDS`."""

    frame_seconds = FRAME_SECONDS

    def __init__(self, timer):
        self.get_time = timer.get_time
        self.pending_events = []
        self.build_times = []
        self.frames = []
        self._timer = timer
        self._back_buffer = []

    def poll_events(self):
        events = [event for event in self.pending_events if event.time <= self.get_time()]
        self.pending_events = [event for event in self.pending_events if event not in events]
        return events

    def create_stimulus(self, drawable):
        self._timer.sleep(BUILD_SECONDS)
        self.build_times.append(self.get_time())
        return SimpleNamespace(draw=lambda: self._back_buffer.append(drawable.get("text")))

    def clear(self):
        self._back_buffer = []

    def flip(self):
        frame_index = math.floor(self.get_time() / FRAME_SECONDS + 1e-9) + 1
        self._timer.sleep(frame_index * FRAME_SECONDS - self.get_time())
        self.frames.append(self._back_buffer)
        self.clear()
        return self.get_time()


class SimulatedDisplay:
    """A `Renderer`, and the connection of its `StepRunner`.

    With `draw_response_time`, it presses space and "1" that long after each step's last onset.
    """

    display_info = DisplayInfo(1024, 768, FRAME_SECONDS, "simulated", has_marker_ports=True)

    def __init__(self, pulse_width=0.005, draw_response_time=None, encoder=None):
        self.timer = VirtualTimer()
        self.window = SimulatedWindow(self.timer)
        self.port_writes = []
        self.message_sizes = []
        self._draw_response_time = draw_response_time
        self._encoder = encoder or StepEncoder()
        self._replies = deque()
        markers = MarkerSender([Port(self._write_code, True)], pulse_width, self.timer)
        event_log = EventLog({"stop": STOP_KEY, "pause": PAUSE_KEY, "trigger": "5"})
        self._runner = StepRunner(self.window, markers, event_log, self, self.timer)

    def install(self, monkeypatch):
        monkeypatch.setattr("yoked.stimuli.presenter.open_window", lambda config: nullcontext(self))

    def press_key(self, key, press_time):
        self.window.pending_events.append(InputEvent("key", press_time, key))

    def show_step(self, step):
        data = json.dumps(self._encoder.encode_step(step))
        self.message_sizes.append(len(data))
        self._runner.run_step(json.loads(data))
        return self.wait_for_response()

    def wait_for_response(self):
        return decode_report(self._replies.popleft())

    def send(self, message):
        self._replies.append(message)
        if self._draw_response_time and "interrupt_key" not in message:
            press_time = message["onsets"][-1] + self._draw_response_time()
            self.press_key(CONTINUE_KEY, press_time)
            self.press_key("1", press_time)

    def raise_if_closed(self):
        assert self.timer.get_time() < 600, "a prompt is never answered"

    def _write_code(self, code):
        self.port_writes.append((self.timer.get_time(), code))
