"""Trial numbers in imported files: order, gaps and shared counters."""

import pandas as pd
import pytest

import yoked


def make_csv(header, rows):
    """Return CSV text with a constant choice and reward appended to each of `rows`."""
    return f"{header},choice,reward\n" + "".join(f"{row},4,50\n" for row in rows)


def test_rows_are_sorted_and_gaps_become_misses(import_text):
    records = import_text("id,trial,choice,reward\na,5,4,50\nb,2,1,60\na,1,1,70\na,2,2,80\n")
    assert records["trial"].tolist() == [0, 1, 2, 3, 4, 0, 1]
    assert records["action"].tolist() == [0, 1, -1, -1, 3, -1, 0]


def test_an_inserted_miss_has_the_labels_of_its_episode_and_no_other_values(import_text):
    text = "id,group,trial,choice,reward,rt,age,note\na,x,1,4,50,.5,20,u\nb,y,2,1,60,.6,30,v\n"
    miss = import_text(text).iloc[1]
    assert miss[["player", "group", "trial", "missed", "reward"]].tolist() == ["b", "y", 0, True, 0]
    assert miss[["response_time", "age", "note"]].isna().all()


def test_a_boolean_column_becomes_nullable_at_a_gap(import_text):
    records = import_text(make_csv("id,trial,cued", ["a,1,true", "a,3,false"]))
    assert records["cued"].tolist() == [True, pd.NA, False]


def test_shuffled_beads_are_sorted_and_an_absent_sequence_is_a_miss():
    beads = pd.DataFrame(
        [
            [3, 2, "green", "green", "green"],
            [1, 3, "blue", "blue", "blue"],
            [1, 1, "blue", "blue", "draw"],
            [3, 1, "green", "green", "draw"],
            [1, 2, "blue", "green", "draw"],
        ],
        columns=["sequence", "bead_number", "urn", "bead", "response"],
    )
    records = yoked.import_records(beads.assign(id="a"), task="beads", settings={"q": 0.7})
    assert records["trial"].tolist() == [0, 0, 0, 1, 2, 2]
    assert records["draws"].tolist() == [1, 2, 3, 1, 1, 2]
    assert records["blue"].tolist() == [1, 1, 2, 0, 0, 0]
    assert records["missed"].tolist() == [False, False, False, True, False, False]


def test_a_counter_may_continue_across_episodes(import_text):
    text = "id,block,trial,choice,reward\na,9,1,1,50\na,9,2,4,50\na,10,3,2,50\na,10,4,3,50\n"
    records = import_text(text, columns={"episode": "block"})
    assert records[["episode", "trial"]].to_numpy().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_a_counter_may_continue_across_players(import_text):
    records = import_text(make_csv("id,trial", ["a,1", "a,2", "b,3", "b,5"]))
    assert records["trial"].tolist() == [0, 1, 0, 1, 2]
    assert records["missed"].tolist() == [False, False, False, True, False]


@pytest.mark.parametrize("settings", [{}, {"y:noise_sd": 5}])
def test_a_counter_may_continue_across_conditions_in_either_order(import_text, settings):
    rows = ["a,x,1", "a,x,2", "a,y,3", "a,y,4", "b,y,1", "b,y,2", "b,x,3", "b,x,4"]
    records = import_text(make_csv("id,condition,trial", rows), settings=settings)
    assert records["trial"].tolist() == [0, 1] * 4


def test_a_late_start_is_a_gap_if_conditions_have_separate_counters(import_text):
    records = import_text(make_csv("id,condition,trial", ["a,x,1", "a,x,2", "a,y,2", "a,y,3"]))
    assert records["missed"].tolist() == [False, False, True, False, False]


def test_interleaved_conditions_are_split_or_merged_only_on_request(import_text):
    rows = [
        f"{player},{condition},{trial}" for player in "ab" for trial, condition in enumerate("xyyx")
    ]
    text = make_csv("id,condition,trial", rows)
    with pytest.raises(yoked.YokedError, match=r"interleaved.*`renumber`.*condition=none"):
        import_text(text)

    split_records = import_text(text, renumber=True)
    assert split_records["condition"].tolist() == list("xxyyxxyy")
    assert split_records["trial"].tolist() == [0, 1] * 4

    merged_records = import_text(text, columns={"condition": "none"})
    assert merged_records["trial"].tolist() == [0, 1, 2, 3] * 2
    assert merged_records["source_condition"].tolist() == list("xyyxxyyx")


def test_a_screen_counter_requires_renumber(import_text):
    text = make_csv("id,trial", [f"a,{3 * trial + 2}" for trial in range(10)])
    with pytest.raises(yoked.YokedError, match=r"too many gaps.*`renumber`") as error_info:
        import_text(text)
    assert error_info.value.parameter == "renumber"
    assert import_text(text, renumber=True)["trial"].tolist() == list(range(10))


def test_renumber_accepts_interleaved_players_without_a_trial_column(import_text):
    records = import_text(make_csv("id,note", ["a,u", "b,v", "a,w"]), renumber=True)
    assert records[["trial", "note"]].to_numpy().tolist() == [[0, "u"], [1, "w"], [0, "v"]]


def test_mixed_zero_based_and_one_based_counters_require_renumber(import_text):
    zero_based_rows = [f"a,{trial}" for trial in range(5)]
    one_based_rows = [f"b,{trial + 1}" for trial in range(5)]
    text = make_csv("id,trial", zero_based_rows + one_based_rows)
    with pytest.raises(yoked.YokedError, match=r"start at 0, 1.*`renumber`"):
        import_text(text)
    assert import_text(text, renumber=True)["trial"].tolist() == list(range(5)) * 2
