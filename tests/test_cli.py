"""The command line's error messages, its imports, and the demo."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import yoked

from helpers import get_error_message, run_command, start_command, wait_for_exit

HEAVY_PACKAGES = {"cmdstanpy", "numpy", "pandas", "psychopy", "torch"}
LIST_MODULES_SCRIPT = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from yoked.cli import main
main()
"""


def list_imported_modules(*arguments):
    command = [sys.executable, "-P", "-c", LIST_MODULES_SCRIPT, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(result.stderr.split())


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("run restles --player random", "did you mean 'restless'"),
        ("run restless --player nobody", "unknown player 'nobody'"),
        ("run restless --player ucb --set trails=5", "did you mean 'trials'"),
        ("run restless --player human --set dedline=5", "did you mean 'deadline'"),
        ("run restless --player ucb --set arms=one", "arms=one"),
        ("run restless --player ucb --set arms", "KEY=VALUE"),
        ("run restless --player model:delta+E", "unknown model"),
        ("run restless --player model:kalman+DP --set phi=1", "unknown setting 'phi'"),
        ("run restless --player rnn --set arms=3", "arms or actions of 4, not 3"),
        ("run restless --player ucb --schedule absent.csv", "absent.csv"),
        ("run restless --player ucb --episodes 0", "episodes"),
        ("run restless --player zmq --bind 5555", "not an address"),
        ("run restless", "--player"),
        ("summary absent", "absent does not exist"),
        ("compare . --out report", "no finished fits"),
        ("check . --out report --simulations 1", "--simulations must be from 10"),
        ("comapre", "Did you mean 'compare'"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_no_files(command, expected_message, tmp_path):
    result = wait_for_exit(start_command(*command.split(), cwd=tmp_path))
    assert expected_message in get_error_message(result)
    assert len(result.stderr.splitlines()) == 1
    assert not [path for path in tmp_path.rglob("[!.]*") if path.is_file()]


def test_help_imports_no_heavy_package():
    assert not list_imported_modules("--help") & {*HEAVY_PACKAGES, "pydantic"}


def test_command_help_imports_only_that_command():
    modules = list_imported_modules("fit", "--help")
    api_modules = {name for name in modules if name.startswith("yoked.api.")}
    assert api_modules == {"yoked.api.fit", "yoked.api.options", "yoked.api.signatures"}
    assert not modules & HEAVY_PACKAGES


def test_version_is_that_of_the_project():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert yoked.__version__ == project["version"]
    assert run_command("--version") == f"yoked {project['version']}\n"


def test_settings_lists_defaults():
    assert "drift_sd=2.8" in run_command("settings")


def test_demo_writes_a_report_and_accepts_additional_records(tmp_path):
    output_lines = run_command("demo", cwd=tmp_path).splitlines()
    report_path = tmp_path / "yoked-demo" / "report.html"
    assert output_lines[-2] == f"Report: {report_path}"
    assert "run restless --player human" in output_lines[-1]
    assert set(yoked.load(report_path.parent)["kind"]) == {"remote"}
    groups = pd.read_csv(report_path.with_name("groups.csv"))
    group_means = groups.set_index(["model", "measure", "group"])["mean"]
    assert group_means["kalman+EDP", "phi", "kalman-agents"] == pytest.approx(1.32, abs=0.4)

    yoked.run("restless", player="thompson", group="visitors", seed=0, out=tmp_path / "more")
    assert "visitors" in run_command("demo", "--people", "more", cwd=tmp_path)
    assert "visitors" in report_path.read_text()
