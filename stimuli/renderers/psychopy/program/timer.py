"""Waiting, and callbacks that run while the main thread is blocked."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable

_SWITCH_INTERVAL_SECONDS = 0.0002


class Timer:
    """The system's clock. Tests replace it with a virtual one."""

    def get_time(self) -> float:
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def call_at(self, scheduled_time: float, callback: Callable[[], None]) -> None:
        """Call `callback` at `scheduled_time`, in another thread."""

        def wait_and_call() -> None:
            self.sleep(max(scheduled_time - self.get_time(), 0))
            callback()

        threading.Thread(target=wait_and_call).start()


def increase_timer_resolution() -> None:
    """Let a thread wake within a millisecond, also while the main thread runs Python code."""
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    if sys.platform == "win32":
        # The default resolution is 15.6 ms.
        ctypes.windll.winmm.timeBeginPeriod(1)
