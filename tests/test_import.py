"""Importing bandit tables: records, report and validation errors."""

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.data.storage import tables

from helpers import get_shared_path

CLEAN_CSV = """\
subject,trial,choice,reward,rt,note
007,1,1,40.5,0.51,a
007,2,4,60,0.42,b
007,3,,,,c
007,4,2,55,0.63,d
Zoë,1,3,20,0.7,e
Zoë,2,3,30,0.8,f
"""


def align_columns(csv_text):
    rows = [line.split(",") for line in csv_text.splitlines()]
    lines = ["".join(f"{cell or 'NA':>9}" for cell in row) for row in rows]
    return "\n".join(lines) + "\n"


def test_a_clean_file_is_imported_saved_and_never_overwritten(import_text, tmp_path):
    records = import_text(CLEAN_CSV, out=tmp_path / "out")
    assert records["player"].tolist() == ["007"] * 4 + ["Zoë"] * 2
    assert records["trial"].tolist() == [0, 1, 2, 3, 0, 1]
    assert records["action"].tolist() == [0, 3, -1, 1, 2, 2]
    assert records["reward"].tolist() == [40.5, 60, 0, 55, 20, 30]
    assert records["note"].tolist() == list("abcdef")
    pd.testing.assert_frame_equal(yoked.load(tmp_path / "out"), records, check_categorical=False)
    assert yoked.summary(records)["regret"].isna().all()
    with pytest.raises(yoked.YokedError, match="never overwritten"):
        import_text(CLEAN_CSV, out=tmp_path / "out")


def test_the_report_is_logged_and_stored_as_metadata(import_text, tmp_path, capsys):
    import_text(CLEAN_CSV, out=tmp_path / "out")
    (output_path,) = (tmp_path / "out").iterdir()
    expected_entries = {
        "columns": "player=subject; trial=trial; choice=choice; rt=rt; reward=reward",
        "players": "2 in study",
        "trials": "2 episodes of 2 to 4, with 1 missed in all",
        "rewards": "20 to 60",
        "task": "restless trials=4",
        "choices": "1, 2, 3, 4 (no answer: '')",
        "response times": "in s",
        "process": "noise_sd=4 drift_sd=2.8 decay=0.9836 center=50",
        "rows": "6 read = 6 imported",
        "completion": "Unfinished sessions (1 of 2): study/Zoë.",
    }
    assert expected_entries.items() <= tables.read_metadata(output_path).items()
    expected_entries["saved as"] = output_path
    expected_lines = [f"{topic:>14}: {text}" for topic, text in expected_entries.items()]
    assert capsys.readouterr().err.splitlines() == expected_lines


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV.replace(",", ";").replace(".", ","),
        CLEAN_CSV.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN_CSV.replace(",", " , "),
        "\ufeff" + CLEAN_CSV.replace("subject,trial,choice", "Subject,TRIAL,Choice"),
        "Study 3, wave 2\n\n" + CLEAN_CSV.replace("\nZoë,1", "\n\n,,,,,\n  \nZoë,1"),
        "Study 3,,,,,\n" + CLEAN_CSV.rstrip(),
        CLEAN_CSV.replace("\n", ",\n"),
        CLEAN_CSV.replace("3,,,,c", "3,NA,NA,NA,c").replace("2,4,60", "2,4.0,60"),
        CLEAN_CSV.replace("3,,,,c", "3,0,0,0,c"),
        align_columns(CLEAN_CSV),
        CLEAN_CSV.replace(",", " "),
    ],
)
def test_format_variants_give_the_same_records(import_text, text):
    pd.testing.assert_frame_equal(import_text(text), import_text(CLEAN_CSV))


def test_choice_labels_and_milliseconds_are_decoded(import_text):
    text = "id,choice,reward,rt\na,Left,50,510\na,right,60,420\na,late,0,0\n"
    records = import_text(text, choices=["left", "right"], misses=["late"])
    assert records["action"].tolist() == [0, 1, -1]
    assert records["response_time"].tolist()[:2] == [0.51, 0.42]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,pick,reward\na,1,50\n", "no choice column.*--column choice=.*id, pick, reward"),
        ("id,choice,reward\na,1,50\na,3,50\n", "--choices"),
        ("id,choice,reward\na,0,50\na,4,50\n", "--choices"),
        ("id,choice,reward\na,1,1\na,4,0\n", "scale is 1 to 100"),
        ("id,choice,reward\na,1,fifty\na,4,50\n", "row 1.*'fifty' is not a number"),
        ("id,choice,reward\na,1,\na,4,50\n", "is not a reward"),
        ("id,choice,reward,rt\na,1,50,40\na,4,50,60\n", "`rt_unit`"),
        ("id;choice;reward;rt\na;1;50;1,204\na;4;50;860\n", "decimals or thousands"),
        ("id;choice;reward;rt\na;1;50;1.204\na;4;50;860\n", "decimals or thousands"),
        ("id,trial,choice,reward\na,1,1,50\na,1,4,50\n", "already had.*episode="),
        ("id,choice,reward\na,1,50\nb,4,50\na,2,50\n", "returns after other rows"),
        ("id,group,choice,reward\na,x,1,50\na,y,4,50\n", "--ids-per-group"),
        ("participant,subject,choice,reward\na,b,4,50\n", "could be the player"),
        ("id,trial,choice,reward\np1,1,4,50\nP01,2,4,50\n", "'P01' looks like another spelling"),
        ("id,condition,choice,reward\nZoë,x,4,50\nZoe\u0308,y,4,50\n", "another spelling"),
        ("id,trial,choice,reward\na,-1,4,50\na,1,4,50\n", "'-1' is not a trial number"),
        ("id,choice,reward\na,4,50\nTotal,,50\n", "--where 'id!=Total'"),
        ("id,choice,reward,rt\n" + "a,4,50,.5\n" * 5 + "b,4,50,500\n" * 9, "player 'a'.*--rt-unit"),
        ("id,choice,reward\n,4,50\n", "is empty"),
        ("id,choice,reward\na,4,50\n#REF!,4,50\n", "row 2.*spreadsheet's error"),
        ("id,choice,reward\na,4,50\na,4\n", "Expected 3 columns"),
        ("id,choice,reward\n", "no rows"),
        ("", "no table"),
    ],
)
def test_ambiguous_or_invalid_input_is_rejected_with_its_cause(import_text, text, message):
    with pytest.raises(yoked.YokedError, match=message):
        import_text(text)


def test_rewards_must_equal_the_chosen_payoffs(import_text):
    text = "id,choice,reward,a,b\nx,1,20,20,70\nx,2,70,20,70\n"
    with pytest.raises(yoked.YokedError, match="not the chosen arm's payoff"):
        import_text(text, columns={"payoffs": "b,a"})


def test_gaussian_payoffs_are_rejected_if_half_are_out_of_scale():
    frame = pd.DataFrame({"id": "a", "choice": [1, 2], "reward": [9, 1000]})
    with pytest.raises(yoked.YokedError, match="run from 9 to 1000"):
        yoked.import_records(frame, task="bandit", settings={"preset": "gershman2019"})


def test_similar_ids_with_the_same_trials_are_different_players(import_text):
    records = import_text("id,trial,choice,reward\n007,1,4,50\n7,1,4,50\na,1,4,50\nA,1,4,50\n")
    assert records["player"].tolist() == ["007", "7", "a", "A"]


def test_a_condition_prefix_matches_the_normalized_label(import_text):
    text = "id,condition,choice,reward\na,1.0,4,50\na,2.0,4,50\n"
    records = import_text(text, settings={"2:noise_sd": 5})
    assert records["condition"].tolist() == ["1", "2"]
    assert ['"noise_sd":5' in settings for settings in records["settings"]] == [False, True]


def test_a_dataframe_gives_the_same_records_as_its_csv(import_text):
    frame = pd.DataFrame(
        {
            "subject": [1.0, 1.0, np.nan, 2.0, 2.0],
            "condition": [0.5, 0.5, np.nan, 1.0, 1.0],
            "choice": [1, np.nan, np.nan, 4, 2],
            "reward": [50, np.nan, np.nan, 60.5, 40],
            "rt": [983, np.nan, np.nan, 1.204, 500],
            "weight": np.float32([0.1, 0.2, np.nan, 0.3, 0.4]),
            "age": pd.array([20, 20, None, 30, 30]),
            "note": [" a ", None, None, 'b\t"c"', 7],
        }
    )
    records = yoked.import_records(frame, task="restless", group="g")
    pd.testing.assert_frame_equal(records, import_text(frame.to_csv(index=False), group="g"))
    assert list(records["condition"].unique()) == ["0.5", "1.0"]
    records.loc[0, "reward"] = 0
    assert frame.loc[0, "reward"] == 50
    with pytest.raises(yoked.YokedError, match=r"data row 4, column 'rt': 'inf' is not a number"):
        yoked.import_records(frame.replace(1.204, np.inf), task="restless")


def test_published_people_and_networks_have_the_reference_statistics(people, published_networks):
    for records, player_count, regret, switch_rate in (
        (people, 31, 1313, 0.290),
        (published_networks, 90, 1394, 0.151),
    ):
        summary = yoked.summary(records)
        assert len(summary) == player_count
        assert summary["regret"].mean() == pytest.approx(regret, abs=0.5)
        assert summary["switch_rate"].mean() == pytest.approx(switch_rate, abs=0.0005)


def test_online_players_have_the_reference_statistics():
    records = yoked.import_records(
        get_shared_path("datasets/bahrami2020/DataAllSubjectsRewards.csv"),
        task="restless",
        columns={"payoffs": "reward_c1,reward_c2,reward_c3,reward_c4"},
    )
    assert records["player"].nunique() == 965
    assert records["missed"].sum() == 4934
    answered_records = records[~records["missed"]]
    max_payoffs = answered_records.filter(regex=r"payoff_\d").max(axis=1)
    is_optimal = answered_records["reward"] == max_payoffs
    assert is_optimal.mean() == pytest.approx(0.6135, abs=0.0001)
