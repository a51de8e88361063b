"""Rows that are not trials, trials of several rows, and the report's account of every row."""

import re

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.data.storage import tables

ACTIONS = [0, 1, -1, 1]
REWARDS = [1, 0, 0, 1]
KEYS = {"choices": ["left", "right"]}
HEADER = "trial,note,choice,reward\n"
ROWS = ["1,a,1,1\n", "2,b,2,0\n", "3,c,,\n", "4,d,2,1\n"]
CLEAN_CSV = HEADER + "".join(ROWS)
BUILDER_CSV = """\
thisN,blocks.thisN,choiceLoop.thisN,welcome.started,pick.started,pick.keys,pick.rt,points,expName,
,,,0.1,,space,,,slots,
0,0,0,,1.0,left,0.5,1,slots,
1,0,1,,2.0,right,0.5,0,slots,
0,0,,3.0,,,,,slots,
0,1,0,,4.0,,,0,slots,
1,1,1,,5.0,right,0.5,1,slots,
1,1,,6.0,,,,,slots,
,,,7.0,,,,,slots,
"""


@pytest.fixture
def import_files(tmp_path):
    """A function that imports a directory of texts as a bandit, with the first in p1.csv."""

    def write_and_import(*texts, **options):
        for number, text in enumerate(texts, 1):
            (tmp_path / f"p{number}.csv").write_bytes(text.encode())
        return yoked.import_records(tmp_path, task="bandit", **options)

    return write_and_import


def assert_clean_result(records):
    assert records["action"].tolist() == ACTIONS
    assert records["reward"].tolist() == REWARDS


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV + "END OF FILE",
        CLEAN_CSV + "END OF FILE,,,\n,,,\n",
        CLEAN_CSV + "\nextraInfo\nparticipant,p1\n# saved today\n",
        CLEAN_CSV.replace("3,c", f"END OF FILE\n\ufeff{HEADER.upper()}3,c"),
        CLEAN_CSV.replace("\n", "\r\r\n"),
        HEADER + "".join(ROWS).replace("\n", ",\n"),
        HEADER.replace("\n", ",\n") + "".join(ROWS),
        HEADER + "".join(row.replace(",", ",,", 1) for row in ROWS),
        CLEAN_CSV.replace("\n", ",,,,\n").replace("1,a,1,1,,,,", "1,a,1,1,v.png,w.png,x.png,y.png"),
        CLEAN_CSV.replace("\n", ",7,8,9\n").replace("reward,7,8,9", "reward,,,"),
        CLEAN_CSV.replace(",a,", ',",'),
        CLEAN_CSV.replace(",a,", ',",').replace(",c,", ',5",'),
        CLEAN_CSV.replace(",a,", ',"go,').replace(",d,", ',"go,').replace(",b,", ',"x,\ny",'),
        CLEAN_CSV.replace("\n", ",x\n").replace("1,1,x", '1,1,"'),
        re.sub(r"([a-z]+)", r"'\1'", CLEAN_CSV),
    ],
)
def test_irregular_lines_give_the_clean_result(import_files, text):
    assert_clean_result(import_files(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN_CSV + "5,e", "data row 5, which starts with '5': Expected 4 columns, got 2"),
        (CLEAN_CSV.replace("3,c", "Block 2\n3,c"), "data row 3, which starts with 'Block 2'"),
        (CLEAN_CSV.replace(",b,", ",b,b,"), "data row 2: Expected 4 columns, got 5"),
        (HEADER + "".join(f"x,{row}" for row in ROWS), "has 4 cells, but its rows have 5"),
    ],
)
def test_ambiguous_lines_are_rejected(import_files, text, message):
    with pytest.raises(yoked.YokedError, match=message):
        import_files(text)


@pytest.mark.parametrize("last_row", ["no response,,", "None,,"])
def test_a_final_miss_is_not_a_footer(import_files, last_row):
    text = f"choice,reward,rt\n1,1,.5\n2,0,.5\n{last_row}\n"
    assert import_files(text, misses=["no response"])["action"].tolist() == [0, 1, -1]


def test_a_quoted_cell_that_may_hide_rows_is_reported(import_files, capsys):
    import_files(CLEAN_CSV.replace(",a,", ',"a,').replace(",b,", ',b",'))
    assert "1 quoted cells span lines that look like rows" in capsys.readouterr().err


def test_concatenated_files_without_ids_are_reported(import_files, capsys):
    import_files("choice,reward\n2,1\n" * 2)
    assert "its header repeats, but all rows were read as one player's" in capsys.readouterr().err


def test_builder_rows_around_nested_loops_are_left_out(import_files, capsys):
    aborted_text = "welcome.started,expName,\n0.1,slots,\n"
    records = import_files(BUILDER_CSV, aborted_text, columns={"episode": "blocks.thisN"}, **KEYS)
    assert_clean_result(records)
    report = capsys.readouterr().err
    assert "9 read = 4 imported + 5 outside the trial loop" in report
    assert re.search(r"no trials: \S+p2\.csv", report)


def test_a_builder_loop_without_any_answer_stays(import_files):
    text = "a.thisN,b.thisN,key.keys,reward\n0,,left,1\n1,,right,0\n,,,\n,0,None,0\n,1,None,0\n"
    assert import_files(text, **KEYS)["action"].tolist() == [0, 1, -1, -1]


def test_a_builder_file_with_another_component_is_rejected(import_files):
    with pytest.raises(yoked.YokedError, match=r"p2\.csv has no column 'pick.keys'"):
        import_files(
            BUILDER_CSV, BUILDER_CSV.replace("pick.", "x."), columns={"choice": "pick.keys"}
        )


def test_a_builder_practice_loop_requires_a_filter(import_files):
    text = "pracLoop.thisN,main.thisN,key.keys,reward\n0,,left,1\n,0,right,0\n,1,left,1\n"
    with pytest.raises(yoked.YokedError, match=r"--where 'pracLoop\.thisN='"):
        import_files(text, **KEYS)
    assert import_files(text, where="pracLoop.thisN=", **KEYS)["action"].tolist() == [1, 0]


def make_screen_rows(*screens):
    return "task,response,reward\n" + "".join(f"{screen}\n" for screen in screens)


def test_a_reward_comes_from_the_feedback_of_its_own_trial(import_files):
    text = make_screen_rows(
        *["practice,2,", "feedback,,0", "pick,1,", "wait,,", "feedback,space,1"],
        *["pick,2,", "feedback,,0", "pick,null,", "pick,2,", "feedback,,1", "bonus,,2"],
    )
    assert_clean_result(import_files(text, where="task=pick"))


def test_a_reward_never_comes_from_the_next_file(import_files):
    texts = [make_screen_rows("pick,2,"), make_screen_rows("feedback,,1", "pick,1,", "feedback,,1")]
    with pytest.raises(yoked.YokedError, match=r"p1\.csv, data row 1.*is not a reward"):
        import_files(*texts, where="task=pick")


def test_two_rewards_after_each_choice_are_rejected(import_files):
    text = make_screen_rows(*["pick,2,", "spin,,0", "feedback,,1"] * 3)
    with pytest.raises(yoked.YokedError, match=r"data row 3.*second reward"):
        import_files(text, where="task=pick")


def test_feedback_rows_that_repeat_the_choice_require_a_filter(import_files):
    with pytest.raises(yoked.YokedError, match="--where task="):
        import_files(make_screen_rows(*["pick,2,1", "feedback,2,1"] * 3))


def test_rows_with_the_same_trial_number_are_merged(import_files):
    text = "trial,choice,reward\n1,1,\n1,,1\n2,2,\n2,,0\n3,,\n3,,0\n4,2,\n4,,1\n"
    assert_clean_result(import_files(text))


def make_events(events, columns="trial_type"):
    """Return a BIDS table of the space-separated `events`, whose cells are separated by commas."""
    rows = [
        {"onset": onset, "duration": 0}
        | dict(zip(columns.split(","), event.split(","), strict=False))
        for onset, event in enumerate(events.split())
    ]
    return pd.DataFrame(rows).to_csv(index=False, sep="\t", na_rep="n/a")


@pytest.mark.parametrize(
    "events",
    [
        "start fix cue left win fix cue right loss fix cue fix cue right win fix end",
        "fix cue left fix won fix cue right fix lost fix cue fix lost fix cue right fix won",
        "cue key_a reward cue key_b no_reward cue no_response cue key_b reward",
        "pair_x left win pair_y right loss pair_x loss pair_y right win",
        "left win right loss loss right win",
        "left win right loss timeout right win",
    ],
)
def test_events_are_grouped_into_trials(import_files, events):
    assert_clean_result(import_files(make_events(events), columns={"choice": "trial_type"}))


def test_a_trial_of_events_has_the_onset_of_its_cue(import_files):
    text = make_events("fix cue A win fix cue B loss fix cue fix cue B win")
    columns = {"choice": "trial_type", "reward": "trial_type"}
    records = import_files(text, columns=columns, choices=["A", "B"])
    assert_clean_result(records)
    assert records["onset"].tolist() == [1, 5, 9, 11]


@pytest.mark.parametrize(
    ("events", "columns", "options"),
    [
        (
            "cue response,1 feedback,,1 cue response,2 feedback,,0 cue feedback,,0 "
            "cue response,2 feedback,,1",
            "trial_type,choice,reward",
            {},
        ),
        (
            "cue,5 key,11 win,21 cue,5 key,12 loss,22 cue,5 cue,5 key,12 win,21",
            "trial_type,value",
            {"columns": {"choice": "value"}, "choices": [11, 12]},
        ),
        (
            "start left,1 win,1 right,2 loss,2 cue,3 right,4 win,4",
            "trial_type,trial",
            {"columns": {"choice": "trial_type"}},
        ),
        (
            "left win right loss late right win",
            "trial_type",
            {
                "columns": {"choice": "trial_type"},
                "where": "trial_type=left,right,late",
                "misses": ["late"],
            },
        ),
    ],
    ids=["columns", "trigger codes", "trial numbers", "filter"],
)
def test_events_may_have_further_columns(import_files, events, columns, options):
    assert_clean_result(import_files(make_events(events, columns), **options))


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ("cue left right win cue right loss", "no event.*precedes each choice exactly once"),
        ("cue left win cue up loss cue right win", "'up' occurs only in trials without a choice"),
        ("cue left win cue right cue right loss", "is not a reward"),
        ("cue A win cue B loss", "--choices"),
    ],
)
def test_ambiguous_events_are_rejected(import_files, events, message):
    with pytest.raises(yoked.YokedError, match=message):
        import_files(make_events(events), columns={"choice": "trial_type"})


def test_a_filter_of_events_may_not_lose_a_miss(import_files):
    text = make_events("cue left win cue loss cue right win cue right loss")
    with pytest.raises(yoked.YokedError, match="missed trials would be lost"):
        import_files(text, columns={"choice": "trial_type"}, where="trial_type=left,right")


def test_conditions_called_win_and_loss_are_not_rewards(import_files):
    with pytest.raises(yoked.YokedError, match="no reward column"):
        import_files(make_events("win,1 loss,2 win,2", "trial_type,choice"))


def test_every_file_and_player_that_is_left_out_is_a_warning(import_files, tmp_path, caplog):
    (tmp_path / "p3.xyz").write_text(CLEAN_CSV)
    (tmp_path / "p1.json").write_text("[]")
    text = "id,task,choice,reward\nann,pick,2,1\nbob,Choose,2,1\n"
    import_files(text, "id,choice,reward\ncat,1,1\n", where="task=pick")
    warnings = [
        record.message.strip() for record in caplog.records if record.levelname == "WARNING"
    ]
    assert warnings == [
        "skipped .json files named like a table: p1.json",
        "skipped .xyz files: p3.xyz",
        f"no trials: {tmp_path / 'p2.csv'}",
        "excluded players: bob, cat",
    ]


def generate_file(rng, layout):
    """Return random lines for one player, each paired with its kind in the report."""
    header = "task,loop.thisN,choice,reward,prompt"
    lines = [("Study 3", "above the header")] * rng.integers(3) + [(header, None)]
    for trial in range(rng.integers(3, 30)):
        choice = ("1", "2", "")[rng.integers(3)] if trial else "2"
        reward = rng.integers(2)
        prompt = ("go", '"', '"a,\nb"', '"go')[rng.integers(4)]
        if layout == "one row":
            lines.append((f"pick,{trial},{choice},{reward},{prompt}", "imported"))
        else:
            lines.append((f"pick,{trial},{choice},,{prompt}", "imported"))
            lines.append((f"result,{trial},,{reward},", layout))
        other_lines = [
            ("", "empty"),
            (",,,,", "empty"),
            (header, "repeating the header"),
            ("pick,,,,rest", "outside the trial loop"),
            ("survey,,,,age", "excluded by --where"),
        ]
        lines += [line for line in other_lines if rng.random() < 0.1]
    return lines + [("END OF FILE", "in a footer")] * rng.integers(2)


@pytest.mark.parametrize("seed", range(30))
def test_the_report_accounts_for_every_row(import_files, tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    layout = ("one row", "excluded by --where", "merged into a trial")[seed % 3]
    files = [generate_file(rng, layout) for _ in range(rng.integers(1, 4))]
    output_directory = tmp_path_factory.mktemp("out")
    records = import_files(
        *["".join(f"{line}\n" for line, _ in lines) for lines in files],
        columns={"trial": "loop.thisN"},
        where="task=pick" if layout == "excluded by --where" else "task!=survey",
        out=output_directory,
    )
    kinds = pd.Series([kind for lines in files for _, kind in lines]).dropna()
    (output_path,) = output_directory.iterdir()
    total, terms = tables.read_metadata(output_path)["rows"].split(" read = ")
    counts = {kind: int(count) for count, kind in re.findall(r"(\d+) ([^+]*[^+ ])", terms)}
    assert counts == kinds.value_counts().to_dict()
    assert int(total) == len(kinds)
    assert len(records) == counts["imported"]
    assert records["player"].nunique() == len(files)


@pytest.mark.parametrize("units", ["-,-,-", "---,---,---", ",points,s", "-,[pts],(ms)"])
def test_row_of_units_below_the_header_is_not_a_trial(import_files, units):
    text = f"choice,reward,rt\n{units}\n1,1,0.5\n2,0,0.5\n,,NA\n2,1,0.5\n"
    assert_clean_result(import_files(text))


def test_first_row_of_dashes_is_a_miss_if_other_misses_have_that_notation(import_files):
    records = import_files("choice,reward\n-,-\n1,1\n-,-\n2,0\n")
    assert records["action"].tolist() == [-1, 0, -1, 1]
