"""The screens and texts of plugin tasks, in sessions on a scripted renderer."""

import runpy
import shutil

import pytest

import yoked
from yoked.experiment.tasks import TASKS
from yoked.stimuli.scenes.checks import check_scene

from helpers import EXAMPLES_DIRECTORY
from scene_episodes import make_scene
from scripted_renderer import ScriptedRenderer
from study_files import format_block

OFFER_STUDY = "[settings]\ntrials = 12\n" + format_block(task="offer", quiz=True)
REVERSAL_STUDY = "[settings]\ntrials = 2\n" + format_block(task="reversal")


@pytest.fixture(autouse=True)
def plugin_directory(tmp_path, monkeypatch):
    """A copy of the example tasks, which are registered until the end of the test."""
    monkeypatch.setattr(TASKS, "_registered", dict(TASKS._registered))
    monkeypatch.setattr("yoked.stimuli.texts.registry._PLUGIN_CATALOGS", {})
    shutil.copytree(EXAMPLES_DIRECTORY / "offer_images", tmp_path / "offer_images")
    for file_name in ("offer_task.py", "reversal_task.py"):
        runpy.run_path(shutil.copy(EXAMPLES_DIRECTORY / file_name, tmp_path))
    return tmp_path


def accept_gains(prompt, texts):
    keys = [option.key for option in prompt.options]
    if "space" in keys:
        return "space"
    for answer in ("It stays the same.", "It goes down by 1."):
        if answer in texts:
            return texts[texts.index(answer) - 1]
    if "Accept" in texts:
        return "1" if texts[0].startswith("−") else "2"
    return keys[0]


def test_example_scene_shows_its_images_texts_and_quiz(study_directory):
    renderer = ScriptedRenderer(accept_gains)
    records = study_directory.run_session(OFFER_STUDY, renderer)
    assert records["reward"].tolist() == records["amount"].clip(lower=0).tolist()
    assert [event["passed"] for event in study_directory.read_events("quiz")] == [True]
    all_text = "\n".join(renderer.texts)
    assert "You see 12 offers" in all_text
    assert "the offer is rejected" in all_text
    choice_image_names = [
        display_list[0].path.name
        for display_list, text in zip(renderer.display_lists, renderer.texts, strict=True)
        if "Reject" in text and "Accept" in text and "Score" in text
    ]
    expected = ["loss.png" if amount < 0 else "gain.png" for amount in records["amount"]]
    assert choice_image_names == expected


@pytest.mark.parametrize(
    ("byte_count", "expected"),
    [
        (None, "loss.png does not exist"),
        (0, "cannot read .*loss.png"),
        (900, "loss.png.*truncated"),
    ],
)
def test_invalid_image_is_reported_before_the_session(study_directory, byte_count, expected):
    image_path = study_directory.path / "offer_images" / "loss.png"
    content = image_path.read_bytes()
    image_path.unlink()
    if byte_count is not None:
        image_path.write_bytes(content[:byte_count])
    with pytest.raises(yoked.YokedError, match=expected):
        study_directory.run_session(OFFER_STUDY)
    assert not study_directory.output_directory.exists()


def test_study_supplies_a_language_that_the_plugin_lacks(study_directory):
    language = 'language = "de"\n'
    with pytest.raises(yoked.YokedError, match=r"no text \w*offer\w* in the language 'de'"):
        study_directory.run_session(language + OFFER_STUDY)
    texts = '[texts]\ninstructions_offer = "$trials Angebote"\n'
    texts += 'offer_accept = "Ja"\noffer_reject = "Nein"\n'
    renderer = ScriptedRenderer()
    study_directory.run_session(language + texts + OFFER_STUDY, renderer)
    assert any("12 Angebote" in text for text in renderer.texts)
    assert any("Nein" in text for text in renderer.texts)


def test_arms_subclass_has_generic_instructions_that_a_study_can_replace(study_directory):
    rules = make_scene("reversal").format_rules()
    assert rules.endswith("one of 2 options. You then see how many points you get.")
    renderer = ScriptedRenderer()
    texts = '[texts]\ninstructions_reversal = "One of $arms is better."\n'
    study_directory.run_session(texts + REVERSAL_STUDY, renderer)
    assert any("One of 2 is better." in text for text in renderer.texts)


def test_plugin_cannot_replace_a_built_in_label():
    with pytest.raises(yoked.YokedError, match="'accept' is the name of a built-in text"):
        yoked.register_texts("en", {"accept": "Yes"})


def make_minimal_scene(drawable, images=()):
    class MinimalScene(yoked.Scene):
        def render_choice(self, legal_actions):
            return [drawable]

        def list_images(self):
            return images

    yoked.register_scene(TASKS.get("offer"), MinimalScene)
    return make_scene("offer", offset=1)


def test_scene_needs_only_render_choice():
    scene = make_minimal_scene(yoked.Text("?", 0, 0, 0.1))
    check_scene(scene)
    scene.set_observation({"trial": 0, "step": 0, "amount": -1.5})
    points = scene.render_outcome(1, -1.5)[-1]
    assert (points.text, points.x) == ("−1.5", scene.areas[0].x)
    assert scene.describe_choice([0, 1], "FJ") == "amount: −1.5. Options: F, J."
    assert scene.describe_outcome(1, -1.5, "FJ") == "You chose F and got −1.5 points."


@pytest.mark.parametrize(
    ("drawable", "images", "expected"),
    [
        (yoked.Text("?", 0, 0, 0.1, "red"), [], "colour 'red'"),
        (yoked.Text(3, 0, 0, 0.1), [], "Text of 3"),
        (yoked.make_polygon(0, 0, 0.1), [], "with a list"),
        (yoked.Text("?", 0, 0, 0.1), ["jackpot.png"], "jackpot.png does not exist"),
    ],
)
def test_invalid_scene_is_reported(drawable, images, expected):
    with pytest.raises(yoked.YokedError, match=expected):
        check_scene(make_minimal_scene(drawable, images))
