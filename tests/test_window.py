"""A real PsychoPy window on a virtual screen, with real key and mouse events."""

import os
import tty
from select import select

import pandas as pd
import pytest

import yoked
from yoked.stimuli.protocol import MARKER_CODES

from helpers import (
    TASK_NAMES,
    ScriptedPlayer,
    assert_same_decisions,
    get_error_message,
    read_journal_rows,
    run_command,
    simulate_records,
    start_command,
    start_remote_task,
    wait_for_exit,
    wait_until,
)
from participant import (
    FAST_TIMELINE,
    enter_actions,
    format_set_options,
    format_toml,
    is_process_running,
    list_renderer_ids,
    press_key_until,
    read_events,
    run_xdotool,
    send_random_input,
    start_human_process,
    start_session,
)

SCHEDULE_CSV = "a,b,c,d\n10.4,20,30,40\n11,21.5,31,41\n12,22,32,42\n13,23,33,140\n14,24,34.6,44\n"
SHORT_TASK_SETTINGS = {
    "restless": {"trials": 6, "break_every": 4},
    "bandit": {"horizon": 4},
    "novelty": {"trials": 5, "replace_prob": 0.5},
    "beads": {"trials": 3},
    "patch": {"tick_seconds": 0.002, "block_seconds": 0.5},
    "sampling": {"trials": 3},
    "horizon": {"games": 1},
    "reversal": {"trials": 3},
}


def test_window_remote_and_local_players_record_same_decisions(display, tmp_path):
    schedule_path = tmp_path / "walk.csv"
    schedule_path.write_text(SCHEDULE_CSV)
    actions = [0, 1, 0, 3, 2]
    options = ["--schedule", schedule_path, *format_set_options(FAST_TIMELINE)]
    window_process = start_session(display, tmp_path / "window", "restless", *options)
    enter_actions(display, tmp_path / "window", actions)
    assert wait_for_exit(window_process).returncode == 0
    task_process, address = start_remote_task(
        "restless", tmp_path / "remote", "--schedule", schedule_path
    )
    yoked.agent(ScriptedPlayer(actions), connect=address)
    assert wait_for_exit(task_process).returncode == 0
    local_records = simulate_records(
        tmp_path / "local", "restless", ScriptedPlayer(actions), schedule=schedule_path
    )

    window_records = yoked.load(tmp_path / "window")
    assert window_records["action"].tolist() == actions
    assert window_records["reward"].tolist() == [10, 22, 12, 100, 35]
    assert window_records["response_time"].between(0, FAST_TIMELINE["deadline"]).all()
    assert window_records["onset"].is_monotonic_increasing
    assert_same_decisions(window_records, yoked.load(tmp_path / "remote"))
    assert_same_decisions(window_records, local_records)


def test_unanswered_trial_is_recorded_as_miss(display, tmp_path):
    options = format_set_options({**FAST_TIMELINE, "trials": 2, "deadline": 0.05})
    process = start_session(display, tmp_path / "window", "restless", "--seed", 0, *options)
    assert wait_for_exit(process).returncode == 0
    records = yoked.load(tmp_path / "window")
    assert records["response_time"].isna().all()
    expected = simulate_records(
        tmp_path / "expected", "restless", ScriptedPlayer([-1, -1]), settings={"trials": 2}
    )
    assert_same_decisions(records, expected)


def test_every_task_runs_from_instructions_to_payment(display, tmp_path):
    blocks = "".join(
        f'[[blocks]]\ntask = "{task_name}"\npractice = 2\nquiz = true\n'
        f"[blocks.settings]\n{format_toml(settings)}"
        for task_name, settings in SHORT_TASK_SETTINGS.items()
    )
    study_path = tmp_path / "study.toml"
    study_path.write_text(
        "key_test = true\n[payment]\nbase = 5\nper_point = 0.01\n"
        f"[counterbalance]\npositions = true\n[settings]\n{format_toml(FAST_TIMELINE)}{blocks}"
    )
    output_directory = tmp_path / "out"
    process = start_human_process(display, output_directory, "--config", study_path, "--id", "p1")
    key_commands = [["key", key] for key in ("space", "1", "2", "3", "4")]
    stderr = send_random_input(display, process, key_commands)

    records = yoked.load(output_directory)
    assert set(records["task"]) == set(TASK_NAMES)
    assert f"Payment: {5 + 0.01 * records['reward'].sum():.2f} €" in stderr
    assert len(list(output_directory.glob("*.practice"))) == len(TASK_NAMES)
    assert len(read_events(output_directory, "quiz")) == len(TASK_NAMES)
    failed_attempt_count = len(read_events(output_directory, "quiz_attempt_failed"))
    instruction_count = len(read_events(output_directory, "instructions"))
    assert instruction_count == len(TASK_NAMES) + failed_attempt_count
    assert (records["key"].astype(int) == records["position"] + 1).all()
    assert records.query("task == 'restless'").eval("(action + 1) % 4 == position").all()
    assert len(read_events(output_directory, "break")) == 1
    assert len(read_events(output_directory, "payment")) == 1
    journal_paths = sorted(output_directory.glob("*.jsonl"))
    file_summaries = pd.concat(map(yoked.summary, journal_paths), ignore_index=True)
    # A summary has the column free_decisions only if some of its decisions are forced.
    free_counts = file_summaries["free_decisions"].fillna(file_summaries["decisions"])
    file_summaries["free_decisions"] = free_counts.astype(int)
    directory_summary = yoked.summary(output_directory)
    pd.testing.assert_frame_equal(directory_summary[file_summaries.columns], file_summaries)


def test_mouse_clicks_complete_session(display, tmp_path):
    study_path = tmp_path / "study.toml"
    study_path.write_text(
        'language = "de"\n[payment]\nbase = 5\n[[blocks]]\ntask = "bandit"\nquiz = true\n'
        f"[blocks.settings]\nmouse = true\nhorizon = 12\n{format_toml(FAST_TIMELINE)}"
    )
    output_directory = tmp_path / "out"
    process = start_human_process(display, output_directory, "--config", study_path)
    corner_click, left_click, right_click = (
        ["mousemove", x, y, "click", 1] for x, y in [(20, 20), (390, 330), (630, 330)]
    )

    def click_left_and_count_rows():
        run_xdotool(display, *corner_click, *left_click, "sleep", 0.05)
        return len(read_journal_rows(output_directory))

    wait_until(click_left_and_count_rows, 200)
    stderr = send_random_input(display, process, [corner_click, right_click])
    records = yoked.load(output_directory)
    assert set(records["key"]) == {"mouse"}
    assert set(records["action"]) == {0, 1}
    assert records["action"].is_monotonic_increasing
    assert len(records) == 12
    assert "Payment: 5.00" in stderr


def test_session_continues_after_kill_pause_and_stop(display, tmp_path):
    output_directory = tmp_path / "out"
    options = format_set_options({**FAST_TIMELINE, "trials": 9})
    process = start_session(display, output_directory, "restless", "--seed", 0, *options)
    enter_actions(display, output_directory, [0, 0])
    (renderer_id,) = list_renderer_ids(process.pid)
    process.kill()
    wait_for_exit(process)
    wait_until(lambda: not is_process_running(renderer_id))

    process = start_session(display, output_directory, "restless", "--resume")
    enter_actions(display, output_directory, [1])
    run_xdotool(display, "key", "Escape")
    wait_until(lambda: read_events(output_directory, "confirm_stop"))
    run_xdotool(display, "key", "space", "sleep", 0.5, "key", "p")
    press_key_until(display, "2", lambda: read_events(output_directory, "paused"))
    run_xdotool(display, "key", "Escape")
    wait_until(lambda: len(read_events(output_directory, "confirm_stop")) == 2)
    run_xdotool(display, "key", "Return")
    assert "--resume" in get_error_message(wait_for_exit(process))

    process = start_session(display, output_directory, "restless", "--resume")
    remaining_count = 9 - len(read_journal_rows(output_directory))
    enter_actions(display, output_directory, [2] * remaining_count)
    assert wait_for_exit(process).returncode == 0
    records = yoked.load(output_directory)
    assert set(records["action"]) == {0, 1, 2}
    assert set(records["clock_run"]) == {1, 2, 3}
    expected = simulate_records(
        tmp_path / "expected", "restless", ScriptedPlayer(records["action"]), settings={"trials": 9}
    )
    assert_same_decisions(records, expected)


def test_early_held_and_second_presses_are_ignored(display, tmp_path):
    """Each run waits for the scanner, and a marker signals when its choice is on the screen."""
    reader_descriptor, port_descriptor = os.openpty()
    tty.setraw(port_descriptor)
    study_path = tmp_path / "study.toml"
    study_path.write_text(
        f'[scanner]\nlead_in = 0.1\n[markers]\nserial = "{os.ttyname(port_descriptor)}"\n'
        f"[settings]\ntrials = 2\nbreak_every = 1\n{format_toml(FAST_TIMELINE)}"
    )
    output_directory = tmp_path / "out"
    process = start_human_process(display, output_directory, "restless", "--config", study_path)

    def advance_to_run(run_number):
        press_key_until(
            display,
            "space",
            lambda: len(read_events(output_directory, "awaiting_scanner")) == run_number,
        )

    def has_choice_marker():
        readable_descriptors, _, _ = select([reader_descriptor], [], [], 0)
        return readable_descriptors and MARKER_CODES["choice"] in os.read(reader_descriptor, 64)

    def trigger_choice():
        run_xdotool(display, "key", "5")
        wait_until(has_choice_marker)

    advance_to_run(1)
    run_xdotool(display, "key", "2", "keydown", "3")
    trigger_choice()
    run_xdotool(display, "sleep", 1, "keyup", "3", "key", "1", "key", "4")
    advance_to_run(2)
    trigger_choice()
    run_xdotool(display, "key", "2")
    assert wait_for_exit(process).returncode == 0
    assert yoked.load(output_directory)["action"].tolist() == [0, 1]


def test_remote_agent_is_watched_and_replayed(display, tmp_path):
    watch_options = ["--watch", "--speed", 50, "--set", "trials=4", "--seed", 0]
    watched_directory = tmp_path / "watched"
    simulated_directory = tmp_path / "simulated"
    process, address = start_remote_task("beads", watched_directory, *watch_options, env=display)
    yoked.agent("optimal", connect=address, seed=0, timeout=90)
    assert wait_for_exit(process).returncode == 0
    records = yoked.load(watched_directory)
    expected = simulate_records(simulated_directory, "beads", "optimal", settings={"trials": 4})
    assert_same_decisions(records, expected)
    assert records["onset_planned"].max() < 5 / 50 * len(records)
    for directory in (watched_directory, simulated_directory):
        stdout = run_command("replay", directory, "--speed", 100, env=display)
        assert f"Decisions shown: {len(records)}" in stdout


@pytest.mark.parametrize("command", ["run restless --player human", "doctor"])
def test_missing_display_is_reported_and_leaves_no_journal(display, command, tmp_path):
    del display["DISPLAY"]
    process = start_command(*command.split(), "--out", tmp_path / "out", env=display)
    assert "display" in get_error_message(wait_for_exit(process))
    assert not list((tmp_path / "out").glob("*.jsonl"))


def test_doctor_tries_keys_and_reports_display_and_missing_port(display, tmp_path):
    study_path = tmp_path / "study.toml"
    study_path.write_text(
        f'[markers]\nserial = "{tmp_path}/absent"\n[scanner]\ntrigger = "="\n'
        '[[blocks]]\ntask = "bandit"\n[blocks.settings]\nkeys = ["Left Arrow", "/"]'
    )
    process = start_command("doctor", "--config", study_path, "--out", tmp_path, env=display)

    def press_keys_and_check_exit():
        for key in ("Left", "slash", "equal"):
            run_xdotool(display, "key", key, "sleep", 0.1)
        return process.poll() is not None

    wait_until(press_keys_and_check_exit, 120)
    result = wait_for_exit(process)
    assert get_error_message(result).endswith("failed: ports")
    assert "ok      display: 1024×768" in result.stdout
    assert "ok      keys: received left, slash" in result.stdout
    assert "ok      trigger: received equal" in result.stdout
    assert "ok      disk" in result.stdout
    assert "To fix: plug the device in" in result.stdout
