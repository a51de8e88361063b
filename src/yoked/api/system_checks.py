"""The checks of `yoked doctor` for the disk and CmdStan."""

import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Literal, NamedTuple

from yoked.modeling.stan.toolchain import activate_cmdstan, is_installed

_MIN_FREE_BYTES = 2**28
_MAX_SYNC_SECONDS = 0.1
_TEST_ROW = b"x" * 500
_TEST_ROW_COUNT = 10


class CheckResult(NamedTuple):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    hint: str = ""
    """How to correct the fault. It is reported only if `status` is not "ok"."""

    def to_row(self) -> dict[str, str]:
        hint = "" if self.status == "ok" else self.hint
        return {"check": self.name, "status": self.status, "found": self.detail, "fix": hint}


def check_disk(output_directory: Path) -> CheckResult:
    """Check the free space and the write latency of `output_directory` or its nearest parent."""
    absolute_path = output_directory.absolute()
    directory = next(path for path in (absolute_path, *absolute_path.parents) if path.exists())
    hint = "give --out a writable directory on a local disk with free space"
    try:
        sync_seconds = _measure_sync_seconds(directory)
    except OSError as error:
        return CheckResult("disk", "failed", f"cannot write to {directory}: {error.strerror}", hint)
    free_bytes = shutil.disk_usage(directory).free
    detail = (
        f"{free_bytes / 2**30:.1f} GiB free in {directory}; "
        f"a row is saved in {1000 * sync_seconds:.1f} ms"
    )
    is_adequate = free_bytes > _MIN_FREE_BYTES and sync_seconds < _MAX_SYNC_SECONDS
    return CheckResult("disk", "ok" if is_adequate else "warning", detail, hint)


def check_cmdstan() -> CheckResult:
    """Check that CmdStan is installed, with the programs that it needs to compile a model."""
    if not is_installed():
        hint = "only fits need it; the first one installs it, so run `yoked demo` once while online"
        return CheckResult("CmdStan", "warning", "not installed", hint)
    cmdstan_path = str(activate_cmdstan())
    executables_by_tool = {
        "make": ["make", "mingw32-make"],
        "C++ compiler": [os.environ.get("CXX", "c++"), "g++"],
    }
    missing_tools = [
        tool
        for tool, executables in executables_by_tool.items()
        if not any(map(shutil.which, executables))
    ]
    if not missing_tools:
        return CheckResult("CmdStan", "ok", cmdstan_path)
    tool_names = " and ".join(missing_tools)
    hint = f"install {tool_names}, or remove this CmdStan so that yoked installs its own"
    return CheckResult("CmdStan", "failed", cmdstan_path, hint)


def _measure_sync_seconds(directory: Path) -> float:
    """Return the mean time to write one row to a file in `directory` and sync it."""
    with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
        start_time = time.perf_counter()
        for _ in range(_TEST_ROW_COUNT):
            file.write(_TEST_ROW)
            os.fsync(file.fileno())
        return (time.perf_counter() - start_time) / _TEST_ROW_COUNT
