"""Importing a directory with one file per player: copies and differing headers."""

import pytest

import yoked


def write_session(path, first_reward=40, trial_count=30):
    path.parent.mkdir(exist_ok=True)
    lines = [f"{1 + trial % 4},{first_reward + trial}\n" for trial in range(trial_count)]
    path.write_text("choice,reward\n" + "".join(lines))


@pytest.mark.parametrize(
    "copy_stem",
    ["s1 - Copy", "s1 - Kopie (2)", "s1 copy 2", "Copy of s1", "s1 (1)", "s1 2", "s1_backup"],
)
def test_an_exact_copy_is_skipped_and_reported(copy_stem, tmp_path, capsys):
    for stem, first_reward in (("s1", 40), ("s2", 50), (copy_stem, 40)):
        write_session(tmp_path / f"{stem}.csv", first_reward)
    records = yoked.import_records(tmp_path, task="restless")
    assert records.groupby("player").size().to_dict() == {"s1": 30, "s2": 30}
    assert f"skipped copies: {tmp_path / copy_stem}.csv" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file_name", "first_reward", "message"),
    [
        ("s1 - Copy.csv", 41, "named as a copy"),
        ("old.csv", 40, "same rows as"),
        ("controls/s1.csv", 41, "both be player 's1'"),
    ],
)
def test_a_possible_copy_is_rejected(file_name, first_reward, message, tmp_path):
    write_session(tmp_path / "s1.csv")
    write_session(tmp_path / file_name, first_reward)
    with pytest.raises(yoked.YokedError, match=message):
        yoked.import_records(tmp_path, task="restless")


def test_a_truncated_copy_is_rejected(tmp_path):
    write_session(tmp_path / "s1.csv")
    write_session(tmp_path / "s1 (1).csv", trial_count=10)
    with pytest.raises(yoked.YokedError, match="named as a copy"):
        yoked.import_records(tmp_path, task="restless")


def test_numbered_downloads_with_different_rows_are_different_players(tmp_path):
    write_session(tmp_path / "data.csv")
    write_session(tmp_path / "data (1).csv", first_reward=50)
    assert yoked.import_records(tmp_path, task="restless")["player"].nunique() == 2


def test_headers_may_differ_in_letter_case_but_all_need_the_choice_column(tmp_path):
    (tmp_path / "a.csv").write_text("choice,reward,rt\n4,50,0.5\n")
    (tmp_path / "b.csv").write_text("Choice,Reward,RT\n1,60,0.6\n")
    records = yoked.import_records(tmp_path, task="restless")
    assert records[["action", "response_time"]].to_numpy().tolist() == [[3, 0.5], [0, 0.6]]
    (tmp_path / "c.csv").write_text("pick,reward,rt\n1,60,0.6\n")
    with pytest.raises(yoked.YokedError, match=r"c\.csv has no column 'choice'.*pick"):
        yoked.import_records(tmp_path, task="restless")


def test_a_cell_error_cites_its_file_and_its_row_before_filtering(tmp_path):
    (tmp_path / "a.csv").write_text("choice,reward\n4,50\n3,50\n")
    (tmp_path / "b.csv").write_text("choice,reward\n3,50\n,\n1,sixty\n")
    with pytest.raises(yoked.YokedError, match=r"b\.csv, data row 3, column 'reward': 'sixty'"):
        yoked.import_records(tmp_path, task="restless", where="choice!=3")
