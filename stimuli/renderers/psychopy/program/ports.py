"""The serial, parallel and LSL ports for markers. Each library is imported only if needed."""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from .errors import RendererError


class Port(NamedTuple):
    write: Callable[[int], object]
    needs_reset: bool
    """Whether the port holds a code until a 0 is written."""


def list_port_names() -> list[str]:
    from serial.tools.list_ports import comports

    serial_names = [port.device for port in comports()]
    return serial_names + [str(path) for path in Path("/dev").glob("parport*")]


def open_ports(settings: Mapping[str, Any], exit_stack: ExitStack) -> list[Port]:
    """Open the ports that the `[markers]` table `settings` names, until `exit_stack` closes."""
    openers: dict[str, Callable[[], Port]] = {
        "serial": lambda: _open_serial(settings, exit_stack),
        "parallel": lambda: _open_parallel(settings["parallel"]),
        "lsl": lambda: _open_lsl(settings["lsl"]),
    }
    ports = []
    for port_type, open_port in openers.items():
        if not settings[port_type]:
            continue
        try:
            port = open_port()
            if port.needs_reset:
                port.write(0)
        except Exception as error:
            raise RendererError(
                "port",
                f"cannot open the {port_type} port {settings[port_type]} for markers ({error})",
            ) from None
        ports.append(port)
    return ports


def _open_serial(settings: Mapping[str, Any], exit_stack: ExitStack) -> Port:
    import serial

    device = serial.Serial(settings["serial"], settings["baud"], write_timeout=1)
    exit_stack.callback(device.close)
    return Port(lambda code: device.write(bytes([code])), settings["serial_reset"])


def _open_parallel(port_name: str) -> Port:
    from psychopy import parallel

    if parallel.ParallelPort is None:
        raise OSError(
            "the InpOut driver is missing; install it, and put inpoutx64.dll into "
            f"{Path(sys.executable).parent}"
        )
    address = int(port_name, 0) if port_name[0].isdigit() else port_name
    return Port(parallel.ParallelPort(address).setData, needs_reset=True)


def _open_lsl(stream_name: str) -> Port:
    import pylsl

    stream_info = pylsl.StreamInfo(stream_name, "Markers", 1, 0, "int32", f"yoked-{stream_name}")
    outlet = pylsl.StreamOutlet(stream_info)
    return Port(lambda code: outlet.push_sample([code]), needs_reset=False)
