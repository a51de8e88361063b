"""Naming the conditions of a blinded study from a participants file."""

import math
from itertools import cycle

import pandas as pd
import pytest

import yoked

from helpers import fit_briefly, run_command
from scripted_renderer import ScriptedRenderer, press_space_or_first_key

STUDY = """
[visits]
count = 2
blinded = true
[[blocks]]
type = "consent"
text = "You may stop."
visits = [1]
[[blocks]]
task = "restless"
condition = "easy"
settings = { trials = 12 }
"""
LONG_TEXT = "player,visit,condition\n007,1,drug\n007,2,placebo\n008,1,placebo\n008,2,drug\n"
WIDE_TABLE = pd.DataFrame(
    {"ID": [7, 8], "Visit 1": ["drug", "placebo"], "Visit 2": ["placebo", "drug"], "age": [30, 41]}
)
EXPECTED_CONDITIONS = {
    ("007", 1): "drug easy",
    ("007", 2): "placebo easy",
    ("008", 1): "placebo easy",
    ("008", 2): "drug easy",
}


@pytest.fixture(scope="module")
def records_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("blinded")
    (directory / "study.toml").write_text(STUDY)
    choice_keys = cycle("1123241")

    def respond(prompt, texts):
        is_trial = math.isfinite(prompt.timeout)
        return next(choice_keys) if is_trial else press_space_or_first_key(prompt, texts)

    with pytest.MonkeyPatch.context() as monkeypatch:
        for player_id, visit in EXPECTED_CONDITIONS:
            ScriptedRenderer(respond).install(monkeypatch)
            options = {"id": player_id, "visit": visit, "out": directory / "out"}
            yoked.run(config=directory / "study.toml", player="human", **options)
    return directory / "out"


def get_conditions(table):
    return {(row.player, row.visit): row.condition for row in table.itertuples()}


@pytest.mark.parametrize(
    "text",
    [
        LONG_TEXT,
        LONG_TEXT.replace("00", "").replace(",1,", ",Visit 1,") + "9,1,\n",
        "Allocation list;;\n\nSubject;VISIT1;visit_2\n7;drug ;placebo\n;;\n8;placebo;drug\n",
        "participant_id\tgroup\tvisit1\tvisit2\nsub-007\tx\tdrug\tplacebo\n008\ty\tplacebo\tdrug\n",
    ],
    ids=["long", "unpadded", "wide", "bids"],
)
def test_files_as_people_save_them(records_directory, tmp_path, text):
    (tmp_path / "key.csv").write_text(text, encoding="utf-8-sig")
    records = yoked.load(records_directory, participants=tmp_path / "key.csv")
    assert get_conditions(records) == EXPECTED_CONDITIONS
    blinded_records = yoked.load(records_directory)
    assert set(blinded_records["condition"]) == {"visit1 easy", "visit2 easy"}
    pd.testing.assert_frame_equal(
        records.drop(columns="condition"), blinded_records.drop(columns="condition")
    )


def test_workbook_names_the_conditions_of_each_command(records_directory, tmp_path):
    key_path = tmp_path / "key.xlsx"
    WIDE_TABLE.to_excel(key_path, index=False)
    output = run_command("summary", records_directory, "--participants", key_path)
    assert "drug easy" in output
    assert "visit1" not in output
    sessions = yoked.participants(records_directory, participants=key_path)
    assert sessions["condition"].tolist() == ["drug", "placebo", "placebo", "drug"]
    assert sessions["consent_given"].tolist() == [True, pd.NA, True, pd.NA]

    yoked.export(records_directory, format="csv", participants=key_path, out=tmp_path / "all.csv")
    yoked.import_records(tmp_path / "all.csv", out=tmp_path / "imported")
    imported_records = yoked.load(tmp_path / "imported")
    assert get_conditions(imported_records) == EXPECTED_CONDITIONS
    assert imported_records["visit"].dtype == "int64"


def test_yoked_agents_take_the_conditions_of_their_partners(records_directory, tmp_path):
    yoked.run("restless", player="random", yoke=records_directory, id="r", seed=1, out=tmp_path)
    records = yoked.load([records_directory, tmp_path], participants=WIDE_TABLE)
    assert records["visit"].dtype == "Int64"
    first_trials = records.query("trial == 0").assign(person=lambda table: table["player"].str[-3:])
    assert len(first_trials) == 8
    assert (first_trials.groupby(["person", "condition"])["payoff_0"].nunique() == 1).all()


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (LONG_TEXT.replace("008,2,drug\n", ""), "no condition for player '008' at visit 2"),
        (LONG_TEXT + "007,1,placebo\n", "'007' is listed twice for visit 1"),
        (LONG_TEXT.replace("008,2,drug", "008,2,placebo"), "player '008'.*at visits 1 and 2"),
        (LONG_TEXT.replace("008,2,drug", "008,2,Drug"), "player '008'.*one spelling"),
        (LONG_TEXT.replace("007,1", "7,1").replace("007,2", "07,2"), "07, 7.*player 007"),
        (LONG_TEXT.replace("007,1", "007,first"), "'first' is not the number of a visit"),
        ("player,age\n007,30\n", "names no conditions"),
    ],
    ids=["missing", "duplicate", "repeated", "spelling", "ambiguous", "visit", "columns"],
)
def test_invalid_file_names_the_cause(records_directory, tmp_path, text, expected_message):
    (tmp_path / "key.csv").write_text(text)
    with pytest.raises(yoked.YokedError, match=expected_message):
        yoked.load(records_directory, participants=tmp_path / "key.csv")


def test_file_must_agree_with_named_conditions(records_directory):
    records = yoked.load(records_directory, participants=WIDE_TABLE)
    assert get_conditions(yoked.load(records, participants=WIDE_TABLE)) == EXPECTED_CONDITIONS
    with pytest.raises(yoked.YokedError, match="player '007' the condition 'placebo' at visit 1"):
        yoked.load(records, participants=WIDE_TABLE.assign(ID=[8, 7]))


def test_blinded_fits_are_compared_without_a_refit(records_directory, tmp_path):
    fits = fit_briefly(records_directory, tmp_path / "fits")
    comparison = yoked.compare(tmp_path / "fits", participants=WIDE_TABLE, out=tmp_path / "report")
    expected_conditions = [
        EXPECTED_CONDITIONS[row.player, int(row.condition[5])] for row in fits.scores.itertuples()
    ]
    assert comparison.scores["condition"].tolist() == expected_conditions
    assert comparison.scores["waic"].tolist() == fits.scores["waic"].tolist()
    assert "visit1" not in (tmp_path / "report/report.html").read_text()
    with pytest.raises(yoked.YokedError, match="both blinded and with their conditions named"):
        fit_briefly(records_directory, tmp_path / "fits", participants=WIDE_TABLE)


def test_hierarchical_fit_needs_the_conditions_beforehand(records_directory, tmp_path):
    options = {"hierarchical": True, "covariates": "age"}
    blinded_fits = fit_briefly(
        records_directory, tmp_path / "a", participants=WIDE_TABLE[["ID", "age"]], **options
    )
    with pytest.raises(yoked.YokedError, match="hierarchical fit whose means belong to visits"):
        yoked.compare(blinded_fits, participants=WIDE_TABLE)
    fits = fit_briefly(records_directory, tmp_path / "b", participants=WIDE_TABLE, **options)
    assert get_conditions(fits.records) == EXPECTED_CONDITIONS
    assert fits.records.groupby("player")["age"].mean().to_dict() == {"007": 30, "008": 41}
