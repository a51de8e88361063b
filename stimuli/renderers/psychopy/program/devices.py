"""The keyboard, the mouse and the focus of a PsychoPy window."""

import sys
from collections.abc import Callable
from typing import Any

from psychopy import core, event
from psychopy.hardware import keyboard
from pyglet.window import key as pyglet_key

from .errors import RendererError
from .events import InputEvent

# The names of one key differ between PsychoPy's backends and platforms.
_KEY_ALIASES = {"enter": "return", "grave": "quoteleft", "loption": "lalt", "roption": "ralt"}


class InputDevices:
    """Receives pyglet's events through its `on_` methods, since polling misses a short click.

    Parameters
    ----------
    to_units
        Converts a position in pixels to the units of display lists.
    stop_key
        The key that the window's close button stands for.
    """

    def __init__(
        self, window: Any, to_units: Callable[[float, float], tuple[float, float]], stop_key: str
    ) -> None:
        self._to_units = to_units
        self._stop_key = stop_key
        self._queued_events: list[InputEvent] = []
        self._last_press_times: dict[str, float] = {}
        self._has_focus = True
        # Without libjack, the ptb backend opens without an error but receives no key presses.
        self._keyboard = _open_ptb_keyboard() if keyboard.havePTB else None
        window.winHandle.push_handlers(self)

    @property
    def keyboard_backend(self) -> str:
        return "ptb" if self._keyboard else "event"

    def poll_events(self) -> list[InputEvent]:
        """Return each event since the last call once, in the order of their times."""
        # This call also keeps the window responsive, so it is needed with either backend.
        presses = event.getKeys(timeStamped=True)
        if self._keyboard:
            # Only the default, waitRelease=True, reports a key released since the last poll.
            keys = self._keyboard.getKeys(waitRelease=False) + self._keyboard.getKeys()
            presses = [(key.name, key.rt) for key in keys]
        events = self._queued_events
        self._queued_events = []
        for key_name, press_time in sorted(presses, key=lambda press: press[1]):
            if press_time > self._last_press_times.get(key_name, -1):
                self._last_press_times[key_name] = press_time
                name = key_name.removeprefix("num_")
                events.append(InputEvent("key", float(press_time), _KEY_ALIASES.get(name, name)))
        return sorted(events, key=lambda input_event: input_event.time)

    def on_close(self) -> bool:
        self._queued_events.append(InputEvent("key", _get_time(), self._stop_key))
        return True

    def on_mouse_press(self, pixel_x: float, pixel_y: float, *_: object) -> None:
        position = self._to_units(pixel_x, pixel_y)
        self._queued_events.append(InputEvent("click", _get_time(), position))

    def on_text(self, text: str) -> None:
        if text.isprintable():
            self._queued_events.append(InputEvent("text", _get_time(), text))

    def on_text_motion(self, motion: int) -> None:
        if motion == pyglet_key.MOTION_BACKSPACE:
            self._queued_events.append(InputEvent("backspace", _get_time()))

    def on_key_press(self, symbol: int, *_: object) -> None:
        # Unlike `on_text`, this is not repeated for a held key, which would skip questions.
        if symbol in (pyglet_key.RETURN, pyglet_key.NUM_ENTER):
            self._queued_events.append(InputEvent("submit", _get_time()))

    def on_activate(self) -> None:
        self._set_focus(True)

    def on_deactivate(self) -> None:
        self._set_focus(False)

    def _set_focus(self, has_focus: bool) -> None:
        if has_focus != self._has_focus:
            self._has_focus = has_focus
            self._queued_events.append(InputEvent("focus", _get_time(), has_focus))


def _get_time() -> float:
    return float(core.monotonicClock.getTime())


def _open_ptb_keyboard() -> Any:
    try:
        ptb_keyboard = keyboard.Keyboard(backend="ptb")
    except OSError as error:
        message = f"cannot read the keyboard ({error})"
        if sys.platform == "darwin":
            message = (
                "macOS denies access to the keyboard; allow your terminal under System Settings > "
                "Privacy & Security > Input Monitoring, and restart it"
            )
        raise RendererError("display", message) from None
    ptb_keyboard.clock = core.monotonicClock
    # By default, Windows and macOS drop all keys and pulses while another program has the focus.
    ptb_keyboard.device.muteOutsidePsychopy = False
    return ptb_keyboard
