"""Confidence ratings and probability estimates inside a task."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest

import yoked

from helpers import assert_valid_bids
from scripted_renderer import ScriptedRenderer, press_space_or_first_key
from study_files import FAST_SETTINGS, format_block

BEADS = format_block(task="beads")


def make_rater(*, confidence_keys=("1",), estimate_keys=("space",), choice_keys=("1",)):
    """Return a renderer whose participant cycles through these keys on each type of screen."""
    keys_by_text = {
        "How sure": cycle(confidence_keys),
        "Move the mark with": cycle(estimate_keys),
        "Score": cycle(choice_keys),
    }

    def respond(prompt, texts):
        for prefix, keys in keys_by_text.items():
            if any(text.startswith(prefix) for text in texts):
                return next(keys)
        return press_space_or_first_key(prompt, texts)

    return ScriptedRenderer(respond)


def test_confidence_lies_between_choice_and_outcome(study_directory):
    renderer = make_rater(confidence_keys=["4", None, "2"], choice_keys=["1", "1", "1", None])
    settings = "trials = 4\nconfidence = 4\nrating_deadline = 5\n"
    records = study_directory.run_session(FAST_SETTINGS + settings + format_block(), renderer)
    assert records["missed"].tolist() == [False, False, False, True]
    np.testing.assert_array_equal(records["confidence"], [4, np.nan, 2, np.nan])
    np.testing.assert_allclose(records["confidence_time"], [0.05, np.nan, 0.05, np.nan])
    rating_seconds = records["outcome_onset"] - records["confidence_onset"]
    np.testing.assert_allclose(rating_seconds, [0.35, 5, 0.35, np.nan])
    assert renderer.marker_names[1:5] == ["choice", "response_1", "confidence", "outcome"]


def test_confidence_skips_draws_and_unrated_trials(study_directory):
    renderer = make_rater(confidence_keys=["k"], choice_keys=["3", "1"])
    settings = "trials = 4\nconfidence = 2\nrating_every = 2\nrating_keys = ['j', 'k']\n"
    records = study_directory.run_session(FAST_SETTINGS + settings + BEADS, renderer)
    rated_rows = records.dropna(subset="confidence")[["trial", "step", "confidence"]]
    assert rated_rows.to_numpy().tolist() == [[1, 1, 2], [3, 1, 2]]


@pytest.mark.parametrize(("player_id", "expected"), [("00", [0.7, 0.9]), ("01", [0.3, 0.1])])
def test_estimate_is_probability_of_blue_at_either_position(player_id, expected, study_directory):
    """The participant moves two steps towards the left jar, which is blue for the id 00."""
    renderer = make_rater(estimate_keys=["1", "left", "left", "2", "3"], choice_keys=["3", "1"])
    study_text = f"[counterbalance]\npositions = true\n{FAST_SETTINGS}trials = 2\nestimate = true\n"
    records = study_directory.run_session(study_text + BEADS, renderer, id=player_id)
    assert records["estimate"].tolist() == expected * 2
    assert records["estimate_time"].tolist() == pytest.approx([0.25] * 4)
    assert records["response_time"].tolist() == pytest.approx([0.05] * 4)


def test_estimate_deadline_spans_all_presses(study_directory):
    settings = "trials = 1\nestimate = true\nrating_deadline = 1\n"
    renderer = make_rater(estimate_keys=["1"])
    records = study_directory.run_session(FAST_SETTINGS + settings + BEADS, renderer)
    assert "estimate" not in records
    assert (records["onset"] - records["estimate_onset"]).item() == pytest.approx(1)


def test_watched_agent_gives_no_rating(study_directory):
    study_text = f"{FAST_SETTINGS}trials = 2\nestimate = true\nconfidence = 4\n{BEADS}"
    records = study_directory.run_session(study_text, player="optimal", watch=True)
    assert records["estimate_onset"].notna().all()
    assert not {"estimate", "confidence"} & set(records.columns)


def test_ratings_are_bids_events(study_directory, tmp_path):
    study_text = f"{FAST_SETTINGS}trials = 1\nestimate = true\nconfidence = 4\n{BEADS}"
    yoked.export(study_directory.run_session(study_text), format="bids", out=tmp_path / "bids")
    (events_path,) = (tmp_path / "bids").rglob("*_events.tsv")
    phases = pd.read_csv(events_path, sep="\t")["trial_type"].tolist()
    assert phases == ["estimate", "choice", "wait", "confidence", "outcome", "interval"]
    assert_valid_bids(tmp_path / "bids")


@pytest.mark.parametrize(
    ("study_text", "message"),
    [
        ("[settings]\nestimate = true\n", "restless has no probability to rate"),
        ("[settings]\nconfidence = 3\nrating_keys = 'a,b'\n", "rating_keys.*3 different keys"),
        ("[scanner]\n[settings]\nconfidence = 6\n", "trigger '5' is also a key"),
    ],
)
def test_invalid_rating_is_rejected(study_text, message, study_directory):
    with pytest.raises(yoked.YokedError, match=message):
        study_directory.run_session(study_text + format_block())
