"""Every feature through the command line and Python, at a typical size and at ten times that.

Each measurement runs in a separate process, to get its peak memory. The Python time excludes
interpreter start-up, but not the imports of a first call. Arguments select features by name.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from typing import NamedTuple

import pandas as pd

import yoked

TIMED_CALL = """
import json, sys, time, yoked
name, argument, options = json.loads(sys.argv[1])
function = getattr(yoked, name)
start_time = time.perf_counter()
function(argument, **options)
print(time.perf_counter() - start_time)
"""


class Feature(NamedTuple):
    command: str
    argument: str
    options: dict


class Measurement(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Of the largest process."""
    output: bytes


def list_features(scale: int) -> dict[str, Feature]:
    """Return features on 30 players of 300 trials, with `scale` times the players or trials."""
    more_players = {"episodes": 30 * scale}
    more_trials = {"episodes": 30, "settings": {"trials": 300 * scale}}
    power_options = {"effect": {"beta": 0.05}, "truth": {"beta": "gamma(9,50)"}, "pool": 20}
    return {
        "run": Feature("run", "restless", {"player": "thompson", **more_players}),
        "run, by trials": Feature("run", "restless", {"player": "thompson", **more_trials}),
        "run a network": Feature("run", "restless", {"player": "rnn", **more_players}),
        "run beads": Feature("run", "beads", {"player": "optimal", **more_players}),
        "yoke": Feature("run", "restless", {"player": "ucb", "yoke": "records"}),
        "import": Feature("import", "choices.txt", {"task": "restless"}),
        "import, by trials": Feature("import", "long.txt", {"task": "restless"}),
        "export": Feature("export", "records", {"format": "csv"}),
        "export BIDS": Feature("export", "records", {"format": "bids"}),
        "summary": Feature("summary", "records", {"out": None}),
        "summary, by trials": Feature("summary", "long", {"out": None}),
        "values": Feature("values", "records", {}),
        "shadow": Feature("shadow", "records", {"player": "ucb"}),
        "fit": Feature("fit", "records", {"model": "kalman+P"}),
        "fit, by trials": Feature("fit", "long", {"model": "kalman+P"}),
        "compare": Feature("compare", "fits", {}),
        "compare, by trials": Feature("compare", "long fits", {}),
        "check": Feature("check", "fits", {"simulations": 20}),
        "regressors": Feature("regressors", "fits", {}),
        "recover": Feature("recover", "restless", {"model": "kalman", "players": 5 * scale}),
        "power": Feature(
            "power", "restless", {"model": "kalman", "simulations": 1000 * scale, **power_options}
        ),
        "solve": Feature("solve", "bandit", {"settings": {"horizon": 15 * scale}, "out": None}),
        "train": Feature("train", "restless", {"settings": {"updates": 60 * scale}}),
        "activity": Feature("activity", "networks", {}),
    }


def prepare_inputs(scale: int) -> None:
    options = {"player": "model:kalman+EDP", "seed": scale}
    yoked.run("restless", episodes=30 * scale, out="records", **options)
    yoked.run("restless", episodes=30, settings={"trials": 300 * scale}, out="long", **options)
    yoked.run(
        "restless", player="rnn", episodes=3 * scale, settings={"activity": 1}, out="networks"
    )
    yoked.export("records", format="hbayesdm", out="choices.txt")
    yoked.export("long", format="hbayesdm", out="long.txt")
    yoked.fit("records", model="kalman+P", out="fits")
    yoked.fit("long", model="kalman+P", out="long fits")
    yoked.run("restless", player="optimal", out="warmup")


def measure_process(*arguments: str) -> Measurement:
    command = [sys.executable, "-P", *arguments]
    start_time = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = process.stdout.read()
    _, exit_status, usage = os.wait4(process.pid, 0)
    assert exit_status == 0, command
    return Measurement(time.perf_counter() - start_time, usage.ru_maxrss / 2**10, output)


def make_options(feature: Feature, output_path: str) -> dict:
    """Return the feature's options with `out`, unless the feature sets that to None."""
    options = {"out": output_path, **feature.options}
    return {key: value for key, value in options.items() if value is not None}


def format_flags(options: dict) -> list[str]:
    flags = []
    for key, value in options.items():
        flag = "--set" if key == "settings" else f"--{key}"
        if isinstance(value, dict):
            flags += [f"{flag}={name}={item}" for name, item in value.items()]
        else:
            flags.append(f"{flag}={value}")
    return flags


def measure_feature(name: str, feature: Feature) -> dict[str, float]:
    flags = format_flags(make_options(feature, f"{name} command"))
    command_result = measure_process("-m", "yoked", feature.command, feature.argument, *flags)
    function_name = "import_records" if feature.command == "import" else feature.command
    call = [function_name, feature.argument, make_options(feature, f"{name} python")]
    python_result = measure_process("-c", TIMED_CALL, json.dumps(call))
    return {
        "command s": command_result.seconds,
        "Python s": float(python_result.output),
        "MB": command_result.peak_megabytes,
    }


def measure_features(scale: int, names: list[str]) -> pd.DataFrame:
    features = list_features(scale)
    results = {}
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        # A child inherits its parent's peak memory, so this process must stay small.
        process = multiprocessing.get_context("spawn").Process(target=prepare_inputs, args=(scale,))
        process.start()
        process.join()
        assert process.exitcode == 0
        for name in names or features:
            results[name] = measure_feature(name, features[name])
            print(f"{scale}x {name}: {results[name]}", file=sys.stderr)
    return pd.DataFrame.from_dict(results, orient="index")


def main() -> None:
    tables = {f"{scale}x": measure_features(scale, sys.argv[1:]) for scale in (1, 10)}
    print(pd.concat(tables, axis=1).round(2).to_string())


if __name__ == "__main__":
    main()
