"""Importing patch tables with one row per patch, per harvest or per decision."""

import json

import numpy as np
import pandas as pd
import pytest

import yoked

from helpers import fit_briefly, simulate_records

RANDOM_DEPLETION = {"preset": "constantino-long", "block_seconds": 150}
FIXED_DEPLETION = {**RANDOM_DEPLETION, "depletion": "fixed", "decrement": 1}
TWO_TYPES = {**RANDOM_DEPLETION, "start_reward": (8, 16), "travel_ticks": (4, 12)}
RULE_COLUMNS = [
    "episode",
    "trial",
    "step",
    "action",
    "reward",
    "task_time",
    "patch_kind",
    "harvests",
    "expected",
    "delay",
]


@pytest.fixture(
    scope="module",
    params=[RANDOM_DEPLETION, FIXED_DEPLETION, TWO_TYPES],
    ids=["random", "fixed", "two-types"],
)
def simulation(request, tmp_path_factory):
    """The settings, and the records of two blocks that the simulator played with them."""
    directory = tmp_path_factory.mktemp("patches")
    records = simulate_records(directory, "patch", "optimal", episodes=2, settings=request.param)
    return request.param, records.assign(episode=records["player"].cat.codes.astype("int32"))


def make_table(records, **columns):
    labels = {"subject": "s1", "block": records["episode"] + 1}
    design = {"patch_type": records["patch_kind"] + 1, "travel": records["delay"]}
    return pd.DataFrame({**labels, **design, **columns})


def make_layouts(records):
    """Return tables that labs could have saved for `records`, by name."""
    is_stay = records["action"] == 0
    rewards = records["reward"]
    patch_numbers = records["trial"] + 1
    harvest_numbers = records["step"] + 1
    decision_tables = {
        "words": make_table(records, decision=np.where(is_stay, "Stay", "leave"), reward=rewards),
        "stay flag": make_table(records, stay=is_stay, reward=rewards.where(is_stay)),
        "leave flag": make_table(records, leave=1 - is_stay, reward=rewards, tree=patch_numbers),
        "keys": make_table(records, response=np.where(is_stay, "down", "right"), reward=rewards),
        "counts": make_table(records, stay=is_stay, harvests=records["harvests"], reward=rewards),
        "zero to leave": make_table(records, patch_number=patch_numbers, reward=rewards),
        "decision count": make_table(
            records, trial=records.groupby("episode").cumcount(), stay=is_stay, reward=rewards
        ).sample(frac=1, random_state=0),
    }
    totals = is_stay.groupby([records["episode"], records["trial"]]).transform("sum")
    harvest_tables = {
        "patch numbers": make_table(records, patch_nr=patch_numbers, reward=rewards),
        "trials": make_table(records, trial=patch_numbers, reward=rewards),
        "harvest numbers": make_table(records, harvest=harvest_numbers, reward=rewards),
        "running count": make_table(records, n_harvests=harvest_numbers, reward=rewards),
        "totals": make_table(records, tree=patch_numbers, n_harvests=totals, reward=rewards),
        "running time": make_table(
            records, patch=patch_numbers, time_in_patch=3.0 * harvest_numbers, reward=rewards
        ),
        "shuffled": make_table(
            records, patch_number=patch_numbers, harvest_number=harvest_numbers, reward=rewards
        ).sample(frac=1, random_state=0),
    }
    return decision_tables | {
        name: table[is_stay.loc[table.index]] for name, table in harvest_tables.items()
    }


def import_patches(table, settings=RANDOM_DEPLETION, **options):
    return yoked.import_records(pd.DataFrame(table), task="patch", settings=settings, **options)


def test_each_layout_restores_the_simulated_decisions(simulation, subtests):
    settings, source_records = simulation
    for name, table in make_layouts(source_records).items():
        with subtests.test(name):
            records = import_patches(table, settings).sort_values(RULE_COLUMNS[:3])
            actual_columns = records[RULE_COLUMNS].reset_index(drop=True)
            pd.testing.assert_frame_equal(actual_columns, source_records[RULE_COLUMNS])


def test_imported_harvests_give_the_simulated_summary_and_fit(tmp_path):
    settings = {"preset": "constantino-long"}
    source_records = simulate_records(tmp_path, "patch", "model:threshold", settings=settings)
    records = import_patches(make_layouts(source_records)["harvest numbers"], settings)
    measures = ["decisions", "reward", "time_in_patch"]
    pd.testing.assert_frame_equal(
        yoked.summary(records)[measures], yoked.summary(source_records)[measures]
    )
    probabilities, source_probabilities = (
        yoked.shadow(frame, player="model:threshold").decisions["probability"]
        for frame in (records, source_records)
    )
    np.testing.assert_allclose(probabilities, source_probabilities)
    assert len(fit_briefly(records, tmp_path / "fits", model="threshold").scores) == 1


def test_a_miss_takes_time_but_does_not_deplete_the_patch():
    table = {"id": "a", "choice": ["stay", None, "stay", "leave"], "reward": [10, None, 9, 0]}
    records = import_patches(table, FIXED_DEPLETION)
    assert records["harvests"].tolist() == [0, 1, 1, 2]
    assert records["expected"].tolist() == [10, 9, 9, 8]
    assert records["task_time"].tolist() == [0, 3, 6, 9]


def test_fixed_depletion_needs_no_rewards():
    records = import_patches({"id": "a", "stay": [1, 1, 0, 1, 0]}, FIXED_DEPLETION)
    assert records["reward"].tolist() == [10, 9, 0, 10, 0]


def test_a_table_of_patches_may_have_numbers_rewards_and_responses():
    table = {"id": "a", "harvests": [3, 2, 4]}
    extra_columns = {"patch_number": [1, 2, 3], "reward": [27, 19, 34], "response": "space"}
    records = import_patches(table | extra_columns, FIXED_DEPLETION)
    pd.testing.assert_frame_equal(
        records[RULE_COLUMNS], import_patches(table, FIXED_DEPLETION)[RULE_COLUMNS]
    )
    assert records.groupby("trial")["reward"].sum().tolist() == [27, 19, 34]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"harvests": [1, 2, 3, 1, 2]}, "--column step=harvests if so, or --column step=none"),
        ({"harvests": [3, 2]}, "one row per patch, which does not hold the rewards"),
        ({"stay": [1, 0]}, "no reward column.*random depletion"),
        ({"stay": [1, 1], "expected": [10, None]}, "row 2.*random depletion"),
        ({"reward": [10, 9]}, "no patch column"),
        ({"tree": [1, 2, 3], "reward": [30, 20, 25]}, "each row is another patch"),
        ({"tree": [1, 1, 3], "reward": [10, 9, 10]}, "row 3.*skips some patches"),
        ({"tree": [1, 2, 2, 1], "reward": [10, 10, 9, 10]}, "row 4.*--column episode="),
        ({"harvest": [1, 2, 4], "reward": [10, 9, 8]}, "row 3.*does not count"),
        ({"tree": [1, 1, 2], "stay": 1, "reward": [10, 9, 10]}, "no decision to leave precedes"),
        ({"stay": [1, 0], "reward": [10, 9]}, "row 2.*is a reward for leaving"),
        ({"stay": [1, 0], "reward": [None, 0]}, "row 1.*is not a reward"),
        ({"stay": [0, 1], "reward": [0, 10]}, "first_forced=false"),
        ({"choice": [1, 2], "expected": [10, 9]}, "codes for staying and for leaving"),
        ({"stay": [1, 0], "reward": [100, 0]}, "about 100.*start_reward="),
        ({"stay": [1, 1], "reward": [10, 9], "travel_time": [6, 12]}, "several travel times"),
    ],
)
def test_an_unclear_table_stops_the_import_with_its_cause(columns, message):
    with pytest.raises(yoked.YokedError, match=message):
        import_patches({"id": "a", **columns})


def test_a_provided_block_length_is_never_overridden():
    settings = {"preset": "leheron", "start_reward": 40}
    table = {"id": "a", "leaveT": [20, 25, 31, 22]}
    records = import_patches(table, {**settings, "block_seconds": 100})
    assert records["task_time"].max() == 116
    assert json.loads(records["settings"].iloc[0])["block_seconds"] == 100
    with pytest.raises(yoked.YokedError, match=r"after 94 seconds.*--column episode="):
        import_patches(table, {**settings, "block_seconds": 50})


@pytest.mark.parametrize(("conditions", "episode_count"), [("xxyyxxyy", 4), ("xyyxyxxy", 2)])
def test_runs_of_a_condition_are_episodes_unless_conditions_are_interleaved(
    conditions, episode_count
):
    table = {"id": "a", "condition": list(conditions), "harvests": 3}
    records = import_patches(table, FIXED_DEPLETION)
    assert len(records.groupby(["condition", "episode"])) == episode_count


def test_left_patch_is_a_flag_for_leaving():
    frame = pd.DataFrame({"id": "p", "left_patch": [0, 0, 1, 0, 1], "reward": [10, 8, 0, 9, 0]})
    records = yoked.import_records(frame, task="patch", settings={"preset": "constantino-long"})
    assert records["action"].tolist() == [0, 0, 1, 0, 1]
