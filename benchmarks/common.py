"""Data sets, baselines and timers for the benchmarks."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import yoked

SHARED_DIRECTORY = Path(__file__).resolve().parents[2] / "shared"
if not SHARED_DIRECTORY.exists():
    sys.exit(f"the benchmarks need the data and baselines in {SHARED_DIRECTORY}")
DATASET_DIRECTORY = SHARED_DIRECTORY / "datasets"
RESTLESS_DIRECTORY = DATASET_DIRECTORY / "tuzsus2024"
WALK_PATHS = [RESTLESS_DIRECTORY / f"Daw2006_payoffs{number}.csv" for number in "123"]
YOKED_COMMAND = [sys.executable, "-P", "-m", "yoked"]


@dataclass
class Timing:
    cpu_seconds: float = 0.0
    """Of this process and its terminated children."""
    wall_seconds: float = 0.0


@contextmanager
def measure_time() -> Iterator[Timing]:
    """Yield a `Timing` that is filled in when the block exits."""
    timing = Timing()
    start_times = os.times()
    yield timing
    end_times = os.times()
    timing.cpu_seconds = sum(end_times[:4]) - sum(start_times[:4])
    timing.wall_seconds = end_times.elapsed - start_times.elapsed


def time_command(*arguments: object) -> Timing:
    """Time a `yoked` command, including its start-up."""
    with measure_time() as timing:
        subprocess.run([*YOKED_COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return timing


def import_human_records(output_directory: Path | None = None) -> pd.DataFrame:
    """Return the 31 people of Chakroun et al. The saved file also holds those of Wiehler et al."""
    payoff_columns = "reward_b1,reward_b2,reward_b3,reward_b4"
    records = yoked.import_records(
        RESTLESS_DIRECTORY / "data_chakroun_wiehler.csv",
        task="restless",
        columns={"player": "vp", "group": "study", "payoffs": payoff_columns},
        out=output_directory,
    )
    return records[records["group"] == "chakroun"]


def import_network_records() -> pd.DataFrame:
    """Return the 90 network runs that Tuzsus et al. published."""
    payoff_columns = "payoff_1,payoff_2,payoff_3,payoff_4"
    return yoked.import_records(
        RESTLESS_DIRECTORY / "rnn_runs.csv",
        task="restless",
        group="rnn",
        columns={"player": "run", "individual": "network", "payoffs": payoff_columns},
    )


def run_baseline(script_name: str, *arguments: object, python: str = sys.executable) -> float:
    """Run a baseline on one core, and return the rate that it prints."""
    script_path = SHARED_DIRECTORY / "baselines" / script_name
    command = ["taskset", "-c", "0", python, str(script_path), *map(str, arguments)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def get_peer_python() -> str:
    """Return the interpreter that has the peer libraries, which yoked does not depend on."""
    if not os.environ.get("PEER_PYTHON"):
        sys.exit("set PEER_PYTHON to a Python with jax, optax, numpyro, pandas and pymdptoolbox")
    return os.environ["PEER_PYTHON"]


def get_output_directory() -> Path:
    """Return the first command-line argument: the directory in which a long benchmark resumes."""
    if len(sys.argv) < 2:
        sys.exit("give an output directory as the first argument")
    return Path(sys.argv[1])
