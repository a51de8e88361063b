"""The display lists of the built-in scenes, and their descriptions in words."""

import re
from collections import Counter

import pytest

from yoked import MISS, Polygon, Text
from yoked.experiment.tasks.beads import BLUE, ORANGE
from yoked.stimuli.colours import PALETTE
from yoked.stimuli.scenes.checks import check_scene

from scene_episodes import LANGUAGES, TASK_NAMES, make_scene, play_decisions
from scripted_renderer import list_texts

LABELS = list("QWXYJVCTHL")
EXTREME_SETTINGS = [
    ("restless", {"arms": 10}),
    ("bandit", {"arms": 10, "horizon": 1}),
    ("novelty", {"arms": 10, "replace_prob": 1}),
    ("beads", {"max_draws": 1}),
    ("beads", {"max_draws": 80}),
    ("beads", {"max_draws": 200}),
    ("horizon", {"horizons": [16]}),
    ("horizon", {"horizons": [1], "forced_counts": [[0, 0]]}),
    ("patch", {"preset": "constantino-short"}),
    ("sampling", {"magnitudes": list(range(1000, 1020)), "per_bout": 20, "max_offers": 1}),
]
ALL_SETTINGS = [(task_name, {}) for task_name in TASK_NAMES] + EXTREME_SETTINGS


def list_points(display_list):
    """Return the vertices of each polygon, and the top and bottom center of each text."""
    points = []
    for drawable in display_list:
        if isinstance(drawable, Text):
            points += [(drawable.x, drawable.y + sign * drawable.height / 2) for sign in (-1, 1)]
        else:
            points += drawable.vertices
    return points


def list_polygons(display_list, colour):
    return [item for item in display_list if isinstance(item, Polygon) and item.colour == colour]


def count_numbers(text):
    return Counter(re.findall(r"−?\d+(?:[.,]\d+)?%?", text))


@pytest.mark.parametrize(("task_name", "settings"), ALL_SETTINGS)
def test_screens_fit_below_the_score(task_name, settings):
    scene = make_scene(task_name, **settings)
    check_scene(scene)
    for legal_actions, action, reward in play_decisions(scene, 10):
        screens = scene.render_choice(legal_actions) + scene.render_selection(action)
        screens += scene.render_outcome(action, reward) or []
        assert all(abs(x) < 2 / 3 and -0.5 < y < 0.38 for x, y in list_points(screens))
        assert all(-0.06 < y < 0.38 for _, y in list_points(scene.render_estimate()))


@pytest.mark.parametrize("task_name", TASK_NAMES)
def test_rendering_and_the_example_leave_the_scene_unchanged(task_name):
    scene = make_scene(task_name)
    reference_scene = make_scene(task_name)
    expected_example = make_scene(task_name).render_example()
    decisions = zip(play_decisions(scene, 15), play_decisions(reference_scene, 15), strict=True)
    for (legal_actions, action, reward), _ in decisions:
        assert scene.render_example() == expected_example
        for legal_action in legal_actions:
            scene.render_selection(legal_action)
        assert scene.render_choice(legal_actions) == reference_scene.render_choice(legal_actions)
        outcome = scene.render_outcome(action, reward)
        assert outcome == reference_scene.render_outcome(action, reward)


@pytest.mark.parametrize(("offset", "left_label"), [(0, "Blue jar"), (1, "Orange jar")])
def test_estimate_scale_follows_the_positions_of_the_jars(offset, left_label):
    scene = make_scene("beads", offset=offset, q=0.8)
    next(play_decisions(scene, 1))
    scale = scene.get_estimate_scale()
    assert scale.left_label == left_label
    assert scale.is_reversed == (left_label == "Blue jar")
    blue_beads = list_polygons(scene.render_estimate(), PALETTE[BLUE])
    left_jar_count = sum(x < 0 and y < 0.15 for x, y in (bead.vertices[0] for bead in blue_beads))
    assert left_jar_count == (16 if left_label == "Blue jar" else 4)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("task_name", ["restless", "bandit", "novelty", "sampling"])
def test_words_have_the_numbers_of_the_screen(task_name, language):
    position_count = len(make_scene(task_name).keys)
    scene = make_scene(task_name, language, 1, {"keys": LABELS[:position_count]})
    for legal_actions, action, reward in play_decisions(scene, 30):
        choice_text = " ".join(list_texts(scene.render_choice(legal_actions)))
        choice_words = scene.describe_choice(legal_actions, LABELS)
        assert count_numbers(choice_words) == count_numbers(choice_text)
        if outcome := scene.render_outcome(action, reward):
            selection_text = " ".join(list_texts(scene.render_selection(action)))
            expected = count_numbers(" ".join(list_texts(outcome))) - count_numbers(selection_text)
            assert count_numbers(scene.describe_outcome(action, reward, LABELS)) == expected


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize(
    ("language", "colour_names"), [("en", ["blue", "orange"]), ("de", ["blau", "orange"])]
)
def test_words_and_estimate_have_the_visible_beads(language, colour_names, history):
    scene = make_scene("beads", language, presentation={"history": history})
    names_by_colour = {PALETTE[BLUE]: colour_names[0], PALETTE[ORANGE]: colour_names[1]}
    for legal_actions, _, _ in play_decisions(scene, 30):
        words = scene.describe_choice(legal_actions, LABELS)
        described_names = re.findall(rf"\b(?:{'|'.join(colour_names)})\b", words)
        assert len(described_names) == (scene.observation["draws"] if history else 1)
        for screen in (scene.render_choice(legal_actions), scene.render_estimate()):
            beads = [item for item in screen if item.colour in names_by_colour]
            beads_above_jars = [bead for bead in beads if bead.vertices[0][1] > 0.15]
            assert [names_by_colour[bead.colour] for bead in beads_above_jars] == described_names


@pytest.mark.parametrize("language", LANGUAGES)
def test_words_have_the_fruit_count_and_travel_time_of_the_screen(language):
    scene = make_scene("patch", language, presentation={"keys": "a,b"})
    for legal_actions, _, _ in play_decisions(scene, 30):
        screen = scene.render_choice(legal_actions)
        fruit_count = len(list_polygons(screen, PALETTE[4]))
        expected = count_numbers(" ".join([str(fruit_count), *list_texts(screen)]))
        assert count_numbers(scene.describe_choice(legal_actions, LABELS)) == expected


def test_words_name_the_position_that_is_marked_as_new():
    scene = make_scene("novelty", offset=1, replace_prob=0.5)
    for legal_actions, _, _ in play_decisions(scene, 30):
        texts = [item for item in scene.render_choice(legal_actions) if isinstance(item, Text)]
        badge_xs = [text.x for text in texts if text.text == "NEW"]
        expected = [LABELS[index] for index, area in enumerate(scene.areas) if area.x in badge_xs]
        words = scene.describe_choice(legal_actions, LABELS)
        assert re.findall(r"Picture (\w) is new", words) == expected


def test_words_use_the_label_of_each_counterbalanced_position():
    scene = make_scene("beads", offset=1, max_draws=1, reward_error=-2)
    legal_actions, _, _ = next(play_decisions(scene, 1))
    words = scene.describe_choice(legal_actions, LABELS)
    assert words.endswith("Beads left: 0. Options: Q = Orange jar, W = Blue jar.")
    assert scene.describe_outcome(BLUE, 1.0, LABELS) == "You chose W. Correct! +1."
    assert scene.describe_outcome(MISS, -2.0, LABELS) == "You did not answer, and got −2 points."


@pytest.mark.parametrize(
    ("reward", "expected"), [(12345.6, "+12346"), (9.87654, "+9.877"), (-0.005, "−0.005"), (0, "0")]
)
def test_points_keep_their_integer_digits(reward, expected):
    assert make_scene("patch").format_points(reward) == expected
