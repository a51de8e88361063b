"""Small files with made-up values, each with a design that labs have published."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

import yoked
from yoked.cli.builder import build_command

CASES_DIRECTORY = Path(__file__).parent / "cases"
CONSTANTINO = "--task patch --set preset=constantino-long"
CASE_OPTIONS = {
    "forced_trials.csv": "--set payoff=gaussian --column episode=task",
    "block_id_ignored.csv": "",
    "reversal_blocks.csv": "",
    "offered_pairs.csv": "--set arms=3",
    "interleaved_pairs.tsv": "",
    "sides_swap.csv": "--choices f,j",
    "gain_and_loss.tsv": "--set arms=4 --column reward=gain",
    "rt_minus_999.csv": "--choices -1,1",
    "patch_blocks.csv": "--task patch --set preset=leheron --set start_reward=34.5,57.5 "
    "--set block_seconds=64 --column condition=env",
    "drifting_chances.csv": "--column means=p1,p2",
    "one_row_a_harvest.csv": CONSTANTINO,
    "patch_stay_leave.csv": CONSTANTINO,
    "beads_key_codes": "--task beads --set q=0.7 --set cost=0 --column trial=seq "
    "--choices 70,71,72",
}


@pytest.fixture
def import_case(tmp_path_factory):
    """A function that imports a case through the command line, by default with its options."""

    def run_import(name, options=None):
        output_directory = tmp_path_factory.mktemp("records")
        arguments = [str(CASES_DIRECTORY / name), "--task", "bandit", f"--out={output_directory}"]
        arguments += shlex.split(CASE_OPTIONS[name] if options is None else options)
        build_command("import")(arguments, standalone_mode=False)
        return yoked.load(output_directory)

    return run_import


def compute_random_probabilities(records):
    return yoked.shadow(records, player="random").decisions["probability"]


@pytest.mark.parametrize(
    ("name", "player_count", "episode_count", "decision_count", "miss_count", "total_reward"),
    [
        ("forced_trials.csv", 1, 3, 20, 0, 1015),
        ("block_id_ignored.csv", 2, 6, 24, 0, 9),
        ("reversal_blocks.csv", 2, 2, 24, 0, 12),
        ("offered_pairs.csv", 1, 1, 8, 0, 5),
        ("interleaved_pairs.tsv", 1, 1, 9, 0, 5),
        ("sides_swap.csv", 1, 1, 6, 0, 3),
        ("gain_and_loss.tsv", 1, 1, 8, 0, 1),
        ("rt_minus_999.csv", 1, 1, 6, 2, 3),
        ("patch_blocks.csv", 1, 4, 175, 0, 5141.89),
        ("drifting_chances.csv", 1, 1, 6, 0, 3),
        ("one_row_a_harvest.csv", 1, 1, 12, 0, 77.4),
        ("patch_stay_leave.csv", 1, 1, 7, 0, 15 + 13.1 + 15 + 12.7 + 11.9),
        ("beads_key_codes", 1, 1, 6, 0, 3),
    ],
)
def test_a_case_has_its_totals_and_survives_an_export(
    import_case,
    tmp_path,
    name,
    player_count,
    episode_count,
    decision_count,
    miss_count,
    total_reward,
):
    records = import_case(name)
    assert records["player"].nunique() == player_count
    assert len(records.groupby(["player", "condition", "episode"])) == episode_count
    assert len(records) == decision_count
    assert records["missed"].sum() == miss_count
    assert records["reward"].sum() == pytest.approx(total_reward, abs=0.005)
    assert yoked.summary(records)["decisions"].sum() == decision_count

    exported_path = yoked.export(records, format="csv", out=tmp_path / "export.csv")
    pd.testing.assert_frame_equal(
        yoked.import_records(exported_path), records, check_categorical=False
    )


def test_only_the_free_trials_are_scored(import_case):
    records = import_case("forced_trials.csv")
    free_records = records[~records["forced"]]
    assert (len(free_records), free_records["reward"].sum()) == (8, 469)
    assert compute_random_probabilities(records)[~records["forced"]].tolist() == [0.5] * 8


@pytest.mark.parametrize("name", ["offered_pairs.csv", "interleaved_pairs.tsv"])
def test_each_choice_is_among_two_options(import_case, name):
    assert (compute_random_probabilities(import_case(name)) == 0.5).all()


def test_hbayesdm_pairs_choose_the_first_digit_with_1(import_case):
    records = import_case("interleaved_pairs.tsv")
    assert (records["action"] + 1).tolist() == [1, 4, 5, 1, 6, 3, 2, 3, 5]
    assert records.filter(like="offered_").sum().tolist() == [3] * 6


def test_the_action_is_the_picture_and_the_position_is_the_side(import_case):
    records = import_case("sides_swap.csv")
    assert records["action"].tolist() == [0] * 6
    assert records["position"].tolist() == [0, 1, 1, 0, 1, 0]


@pytest.mark.parametrize("columns", ["", "--column reward=gain", "--column reward=gain,loss"])
def test_gains_and_losses_are_summed_and_kept(import_case, columns):
    records = import_case("gain_and_loss.tsv", f"--set arms=4 {columns}")
    assert records[["gain", "loss", "reward"]].sum().tolist() == [5, -4, 1]


def test_a_code_for_no_answer_is_not_stored_as_a_time(import_case):
    times = import_case("rt_minus_999.csv")["response_time"]
    assert times.dropna().tolist() == [0.6, 0.7, 0.5, 0.8]


def test_the_provided_block_length_is_kept(import_case):
    settings = import_case("patch_blocks.csv")["settings"].unique()
    assert {json.loads(text)["block_seconds"] for text in settings} == {64}


@pytest.mark.parametrize("task", ["bandit", "restless"])
def test_drifting_probabilities_make_a_restless_task(import_case, task):
    records = import_case("drifting_chances.csv", f"--task {task} --column means=p1,p2")
    assert records["task"].unique().tolist() == ["restless"]
    assert json.loads(records["settings"].iloc[0])["payoff"] == "bernoulli"
    assert records["mean_0"].tolist() == [0.3, 0.35, 0.4, 0.45, 0.5, 0.55]


@pytest.mark.parametrize(
    "options",
    [
        CONSTANTINO,
        f"{CONSTANTINO} --column harvests=harvest_number",
        f"{CONSTANTINO} --set depletion=fixed --set decrement=1 --column harvests=harvest_number",
    ],
)
def test_harvests_are_never_read_as_patches(import_case, options):
    records = import_case("one_row_a_harvest.csv", options)
    assert records["action"].tolist() == [0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1]
    assert records["reward"].sum() == pytest.approx(77.4)


def test_decisions_to_leave_separate_the_patches(import_case):
    records = import_case("patch_stay_leave.csv")
    assert records["action"].tolist() == [0, 0, 1, 0, 0, 0, 1]
    assert records["trial"].tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert yoked.summary(records)["time_in_patch"].item() == (6 + 9) / 2


def test_key_codes_follow_the_numbers_of_the_colours(import_case):
    records = import_case("beads_key_codes")
    assert records["action"].tolist() == [2, 0, 1, 2, 2, 1]
    assert records["bead"].tolist() == [0, 0, 1, 0, 1, 1]
    swapped_options = CASE_OPTIONS["beads_key_codes"].replace("70,71", "71,70")
    with pytest.raises(yoked.YokedError, match=r"100% of the guesses.*swap the first two"):
        import_case("beads_key_codes", swapped_options)
