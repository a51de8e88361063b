"""Importing the output of PsychoPy, jsPsych, R and BIDS tools."""

import pandas as pd
import pytest

import yoked

PSYCHOPY_KEY_LISTS_CSV = """\
participant,key_resp.keys,key_resp.rt,reward,trials.thisN,trials.key_resp.keys,
01,['4'],[0.75],25,0,['4'],
01,None,,0,1,None,
01,[],[],0,2,[],
01,['1'],[0.5],46,3,['1'],
"""
PSYCHOPY_SCREENS_CSV = """\
trials.thisN,key_resp.keys,key_resp.rt,points,participant,
,,,,p1,
0,left,0.5,1,p1,
1,None,,0,p1,
2,right,0.7,0,p1,
"""
JSPSYCH_CSV = """\
rt,response,trial_type,trial_index,subject,reward
900,null,instructions,0,p1,
500,left,bandit,1,p1,1
null,null,bandit,2,p1,0
700,right,bandit,3,p1,0
"""


def test_psychopy_lists_of_one_key_are_unwrapped(import_text):
    records = import_text(PSYCHOPY_KEY_LISTS_CSV)
    assert records["action"].tolist() == [3, -1, -1, 0]
    assert records["response_time"].dropna().tolist() == [0.75, 0.5]
    assert records["trials.key_resp.keys"].tolist() == ["['4']", "None", "[]", "['1']"]


@pytest.mark.parametrize(
    ("original_text", "replacement", "message"),
    [
        ("['1']", "\"['1', '2']\"", "data row 4, column 'key_resp.keys'"),
        ("[0.5]", '"[0,5]"', r"data row 4, column 'key_resp.rt': '\[0,5\]' is not a number"),
        ("3,['1']", "3,['2']", "several columns that could be the choice"),
    ],
)
def test_several_responses_in_one_trial_are_rejected(
    import_text, original_text, replacement, message
):
    text = PSYCHOPY_KEY_LISTS_CSV.replace(original_text, replacement)
    with pytest.raises(yoked.YokedError, match=message):
        import_text(text, choices=[1, 2, 3, 4])


@pytest.mark.parametrize(
    ("text", "row_filter"),
    [
        (PSYCHOPY_SCREENS_CSV, "trials.thisN!="),
        (PSYCHOPY_SCREENS_CSV, ()),
        (JSPSYCH_CSV, "trial_type=bandit"),
    ],
    ids=["psychopy-filter", "psychopy", "jspsych"],
)
def test_rows_of_other_screens_are_left_out(text, row_filter, tmp_path):
    path = tmp_path / "study.csv"
    path.write_text(text)
    records = yoked.import_records(path, task="bandit", choices=["left", "right"], where=row_filter)
    assert records["action"].tolist() == [0, -1, 1]
    assert records["response_time"].dropna().tolist() == [0.5, 0.7]


def test_jspsych_rows_of_other_screens_require_a_filter(import_text):
    with pytest.raises(yoked.YokedError, match="--where trial_type="):
        import_text(JSPSYCH_CSV, choices=["left", "right"])


def test_r_row_numbers_need_no_header_cell(import_text):
    records = import_text('"id" "choice" "reward"\n"1" "a" 4 50\n"2" "a" 1 60\n')
    actual_rows = records[["player", "action", "reward"]].to_numpy().tolist()
    assert actual_rows == [["a", 3, 50], ["a", 0, 60]]


def test_boolean_rewards_are_read_as_1_and_0(tmp_path):
    path = tmp_path / "r.csv"
    path.write_text("id,choice,reward\na,1,TRUE\na,NA,NA\na,2,FALSE\n")
    records = yoked.import_records(path, task="bandit")
    assert records[["action", "reward"]].to_numpy().tolist() == [[0, 1], [-1, 0], [1, 0]]

    frame = pd.DataFrame({"id": "a", "choice": [1, 2], "reward": [False, True]})
    assert yoked.import_records(frame, task="bandit")["reward"].tolist() == [0, 1]

    path.write_text("id,choice,reward\na,1,TRUE\na,2,2\n")
    with pytest.raises(yoked.YokedError, match="'TRUE' is not a number"):
        yoked.import_records(path, task="bandit")


def test_two_tasks_in_a_bids_directory_are_not_merged(tmp_path):
    for entities in ("task-slots_run-1", "task-slots_acq-b_run-2", "task-cards_run-3"):
        (tmp_path / f"sub-01_ses-a_{entities}_events.tsv").write_text("choice\treward\n4\t50\n")
    with pytest.raises(yoked.YokedError, match="BIDS tasks cards, slots"):
        yoked.import_records(tmp_path, task="restless")
    records = yoked.import_records(sorted(tmp_path.glob("*task-slots*")), task="restless")
    labels = yoked.load(records)[["player", "condition", "episode"]].to_numpy().tolist()
    assert labels == [["01", "a", 0], ["01", "a", 1]]
