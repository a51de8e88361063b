"""Start-up, headless play, import, the remote protocol and two workers, against baselines.

Arguments select benchmarks by name.
"""

import itertools
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from statistics import median

import numpy as np
import pandas as pd
import zmq

import yoked

ECHO_SERVER = """
import zmq
socket = zmq.Context().socket(zmq.ROUTER)
print(socket.bind_to_random_port("tcp://127.0.0.1"), flush=True)
while True:
    socket.send_multipart(socket.recv_multipart())
"""
CLI_WITHOUT_FSYNC = "import os; os.fsync = lambda file: None; from yoked.cli import main; main()"
HEADLESS_PLAYERS = [
    ("restless", "random"),
    ("restless", "ucb"),
    ("bandit", "ucb"),
    ("beads", "optimal"),
    ("patch", "random"),
    ("sampling", "random"),
]


def measure_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the median wall time of calling `function`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return median(durations)


def run_python(*arguments: str) -> None:
    subprocess.run([sys.executable, "-P", *arguments], check=True, capture_output=True)


def time_startup() -> None:
    seconds = measure_seconds(partial(run_python, "-m", "yoked", "--help"), 15)
    baseline_seconds = measure_seconds(partial(run_python, "-c", "import typer"), 15)
    print(
        f"--help: {1000 * seconds:.0f} ms, {seconds / baseline_seconds:.1f} times importing typer"
    )


def time_headless_play() -> None:
    for task, player in HEADLESS_PLAYERS:
        run_episodes = partial(yoked.run, task, player=player, episodes=10_000, out=task)
        decision_count = len(yoked.load(run_episodes()))
        rate = decision_count / measure_seconds(run_episodes)
        print(f"{player} on {task}: {rate:,.0f} saved decisions per second")


def time_import() -> None:
    path = yoked.run("restless", player="ucb", episodes=3334, id="p", out="million")
    records = yoked.load(path)
    response_times = np.random.default_rng(0).gamma(5, 0.12, len(records))
    table = records[["player", "trial"]].assign(
        choice=records["action"] + 1, reward=records["reward"], rt=response_times.round(3)
    )
    table.to_csv("million.csv", index=False)
    directory_names = map("imported-{}".format, itertools.count())
    seconds = measure_seconds(
        lambda: yoked.import_records("million.csv", task="restless", out=next(directory_names))
    )
    baseline_seconds = measure_seconds(partial(pd.read_csv, "million.csv"))
    print(f"A million rows: {seconds:.2f} s, {seconds / baseline_seconds:.1f} times read_csv")


def measure_round_trip(socket: zmq.Socket, token: str, message_count: int) -> float:
    """Return the mean seconds from sending an action to receiving the reply."""
    start_time = time.perf_counter()
    for index in range(message_count):
        socket.send(f'{{"type":"action","token":"{token}","seq":{index},"action":1}}'.encode())
        socket.recv()
    return (time.perf_counter() - start_time) / message_count


def measure_echo_round_trip() -> float:
    with (
        subprocess.Popen([sys.executable, "-c", ECHO_SERVER], stdout=subprocess.PIPE) as server,
        zmq.Context() as context,
        context.socket(zmq.REQ) as socket,
    ):
        socket.connect(f"tcp://127.0.0.1:{int(server.stdout.readline())}")
        seconds = median(measure_round_trip(socket, "x" * 32, 3000) for _ in range(5))
        server.kill()
    return seconds


def measure_task_round_trip(trial_count: int, *, fsync: bool) -> float:
    """Return the seconds per decision of an agent that does not use yoked."""
    entry_point = ["-m", "yoked"] if fsync else ["-c", CLI_WITHOUT_FSYNC]
    command = [sys.executable, "-P", *entry_point, "run", "restless", "--player=zmq"]
    command += ["--bind=tcp://127.0.0.1:*", f"--set=trials={trial_count}"]
    command += [f"--out=remote-{trial_count}-{fsync}"]
    with (
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as server,
        zmq.Context() as context,
        context.socket(zmq.REQ) as socket,
    ):
        socket.connect(server.stderr.readline().split()[-1])
        socket.send_json({"type": "hello", "protocol": 1, "name": "benchmark"})
        return measure_round_trip(socket, socket.recv_json()["token"], trial_count)


def time_remote_protocol() -> None:
    baseline_seconds = measure_echo_round_trip()
    for trial_count in (300, 3000, 30_000):
        seconds = measure_task_round_trip(trial_count, fsync=False)
        print(
            f"Remote, {trial_count} trials: {1e6 * seconds:.0f} µs per decision, "
            f"{seconds / baseline_seconds:.1f} times a bare round trip"
        )
    print(f"Remote, with fsync: {1e6 * measure_task_round_trip(3000, fsync=True):.0f} µs")


def time_two_workers() -> None:
    path = yoked.run("restless", player="model:kalman+EDP", episodes=60, seed=3, out="grid")
    fit_models = partial(yoked.fit, path, model="kalman+EP,kalman+EDP")
    serial_seconds = measure_seconds(partial(fit_models, jobs=1, out="fits-1"), 1)
    parallel_seconds = measure_seconds(partial(fit_models, jobs=2, out="fits-2"), 1)
    print(
        f"120 fits: {serial_seconds:.1f} s with one worker and {parallel_seconds:.1f} s with two, "
        f"{serial_seconds / parallel_seconds:.2f} times as fast"
    )


BENCHMARKS = {
    "startup": time_startup,
    "headless": time_headless_play,
    "import": time_import,
    "remote": time_remote_protocol,
    "workers": time_two_workers,
}


def main() -> None:
    logging.getLogger("yoked").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[name]()


if __name__ == "__main__":
    main()
