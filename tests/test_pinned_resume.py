"""A study session that release 0.1.0 began on a scripted renderer resumes in every version.

Only `run_session` depends on internal names. Its participant presses "1" 0.05 s after each flip.
"""

import json
import shutil

import pytest

import yoked

from pinned.snapshots import RELEASED_DIRECTORY, Snapshots, assert_table_contains
from scripted_renderer import ScriptedRenderer

SNAPSHOTS = Snapshots("resume")
# These depend on the window's clock, and on where the session was interrupted.
CLOCK_COLUMNS = "onset|^clock_run$|^end_planned$|^dropped_frames$"
EXPECTED_PAYMENT = "12.56 CHF"


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    shutil.copytree(RELEASED_DIRECTORY / "study", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_session(monkeypatch, **options):
    ScriptedRenderer().install(monkeypatch)
    yoked.run(config="study.toml", player="human", id="p05", **options)


def assert_unbroken_rows(output_directory):
    actual = yoked.load(output_directory)
    expected = yoked.load("unbroken.parquet")
    assert set(expected.columns) <= set(actual.columns)
    assert_table_contains(actual, expected.drop(columns=expected.filter(regex=CLOCK_COLUMNS)))


def test_stored_study_file_opens(study_directory):
    blocks = yoked.study(study_directory / "study.toml")
    assert blocks["task"].tolist() == ["restless", "bandit", "beads", "patch"]


def test_interrupted_session_opens_whole(study_directory):
    SNAPSHOTS.assert_table("load/interrupted", yoked.load(study_directory / "interrupted"))


def test_interrupted_session_resumes_to_the_unbroken_rows(study_directory, monkeypatch, capsys):
    """The seed and the `--set` values must come from the journals."""
    stored = {path: path.read_bytes() for path in (study_directory / "interrupted").iterdir()}
    run_session(monkeypatch, group="patients", resume=True, out="interrupted")
    assert_unbroken_rows("interrupted")
    assert EXPECTED_PAYMENT in "".join(capsys.readouterr())
    for path, content in stored.items():
        assert path.read_bytes().startswith(content), path.name


def test_new_session_keeps_rows_and_journal_keys(study_directory, monkeypatch, capsys):
    run_session(monkeypatch, group="patients", seed=7, settings={"outcome": "0.06"}, out="new")
    assert_unbroken_rows("new")
    assert EXPECTED_PAYMENT in "".join(capsys.readouterr())
    keys = {}
    for path in sorted((study_directory / "new").glob("*-p05*")):
        if path.suffix in {".jsonl", ".practice"}:
            for line in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
                line_type = line.get("event", "decision" if "action" in line else "header")
                keys.setdefault(f"{path.name}/{line_type}", {}).update(collect_keys(line))
    SNAPSHOTS.assert_value("journal-keys", keys)


def collect_keys(value):
    """Return the nested keys of a JSON value, with an empty object in place of each leaf."""
    if not isinstance(value, dict):
        return {}
    return {key: collect_keys(item) for key, item in value.items()}
