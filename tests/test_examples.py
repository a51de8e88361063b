"""The files in examples/, run as users run them."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import yoked

from helpers import (
    EXAMPLES_DIRECTORY,
    assert_same_decisions,
    find_program,
    require_dependency,
    run_command,
    simulate_records,
    start_remote_task,
    wait_for_exit,
)

PLUGIN_FILE_NAMES = ["reversal_task.py", "streak_term.py"]
PLUGIN_FLAGS = [f"--plugin={EXAMPLES_DIRECTORY / name}" for name in PLUGIN_FILE_NAMES]
MODEL = "kalman+streak"


def run_with_plugins(*arguments):
    return run_command(*arguments, *PLUGIN_FLAGS)


def run_example(interpreter, file_name, *arguments):
    command = [interpreter, EXAMPLES_DIRECTORY / file_name, *arguments]
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("file_name", PLUGIN_FILE_NAMES)
def test_example_plugin_is_short_and_passes_its_check(file_name):
    assert len((EXAMPLES_DIRECTORY / file_name).read_text().splitlines()) < 60
    assert "passes" in run_example(sys.executable, file_name)


def test_example_plugins_run_locally_and_remotely_and_can_be_fitted(tmp_path):
    local_directory = tmp_path / "local"
    remote_directory = tmp_path / "remote"
    player_arguments = [f"model:{MODEL}", "--set=beta=4", "--set=streak=0.5"]
    run_flags = ["--episodes", 2, "--seed", 1]
    run_with_plugins(
        "run", "reversal", "--player", *player_arguments, "--out", local_directory, *run_flags
    )
    process, address = start_remote_task("reversal", remote_directory, *run_flags, *PLUGIN_FLAGS)
    run_with_plugins("agent", *player_arguments, "--connect", address, "--seed", 1)
    assert wait_for_exit(process).returncode == 0
    assert_same_decisions(yoked.load(local_directory), yoked.load(remote_directory))

    fit_flags = ["--model", MODEL, "--jobs", 2, "--out", tmp_path / "fits"]
    stdout = run_with_plugins("fit", remote_directory, *fit_flags)
    assert "2 of 2 fits converged" in stdout
    run_with_plugins("compare", tmp_path / "fits", "--out", tmp_path / "report")


def test_example_term_is_recovered_on_the_example_task(tmp_path):
    truth_flags = ["--truth=beta=4", "--truth=streak=uniform(-0.5,0.7)", "--truth=growth=0.3"]
    run_with_plugins(
        "recover", "reversal", "--model", MODEL, "--players", 8, *truth_flags, "--out", tmp_path
    )
    recovery = pd.read_csv(tmp_path / "recovery.csv", index_col="parameter")
    assert recovery["correlation"]["streak"] > 0.8


def test_installed_plugin_is_loaded_from_its_entry_point(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES_DIRECTORY / "reversal_task.py", tmp_path)
    metadata_directory = tmp_path / "example-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: example\nVersion: 1\n")
    entry_points = "[yoked.plugins]\nexample = reversal_task\n"
    (metadata_directory / "entry_points.txt").write_text(entry_points)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert "hazard=0.05" in run_command("settings")


def test_javascript_agent_reports_the_recorded_rewards(tmp_path):
    has_node_modules = (EXAMPLES_DIRECTORY / "node_modules").exists()
    require_dependency(has_node_modules, "npm install --prefix examples")
    process, address = start_remote_task("restless", tmp_path, "--episodes", 2, "--seed", 0)
    stdout = run_example(find_program("node"), "agent.mjs", address)
    assert wait_for_exit(process).returncode == 0
    expected_lines = [f"Earned {reward:.0f}" for reward in yoked.summary(tmp_path)["reward"]]
    assert stdout.splitlines() == expected_lines


def test_analysis_script_turns_a_spreadsheet_into_a_figure(tmp_path):
    records = simulate_records(tmp_path, "restless", "model:kalman+EP", episodes=3)
    columns = {
        "Participant": records["player"],
        "Choice": records["action"] + 1,
        "Reward": records["reward"],
    }
    spreadsheet_path = tmp_path / "pilot.xlsx"
    pd.DataFrame(columns).to_excel(spreadsheet_path, index=False)
    assert "phi" in run_example(sys.executable, "analysis.py", spreadsheet_path, tmp_path)
    assert (tmp_path / "parameters.png").read_bytes().startswith(b"\x89PNG")
