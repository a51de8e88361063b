"""Sessions on a virtual screen: response times, a scanner run, marker pulses, and kills.

Run it under `xvfb-run`, optionally with some of the arguments scanner, markers and kills. A serial
marker signals each choice onset to this script, whose key presses are real X events.
"""

import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
import tty
from pathlib import Path

import numpy as np
import pandas as pd
from common import YOKED_COMMAND

import yoked
from yoked.data.storage.journal import read_journal
from yoked.stimuli.renderers.psychopy.environment import LOCATION_VARIABLE, prepare_interpreter

X11 = ctypes.CDLL("libX11.so.6")
XTEST = ctypes.CDLL("libXtst.so.6")
X11.XOpenDisplay.restype = ctypes.c_void_p
DISPLAY = ctypes.c_void_p(X11.XOpenDisplay(None))
CHOICE_MARKER = 10
OUTCOME_MARKER = 30
KILL_COUNT = 50
SHORT_TIMELINE = "[settings]\nwait = 0.05\noutcome = 0.05\ninterval = 0.05\n"
SCANNER_STUDY = f"""{SHORT_TIMELINE}trials = 100
deadline = 0.45
trial_length = 0.6
[scanner]
emulate = 1.0
dummies = 2
"""
PULSE_WIDTH = 0.005
ZERO_INTERVAL_STUDY = "[settings]\nwait = 0\noutcome = 0\ninterval = 0\ntrials = 200\ndeadline = 5"
# It stands in for PsychoPy's Python, and makes each flip block until the next 60 Hz sync.
SYNC_SCRIPT = """
import os, runpy, sys, time
from psychopy.visual.window import Window
flip = Window.flip
def flip_at_sync(window):
    flip(window)
    time.sleep(-time.perf_counter() % (1 / 60))
Window.flip = flip_at_sync
sys.path[0] = os.path.dirname(sys.argv[-1])
runpy.run_path(sys.argv[-1], run_name="__main__")
"""


def press_key(key: str) -> float:
    """Press and release `key`, and return the time of the press."""
    press_time = time.perf_counter()
    for is_down in (True, False):
        XTEST.XTestFakeKeyEvent(DISPLAY, X11.XKeysymToKeycode(DISPLAY, ord(key)), is_down, 0)
    X11.XFlush(DISPLAY)
    return press_time


def is_running(process_id: int) -> bool:
    result = subprocess.run(["ps", "-o", "stat=", "-p", str(process_id)], capture_output=True)
    return result.returncode == 0 and not result.stdout.strip().startswith(b"Z")


class SessionProcess:
    """A human session that sends its markers to a pseudo-terminal."""

    def __init__(self, directory: Path, study_text: str) -> None:
        self._marker_descriptor, port_descriptor = os.openpty()
        tty.setraw(port_descriptor)
        self.received_bytes: list[tuple[float, int]] = []
        self.output_directory = directory / "records"
        self._study_path = directory / "study.toml"
        directory.mkdir()
        port_name = os.ttyname(port_descriptor)
        markers = f'[markers]\nserial = "{port_name}"\npulse_width = {PULSE_WIDTH}'
        self._study_path.write_text(f"{study_text}\n{markers}")

    def start(self, *, resume: bool = False, python_path: Path | None = None) -> None:
        command = [*YOKED_COMMAND, "run", "restless", "--player=human", "--seed=1"]
        command += [f"--config={self._study_path}", f"--out={self.output_directory}"]
        if resume:
            command.append("--resume")
        variables = dict(os.environ)
        if python_path:
            variables[LOCATION_VARIABLE] = str(python_path)
        self._process = subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL)

    def kill(self, *, is_renderer: bool) -> bool:
        """Send SIGKILL to one of the processes, and return whether both exit within 10 s."""
        command = ["pgrep", "-P", str(self._process.pid), "-f", "launcher.py"]
        process_ids = [self._process.pid, int(subprocess.check_output(command))]
        os.kill(process_ids[is_renderer], signal.SIGKILL)
        deadline = time.perf_counter() + 10
        while any(map(is_running, process_ids)) and time.perf_counter() < deadline:
            time.sleep(0.05)
        have_exited = not any(map(is_running, process_ids))
        self._process.kill()
        self._process.wait()
        while self._read_markers(timeout=0):
            pass
        return have_exited

    def wait_for_choice(self, deadline: float = np.inf) -> float | None:
        """Return the next choice onset, and dismiss any page before it with the space bar."""
        last_press_time = time.perf_counter()
        while self._process.poll() is None and time.perf_counter() < deadline:
            if CHOICE_MARKER in self._read_markers(timeout=0.005):
                return self.received_bytes[-1][0]
            if time.perf_counter() > last_press_time + 0.5:
                last_press_time = press_key(" ")
        return None

    def read_markers_until(self, end_time: float) -> None:
        while (timeout := end_time - time.perf_counter()) > 0:
            self._read_markers(timeout)

    def _read_markers(self, timeout: float) -> bytes:
        readable_descriptors, _, _ = select.select([self._marker_descriptor], [], [], timeout)
        read_time = time.perf_counter()
        codes = os.read(self._marker_descriptor, 999) if readable_descriptors else b""
        self.received_bytes += [(read_time, code) for code in codes]
        return codes


class ReplayingPlayer(yoked.Player):
    def __init__(self, actions: np.ndarray) -> None:
        self._actions = actions

    def act(self, observation: yoked.Observation) -> np.ndarray:
        return self._actions[observation.trial]


def measure_response_times(session: SessionProcess, rng: np.random.Generator) -> pd.DataFrame:
    session.start()
    expected_times = []
    while onset := session.wait_for_choice():
        time.sleep(rng.uniform(0.1, 0.3))
        expected_times.append(press_key("1") - onset)
    records = yoked.load(session.output_directory)
    errors_ms = 1000 * (records["response_time"] - expected_times).abs()
    print(
        f"{errors_ms.count()} response times have a median error of {errors_ms.median():.2f} ms, "
        f"and at most {errors_ms.max():.2f} ms"
    )
    return records


def measure_scanner_run(directory: Path, rng: np.random.Generator) -> None:
    session = SessionProcess(directory, SCANNER_STUDY)
    records = measure_response_times(session, rng)
    journal_path = next(session.output_directory.glob("*.jsonl"))
    entries = map(json.loads, journal_path.read_text().splitlines())
    pulses = [onset for entry in entries for onset in entry.get("onsets", ())]
    delays_ms = 1000 * (records["onset"] - 2 - 0.65 * records["trial"])
    print(
        f"The last trial began {delays_ms.iloc[-1]:.1f} ms from its scheduled time, and the worst "
        f"{delays_ms.abs().max():.1f} ms"
    )
    has_all_pulses = np.allclose(pulses, range(-2, 68))
    print(f"{len(pulses)} pulses, every one from -2 s to the end: {has_all_pulses}")


def measure_marker_pulses(directory: Path, rng: np.random.Generator) -> None:
    session = SessionProcess(directory, ZERO_INTERVAL_STUDY)
    python_path = directory / "python-60hz"
    python_path.write_text(f"#!{prepare_interpreter().path}{SYNC_SCRIPT}")
    python_path.chmod(0o700)
    session.start(python_path=python_path)
    while onset := session.wait_for_choice():
        session.read_markers_until(onset + rng.uniform(0.002, 0.05))
        press_key("1")
    times, codes = np.array(session.received_bytes).T
    marker_indices = codes.nonzero()[0]
    has_zeros = codes[0] == 0 and not codes[marker_indices - 1].any()
    errors_ms = 1000 * abs(times[marker_indices + 1] - times[marker_indices] - PULSE_WIDTH)
    print(f"{len(marker_indices)} markers, each preceded by a zero: {has_zeros}")
    print(
        f"Their widths have a median error of {np.median(errors_ms):.2f} ms, and at most "
        f"{errors_ms.max():.2f} ms; {(errors_ms > 2).sum()} are off by more than 2 ms"
    )


def check_resume_after_kills(directory: Path, rng: np.random.Generator) -> None:
    """Kill the main process and the renderer alternately, each at a random moment."""
    session = SessionProcess(directory, f"{SHORT_TIMELINE}trials = 400\ndeadline = 30")
    leftover_count = 0
    loss_count = 0
    row_count = 0
    for run_index in range(KILL_COUNT + 1):
        session.start(resume=run_index > 0)
        deadline = np.inf
        while onset := session.wait_for_choice(deadline):
            if run_index < KILL_COUNT and deadline == np.inf:
                deadline = onset + rng.uniform(0, 1)
            press_key(str(rng.integers(1, 5)))
        if run_index < KILL_COUNT:
            leftover_count += not session.kill(is_renderer=run_index % 2 == 1)
            outcome_count = sum(code == OUTCOME_MARKER for _, code in session.received_bytes)
            session.received_bytes.clear()
            previous_row_count = row_count
            row_count = len(read_journal(next(session.output_directory.glob("*.jsonl"))).rows)
            loss_count += row_count - previous_row_count < outcome_count

    records = yoked.load(session.output_directory)
    player = ReplayingPlayer(records["action"].to_numpy())
    expected_path = yoked.run(
        "restless", player=player, seed=1, settings={"trials": 400}, out=directory
    )
    expected = yoked.load(expected_path).drop(
        columns=["player", "individual", "group", "kind", "response_time", "onset"]
    )
    is_equal = records[expected.columns].equals(expected)
    print(f"After {KILL_COUNT} kills, {len(records)} rows equal an uninterrupted run: {is_equal}")
    print(f"Kills that left a process behind: {leftover_count}")
    print(f"Kills after which a shown outcome had no row: {loss_count}")


def main() -> None:
    subprocess.run(["xdotool", "mousemove", "100", "100"], check=True)
    benchmarks = {
        "scanner": measure_scanner_run,
        "markers": measure_marker_pulses,
        "kills": check_resume_after_kills,
    }
    with tempfile.TemporaryDirectory() as directory:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(directory, name), np.random.default_rng(0))


if __name__ == "__main__":
    main()
