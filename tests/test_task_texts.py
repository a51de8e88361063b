"""The instructions and default quizzes of tasks."""

from typing import ClassVar

import numpy as np
import pytest

import yoked
from yoked.experiment.tasks import TASKS
from yoked.experiment.tasks.restless import Restless
from yoked.stimuli.texts import Texts

from scene_episodes import LANGUAGES, TASK_NAMES, make_scene

PRESETS = [(name, preset) for name in TASK_NAMES for preset in TASKS.get(name).presets]


class ShortRestless(Restless):
    name: ClassVar[str] = "short_restless"
    trials: int = 10


class PenalizedRestless(Restless):
    name: ClassVar[str] = "penalized_restless"

    def step(self, world, state, action):
        state, outcome = super().step(world, state, action)
        return state, outcome._replace(reward=np.where(action == yoked.MISS, -5, outcome.reward))


@pytest.fixture
def restless_subclasses(monkeypatch):
    for task_type in (ShortRestless, PenalizedRestless):
        monkeypatch.setitem(TASKS.built_in, task_type.name, task_type)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(("task_name", "preset"), PRESETS)
def test_every_preset_has_complete_instructions(task_name, preset, language):
    scene = make_scene(task_name, language, preset=preset)
    for text in (scene.format_rules(), scene.format_example_caption(), scene.format_miss_cost()):
        assert text
        assert "$" not in text
        assert "right" not in text.lower()


@pytest.mark.parametrize(
    ("task_name", "settings", "expected"),
    [
        ("restless", {}, "get 0 points"),
        ("beads", {"preset": "furl80"}, "get −10 points"),
        ("beads", {"reward_error": -1}, "get −1 point for"),
        ("beads", {"reward_correct": 5, "reward_error": 2}, "get 0 points"),
        ("patch", {"preset": "constantino-long"}, "lose 3 s"),
        ("penalized_restless", {}, "get −5 points"),
    ],
)
@pytest.mark.usefixtures("restless_subclasses")
def test_miss_cost_follows_the_settings(task_name, settings, expected):
    assert expected in make_scene(task_name, **settings).format_miss_cost()


def test_patch_rules_mention_a_forced_first_harvest():
    assert "After one harvest" in make_scene("patch", first_forced=True).format_rules()
    assert "After one harvest" not in make_scene("patch").format_rules()


@pytest.mark.usefixtures("restless_subclasses")
def test_subclass_inherits_texts_only_with_unchanged_rules():
    restless_scene = make_scene("restless")
    assert make_scene("short_restless").format_rules() == restless_scene.format_rules()
    assert make_scene("short_restless").list_questions() == restless_scene.list_questions()
    assert "better or worse" not in make_scene("penalized_restless").format_rules()
    assert make_scene("penalized_restless").list_questions() == []


def test_unknown_placeholder_is_named():
    scene = make_scene("beads", texts={"instructions_beads": "$keys $majority $jars"})
    with pytest.raises(yoked.YokedError, match=r"instructions_beads has no \$jars"):
        scene.format_rules()


@pytest.mark.parametrize("language", LANGUAGES)
def test_answer_length_does_not_pass_a_default_quiz(language):
    for task_name in TASK_NAMES:
        questions = make_scene(task_name, language).list_questions()
        assert [len(question.answers) for question in questions] == [3, 3, 3]
        correct_answers = [question.answers[question.correct - 1] for question in questions]
        for select in (min, max):
            # Reversing makes a tie count as a wrong guess.
            guesses = [select(reversed(question.answers), key=len) for question in questions]
            assert guesses != correct_answers, task_name


def test_languages_have_the_same_texts_and_placeholders():
    english, german = (
        {name: set(text.get_identifiers()) for name, text in Texts(language, {}).templates.items()}
        for language in LANGUAGES
    )
    assert english == german
