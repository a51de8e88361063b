"""Addresses and timeouts of the remote protocol. Importing this module does not import ZeroMQ."""

import ipaddress

from yoked.core.errors import YokedError

DEFAULT_ADDRESS = "tcp://127.0.0.1:5555"
DEFAULT_TIMEOUT = 30.0
_MIN_TIMEOUT = 0.001
_MAX_TIMEOUT = 86_400


def check_timeout(timeout: float) -> None:
    if not _MIN_TIMEOUT <= timeout <= _MAX_TIMEOUT:
        raise YokedError(
            f"`timeout` must be from {_MIN_TIMEOUT} to {_MAX_TIMEOUT} seconds, not {timeout}",
            parameter="timeout",
        )


def is_local(address: str) -> bool:
    """Return whether `address` is an IPC or loopback address, and raise if it is malformed."""
    transport, _, endpoint = address.partition("://")
    if transport == "ipc":
        return True
    host, port_separator, _ = endpoint.rpartition(":")
    if transport != "tcp" or not port_separator:
        raise YokedError(f"{address!r} is not an address like {DEFAULT_ADDRESS}")
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
