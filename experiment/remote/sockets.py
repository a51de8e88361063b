"""ZeroMQ sockets that are either local or encrypted, and that close within a bounded time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import zmq
import zmq.auth
from zmq.auth.thread import ThreadAuthenticator

from yoked.core.errors import YokedError
from yoked.experiment.remote.address import is_local
from yoked.experiment.remote.protocol import MAX_REPLY_BYTES, MAX_REQUEST_BYTES

type Socket = zmq.Socket[bytes]
_LINGER_MS = 1000
_MAX_RECEIVED_REQUEST_BYTES = 16 * MAX_REQUEST_BYTES
"""A request slightly over the protocol's limit gets an error reply; one over this is not read."""


class _KeyPair(NamedTuple):
    public_key: bytes
    secret_key: bytes
    """Empty if the certificate is a public one."""


def make_keys(directory: Path) -> None:
    """Write a CURVE key pair for the task and one for its agent."""
    if any(directory.glob("*.key*")):
        raise YokedError(f"{directory} already holds keys, which are never overwritten")
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    for role in ("task", "agent"):
        # Creating the file first restricts its permissions before the secret key is written.
        (directory / f"{role}.key_secret").touch(mode=0o600)
        zmq.auth.create_certificates(directory, role)


@contextmanager
def open_task_socket(address: str, key_directory: Path | None) -> Iterator[Socket]:
    """Bind a ROUTER socket. With `key_directory`, accept only agents whose key it holds."""
    with _open_socket(zmq.ROUTER, address, key_directory, _MAX_RECEIVED_REQUEST_BYTES) as socket:
        authenticator = None
        try:
            if key_directory:
                _set_key_pair(socket, key_directory / "task.key_secret")
                socket.curve_server = True
                # Without this check, a missing key would silently reject every agent.
                _load_key_pair(key_directory / "agent.key")
                authenticator = ThreadAuthenticator(socket.context)
                authenticator.start()
                authenticator.configure_curve(location=key_directory)
            socket.bind(address.replace("//localhost:", "//127.0.0.1:"))
            yield socket
        finally:
            if authenticator:
                authenticator.stop()


@contextmanager
def open_agent_socket(address: str, key_directory: Path | None) -> Iterator[Socket]:
    """Connect a REQ socket, which is encrypted if there is a `key_directory`."""
    with _open_socket(zmq.REQ, address, key_directory, MAX_REPLY_BYTES) as socket:
        if key_directory:
            _set_key_pair(socket, key_directory / "agent.key_secret")
            socket.curve_serverkey = _load_key_pair(key_directory / "task.key").public_key
        socket.linger = 0
        socket.connect(address)
        yield socket


def get_bound_address(socket: Socket) -> str:
    """Return the socket's last endpoint, with any wildcard port resolved."""
    return socket.get_string(zmq.LAST_ENDPOINT)


@contextmanager
def _open_socket(
    socket_type: int, address: str, key_directory: Path | None, max_message_bytes: int
) -> Iterator[Socket]:
    if not is_local(address) and not key_directory:
        raise YokedError(
            f"{address} is not a loopback address, so it needs `keys`; `yoked keys DIR` makes them",
            parameter="keys",
        )
    with zmq.Context() as context, context.socket(socket_type) as socket:
        socket.linger = _LINGER_MS
        socket.maxmsgsize = max_message_bytes
        socket.ipv6 = "[" in address
        try:
            yield socket
        except zmq.ZMQError as error:
            raise YokedError(f"cannot use the address {address}: {error}") from None


def _set_key_pair(socket: Socket, path: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey = _load_key_pair(path)


def _load_key_pair(path: Path) -> _KeyPair:
    try:
        public_key, secret_key = zmq.auth.load_certificate(path)
    except OSError, ValueError:
        raise YokedError(
            f"{path} is missing or is not a key; `yoked keys DIR` makes them"
        ) from None
    return _KeyPair(public_key, secret_key or b"")
