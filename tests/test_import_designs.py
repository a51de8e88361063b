"""Importing the designs of bandits: blocks, forced trials, offers, losses, safe arms and drift."""

import json

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.experiment.tasks.bandit import Bandit

from helpers import get_shared_path, simulate_records, to_spreadsheet

CHOICES = [1, 2, 2, 1, 2, 1]
REWARDS = [1, 0, 1, 1, 0, 1]
IS_FORCED = [True, True, False, False, True, False]
LEFT = ["a.png", "b.png", "c.png", "a.png", "c.png", "b.png"]
RIGHT = ["b.png", "c.png", "a.png", "c.png", "b.png", "a.png"]
"""With `CHOICES` as sides, the chosen pictures are a, c, a, a, b and b."""
CHOSEN_ARMS = [0, 2, 0, 0, 1, 1]


def import_columns(data, task="bandit", **options):
    """Import six trials of one player, with further or replaced columns. None drops a column."""
    columns = {"id": "p", "choice": CHOICES, "reward": REWARDS, **data}
    frame = pd.DataFrame({name: values for name, values in columns.items() if values is not None})
    return yoked.import_records(frame, task=task, **options)


def get_settings(records):
    (settings,) = records["settings"].unique()
    return json.loads(settings)


# Blocks

BLOCKS = [1, 1, 1, 2, 2, 2]
RESTARTING_TRIALS = [1, 2, 3, 1, 2, 3]
CONTINUING_TRIALS = [1, 2, 3, 4, 5, 6]
TWO_ARMS = {"settings": {"arms": 2}}


@pytest.mark.parametrize(
    ("data", "options", "episode_count"),
    [
        ({"Block_Nr": BLOCKS}, {}, 2),
        ({"block": BLOCKS, "trial": RESTARTING_TRIALS}, {}, 2),
        ({"blocks.thisN": BLOCKS, "picks.thisN": RESTARTING_TRIALS}, {}, 2),
        ({"rounds.thisN": BLOCKS, "trials.thisN": RESTARTING_TRIALS}, {}, 2),
        ({"rounds.thisN": BLOCKS, "picks.thisN": RESTARTING_TRIALS}, {}, 2),
        ({"block": BLOCKS, "trial": RESTARTING_TRIALS}, {"task": "restless", **TWO_ARMS}, 2),
        ({"block": BLOCKS, "trial": CONTINUING_TRIALS}, {"task": "restless", **TWO_ARMS}, 1),
        ({"block": BLOCKS, "trial": CONTINUING_TRIALS}, {"columns": {"episode": "block"}}, 2),
        ({"block": BLOCKS, "trial": CONTINUING_TRIALS}, {"columns": {"episode": "none"}}, 1),
        (
            {"block": BLOCKS, "trial": CONTINUING_TRIALS, "p": [0.2] * 3 + [0.6] * 3, "q": 0.8},
            {"columns": {"means": "p,q"}},
            2,
        ),
    ],
)
def test_blocks_are_episodes_if_the_data_support_it(data, options, episode_count):
    records = import_columns(data, **options)
    assert records["episode"].nunique() == episode_count
    assert not records["missed"].any()


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({"block": BLOCKS, "trial": CONTINUING_TRIALS}, {}),
        ({"blockID": BLOCKS, "trialID": CONTINUING_TRIALS}, {}),
        ({"block": BLOCKS}, {"task": "restless", **TWO_ARMS}),
        ({"block": range(6), "correct": [1, 2] * 3}, {}),
    ],
)
def test_ambiguous_blocks_stop_the_import(data, options):
    with pytest.raises(yoked.YokedError, match=r"--column episode=block.*--column episode=none"):
        import_columns(data, **options)


def test_a_gap_in_trial_ids_is_a_miss():
    data = {"blockID": [1, 1, 1, 1, 2, 2], "trialID": [1, 2, 3, 5, 1, 2]}
    assert np.flatnonzero(import_columns(data)["missed"]).tolist() == [3]


# Misses


@pytest.mark.parametrize(
    ("times", "miss_rows"),
    [
        ([0.5, 999, 0.6, 0.7, -999, 0.4], [1, 4]),
        ([500, 999, 600, 700, -999, 400], [4]),
        ([999, 999, 999, 999, 0.5, 0.4], [0, 1, 2, 3]),
    ],
)
def test_codes_for_no_answer_depend_on_the_unit(times, miss_rows):
    records = import_columns({"rt": times}, choices=[1, 2])
    assert np.flatnonzero(records["missed"]).tolist() == miss_rows
    assert records["response_time"].max() < 1


def test_a_row_with_a_code_for_no_answer_may_have_any_choice_and_reward():
    data = {"choice": [1, -999, 2], "reward": [1, -999, 0], "rt": [0.5, -999, 0.6]}
    assert import_columns(data)[["action", "reward"]].to_numpy().tolist() == [
        [0, 1],
        [-1, 0],
        [1, 0],
    ]
    with pytest.raises(yoked.YokedError, match="rt=none"):
        import_columns({"rt": -999})


def test_an_empty_cell_in_another_column_marks_a_miss():
    records = import_columns({"key": [0, 1, None, 1, 0, 0]}, columns={"miss_if_empty": "key"})
    assert records["action"].tolist() == [0, 1, -1, 0, 1, 0]
    assert records["key"].sum() == 2


# Forced trials


@pytest.mark.parametrize(
    ("data", "columns"),
    [
        ({"forced": IS_FORCED}, {}),
        ({"Instructed": [1, 1, 0, 0, 1, 0]}, {}),
        ({"isForced": ["yes", "YES", "no", "no", "yes", "no"]}, {}),
        ({"forced_trial": [1, 1, None, None, 1, None]}, {}),
        ({"free_choice": [0, 0, 1, 1, 0, 1]}, {}),
        ({"forced_choice": [1, 2, 0, 0, 2, 0]}, {}),
        ({"forced_choice": [1, 2, None, None, 2, None]}, {}),
        ({"forced": [0, 1, None, None, 1, None], "choice": [0, 1, 1, 0, 1, 0]}, {}),
        ({"trial_type": ["forced", "Forced", "free", "free", "forced", "free"]}, {}),
        ({"condition": ["forced", "forced", "choice", "choice", "forced", "choice"]}, {}),
        ({"zwang": IS_FORCED}, {"forced": "zwang"}),
    ],
)
def test_each_notation_gives_the_same_forced_trials(data, columns):
    records = import_columns(data, columns=columns)
    assert records["forced"].tolist() == IS_FORCED
    assert records["offered_0"].tolist() == [True, False, True, True, False, True]
    assert records["offered_1"].tolist() == [False, True, True, True, True, True]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"forced_side": [1, 2, 0, 0, 2, 0]}, "--column forced=forced_side if so"),
        ({"forced": [2, 1, 0, 0, 3, 0]}, "does not determine the forced trials"),
        ({"instructed": 1}, "all trials of player 'p'"),
        ({"forced": ["forced", "free", "catch"] * 2}, "'catch' is neither forced nor free"),
    ],
)
def test_an_unclear_forced_column_stops_the_import_until_it_is_disabled(data, message):
    with pytest.raises(yoked.YokedError, match=message):
        import_columns(data)
    assert "offered_0" not in import_columns(data, columns={"forced": "none"})


def test_a_setting_forces_the_first_trials_of_a_table_without_the_column():
    records = import_columns({}, settings={"forced_trials": 2})
    assert records["forced"].tolist() == [True, True, False, False, False, False]


def test_missed_and_omitted_trials_have_a_legal_action():
    data = {"trial": [1, 2, 4, 5, 6, 7], "choice": [None, 2, 2, 1, 2, 1], "forced": IS_FORCED}
    records = import_columns(data)
    assert records.filter(like="offered_").sum(axis=1).tolist() == [1, 1, 2, 2, 2, 1, 2]


def test_a_task_without_forced_trials_rejects_them():
    data = {"forced": IS_FORCED, "new": 0}
    with pytest.raises(yoked.YokedError, match="novelty with these settings has none"):
        import_columns(data, task="novelty", columns={"new": "new"}, choices=[1, 2])


# Offers

SIDES = {"left_image": LEFT, "right_image": RIGHT}
NUMBERED_SIDES = {"stimL": [1, 2, 3, 1, 3, 2], "stimR": [2, 3, 1, 3, 2, 1]}


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (SIDES, {}),
        ({"ImageRight": RIGHT, "ImageLeft": LEFT, "choice": [0, 1, 1, 0, 1, 0]}, {}),
        ({**SIDES, "choice": ["Left", "right", "right", "left", "right", "left"]}, {}),
        ({**SIDES, "choice": list("fjjfjf")}, {"choices": ["f", "j"]}),
        ({**SIDES, "choice": ["a.png", "c.png", "A.png", "a.png", "b.png", "b.png"]}, {}),
        ({**SIDES, "choice": list("acaabb")}, {}),
        (NUMBERED_SIDES, {}),
        ({**NUMBERED_SIDES, "choice": [1, 3, 1, 1, 2, 2]}, {}),
        ({**NUMBERED_SIDES, "choice": [1, 3, 1, 1, 2, 2]}, {"choices": [1, 2, 3]}),
        ({"x": LEFT, "y": RIGHT}, {"columns": {"offered": "x,y"}}),
        ({"pair": ["AB", "BC", "CA", "AC", "CB", "BA"], "choice": list("ACAABB")}, {}),
        ({"options": ["[1, 2]", "[2, 3]", "[3, 1]", "[1, 3]", "[3, 2]", "[2, 1]"]}, {}),
        ({"type": [12, 23, 31, 13, 32, 21], "choice": [1, 0, 0, 1, 0, 1]}, {}),
        ({"type": [12.0, 23.0, 31.0, 13.0, 32.0, 21.0]}, {}),
    ],
)
def test_each_notation_gives_the_same_offers_and_choices(data, options):
    records = import_columns(data, **options)
    assert records["action"].tolist() == CHOSEN_ARMS
    assert records["position"].tolist() == [0, 1, 1, 0, 1, 0]
    assert records.filter(like="offered_").to_numpy().argmin(axis=1).tolist() == [2, 0, 1, 1, 0, 2]
    assert records["side_0"].tolist() == [0, -1, 1, 0, -1, 1]


def test_flags_tell_which_arms_are_available():
    flags = {"available_1": [1, 0, 1], "available_2": [1, 1, 0], "available_3": [0, 1, 1]}
    records = import_columns({**flags, "choice": [1, 3, 1], "reward": [1, 0, 1]})
    assert records["action"].tolist() == [0, 2, 0]
    assert records["offered_1"].tolist() == [True, True, False]


def test_numbers_that_could_be_options_or_sides_need_an_option():
    data = {"left_option": [1, 2, 1, 2, 1, 2], "right_option": [2, 1, 2, 1, 2, 1]}
    with pytest.raises(yoked.YokedError, match=r"position=choice if they are sides.*position=none"):
        import_columns(data)
    as_sides = import_columns(data, columns={"position": "choice"})
    assert as_sides["action"].tolist() == [0, 0, 1, 1, 1, 1]
    as_options = import_columns(data, columns={"position": "none"})
    assert as_options["action"].tolist() == [0, 1, 1, 0, 1, 0]


def test_a_single_option_on_offer_is_a_forced_trial_and_none_is_a_miss():
    data = {
        "left_image": ["a", None, "a", None],
        "right_image": [None, "b", "b", None],
        "choice": ["left", "right", "left", None],
        "reward": [1, 0, 1, None],
    }
    records = import_columns(data)
    assert records["action"].tolist() == [0, 1, 0, -1]
    assert records["forced"].tolist()[:3] == [True, True, False]


def test_new_pictures_in_each_block_are_numbered_within_it():
    data = {
        "block": BLOCKS,
        "trial": CONTINUING_TRIALS,
        "left_image": ["s9", "s10", "s9", "s4", "s3", "s3"],
        "right_image": ["s10", "s9", "s10", "s3", "s4", "s4"],
    }
    records = import_columns(data)
    assert records["episode"].tolist() == [0, 0, 0, 1, 1, 1]
    assert records["action"].tolist() == [0, 0, 1, 1, 1, 0]
    assert get_settings(records)["arms"] == 2


def test_a_pair_column_gives_each_pair_its_own_arms():
    records = import_columns({"pair": ["gain", "loss"] * 3})
    assert records["action"].tolist() == [0, 3, 1, 2, 1, 2]
    assert get_settings(records)["offer_sets"] == [[0, 1], [2, 3]]


def test_probabilities_by_side_become_means_by_arm():
    probabilities = {"a.png": 0.8, "b.png": 0.5, "c.png": 0.2}
    data = {
        **SIDES,
        "p_left": [probabilities[name] for name in LEFT],
        "p_right": [probabilities[name] for name in RIGHT],
    }
    records = import_columns(data, columns={"means": "p_left,p_right"})
    assert records["task"].iloc[0] == "bandit"
    assert records.filter(like="mean_").max().tolist() == [0.8, 0.5, 0.2]
    regrets = Bandit.model_validate_json(records["settings"].iloc[0]).compute_regrets(records)
    assert regrets[np.arange(6), CHOSEN_ARMS] == pytest.approx([0, 0.3, 0, 0, 0, 0.3])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({**SIDES, "choice": list("acaabc")}, {}, "row 6.*'c' is not among the options on offer"),
        ({**SIDES, "choice": list("fjjfjf")}, {}, "list the sides from left to right"),
        ({"left_image": LEFT, "right_image": LEFT}, {}, "is on offer twice"),
        ({"type": [12, 34, "#REF!", 12, 34, 12]}, {}, "row 3.*does not list the options"),
        ({"type": [12, 34] * 3, "choice": [1, 0, -1] * 2}, {}, "is not among the options"),
        (SIDES, TWO_ARMS, "offers 3 options, but arms=2"),
        ({"option1": LEFT, "option2": RIGHT}, {}, "'option1', 'option2'.*offered=LEFT,RIGHT"),
        ({"left": [1, 2] * 3, "right": [2, 1] * 3}, {}, "offered=LEFT,RIGHT"),
        ({"sides_swapped": [0, 1] * 3}, {}, "'sides_swapped'.*offered=none"),
        ({"context": [1, 2, 3] * 2}, {}, "--column pair=context"),
        ({}, {"settings": {"preset": "frank2004"}, "choices": range(1, 7)}, "no offered column"),
    ],
)
def test_unclear_offers_stop_the_import_with_their_cause(data, options, message):
    with pytest.raises(yoked.YokedError, match=message):
        import_columns(data, **options)


@pytest.mark.parametrize(
    "data",
    [
        {"left_image": "a.png", "right_image": "b.png"},
        {"arm1": REWARDS, "arm2": [1, 1, 0, 0, 1, 1]},
        {"reinforced": REWARDS, "type": list("xyxyxy")},
        {"loss": [0, 1, 0, 0, 1, 0]},
    ],
)
def test_columns_that_do_not_change_the_design_are_extra_columns(data):
    expected_records = import_columns({}).assign(**data)
    pd.testing.assert_frame_equal(import_columns(data), expected_records)


def test_simulated_offers_and_forced_trials_are_restored(tmp_path):
    settings = {"arms": 5, "offer_size": 2, "swap_sides": True, "forced_rate": 0.2}
    source_records = simulate_records(tmp_path, "bandit", episodes=3, settings=settings)
    sides = source_records.filter(like="side_").to_numpy()
    table = to_spreadsheet(source_records).assign(
        left_option=(sides == 0).argmax(axis=1) + 1,
        right_option=(sides == 1).argmax(axis=1) + 1,
        forced=source_records["forced"],
    )
    records = yoked.import_records(table, task="bandit")
    pattern = r"^(action|reward|forced|(offered|side)_\d)$"
    expected_columns = source_records.filter(regex=pattern)
    pd.testing.assert_frame_equal(records[expected_columns.columns], expected_columns)


# Gains and losses

GAINS = [10, 10, 0, 0, 10, 0]
LOSSES = [0, -5, -5, 0, 0, -5]
UNSIGNED_LOSSES = [0, 5, 5, 0, 0, 5]
NET_REWARDS = [10, 5, -5, 0, 10, -5]


@pytest.mark.parametrize("task", ["bandit", "restless"])
@pytest.mark.parametrize(
    ("data", "columns"),
    [
        ({"reward": None, "gain": GAINS, "loss": UNSIGNED_LOSSES}, {}),
        ({"reward": None, "gain": GAINS, "Loss": UNSIGNED_LOSSES}, {"reward": "gain,loss"}),
        ({"reward": None, "a": LOSSES, "b": GAINS}, {"reward": "a,b"}),
        ({"reward": GAINS, "shock": UNSIGNED_LOSSES}, {"loss": "shock"}),
        ({"reward": NET_REWARDS, "gain": GAINS, "loss": LOSSES}, {}),
        ({"reward": None, "gain": GAINS, "loss": [None, -5, -5, None, None, -5]}, {}),
    ],
)
def test_losses_are_subtracted_whatever_their_sign(data, columns, task):
    records = import_columns(data, task, columns=columns, **TWO_ARMS)
    assert records["reward"].tolist() == NET_REWARDS
    assert records["gain"].tolist() == GAINS
    assert records["loss"].tolist() == LOSSES


def test_other_parts_of_a_sum_are_kept_under_their_names():
    records = import_columns({"bonus": GAINS}, columns={"reward": "reward,bonus"})
    assert records["reward"].tolist() == [11, 10, 1, 1, 10, 1]
    assert records["bonus"].tolist() == GAINS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"reward": None, "gain": GAINS, "loss": NET_REWARDS}, "other losses are positive"),
        ({"reward": None, "gain": GAINS, "loss": [0, "(5)"] * 3}, "row 2.*is not a number"),
        ({"punishment": UNSIGNED_LOSSES}, "--column loss=punishment.*--column loss=none"),
    ],
)
def test_unclear_losses_stop_the_import(data, message):
    with pytest.raises(yoked.YokedError, match=message):
        import_columns(data)


# Safe arms and drift


@pytest.mark.parametrize(
    "columns", [{"safe": "cond"}, {"safe": "cond", "means": "mu1,mu2"}], ids=["rewards", "means"]
)
def test_the_safe_arms_of_gershman2019_are_inferred(columns):
    records = yoked.import_records(
        get_shared_path("datasets/gershman2019/data.csv"),
        task="bandit",
        settings={"preset": "gershman2019"},
        columns=columns,
    )
    assert records["safe_0"].tolist() == records["cond"].isin([2, 4]).tolist()
    assert records["safe_1"].tolist() == records["cond"].isin([1, 4]).tolist()
    assert len(records.groupby(["player", "condition"])) == 46


def test_safe_arms_may_have_one_flag_each():
    data = {"block": BLOCKS, "reward": [40, 61, 55, 38, 70, 47], "a": [1, 1, 1, 0, 0, 0], "b": 0}
    options = {"settings": {"payoff": "gaussian"}}
    records = import_columns(data, columns={"safe": "a,b"}, **options)
    assert records["safe_0"].tolist() == [True] * 3 + [False] * 3
    with pytest.raises(yoked.YokedError, match=r"no arm .* pays a constant reward"):
        import_columns(data, columns={"safe": "a"}, **options)
    with pytest.raises(yoked.YokedError, match="changes within an episode"):
        import_columns(data, columns={"safe": "a", "episode": "none"}, **options)


def test_the_drift_of_probabilities_is_estimated(tmp_path):
    settings = {"payoff": "bernoulli", "drift_sd": 0.03, "arms": 2}
    source_records = simulate_records(tmp_path, "restless", episodes=4, settings=settings)
    table = to_spreadsheet(source_records).join(source_records.filter(like="mean_"))
    records = yoked.import_records(table, task="bandit", columns={"means": "mean_0,mean_1"})
    assert get_settings(records)["drift_sd"] == pytest.approx(0.03, rel=0.1)


def test_means_that_change_rarely_do_not_drift():
    data = {"p": [0.8] * 3 + [0.2] * 3, "q": [0.2] * 3 + [0.8] * 3}
    with pytest.raises(yoked.YokedError, match=r"change within an episode.*--task reversal"):
        import_columns(data, columns={"means": "p,q"})


# Other names and labels of design columns


@pytest.mark.parametrize("column", ["blk", "BlockCount", "game", "game_no"])
def test_other_block_names_make_episodes(column):
    assert import_columns({column: BLOCKS})["episode"].nunique() == 2


@pytest.mark.parametrize("column", ["run", "round_number", "session"])
def test_section_counter_without_trial_numbers_stops_the_import(column):
    with pytest.raises(yoked.YokedError, match=f"--column episode={column}"):
        import_columns({column: BLOCKS})
    assert import_columns({column: CONTINUING_TRIALS})["episode"].nunique() == 1


@pytest.mark.parametrize(
    ("column", "forced_value", "free_value"),
    [
        ("kind", "forced", "standard"),
        ("kind", "forced", ""),
        ("kind", "forcedL", "freeLR"),
        ("kind", "no-choice", "choice"),
        ("is_choice", 0, 1),
    ],
)
def test_possible_forced_column_stops_until_it_is_named(column, forced_value, free_value):
    data = {column: np.where(IS_FORCED, forced_value, free_value)}
    with pytest.raises(yoked.YokedError, match=f"--column forced={column}"):
        import_columns(data)
    assert import_columns(data, columns={"forced": column})["forced"].tolist() == IS_FORCED


@pytest.mark.parametrize(
    ("left_column", "right_column"),
    [("left_door", "right_door"), ("top_stim", "bottom_stim"), ("face_1_id", "face_2_id")],
)
def test_mirrored_columns_stop_until_they_are_named(left_column, right_column):
    data = {left_column: LEFT, right_column: RIGHT}
    with pytest.raises(yoked.YokedError, match="--column offered=LEFT,RIGHT"):
        import_columns(data)
    records = import_columns(data, columns={"offered": f"{left_column},{right_column}"})
    assert records["action"].tolist() == CHOSEN_ARMS


def test_pair_codes_in_a_stimulus_column_stop_until_it_is_named():
    data = {"stimulus": ["AB", "CD", "EF"] * 2}
    with pytest.raises(yoked.YokedError, match="--column pair=stimulus"):
        import_columns(data)
    records = import_columns(data, columns={"pair": "stimulus"})
    assert records["action"].tolist() == [0, 3, 5, 0, 3, 4]
