"""Constants and functions that several test files share."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"
EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"
TASK_NAMES = ["restless", "bandit", "novelty", "beads", "patch", "sampling", "horizon", "reversal"]
_LABEL_AND_TIMING_COLUMNS = (
    "^(player|individual|group|kind|response_time|position|key|clock_run|dropped_frames)$"
    "|onset|_planned"
)


def get_shared_path(relative_path):
    """Return a path in ../shared, which holds third-party data that cannot be committed."""
    path = SHARED_DIRECTORY / relative_path
    require_dependency(path.exists(), f"../shared/{relative_path}")
    return path


def require_dependency(is_available, description):
    """Skip the test unless `is_available`, or fail it in CI, which must have all dependencies."""
    if is_available:
        return
    if os.environ.get("CI"):
        pytest.fail(f"needs {description}")
    pytest.skip(f"needs {description}")


def find_program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    require_dependency(path is not None, name)
    return path


def simulate_records(output_directory, task, player="random", *, seed=0, **options):
    return yoked.load(yoked.run(task, player=player, out=output_directory, seed=seed, **options))


def fit_briefly(records, output_directory, model="kalman", **options):
    """Fit with short chains, for tests that need a directory of fits but no estimates."""
    settings = {"warmup": 30, "draws": 20, "retries": 0, **options.pop("settings", {})}
    return yoked.fit(
        records, model=model, settings=settings, jobs=1, out=output_directory, **options
    )


def to_spreadsheet(records):
    """Return bandit records in a typical third-party layout, with 1-based trials and choices."""
    return pd.DataFrame(
        {
            "participant": records["player"].astype(str),
            "trial": records["trial"] + 1,
            "choice": (records["action"] + 1).mask(records["missed"]),
            "reward": records["reward"].mask(records["missed"]),
            **records.filter(like="payoff_"),
        }
    )


def assert_same_decisions(first_records, second_records):
    """Assert that the records are equal, except in the player's labels and the timing columns."""
    pd.testing.assert_frame_equal(
        _drop_labels_and_timing(first_records), _drop_labels_and_timing(second_records)
    )


def _drop_labels_and_timing(records):
    return records.drop(columns=records.filter(regex=_LABEL_AND_TIMING_COLUMNS))


class ScriptedPlayer(yoked.Player):
    """Takes `actions` in order, in batches of one episode."""

    def __init__(self, actions):
        self.actions = iter(actions)

    def act(self, observation):
        return np.array([next(self.actions)])


def start_command(*arguments, **options):
    """Start `yoked` with `arguments`, and pass `options` to `subprocess.Popen`."""
    command = [sys.executable, "-P", "-m", "yoked", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_for_exit(process, timeout=300):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run_command(*arguments, **options):
    """Run `yoked`, assert that it succeeds, and return its standard output."""
    result = wait_for_exit(start_command(*arguments, **options))
    assert result.returncode == 0, result.stderr
    return result.stdout


def get_error_message(result):
    """Assert that a command failed with one error line and no traceback, and return that line."""
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    (error_line,) = [line for line in result.stderr.splitlines() if line.startswith("yoked: ")]
    return error_line


def start_remote_task(task, output_directory, *arguments, **options):
    """Start a task that waits for an agent on a free port, and return its process and address."""
    remote_arguments = ["--player", "zmq", "--bind", "tcp://127.0.0.1:*", "--out", output_directory]
    process = start_command("run", task, *remote_arguments, *arguments, **options)
    line = process.stderr.readline()
    assert "tcp://" in line, line
    return process, line.split()[-1]


def wait_until(condition, timeout=60):
    """Poll `condition` for up to `timeout` seconds, and return its first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
        time.sleep(0.005)
    return result


def read_journal_lines(directory):
    """Parse the complete lines of the one journal in `directory`, which may still be growing."""
    paths = list(Path(directory).glob("*.jsonl"))
    if not paths:
        return []
    complete_lines = paths[0].read_bytes().split(b"\n")[:-1]
    return [json.loads(line) for line in complete_lines]


def read_journal_rows(directory):
    return [line for line in read_journal_lines(directory) if "action" in line]


def assert_valid_bids(directory):
    validator = find_program(str(Path(sys.executable).with_name("bids-validator-deno")))
    result = subprocess.run(
        [validator, directory, "--json"],
        capture_output=True,
        text=True,
        env={**os.environ, "DENO_NO_UPDATE_CHECK": "1"},
    )
    issues = json.loads(result.stdout)["issues"]["issues"]
    assert [issue for issue in issues if issue["severity"] == "error"] == []
    assert result.returncode == 0
