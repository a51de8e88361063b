"""The renderer's process, and the connection to it.

The socket listens on loopback under CURVE encryption. A peer can complete the handshake only with
the server's public key, which is random and is given only to the renderer, through a pipe.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import zmq

from yoked.core.errors import YokedError
from yoked.stimuli.renderers.psychopy.environment import Interpreter, prepare_interpreter

_LAUNCHER_PATH = Path(__file__).with_name("launcher.py")
_POLL_MILLISECONDS = 50
_EXIT_TIMEOUT_SECONDS = 5
_MAX_OUTPUT_BYTES = 2000


class MarkerPortError(YokedError):
    """A port could not be opened. `reason` is the message without its hint."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}; `yoked doctor` lists the ports")
        self.reason = reason


class RendererProcess:
    """Exchanges JSON messages with the program, and raises `YokedError` if that fails or dies.

    Attributes
    ----------
    has_window
        Whether the window has opened, after which a failure interrupts a session.
    """

    def __init__(
        self,
        interpreter: Interpreter,
        process: subprocess.Popen[bytes],
        socket: zmq.Socket[bytes],
        output_file: IO[bytes],
    ) -> None:
        self.interpreter = interpreter
        self.has_window = False
        self._process = process
        self._socket = socket
        self._output_file = output_file

    def request(self, request_type: str, fields: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Send a request, and return its first reply."""
        # Scenes may compute with NumPy's scalars.
        data = json.dumps({"type": request_type, **(fields or {})}, default=float).encode()
        while True:
            self._wait_for_socket(zmq.POLLOUT)
            with suppress(zmq.Again):
                self._socket.send(data, zmq.NOBLOCK)
                return self.receive()

    def receive(self) -> dict[str, Any]:
        self._wait_for_socket(zmq.POLLIN)
        reply: dict[str, Any] = json.loads(self._socket.recv())
        if "error" in reply:
            raise self._make_error(reply["category"], reply["error"])
        return reply

    def _wait_for_socket(self, event: int) -> None:
        while not self._socket.poll(_POLL_MILLISECONDS, event):
            if self._process.poll() is None:
                continue
            if self.has_window:
                reason = f"the window's process has ended ({self._describe_exit()})"
                raise self._make_error("session", reason)
            raise self._make_error("environment", self._describe_exit())

    def _describe_exit(self) -> str:
        """Return the signal that ended the process, or else the last line of its output."""
        status = self._process.returncode
        if status < 0:
            return f"killed by signal {-status}"
        output_size = self._output_file.seek(0, os.SEEK_END)
        self._output_file.seek(max(output_size - _MAX_OUTPUT_BYTES, 0))
        lines = self._output_file.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines and status == 1 else f"exit status {status}"

    def _make_error(self, category: str, reason: str) -> YokedError:
        match category:
            case "port":
                return MarkerPortError(reason)
            case "environment":
                return self.interpreter.make_error(reason)
            case "session":
                message = f"{reason}; all trials so far are saved, and `resume` continues"
                return YokedError(message, parameter="resume")
            case _:
                return YokedError(reason)


@contextmanager
def start_renderer_process() -> Iterator[RendererProcess]:
    """Start the program, after installing PsychoPy if needed, and end it on exit."""
    interpreter = prepare_interpreter()
    server_key, secret_key = zmq.curve_keypair()
    with (
        zmq.Context() as context,
        context.socket(zmq.PAIR) as socket,
        tempfile.TemporaryFile() as output_file,
    ):
        socket.linger = 0
        socket.curve_secretkey = secret_key
        socket.curve_server = True
        port = socket.bind_to_random_port("tcp://127.0.0.1")
        endpoint = {"address": f"tcp://127.0.0.1:{port}", "server_key": server_key.decode()}
        with _run_program(interpreter, json.dumps(endpoint), output_file) as process:
            yield RendererProcess(interpreter, process, socket, output_file)


@contextmanager
def _run_program(
    interpreter: Interpreter, input_line: str, output_file: IO[bytes]
) -> Iterator[subprocess.Popen[bytes]]:
    """The program exits at the end of its standard input, so also if this process is killed."""
    try:
        process = subprocess.Popen(
            [interpreter.path, "-B", _LAUNCHER_PATH],
            bufsize=0,
            env=interpreter.variables,
            stdin=subprocess.PIPE,
            stdout=output_file,
            stderr=output_file,
            start_new_session=True,
        )
    except OSError as error:
        raise interpreter.make_error(error.strerror or str(error)) from None
    assert process.stdin
    try:
        # If the program has already exited, the first request reports why.
        with suppress(OSError):
            process.stdin.write(f"{input_line}\n".encode())
        yield process
    finally:
        process.stdin.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_TIMEOUT_SECONDS)
        finally:
            process.kill()
            process.wait()
