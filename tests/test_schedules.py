"""Reading schedule files, and selecting the columns and rows to play."""

import numpy as np
import pytest

import yoked

from helpers import simulate_records

PAYOFFS = [[41.5, 52.0], [44.2, 49.8], [39.9, 55.1], [46.7, 53.3], [48.1, 57.6]]


def format_schedule(header, row_template):
    """Return `PAYOFFS` as text. `row_template` has the fields `a`, `b` and `trial`."""
    lines = [
        row_template.format(a=left_payoff, b=right_payoff, trial=trial)
        for trial, (left_payoff, right_payoff) in enumerate(PAYOFFS, 1)
    ]
    return "\n".join([header, *lines])


def play_schedule(directory, text, task="restless", **options):
    schedule_path = directory / "walk.csv"
    schedule_path.write_text(text)
    return simulate_records(directory / "out", task, schedule=schedule_path, **options)


def read_payoffs(records):
    return records.filter(like="payoff").to_numpy()


@pytest.mark.parametrize(
    "text",
    [
        "20.5,30\n40,50\n60,70\n",
        ",0,1\n0,20.5,30\n1,40,50\n2,60,70\n",
        "0,1\n20.5,30\n40,50\n60,70\n",
        "Walk A\n\nTrial;Left;Right\r\n1;20,5;30\r\n;;\r\n2;40;50\r\n3;60;70",
    ],
)
def test_common_csv_layouts_give_the_same_payoffs(text, tmp_path):
    records = play_schedule(tmp_path, text)
    assert read_payoffs(records).tolist() == [[20.5, 30], [40, 50], [60, 70]]


@pytest.mark.parametrize(
    ("header", "row_template"),
    [
        ("a,b,trial", "{a},{b},{trial}"),
        ("a,Trial Nr.,b", "{a},{trial}0,{b}"),
        ("a,b,", "{a},{b},"),
        ("", "{a},{b},{trial}"),
        ("t,left,right", "{trial}.0,{a},{b}"),
        ("left,right,trialCount", "{a},{b},10{trial}"),
    ],
)
def test_trial_number_and_empty_columns_are_ignored(header, row_template, tmp_path, capsys):
    records = play_schedule(tmp_path, format_schedule(header, row_template))
    assert read_payoffs(records).tolist() == PAYOFFS
    stderr = capsys.readouterr().err
    assert "walk.csv: 2 arms" in stderr
    assert "5 trials" in stderr


@pytest.mark.parametrize(
    ("header", "row_template", "expected_names"),
    [
        ("trial,block,a,b,best_arm", "{trial},1,{a},{b},2", "'block', 'best_arm'"),
        ("arm1,arm2,delay_ms", "{a},{b},60", "'delay_ms'"),
        ("left,right,trial_in_block", "{a},{b},50", "'trial_in_block'"),
        ("left,right,flag", "{a},{b},1", "'flag'"),
        ("", "2,{a},{b}", "'column 1'"),
    ],
)
def test_metadata_columns_are_rejected(header, row_template, expected_names, tmp_path):
    with pytest.raises(yoked.YokedError, match=f"do not look like arms: {expected_names}"):
        play_schedule(tmp_path, format_schedule(header, row_template))


def test_ambiguous_first_row_is_rejected(tmp_path):
    with pytest.raises(yoked.YokedError, match="the arms' names or the first trial's payoffs"):
        play_schedule(tmp_path, "0,1\n1,1\n0,0\n1,0\n0,1\n", "bandit")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("a,b\n0.2,0.3\n0.4,0.9\n", {}, "scale is 1 to 100"),
        ("a,b\n20,30\n40,\n", {}, "column 'b': '' is not a payoff"),
        ("a,b\n20,30\n", {"trials": 5}, "needs 5 trials"),
    ],
)
def test_invalid_payoffs_are_rejected(text, settings, message, tmp_path):
    with pytest.raises(yoked.YokedError, match=message):
        play_schedule(tmp_path, text, settings=settings)


@pytest.mark.parametrize("task", ["novelty", "beads"])
def test_task_that_needs_more_than_payoffs_rejects_a_schedule(task, tmp_path):
    with pytest.raises(yoked.YokedError, match=f"{task} does not accept a schedule"):
        play_schedule(tmp_path, "a,b\n0,1\n1,1\n", task)


def test_shuffle_arms_permutes_whole_columns(tmp_path):
    records = play_schedule(tmp_path, "20,30,40\n21,31,41\n", shuffle_arms=True, episodes=100)
    payoffs = read_payoffs(records).reshape(100, 2, 3)
    assert (payoffs[:, 1] == payoffs[:, 0] + 1).all()
    assert len(np.unique(payoffs[:, 0], axis=0)) == 6


def test_unequal_schedules_are_truncated_only_if_trials_is_set(tmp_path, capsys):
    paths = [tmp_path / "long.csv", tmp_path / "short.csv"]
    paths[0].write_text(format_schedule("a,b", "{a},{b}"))
    paths[1].write_text("a,b\n20,30\n21,31\n")
    with pytest.raises(yoked.YokedError, match=r"long\.csv has 5, short\.csv has 2.*trials=2"):
        simulate_records(tmp_path, "restless", schedule=paths, episodes=2)

    settings = {"trials": 2}
    records = simulate_records(tmp_path, "restless", schedule=paths, episodes=2, settings=settings)
    assert len(records) == 4
    assert "the first 2 of 5 trials" in capsys.readouterr().err


def test_schedule_none_plays_generated_walks(tmp_path):
    records = simulate_records(tmp_path / "none", "restless", schedule=None)
    expected_records = simulate_records(tmp_path / "default", "restless")
    assert records.equals(expected_records)


FOUR_ARM_ROWS = [
    "41.5,52.0,70.3,33.1",
    "44.2,49.8,73.0,30.6",
    "39.9,55.1,68.4,36.2",
    "46.7,53.3,66.0,38.8",
    "48.1,57.6,61.2,35.4",
    "50.3,60.9,58.7,40.0",
]


@pytest.mark.parametrize(
    ("header", "row_template"), [("a,b,c,d,trial", "{row},{trial}"), ("a,b,c,d,", "{row},")]
)
def test_last_column_is_not_a_fifth_arm(header, row_template, tmp_path):
    lines = [
        row_template.format(row=row, trial=trial) for trial, row in enumerate(FOUR_ARM_ROWS, 1)
    ]
    records = play_schedule(tmp_path, "\n".join([header, *lines]))
    assert read_payoffs(records).tolist() == np.loadtxt(FOUR_ARM_ROWS, delimiter=",").tolist()


def test_block_and_best_arm_beside_four_arms_are_named(tmp_path):
    lines = [f"{trial},1,{row},3" for trial, row in enumerate(FOUR_ARM_ROWS, 1)]
    with pytest.raises(yoked.YokedError, match="'block', 'best_arm'"):
        play_schedule(tmp_path, "\n".join(["trial,block,a,b,c,d,best_arm", *lines]))
