"""The screens, keys and texts of the designs of `bandit` and `restless`."""

import numpy as np
import pytest
from design_settings import for_each_design

import yoked
from yoked.stimuli.colours import PALETTE
from yoked.stimuli.scenes.checks import check_scene

from scene_episodes import LANGUAGES, make_scene, play_decisions
from scripted_renderer import ScriptedRenderer, list_texts
from study_files import FAST_SETTINGS


def list_lit_machines(display_list):
    """Return the arm of each machine that has its colour, from left to right."""
    polygons = [item for item in display_list if getattr(item, "colour", None) in PALETTE]
    polygons.sort(key=lambda polygon: polygon.vertices[0][0])
    return list(dict.fromkeys(PALETTE.index(polygon.colour) for polygon in polygons))


@for_each_design
def test_only_legal_machines_are_lit_and_have_keys(task_name, settings):
    scene = make_scene(task_name, **settings)
    check_scene(scene)
    for legal_actions, _, _ in play_decisions(scene, 20):
        screen = scene.render_choice(legal_actions)
        assert list_lit_machines(screen) == sorted(legal_actions, key=scene.get_position)
        key_labels = {text for text in list_texts(screen) if text in scene.keys}
        assert key_labels == {scene.keys[scene.get_position(arm)] for arm in legal_actions}
        assert len(key_labels) == len(legal_actions)


def test_positions_are_those_of_the_largest_offer():
    assert len(make_scene("bandit", arms=12, offer_size=2).keys) == 2
    with pytest.raises(yoked.YokedError, match="42 different machines"):
        make_scene("bandit", arms=43, offer_size=2)


def test_record_has_the_pressed_side_and_the_arm_that_was_there(study_directory):
    renderer = ScriptedRenderer()
    block = '[[blocks]]\ntask = "bandit"\n[blocks.settings]\npreset = "frank2004"\n'
    study_text = f"[counterbalance]\npositions = true\n{FAST_SETTINGS}{block}"
    records = study_directory.run_session(
        study_text + "horizon = 24\nforced_trials = 8\n", renderer, id="1"
    )
    left_arms = records.filter(like="side_").eq(0).to_numpy().argmax(axis=1)
    is_left_legal = records.filter(like="offered_").to_numpy()[np.arange(24), left_arms]
    # The participant always presses the left key, which is ignored if the other arm is forced.
    assert records["action"].tolist() == np.where(is_left_legal, left_arms, yoked.MISS).tolist()
    assert 0 < records["missed"].sum() < 8
    assert set(records["position"].dropna()) == {0}
    assert any("only one machine is lit" in text for text in renderer.texts)


def test_safe_and_risky_machines_are_labelled():
    scene = make_scene("bandit", "de", offset=1, payoff="gaussian", noise_sd="0,6")
    legal_actions, _, _ = next(play_decisions(scene, 1))
    texts = [item for item in scene.render_choice(legal_actions) if isinstance(item, yoked.Text)]
    x_by_text = {text.text: text.x for text in texts}
    assert x_by_text["RISKANT"] < 0 < x_by_text["SICHER"]
    assert "A ist riskant. B ist sicher." in scene.describe_choice(legal_actions, "AB")


def test_words_identify_the_machine_at_each_position():
    scene = make_scene("restless", offer_size=2, swap_sides=True)
    for legal_actions, _, _ in play_decisions(scene, 10):
        left_arm, right_arm = list_lit_machines(scene.render_choice(legal_actions))
        expected = f"A is machine {left_arm + 1}. B is machine {right_arm + 1}."
        assert expected in scene.describe_choice(legal_actions, "AB")


@pytest.mark.parametrize("language", LANGUAGES)
@for_each_design
def test_design_is_explained_and_in_the_quiz(task_name, settings, language):
    scene = make_scene(task_name, language, **settings)
    assert scene.format_further_rules()
    assert "$" not in scene.format_rules() + scene.format_further_rules()
    assert len(scene.list_questions()) > 3
    assert not make_scene(task_name, language).format_further_rules()


@pytest.mark.parametrize("language", LANGUAGES)
def test_texts_promise_no_drift_if_there_is_none(language):
    drifting = make_scene("restless", language)
    constant = make_scene("restless", language, drift_sd=0, decay=1, start_sd=10)
    assert constant.format_rules() != drifting.format_rules()
    assert [question.correct for question in constant.list_questions()] == [2, 1, 1]
