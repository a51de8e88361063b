"""An emulated scanner, and markers through a pseudo-terminal and a real LSL inlet."""

import os
import subprocess
import tty

import numpy as np
import pandas as pd
import pytest

import yoked

from helpers import assert_valid_bids, wait_for_exit
from participant import (
    enter_actions,
    press_key_until,
    read_events,
    run_xdotool,
    send_random_input,
    start_human_process,
)

TIMELINE = "deadline = 0.08\nwait = 0.03\noutcome = 0.03\ntrial_length = 0.16\ninterval = 0.04\n"
LSL_LOOPBACK_CONFIG = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
[log]
level = -3
"""
INLET_SCRIPT = """
import pylsl
inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "test", timeout=90)[0], recover=False)
inlet.open_stream()
print("open", flush=True)
while sample := inlet.pull_sample(timeout=60)[0]:
    print(sample[0], flush=True)
    if sample == [2]:
        break
"""


def read_pulse_onsets(output_directory):
    return [onset for event in read_events(output_directory, "pulses") for onset in event["onsets"]]


def list_expected_markers(actions):
    marker_names = ["start"]
    for action in actions:
        if action == yoked.MISS:
            marker_names += ["choice", "miss", "interval"]
        else:
            marker_names += ["choice", f"response_{action + 1}", "outcome", "interval"]
    return [*marker_names, "end"]


def assert_bids_round_trip(output_directory, bids_directory):
    records = yoked.load(output_directory)
    yoked.export(output_directory, format="bids", out=bids_directory)
    events_path = bids_directory / "sub-human/beh/sub-human_task-restless_run-1_events.tsv"
    events = pd.read_csv(events_path, sep="\t")
    choice_onsets = events.query("trial_type == 'choice'")["onset"].tolist()
    assert choice_onsets == pytest.approx(records["onset"], abs=1e-6)
    assert (events["trial_type"] == "miss").sum() == records["missed"].sum()
    assert_valid_bids(bids_directory)
    imported_records = yoked.import_records(
        bids_directory, task="restless", where="trial_type=choice"
    )
    assert imported_records["action"].tolist() == records["action"].tolist()


def test_scanner_run_keeps_planned_onsets_and_marks_every_phase(display, psychopy_python, tmp_path):
    reader_descriptor, port_descriptor = os.openpty()
    tty.setraw(port_descriptor)
    lsl_config_path = tmp_path / "lsl.cfg"
    lsl_config_path.write_text(LSL_LOOPBACK_CONFIG)
    display["LSLAPICFG"] = str(lsl_config_path)
    study_path = tmp_path / "study.toml"
    study_path.write_text(
        "[scanner]\nemulate = 0.25\ndummies = 3\nlead_in = 0.5\n"
        f'[markers]\nlsl = "test"\nserial = "{os.ttyname(port_descriptor)}"\n'
        f"[settings]\ntrials = 100\n{TIMELINE}"
    )
    output_directory = tmp_path / "out"
    process = start_human_process(display, output_directory, "restless", "--config", study_path)
    inlet_process = subprocess.Popen(
        [psychopy_python, "-I", "-c", INLET_SCRIPT], env=display, stdout=subprocess.PIPE, text=True
    )
    assert inlet_process.stdout.readline() == "open\n"
    # The number of presses before the deadline depends on the machine; no assertion depends on it.
    key_commands = [["key", key, "sleep", 0.04] for key in ("space", "1", "2", "3", "4")]
    send_random_input(display, process, key_commands)

    records = yoked.load(output_directory)
    assert records["onset_planned"].tolist() == pytest.approx(0.5 + 0.2 * np.arange(100))
    pulse_onsets = read_pulse_onsets(output_directory)
    assert pulse_onsets == pytest.approx(0.25 * np.arange(-3, len(pulse_onsets) - 3))
    assert pulse_onsets[-1] > 20.2
    marker_codes = read_events(output_directory, "run")[0]["marker_codes"]
    expected_codes = [marker_codes[name] for name in list_expected_markers(records["action"])]
    expected_bytes = [0, *(byte for code in expected_codes for byte in (code, 0))]
    assert list(os.read(reader_descriptor, 4096)) == expected_bytes
    assert [int(line) for line in wait_for_exit(inlet_process).stdout.split()] == expected_codes
    assert_bids_round_trip(output_directory, tmp_path / "bids")


def test_every_trigger_press_is_logged_and_serial_reset_is_optional(display, tmp_path):
    reader_descriptor, port_descriptor = os.openpty()
    tty.setraw(port_descriptor)
    study_path = tmp_path / "study.toml"
    study_path.write_text(
        f'[markers]\nserial = "{os.ttyname(port_descriptor)}"\nserial_reset = false\n'
        "[scanner]\ndummies = 2\nlead_in = 0.2\n[settings]\ntrials = 1\ndeadline = 300\n"
    )
    output_directory = tmp_path / "out"
    process = start_human_process(display, output_directory, "restless", "--config", study_path)
    press_key_until(display, "space", lambda: read_events(output_directory, "awaiting_scanner"))
    trigger_command = ["key", "--delay", 0, "5"]
    further_triggers = ["sleep", 0.05, *trigger_command] * 29
    run_xdotool(display, *trigger_command, *further_triggers)
    enter_actions(display, output_directory, [0])
    assert wait_for_exit(process).returncode == 0
    pulse_onsets = read_pulse_onsets(output_directory)
    assert len(pulse_onsets) == 30
    assert pulse_onsets.index(0) == 2
    assert list(os.read(reader_descriptor, 4096)) == [1, 10, 11, 30, 40, 2]
