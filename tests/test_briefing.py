"""What a participant reads before a task, and the quiz."""

import pytest

from scripted_renderer import ScriptedRenderer, SimulatedCrashError, press_space_or_first_key
from study_files import FAST_SETTINGS, format_block

QUESTION = '{ question = "Question %d", answers = ["yes", "no", "maybe", "never"], correct = 1 }'


def format_quiz_study(question_count):
    questions = ", ".join(QUESTION % number for number in range(question_count))
    return f"{FAST_SETTINGS}trials = 1\n{format_block()}quiz = [{questions}]\n"


def make_quiz_taker(answers, **options):
    """Return a renderer whose participant selects the texts `answers` in turn."""
    remaining_answers = iter(answers)

    def respond(prompt, texts):
        if texts[0].startswith("Question"):
            # Each answer follows its key.
            return texts[texts.index(next(remaining_answers)) - 1]
        return press_space_or_first_key(prompt, texts)

    return ScriptedRenderer(respond, **options)


def read_quiz_results(study_directory):
    return [(event["attempts"], event["passed"]) for event in study_directory.read_events("quiz")]


def test_wrong_answer_repeats_instructions_and_whole_quiz(study_directory):
    renderer = make_quiz_taker(["no", "yes", "yes", "yes"])
    study_directory.run_session(format_quiz_study(2), renderer)
    answers = study_directory.read_events("answer")
    assert [(event["attempt"], event["question"], event["answer"]) for event in answers] == [
        (1, 1, 2),
        (1, 2, 1),
        (2, 1, 1),
        (2, 2, 1),
    ]
    assert len(study_directory.read_events("instructions")) == 2
    assert read_quiz_results(study_directory) == [(2, True)]


def test_each_attempt_follows_page_that_no_answer_key_ends(study_directory):
    renderer = make_quiz_taker(["no", "yes", "yes", "yes"])
    study_directory.run_session(format_quiz_study(2), renderer)
    previous_steps = [
        previous_step
        for previous_step, step in zip(renderer.steps, renderer.steps[1:], strict=False)
        if "Question 0" in repr(step.screens)
    ]
    assert [[option.key for option in step.prompt.options] for step in previous_steps] == [
        ["space"],
        ["space"],
    ]


@pytest.mark.parametrize(("question_count", "attempt_count"), [(1, 1), (2, 3)])
def test_elimination_runs_out_of_attempts(question_count, attempt_count, study_directory, capsys):
    answers = [answer for answer in ("no", "maybe", "never", "yes") for _ in range(question_count)]
    records = study_directory.run_session(
        format_quiz_study(question_count), make_quiz_taker(answers)
    )
    assert read_quiz_results(study_directory) == [(attempt_count, False)]
    assert f"quiz FAILED at attempt {attempt_count}" in capsys.readouterr().err
    assert len(records) == 1


def test_resume_keeps_failed_attempts(study_directory):
    with pytest.raises(SimulatedCrashError):
        renderer = make_quiz_taker(["no", "no"], crash_screen_index=9)
        study_directory.run_session(format_quiz_study(2), renderer)
    study_directory.run_session(format_quiz_study(2), make_quiz_taker(["yes"] * 2), resume=True)
    assert read_quiz_results(study_directory) == [(2, True)]


@pytest.mark.parametrize(
    ("language", "currency", "per_point", "value_text", "payment_text"),
    [
        ("en", "£", 0.0005, "100 points are worth £0.05", "earned £5.03."),
        ("en", "CHF", 0.25, "each point is worth CHF 0.25", "earned CHF 20.00."),
        ("de", "€", 0.015, "10 Punkte sind 0,15 € wert", "erhalten 5,90 €."),
        ("en", "$", 0, "do not change your payment", "earned $5.00."),
    ],
)
def test_point_value_and_payment_follow_language(
    language, currency, per_point, value_text, payment_text, study_directory
):
    payment = f'[payment]\nbase = 5\nper_point = {per_point}\ncurrency = "{currency}"\n'
    renderer = ScriptedRenderer()
    study_text = f'language = "{language}"\n{payment}{FAST_SETTINGS}{format_block(20)}'
    study_directory.run_session(study_text, renderer)
    assert value_text in renderer.texts[2]
    assert payment_text in renderer.texts[-1]


def test_pages_show_progress(study_directory):
    blocks = format_block(condition="a") + format_block(condition="b", episodes=2)
    renderer = ScriptedRenderer()
    study_directory.run_session(f"{FAST_SETTINGS}trials = 3\nbreak_every = 2\n{blocks}", renderer)
    break_pages = [text.splitlines() for text in renderer.texts if "short break" in text]
    assert [lines[-1] for lines in break_pages] == [
        "Part 1 of 2",
        "Part 2 of 2 · Round 1 of 2",
        "Part 2 of 2 · Round 2 of 2",
    ]
    assert "You have finished 2 of 3 trials." in break_pages[0]


def test_key_test_covers_new_keys_of_each_block(study_directory):
    first_block = f"{format_block(task='bandit')}[blocks.settings]\nhorizon = 1\nconfidence = 3\n"
    second_block = f"{format_block()}[blocks.settings]\ntrials = 1\n"
    renderer = ScriptedRenderer(lambda prompt, texts: prompt.options[0].key)
    study_directory.run_session(f"key_test = true\n{first_block}{second_block}", renderer)
    prompts = [text.splitlines() for text in renderer.texts if "press the key" in text]
    assert [(prompt[-2], progress) for prompt, progress in prompts] == [
        ("1", "Part 1 of 2"),
        ("2", "Part 1 of 2"),
        ("3", "Part 1 of 2"),
        ("4", "Part 2 of 2"),
    ]
