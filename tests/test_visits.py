"""Studies with several visits: their allocation, their records, and the checks of `visit`."""

import json
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

import yoked
from yoked.data.storage.journal import read_journal

from helpers import assert_same_decisions, simulate_records
from pinned.snapshots import RELEASED_DIRECTORY
from scripted_renderer import ScriptedRenderer, SimulatedCrashError
from study_files import StudyDirectory, format_block, list_played_schedules

CROSSOVER = '[visits]\nconditions = ["drug", "placebo"]\n'
BLINDED = f"{CROSSOVER}blinded = true\n"
GENERATED_BLOCK = f"{format_block()}settings = {{ trials = 3 }}\n"
BANDIT_BLOCK = f"{format_block(task='bandit')}settings = {{ horizon = 2 }}\n"
BOTH_ORDERS = "[counterbalance]\norders = [[1, 2], [2, 1]]\n"


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    return StudyDirectory(tmp_path, monkeypatch)


def allocate(study_directory, study_text, participants=None):
    study_directory.study_path.write_text(study_text)
    return yoked.allocate_participants(study_directory.study_path, participants)


def read_journals(directory, pattern):
    """Return the journals that match `pattern`, in the order in which their trials began."""
    journals = [read_journal(path) for path in directory.glob(pattern)]
    return sorted(journals, key=lambda journal: find_run_event(journal)["time"])


def find_run_event(journal):
    return next(event for event in journal.events if event["event"] == "run")


def test_sessions_have_the_printed_allocation(study_directory):
    study_text = f"{CROSSOVER}{BOTH_ORDERS}positions = true\ncolours = true\n"
    study_text += format_block(20, 40, 60) + BANDIT_BLOCK
    table = allocate(study_directory, study_text, 25)
    for row in table.query("participant in (1, 2, 3, 4, 13, 25)").itertuples():
        participant_id = f"p{row.participant:02}"
        study_directory.run_session(study_text, id=participant_id, visit=row.visit)
        pattern = f"*-{participant_id}@{row.condition}.jsonl"
        journals = read_journals(study_directory.output_directory, pattern)
        journals_by_task = {journal.header["shared"]["task"]: journal for journal in journals}
        assert list(journals_by_task) == [label[2:] for label in row.order.split(", ")]
        restless = journals_by_task["restless"]
        first_row = restless.rows[0]
        assert restless.header["shared"]["visit"] == row.visit
        assert f"{first_row['payoff_0']:g}.csv" == row.schedules_1
        assert row.positions_1.split()[first_row["action"]] == str(first_row["position"] + 1)
        assert find_run_event(restless)["layout"]["colour"] == row.colours_1


def test_cycle_crosses_condition_schedule_visit_and_block_order(study_directory):
    table = allocate(
        study_directory, CROSSOVER + BOTH_ORDERS + format_block(20, 40, 60) + BANDIT_BLOCK
    )
    assert table.attrs["cycle_length"] == 12
    cell_counts = table.value_counts(["visit", "condition", "order", "schedules_1"])
    assert cell_counts.tolist() == [1] * (2 * 2 * 2 * 3)
    assert set(table.groupby("participant")["schedules_1"].nunique()) == {2}
    assert table["condition"].tolist()[:4] == ["drug", "placebo", "placebo", "drug"]


def test_cycle_length_is_the_shortest_period(study_directory):
    study_text = f"{BOTH_ORDERS}positions = true\ncolours = true\n"
    study_text += GENERATED_BLOCK + format_block(task="beads")
    table = allocate(study_directory, study_text, 64)
    cells = list(table.drop(columns="participant").itertuples(index=False))
    assert table.attrs["cycle_length"] == len(set(cells)) == 2 * 4 * 4
    assert cells[:32] == cells[32:]
    assert set(table["positions_2"]) == {"1 2 3", "2 1 3"}
    assert "colours_2" not in table


@pytest.mark.parametrize("condition_count", [2, 3, 4, 5, 6])
def test_default_orders_balance_visits_and_carryover(condition_count, study_directory):
    conditions = list("abcdef"[:condition_count])
    study_text = f"[visits]\nconditions = {json.dumps(conditions)}\n{GENERATED_BLOCK}"
    table = allocate(study_directory, study_text)
    orders = table.groupby("participant")["condition"].agg(list).tolist()
    repeat_count = 2 if condition_count % 2 else 1
    assert orders[0] == conditions
    assert (
        table.value_counts(["visit", "condition"]).tolist() == [repeat_count] * condition_count**2
    )
    pair_counts = Counter(pair for order in orders for pair in pairwise(order))
    assert list(pair_counts.values()) == [repeat_count] * (condition_count**2 - condition_count)


def test_explicit_orders_allow_parallel_groups(study_directory):
    orders = [["baseline", "drug"], ["baseline", "placebo"]]
    table = allocate(study_directory, f"[visits]\norders = {json.dumps(orders)}\n{GENERATED_BLOCK}")
    assert table.groupby("participant")["condition"].agg(list).tolist() == orders


def test_schedule_is_independent_of_the_stored_visits(study_directory):
    study_text = CROSSOVER + format_block(20, 40, 60)
    expected_name = allocate(study_directory, study_text).loc[1, "schedules_1"]
    records = study_directory.run_session(study_text, id="1", visit=2, allow_missing_visits=True)
    assert list_played_schedules(records) == [60]
    assert expected_name == "60.csv"


def test_schedule_from_another_session_is_replaced_with_a_warning(study_directory, capsys):
    study_directory.run_session(format_block(40), id="1", condition="screening")
    for visit in (1, 2):
        records = study_directory.run_session(
            CROSSOVER + format_block(20, 40, 60), id="1", visit=visit
        )
    assert sorted(list_played_schedules(records)) == [20, 40, 60]
    assert "plays 20.csv in place of 40.csv" in capsys.readouterr().err


def test_too_few_schedules_for_all_visits_raise_at_the_first(study_directory):
    with pytest.raises(yoked.YokedError, match="schedule twice"):
        study_directory.run_session(CROSSOVER + format_block(20), visit=1)
    assert not list(study_directory.output_directory.glob("*.jsonl"))


@pytest.mark.parametrize("player", ["human", "random"])
def test_one_seed_gives_each_visit_its_own_world(player, study_directory):
    for visit in (1, 2):
        records = study_directory.run_session(
            CROSSOVER + GENERATED_BLOCK, player=player, id="1", visit=visit, seed=5
        )
    assert pd.api.types.is_integer_dtype(records["visit"])
    assert records.groupby("visit")["condition"].first().to_dict() == {1: "drug", 2: "placebo"}
    first_payoffs, second_payoffs = records.groupby("visit")["payoff_0"].agg(list)
    assert first_payoffs != second_payoffs


@pytest.mark.parametrize("visits_table", [BLINDED, "[visits]\ncount = 2\n"])
def test_blinded_visits_reveal_no_condition(visits_table, study_directory, capsys):
    study_text = f'{visits_table}[[blocks]]\ntype = "welcome"\n{format_block(20, 40)}'
    assert set(allocate(study_directory, study_text)["condition"]) == {"visit1", "visit2"}
    study_directory.run_session(study_text, visit=1)
    with pytest.raises(SimulatedCrashError):
        study_directory.run_session(study_text, ScriptedRenderer(crash_screen_index=10), visit=2)
    records = study_directory.run_session(study_text, visit=2, resume=True)
    assert records["condition"].tolist() == ["visit1"] * 3 + ["visit2"] * 3
    paths = study_directory.output_directory.iterdir()
    outputs = [*capsys.readouterr(), *(path.name + path.read_text() for path in paths)]
    assert not [output for output in outputs if "drug" in output or "placebo" in output]


def test_block_practice_and_quiz_are_limited_to_their_visits(study_directory):
    question = '[{ question = "Which?", answers = ["a", "b"], correct = 1 }]'
    study_text = CROSSOVER + format_block(20, 40, practice=2, practice_visits=[1], quiz_visits=[1])
    study_text += f"quiz = {question}\n{BANDIT_BLOCK}visits = [2]\n"
    for visit in (1, 2):
        records = study_directory.run_session(study_text, id="1", visit=visit)
    tasks_by_visit = records.groupby("visit")["task"].agg(set).to_dict()
    assert tasks_by_visit == {1: {"restless"}, 2: {"restless", "bandit"}}
    practice_paths = study_directory.output_directory.glob("*.practice")
    assert [path.name for path in practice_paths] == ["restless-1@drug.practice"]
    assert len(study_directory.read_events("quiz")) == 1


def test_blocks_of_different_visits_can_differ_in_their_settings(study_directory):
    blocks = [f"{format_block(visits=[visit])}settings.trials = {visit}\n" for visit in (1, 2)]
    for visit in (1, 2):
        records = study_directory.run_session(CROSSOVER + "".join(blocks), visit=visit)
    assert records["visit"].value_counts().to_dict() == {1: 1, 2: 2}


def test_resumed_visit_equals_an_unbroken_one(study_directory):
    study_text = CROSSOVER + GENERATED_BLOCK + format_block(20, 40, condition="file")
    study_directory.run_session(study_text, visit=1, seed=3)
    with pytest.raises(SimulatedCrashError):
        study_directory.run_session(
            study_text, ScriptedRenderer(crash_screen_index=10), visit=2, seed=3
        )
    records = study_directory.run_session(study_text, visit=2, resume=True)
    shutil.rmtree(study_directory.output_directory)
    for visit in (1, 2):
        expected = study_directory.run_session(study_text, visit=visit, seed=3)
    assert_same_decisions(records, expected)
    assert records["visit"].tolist() == expected["visit"].tolist()


def test_later_visit_keeps_group_and_individual(study_directory):
    study_text = CROSSOVER + GENERATED_BLOCK
    study_directory.run_session(study_text, visit=1, group="patients", individual="ann")
    with pytest.raises(yoked.YokedError, match="had group=patients at visit 1, not controls"):
        study_directory.run_session(study_text, visit=2, group="controls")
    records = study_directory.run_session(study_text, visit=2)
    assert records.value_counts(["group", "individual"]).to_dict() == {("patients", "ann"): 6}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give `visit`, from 1 to 2"),
        ({"visit": 0}, "from 1 to 2 in this study, not 0"),
        ({"visit": 3}, "from 1 to 2 in this study, not 3"),
        ({"visit": 1, "condition": "drug"}, "omit `condition`"),
        ({"visit": 1, "id": None}, "needs the participant's `id`"),
        ({"visit": 2}, "has no visit 1 of participant '00'.*`allow_missing_visits`"),
        ({"visit": 2, "resume": True}, "no session to resume.*--visit"),
    ],
)
def test_invalid_visit_options_write_nothing(options, message, study_directory):
    with pytest.raises(yoked.YokedError, match=message):
        study_directory.run_session(CROSSOVER + GENERATED_BLOCK, **options)
    assert not study_directory.output_directory.exists()


def test_visit_needs_a_study_with_visits(tmp_path):
    with pytest.raises(yoked.YokedError, match=r"needs a study file with a \[visits\] table"):
        simulate_records(tmp_path, "restless", visit=1)


def test_repeated_visit_names_the_next_one(study_directory):
    study_directory.run_session(CROSSOVER + GENERATED_BLOCK, visit=1)
    with pytest.raises(yoked.YokedError, match=r"already exists.*next visit is number 2"):
        study_directory.run_session(CROSSOVER + GENERATED_BLOCK, visit=1)


def test_conditions_must_not_change_between_visits(study_directory):
    study_directory.run_session(CROSSOVER + GENERATED_BLOCK, visit=1)
    swapped_table = '[visits]\nconditions = ["placebo", "drug"]\n'
    with pytest.raises(yoked.YokedError, match="table has changed since visit 1"):
        study_directory.run_session(swapped_table + GENERATED_BLOCK, visit=2)


@pytest.mark.parametrize(
    ("visits_table", "block_keys", "message"),
    [
        ("[visits]", "", "give conditions"),
        ('[visits]\nconditions = ["a", "A"]', "", "repeats a condition"),
        ('[visits]\nconditions = ["a", ""]', "", "empty condition"),
        (f"{CROSSOVER}count = 3", "", "one condition for each of 3 visits"),
        (f'{CROSSOVER}orders = [["drug", "plazebo"]]', "", "plazebo, which conditions lacks"),
        (f'{BLINDED}orders = [["drug", "placebo"]]', "", "would reveal"),
        (CROSSOVER, "visits = [3]", "names visit 3, but the visits are 1 to 2"),
        (CROSSOVER, "visits = [1]", "visit 2 has no block"),
        ("", "quiz_visits = [2]", r"add \[visits\]"),
    ],
)
def test_invalid_design_raises(visits_table, block_keys, message, study_directory):
    with pytest.raises(yoked.YokedError, match=message):
        allocate(study_directory, f"{visits_table}\n{format_block()}{block_keys}")


RELEASED_ALLOCATION = json.loads((Path(__file__).parent / "formats/allocation.json").read_text())
"""The task, seed, schedules, position offset and colour offset of each block, in the order of
play, that release 0.1.0 gave each id in the pinned study with seed 7."""


@pytest.mark.parametrize("participant_id", RELEASED_ALLOCATION)
def test_released_study_keeps_its_allocation(participant_id, tmp_path, monkeypatch):
    ScriptedRenderer().install(monkeypatch)
    study_path = RELEASED_DIRECTORY / "study/study.toml"
    yoked.run(config=study_path, player="human", id=participant_id, seed=7, out=tmp_path)
    allocation = [
        [
            journal.header["shared"]["task"],
            journal.header["seed"],
            journal.header["about"]["schedules"],
            *find_run_event(journal)["layout"].values(),
        ]
        for journal in read_journals(tmp_path, "*.jsonl")
    ]
    assert allocation == RELEASED_ALLOCATION[participant_id]
