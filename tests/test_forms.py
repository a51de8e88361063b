"""Welcome, consent, instructions and questionnaires on a scripted renderer."""

import hashlib
import json
from datetime import UTC, datetime
from itertools import combinations

import pandas as pd
import pytest
from matplotlib.font_manager import findfont
from PIL import Image, ImageFont

import yoked
from yoked.stimuli.display import Text
from yoked.stimuli.protocol import TextPrompt

from helpers import run_command
from scripted_renderer import ScriptedRenderer, SimulatedCrashError
from study_files import FAST_SETTINGS, format_block

CONSENT = '[[blocks]]\ntype = "consent"\ntitle = "Study"\ntext = "You may stop."\n'
INVENTORY = """
[[blocks]]
type = "questionnaire"
name = "mood"
scale = ["never", "rarely", "often", "always"]
items = ["calm", "tense", { text = "upset", optional = true }]
reversed = [1]
subscales = { first = [1, 2], last = [2, 3] }
"""
TYPED_ITEMS = """
[[blocks]]
type = "questionnaire"
name = "about"
items = [
    { name = "sleep", type = "number", text = "Hours?", minimum = 0, maximum = 24 },
    { name = "remark", type = "text", text = "Remarks?", optional = true },
    { name = "hand", text = "Hand?", options = ["left", "right"] },
]
"""


def make_renderer(*inputs, **options):
    """Return a renderer that presses or types `inputs`, ignoring keys that a prompt lacks."""
    remaining_inputs = iter(inputs)

    def respond(prompt, texts):
        if isinstance(prompt, TextPrompt):
            return next(remaining_inputs)
        valid_keys = {"escape", *(option.key for option in prompt.options)}
        return next((key for key in remaining_inputs if key in valid_keys), None)

    return ScriptedRenderer(respond, **options)


@pytest.fixture
def run_forms(study_directory, monkeypatch):
    def run(study_text, renderer=None, **options):
        (renderer or ScriptedRenderer()).install(monkeypatch)
        study_directory.study_path.write_text(study_text)
        options = {"player": "human", "id": "007", **options}
        yoked.run(
            config=study_directory.study_path, out=study_directory.output_directory, **options
        )

    return run


def read_only_row(study_directory, **options):
    (row,) = yoked.participants(study_directory.output_directory, **options).to_dict("records")
    return row


def test_scores_reverse_items_and_sum_subscales(run_forms, study_directory):
    run_forms(INVENTORY, make_renderer("1", "return", "2", "return", "3", "return"))
    row = read_only_row(study_directory, response_times=True)
    assert [row[f"mood_{number}"] for number in (1, 2, 3)] == [1, 2, 3]
    assert [row[f"mood_{name}"] for name in ("score", "first", "last", "missing")] == [9, 6, 5, 0]
    assert row["mood_2_response_time"] == pytest.approx(0.1)
    assert row["player"] == "007"


def test_sum_with_a_skipped_item_is_missing(run_forms, study_directory):
    run_forms(INVENTORY, make_renderer("4", "return", "2", "return", "up", "return"))
    row = read_only_row(study_directory)
    assert (row["mood_first"], row["mood_missing"], row["unfinished"]) == (3, 1, False)
    assert pd.isna([row["mood_3"], row["mood_score"], row["mood_last"]]).all()


def test_numeric_labels_are_the_values(run_forms, study_directory):
    study_text = '[[blocks]]\ntype = "questionnaire"\nscale = [0, 1, 2, 3]\nreversed = [2]\n'
    run_forms(f'{study_text}items = ["a", "b"]', make_renderer("0", "return", "1", "return"))
    assert read_only_row(study_directory)["questionnaire_score"] == 0 + 2


def test_repeated_keys_answer_nothing_and_back_corrects(run_forms, study_directory):
    first_pass = ["return", "1", "1", "return", "return", "space", "backspace"]
    second_pass = ["down", "return", "4", "return", "1", "return"]
    run_forms(INVENTORY, make_renderer(*first_pass, *second_pass))
    row = read_only_row(study_directory)
    assert [row[f"mood_{number}"] for number in (1, 2, 3)] == [2, 4, 1]


def test_typed_answers_are_validated_and_stay_text(run_forms, study_directory, tmp_path):
    renderer = make_renderer("", "25", "7 h", "7,5", '=1+1, "ü"', "2", "return")
    run_forms(f'language = "de"\n{TYPED_ITEMS}', renderer)
    assert "Bitte geben Sie eine Zahl von 0 bis 24 ein." in renderer.texts[0]
    for _ in range(2):
        run_command("participants", study_directory.output_directory, "--csv", tmp_path / "p.csv")
    line = (tmp_path / "p.csv").read_text().splitlines()[1]
    assert line == '007,007,human,,7.5,"\'=1+1, ""ü""",right,False'


def test_empty_field_needs_a_choice_to_skip(run_forms, study_directory):
    run_forms(TYPED_ITEMS, make_renderer("8", "", "return", "return", "2", "return", "1", "return"))
    row = read_only_row(study_directory)
    assert pd.isna(row["about_remark"])
    assert (row["about_sleep"], row["about_hand"]) == (8, "left")


def test_consent_stores_its_time_and_hash(run_forms, study_directory):
    start_time = datetime.now(UTC)
    run_forms(CONSENT)
    row = read_only_row(study_directory)
    assert row["consent_given"]
    assert row["consent_hash"] == hashlib.sha256(b"Study\n\nYou may stop.").hexdigest()
    assert start_time <= datetime.fromisoformat(row["consent_time"]) <= datetime.now(UTC)


@pytest.mark.parametrize("is_resumed", [False, True])
@pytest.mark.parametrize("last_keys", [["space"], ["escape", "return"]])
def test_refusal_leaves_no_file(run_forms, study_directory, is_resumed, last_keys):
    study_text = f'[[blocks]]\ntype = "welcome"\n{CONSENT}{format_block(20, practice=2)}'
    if is_resumed:
        with pytest.raises(SimulatedCrashError):
            run_forms(study_text, ScriptedRenderer(crash_screen_index=1))
    renderer = make_renderer(*["space"] * 5, "2", "return", *last_keys)
    run_forms(study_text, renderer, resume=is_resumed)
    assert list(study_directory.output_directory.iterdir()) == []


def test_resume_continues_at_the_first_unanswered_item(
    run_forms, study_directory, tmp_path, monkeypatch
):
    Image.new("RGB", (4, 3)).save(tmp_path / "jar.png")
    instructions = '[[blocks]]\ntype = "instructions"\npicture = "jar.png"\n'
    study_text = FAST_SETTINGS + INVENTORY + instructions + format_block(20)
    with pytest.raises(SimulatedCrashError):
        run_forms(study_text, make_renderer("3", "return", crash_screen_index=2), group="patients")
    row = read_only_row(study_directory)
    assert (row["mood_1"], row["unfinished"]) == (3, True)

    monkeypatch.chdir(tmp_path)
    renderer = ScriptedRenderer().install(monkeypatch)
    yoked.run(config="study.toml", player="human", id="007", out="out", resume=True)
    assert "Question 2 of 3" in renderer.texts[0]
    row = read_only_row(study_directory)
    assert (row["mood_score"], row["group"], row["unfinished"]) == (2 + 1 + 1, "patients", False)
    assert len(yoked.load("out")) == 3
    for path in study_directory.output_directory.iterdir():
        assert str(tmp_path) not in path.read_text()


def test_watched_agent_answers_nothing(run_forms, study_directory):
    renderer = make_renderer()
    study_text = FAST_SETTINGS + CONSENT + INVENTORY + TYPED_ITEMS + format_block(20)
    run_forms(study_text, renderer, player="random", watch=True)
    assert sum("Question" in text for text in renderer.texts) == 6
    row = read_only_row(study_directory)
    assert (row["consent_given"], row["mood_missing"]) == (False, 3)


def test_trigger_key_is_never_an_option(run_forms, study_directory):
    renderer = make_renderer(*["2", "return", "down", "return"] * 3)
    run_forms(f'[scanner]\ntrigger = "2"\n{INVENTORY}', renderer)
    row = read_only_row(study_directory)
    assert [row[f"mood_{number}"] for number in (1, 2, 3)] == [1, 1, 1]


def test_quiz_results_join_the_row_of_their_session(run_forms, study_directory):
    quiz = 'quiz = [{ question = "?", answers = ["a", "b"], correct = 1 }]\n'
    study_text = FAST_SETTINGS + CONSENT + format_block(20, condition="easy") + quiz
    run_forms(study_text, condition="drug")
    (event,) = study_directory.read_events("quiz")
    row = read_only_row(study_directory)
    assert (row["condition"], row["consent_given"]) == ("drug", True)
    assert row["restless_easy_quiz_attempts"] == 1
    assert row["restless_easy_quiz_passed"] == event["passed"]


def measure_box(text):
    """Return the left, right, bottom and top of `text`, wrapped in the wide font DejaVu Sans."""
    font = ImageFont.truetype(findfont("DejaVu Sans"), 100)
    widths = []
    for paragraph in text.text.split("\n"):
        line = ""
        for word in paragraph.split(" "):
            if line and font.getlength(f"{line} {word}") * text.height / 100 > text.wrap_width:
                widths.append(font.getlength(line))
                line = ""
            line = f"{line} {word}".strip()
        widths.append(font.getlength(line))
    width = max(widths) * text.height / 100
    left = text.x - (text.wrap_width if text.alignment == "left" else width) / 2
    half_height = len(widths) * 1.2 * text.height / 2
    return left, left + width, text.y - half_height, text.y + half_height


@pytest.mark.parametrize("language", ["en", "de"])
def test_long_texts_are_complete_and_never_overlap(run_forms, language):
    words = [f"Wort{number}" for number in range(900)]
    long_text = " ".join(words[:500]) + "\n\n" + " ".join(words[500:]) + " " + "w" * 90
    scale = json.dumps([f"Antwort {letter} trifft zu" for letter in "abcdefghi"])
    study_text = (
        f'language = "{language}"\n[[blocks]]\ntype = "consent"\ntitle = "Study"\n'
        f"text = {json.dumps(long_text)}\n{TYPED_ITEMS}"
        f'[[blocks]]\ntype = "questionnaire"\nscale = {scale}\nitems = ["{"Frage " * 20}"]\n'
    ).replace("maximum = 24", "maximum = 99")
    renderer = ScriptedRenderer()
    run_forms(study_text, renderer)
    shown_words = " ".join(renderer.texts).split()
    assert [word for word in shown_words if word.startswith("Wort")] == words
    for display_list in renderer.display_lists:
        boxes = [measure_box(text) for text in display_list if isinstance(text, Text) and text.text]
        assert all(max(-box[0], box[1]) < 2 / 3 and max(-box[2], box[3]) < 0.5 for box in boxes)
        for first, second in combinations(boxes, 2):
            is_beside = first[1] <= second[0] or second[1] <= first[0]
            assert is_beside or first[3] <= second[2] or second[3] <= first[2]


@pytest.mark.parametrize(
    ("study_text", "expected_message"),
    [
        ('[[blocks]]\ntype = "questionaire"', "did you mean 'questionnaire'"),
        ('[[blocks]]\ntype = "consent"', "needs a `text`"),
        ('[[blocks]]\ntype = "welcome"\npicture = "20.csv"', "page 1.*20.csv as PNG or JPEG"),
        (INVENTORY.replace("[1]", "[4]"), "reversed lists 4"),
        (INVENTORY.replace("[2, 3]", "[2, 2]"), "last lists item 2 twice"),
        (INVENTORY.replace("first =", "score ="), "mood_score would occur twice"),
        (INVENTORY.replace("scale = [", "scales = ["), "unknown key 'scales'"),
        (INVENTORY.replace("calm", "calm " * 400), "item 1: it does not fit"),
        (INVENTORY + INVENTORY, "two blocks have the name 'mood'"),
        (INVENTORY + CONSENT, "must precede all tasks and questionnaires"),
        (TYPED_ITEMS.replace("24", "-1"), "item 1: minimum=0 exceeds maximum=-1"),
        (f"[scanner]\n{TYPED_ITEMS}", "item 1: its answer is typed"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_form_is_refused_before_anything_is_written(
    run_forms, study_directory, study_text, expected_message
):
    with pytest.raises(yoked.YokedError, match=expected_message):
        run_forms(study_text)
    assert not study_directory.output_directory.exists()
