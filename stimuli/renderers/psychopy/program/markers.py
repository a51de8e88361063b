"""Marker pulses: a code for `pulse_width` seconds, and then 0 for at least as long."""

import math
from collections.abc import Sequence

from .errors import RendererError
from .ports import Port
from .timer import Timer

_POLL_SECONDS = 0.0005
_MAX_DRAW_DELAY_SECONDS = 0.012


class MarkerSender:
    """Ends each pulse from a timer, because a flip blocks the main thread for up to a frame."""

    def __init__(self, ports: Sequence[Port], pulse_width: float, timer: Timer) -> None:
        self._ports = ports
        self._level_ports = [port for port in ports if port.needs_reset]
        self._pulse_width = pulse_width
        self._timer = timer
        self._ready_time = timer.get_time() + pulse_width
        self._pulse_end_time = math.inf
        self._write_error: OSError | None = None

    @property
    def has_ports(self) -> bool:
        return bool(self._ports)

    @property
    def is_ready(self) -> bool:
        """Whether `send_marker` would write without waiting for the previous pulse."""
        return self._timer.get_time() >= self._ready_time

    def send_marker(self, code: int) -> None:
        """Write `code` to every port. Raises if this write or an earlier one has failed."""
        self.wait_until_ready()
        end_time = self._timer.get_time() + self._pulse_width
        self._write_code(self._ports, code)
        if self._level_ports:
            self._ready_time = math.inf
            self._pulse_end_time = end_time
            self._timer.call_at(end_time, self._end_pulse)
        if self._write_error:
            raise RendererError(
                "session", f"a marker could not be sent ({self._write_error}); reconnect the device"
            )

    def wait_until_ready(self) -> None:
        while not self.is_ready:
            self._timer.sleep(_POLL_SECONDS)

    def wait_for_pulse_end(self) -> None:
        """Wait for a pulse that is about to end. Drawing would delay its timer thread."""
        while self._pulse_end_time - self._timer.get_time() <= _MAX_DRAW_DELAY_SECONDS:
            self._timer.sleep(_POLL_SECONDS)

    def _end_pulse(self) -> None:
        try:
            self._write_code(self._level_ports, 0)
        finally:
            self._pulse_end_time = math.inf
            self._ready_time = self._timer.get_time() + self._pulse_width

    def _write_code(self, ports: Sequence[Port], code: int) -> None:
        for port in ports:
            try:
                port.write(code)
            except OSError as error:
                self._write_error = error
