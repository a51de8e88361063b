"""Storing, loading and printing records."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import yoked
from yoked.data.storage import tables
from yoked.data.storage.journal import open_journal, read_journal

from helpers import run_command


def run_simulation(output_directory, **options):
    return yoked.run(
        "restless", player="random", settings={"trials": 5}, out=output_directory, **options
    )


def test_ids_stay_text_and_never_become_paths_or_formulas(tmp_path):
    player_ids = ["007", "../up", "=1+1", "Zoë A/B"]
    paths = [run_simulation(tmp_path / "out", id=player_id) for player_id in player_ids]
    assert {path.parent for path in paths} == {tmp_path / "out"}
    assert sorted(yoked.summary(tmp_path)["player"]) == sorted(player_ids)
    header, *lines = run_command("summary", *paths, "--csv").splitlines()
    assert header == (
        "player,group,episodes,decisions,missed,reward,regret,switch_rate,"
        "condition,reward_rate,regret_rate,unfinished"
    )
    assert [line.split(",")[0] for line in lines] == ["007", "../up", "'=1+1", "Zoë A/B"]


def test_simulation_is_never_overwritten(tmp_path):
    original_content = run_simulation(tmp_path, id="a").read_bytes()
    with pytest.raises(yoked.YokedError, match="never overwritten"):
        run_simulation(tmp_path, id="a")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [original_content]


def test_repeated_path_loads_once_and_duplicate_player_is_rejected(tmp_path):
    path = run_simulation(tmp_path / "a", id="x")
    assert len(yoked.load([path, tmp_path / "a"])) == 5
    run_simulation(tmp_path / "b", id="x")
    with pytest.raises(yoked.YokedError, match=r"'x'.*/a/.*/b/"):
        yoked.load(tmp_path)


def test_newer_table_format_is_rejected(tmp_path):
    records = yoked.load(run_simulation(tmp_path))
    tables.write_table([records], tmp_path / "newer.parquet", {"format_version": 99})
    with pytest.raises(yoked.YokedError, match=r"newer\.parquet has table format 99"):
        yoked.load(tmp_path)


def test_chunks_are_written_separately_and_with_dictionary_encoding(tmp_path):
    """The second chunk has too many players for the 8-bit category codes of the first."""
    chunks = [
        yoked.load(run_simulation(tmp_path, id="a")),
        yoked.load(run_simulation(tmp_path, id="b", episodes=200)),
    ]
    path = tmp_path / "combined.parquet"
    tables.write_table(iter(chunks), path, {})
    pd.testing.assert_frame_equal(yoked.load(path), yoked.load(chunks), check_categorical=False)
    metadata = pq.read_metadata(path)
    assert metadata.num_row_groups == 2
    assert metadata.row_group(1).column(metadata.schema.names.index("reward")).has_dictionary_page


def test_journal_truncated_at_any_byte_keeps_its_complete_lines(tmp_path):
    path = tmp_path / "a.jsonl"
    rows = [{"trial": trial, "text": "é\n"} for trial in range(3)]
    stored_header = read_journal(Path(__file__).parent / "formats/restless-session.jsonl").header
    header = stored_header | {"world": {}}
    with open_journal(path, resume=False) as journal:
        journal.write_header(header)
        for row in rows:
            journal.append_decision(row)
    full_content = path.read_bytes()
    for byte_count in range(len(full_content)):
        truncated_content = full_content[:byte_count]
        path.write_bytes(truncated_content)
        with open_journal(path, resume=True) as journal:
            assert journal.decision_count == max(truncated_content.count(b"\n") - 1, 0)
            journal.write_header(header)
            for row in rows[journal.decision_count :]:
                journal.append_decision(row)
        assert read_journal(path).rows == rows


def test_sources_without_records_are_rejected(tmp_path):
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "other.parquet")
    for source, message in [
        (tmp_path, "holds no records"),
        (tmp_path / "notes.csv", "yoked import"),
        (tmp_path / "other.parquet", "not a yoked table"),
        (pd.DataFrame({"player": ["a"]}), "lacks the record columns"),
    ]:
        with pytest.raises(yoked.YokedError, match=message):
            yoked.load(source)
