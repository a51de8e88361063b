"""Key names, and doctor's test of the keys and the trigger."""

import json
import subprocess

import pytest

from yoked.api.equipment_checks import check_input
from yoked.core.errors import YokedError
from yoked.experiment.session.equipment import Scanner
from yoked.experiment.session.keys import list_key_names, normalize_key_name
from yoked.experiment.session.presentation import Presentation

from simulated_display import SimulatedDisplay

KEY_TABLE_SCRIPT = """
import json
from psychopy.hardware import keyboard
tables = keyboard.keyNamesWin, keyboard.keyNamesMac, keyboard.keyNamesLinux
print(json.dumps([list(table.values()) for table in tables]))
"""


def test_key_names_are_those_of_psychopy(display, psychopy_python):
    command = [psychopy_python, "-I", "-c", KEY_TABLE_SCRIPT]
    output = subprocess.check_output(command, env=display, text=True)
    tables = json.loads(output.splitlines()[0])
    for platform, table in zip(["win32", "darwin", "linux"], tables, strict=True):
        assert sorted(set(map(normalize_key_name, table))) == list_key_names(platform)


def test_key_spellings_are_normalized():
    spellings = ["T", "=", "num_5", "/", "left arrow", "ArrowRight", "Page Up", ",", "Left Shift"]
    keys = Presentation.parse({"keys": spellings}).list_keys(len(spellings))
    assert keys == ["t", "equal", "5", "slash", "left", "right", "pageup", "comma", "lshift"]
    triggers = [Scanner.parse({"trigger": trigger}).trigger for trigger in ("T", "=", "num_5", 5)]
    assert triggers == ["t", "equal", "5", "5"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("a,ä", "rating_keys: no key .* 'ä'"),
        ("a,lfet", "did you mean 'left'"),
        ("1,num_1", "2 different keys"),
        ("a,Esc", "other than escape"),
    ],
)
def test_unusable_keys_are_refused(keys, message):
    with pytest.raises(YokedError, match=message):
        Presentation.parse({"confidence": 2, "rating_keys": keys}).list_rating_keys()


def test_unknown_trigger_is_refused_unless_emulated():
    with pytest.raises(YokedError, match=r"trigger: no key .* 'ttl'"):
        Scanner.parse({"trigger": "TTL"})
    assert Scanner.parse({"trigger": "TTL", "emulate": 2}).emulate == 2


@pytest.mark.parametrize(
    ("presses", "expected_statuses", "max_seconds"),
    [
        ({}, ["warning", "warning"], 21),
        ({"z": 1, "y": 9, "t": 60}, ["ok", "ok"], 61),
        ({"t": 1}, ["warning", "ok"], 11),
        ({"z": 1, "x": 2, "5": 20}, ["failed", "failed"], 72),
        ({"y": 1, "z": 2, "escape": 3}, ["ok", "warning"], 4),
    ],
)
def test_doctor_reports_which_keys_arrive(presses, expected_statuses, max_seconds):
    display = SimulatedDisplay()
    for key, press_time in presses.items():
        display.press_key(key, press_time)
    results = list(check_input(display, ["y", "z"], Scanner(trigger="t")))
    assert [result.status for result in results] == expected_statuses
    assert display.timer.get_time() < max_seconds
    if "x" in presses:
        assert results[0].detail == "y did not arrive; received z, x"
