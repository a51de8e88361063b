"""Worker processes on this machine."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import (
    get_error_message,
    require_dependency,
    simulate_records,
    start_command,
    wait_for_exit,
    wait_until,
)

LAZY_IMPORT_SCRIPT = """
lazy import math
lazy from fractions import Fraction

from yoked.executors import open_executor

def invert_factorial(number):
    return Fraction(1, math.factorial(number))

with open_executor(2, None, None) as executor:
    print(*executor.run_jobs(invert_factorial, [2, 3], "Inverting"))
"""


def has_environment_entry(process_directory, entry):
    try:
        return entry.encode() in (process_directory / "environ").read_bytes()
    except OSError:
        return False


def find_process_ids(environment_entry):
    return [
        int(process_directory.name)
        for process_directory in Path("/proc").glob("[0-9]*")
        if has_environment_entry(process_directory, environment_entry)
    ]


@pytest.mark.parametrize("kill_target", ["worker", "main"])
def test_kill_loses_only_the_jobs_in_progress(kill_target, tmp_path):
    require_dependency(Path("/proc").exists(), "/proc")
    simulate_records(tmp_path / "records", "restless", "model:kalman+P", episodes=8)
    scratch_directory = tmp_path / "scratch"
    scratch_directory.mkdir()
    fit_directory = tmp_path / "fits"
    command = ["fit", tmp_path / "records", "--model", "kalman+P", "--jobs", 2]
    command += ["--out", fit_directory]
    main_process = start_command(*command, env={**os.environ, "TMPDIR": str(scratch_directory)})
    wait_until(lambda: len(list(fit_directory.glob("draws/*.safetensors"))) >= 2)

    if kill_target == "main":
        os.kill(main_process.pid, signal.SIGKILL)
        wait_for_exit(main_process)
    else:
        worker_pid = int(next(scratch_directory.glob("*/*.worker")).stem)
        os.kill(worker_pid, signal.SIGKILL)
        assert "a worker process died" in get_error_message(wait_for_exit(main_process))
    wait_until(lambda: not find_process_ids(f"TMPDIR={scratch_directory}"), 10)
    assert list(scratch_directory.iterdir()) == []
    assert list(fit_directory.rglob(".*")) == []

    modification_times = {path: path.stat().st_mtime_ns for path in fit_directory.glob("draws/*")}
    assert 2 <= len(modification_times) < 8
    assert "8 of 8" in wait_for_exit(start_command(*command)).stdout
    assert {path: path.stat().st_mtime_ns for path in modification_times} == modification_times


def test_workers_resolve_the_lazy_imports_of_a_script(tmp_path):
    script_path = tmp_path / "script.py"
    script_path.write_text(LAZY_IMPORT_SCRIPT)
    output = subprocess.check_output([sys.executable, script_path], text=True)
    assert output.split() == ["1/2", "1/6"]
