"""Files that a release has stored must open in every later one. Never regenerate tests/formats."""

import shutil
from pathlib import Path

import pytest

import yoked
from yoked.core import files

from helpers import ScriptedPlayer, simulate_records, start_remote_task, wait_for_exit

FORMATS_DIRECTORY = Path(__file__).parent / "formats"
JOURNAL_PATH = FORMATS_DIRECTORY / "restless-session.jsonl"
TABLE_PATH = FORMATS_DIRECTORY / "restless-network.parquet"
FIT_DIRECTORY = FORMATS_DIRECTORY / "fits"
CHECKPOINT_PLAYER = f"rnn:{FORMATS_DIRECTORY / 'network.safetensors'}"
READERS = {
    "journal": lambda _: yoked.load(JOURNAL_PATH),
    "answers": lambda _: yoked.participants(FORMATS_DIRECTORY / "session-007.answers"),
    "table": lambda _: yoked.load(TABLE_PATH),
    "activity": lambda _: yoked.activity(TABLE_PATH),
    "fits": lambda _: yoked.Fits(FIT_DIRECTORY).records,
    "fit": lambda _: yoked.Fits(FIT_DIRECTORY).parameters,
    "checkpoint": lambda directory: simulate_records(directory, "restless", CHECKPOINT_PLAYER),
    "study": lambda _: yoked.study(FORMATS_DIRECTORY / "study.toml"),
}
"""By format name, a function of an output directory that reads the stored file."""


def test_stored_files_load_completely(tmp_path):
    assert READERS["journal"](tmp_path)["reward"].tolist() == [52, 52, 69]
    assert len(READERS["table"](tmp_path)) == len(READERS["activity"](tmp_path).trials) == 30
    assert READERS["answers"](tmp_path)[["q_3", "q_score"]].to_numpy().tolist() == [[7.5, 2]]
    assert len(READERS["checkpoint"](tmp_path)) == 300
    assert READERS["study"](tmp_path)["task"].tolist() == ["restless", "beads"]
    assert READERS["fit"](tmp_path)["median"].tolist() == pytest.approx([0.1403, 11.2338], abs=1e-4)
    assert len(yoked.regressors(FIT_DIRECTORY)) == 30
    assert yoked.compare(FIT_DIRECTORY, out=tmp_path).scores["converged"].all()


def test_stored_session_resumes(tmp_path):
    shutil.copy(JOURNAL_PATH, tmp_path)
    server, address = start_remote_task("restless", tmp_path, "--id", "session", "--resume")
    yoked.agent("ucb", connect=address)
    assert wait_for_exit(server).returncode == 0
    assert yoked.load(tmp_path)["trial"].tolist() == [0, 1, 2, 3]


def test_stored_key_generates_the_same_world(tmp_path):
    """Patch and sampling sessions store only a key, from which they resume."""
    stored_records = yoked.load(FORMATS_DIRECTORY / "sampling-key.parquet")
    player = ScriptedPlayer(stored_records["action"])
    replayed_records = simulate_records(tmp_path, None, player, yoke=stored_records)
    columns = ["reward", "offer_0", "chance_1"]
    assert replayed_records[columns].equals(stored_records[columns])


@pytest.mark.parametrize("format_name", READERS)
def test_newer_format_is_rejected_with_its_name(format_name, tmp_path, monkeypatch):
    monkeypatch.setitem(files.FORMAT_VERSIONS, format_name, 0)
    expected_message = f"formats.* has {format_name} format 1.*upgrade yoked"
    with pytest.raises(yoked.YokedError, match=expected_message):
        READERS[format_name](tmp_path)
