"""The command line. It parses the arguments, calls the public function and prints the result."""

import io
import os
import signal
import sys
from typing import NoReturn

import typer

from yoked.cli.builder import build_group
from yoked.core.errors import YokedError

_ERROR_STATUS = 1
_USAGE_STATUS = 2
_INTERRUPT_STATUS = 130


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # PYTHONIOENCODING can select an encoding that has no "φ" or "−", such as cp1252.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # SIGTERM then closes windows, sockets and workers, as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = build_group()(prog_name="yoked", standalone_mode=False)
    except YokedError as error:
        _exit_with_error(str(error))
    except typer.TyperException as error:
        if len(sys.argv) == 1:
            sys.exit(error.format_message())
        _exit_with_error(error.format_message(), _USAGE_STATUS)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_ERROR_STATUS)
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _exit_with_error("out of memory; ask for fewer episodes, players or draws at once")
    if status == _INTERRUPT_STATUS:
        _exit_with_error("interrupted; what was finished is saved", _INTERRUPT_STATUS)
    sys.exit(status)


def _exit_with_error(message: str, status: int = _ERROR_STATUS) -> NoReturn:
    print(f"yoked: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(status)
