"""The entry point, which serves the client's requests until the main process is gone."""

import gc
import os
import signal
import sys
import traceback
from contextlib import ExitStack

from .connection import Connection, Message
from .errors import ConnectionClosedError, RendererError
from .events import EventLog
from .markers import MarkerSender
from .ports import list_port_names, open_ports
from .steps import StepRunner
from .timer import Timer, increase_timer_resolution

_MIN_PSYCHOPY_YEAR = 2024
_IDLE_POLL_MILLISECONDS = 1


class Server:
    """The ports and the window stay open until `exit_stack` closes."""

    def __init__(self, connection: Connection, exit_stack: ExitStack) -> None:
        self._connection = connection
        self._exit_stack = exit_stack
        self._timer = Timer()
        self._markers = MarkerSender([], 0, self._timer)
        self._step_runner: StepRunner | None = None

    def serve_requests(self) -> None:
        while True:
            if self._step_runner:
                self._step_runner.poll_events()
            if request := self._connection.receive(_IDLE_POLL_MILLISECONDS):
                self._handle_request(request)

    def _handle_request(self, request: Message) -> None:
        match request["type"]:
            case "get_version":
                self._connection.send({"version": _import_psychopy()})
            case "list_ports":
                self._connection.send({"port_names": list_port_names()})
            case "open_ports":
                self._open_ports(request)
            case "open_window":
                self._open_window(request)
            case _:
                assert self._step_runner
                self._step_runner.run_step(request)

    def _open_ports(self, settings: Message) -> None:
        ports = open_ports(settings, self._exit_stack)
        self._markers = MarkerSender(ports, settings["pulse_width"], self._timer)
        self._exit_stack.callback(self._markers.wait_until_ready)
        self._connection.send({})

    def _open_window(self, settings: Message) -> None:
        _import_psychopy()
        try:
            from .monitors import prepare_monitor

            prepare_monitor(settings["monitor_number"])
            from .window import Window

            window = Window(settings)
        except (RendererError, ModuleNotFoundError):
            raise
        except Exception as error:
            message = f"cannot open a window; is there a display with OpenGL? {error}"
            raise RendererError("display", message) from None
        self._exit_stack.callback(window.close)
        event_log = EventLog(settings["keys"])
        self._step_runner = StepRunner(
            window, self._markers, event_log, self._connection, self._timer
        )
        # A full collection of PsychoPy's objects would take several frames.
        gc.freeze()
        self._connection.send(
            {
                "width": window.width,
                "height": window.height,
                "frame_seconds": window.frame_seconds,
                "keyboard_backend": window.keyboard_backend,
                "has_marker_ports": self._markers.has_ports,
            }
        )


def _import_psychopy() -> str:
    """Import PsychoPy, and return its version."""
    import psychopy

    version: str = psychopy.__version__
    if int(version.partition(".")[0]) < _MIN_PSYCHOPY_YEAR:
        raise RendererError(
            "environment",
            f"it has PsychoPy {version}, but {_MIN_PSYCHOPY_YEAR} or later is required",
        )
    return version


def run_program() -> None:
    # Ctrl+C is handled by the main process, which then closes the connection.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["PSYCHOPYNOPACKAGES"] = "1"
    increase_timer_resolution()
    connection = Connection()
    try:
        with ExitStack() as exit_stack:
            Server(connection, exit_stack).serve_requests()
    except ConnectionClosedError:
        pass
    except RendererError as error:
        connection.send({"error": str(error), "category": error.category})
        connection.wait_until_closed()


if __name__ == "__main__":
    exit_status = 0
    try:
        run_program()
    except BaseException:
        traceback.print_exc()
        exit_status = 1
    sys.stderr.flush()
    # A regular exit would wait for the threads of Psychtoolbox, LSL and ZeroMQ.
    os._exit(exit_status)
