"""The connection to the main process.

The address and the key arrive on standard input, whose end shows that the main process is gone.
"""

import json
import os
import threading
import time
from typing import Any, BinaryIO

import zmq

from .errors import ConnectionClosedError

Message = dict[str, Any]

_EXIT_TIMEOUT_SECONDS = 2.0


class Connection:
    def __init__(self) -> None:
        pipe = _detach_standard_input()
        endpoint = json.loads(pipe.readline())
        self._closed = threading.Event()
        threading.Thread(target=self._watch_pipe, args=[pipe], daemon=True).start()
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PAIR)
        public_key, secret_key = zmq.curve_keypair()
        self._socket.setsockopt(zmq.CURVE_PUBLICKEY, public_key)
        self._socket.setsockopt(zmq.CURVE_SECRETKEY, secret_key)
        self._socket.curve_serverkey = endpoint["server_key"].encode()
        self._socket.connect(endpoint["address"])

    def send(self, message: Message) -> None:
        self._socket.send_json(message)

    def receive(self, timeout_milliseconds: int) -> Message | None:
        """Return the next message, or None after the timeout."""
        self.raise_if_closed()
        if not self._socket.poll(timeout_milliseconds):
            return None
        message: Message = json.loads(self._socket.recv())
        return message

    def raise_if_closed(self) -> None:
        if self._closed.is_set():
            raise ConnectionClosedError

    def wait_until_closed(self) -> None:
        self._closed.wait()

    def _watch_pipe(self, pipe: BinaryIO) -> None:
        """At the end of `pipe`, let the main thread clean up, and exit even if it is blocked."""
        pipe.read()
        self._closed.set()
        time.sleep(_EXIT_TIMEOUT_SECONDS)
        os._exit(1)


def _detach_standard_input() -> BinaryIO:
    """Return standard input under another descriptor.

    On Windows, a pending read of the standard handle blocks the loading of extension modules.
    """
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe
