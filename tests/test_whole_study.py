"""A two-visit study of two tasks with forms and ratings, from the allocation to the tables."""

import re
from contextlib import contextmanager

import yoked
from yoked.stimuli.protocol import TextPrompt
from yoked.stimuli.renderers.psychopy.client import open_window

from participant import run_xdotool
from scripted_renderer import ScriptedRenderer, list_texts

STUDY = """
key_test = true
[settings]
wait = 0.03
outcome = 0.03
interval = 0.03
deadline = 60
confidence = 3
[payment]
base = 8
per_point = 0.01
[visits]
conditions = ["drug", "placebo"]
[counterbalance]
orders = [[1, 2], [2, 1]]
positions = true

[[blocks]]
type = "welcome"

[[blocks]]
type = "consent"
visits = [1]
text = "We store your answers under a number."

[[blocks]]
task = "restless"
schedules = ["20.csv", "40.csv"]
practice = 1

[[blocks]]
task = "beads"
quiz = [{ question = "How many jars are there?", answers = ["One", "Two"], correct = 2 }]
[blocks.settings]
trials = 2
estimate = true

[[blocks]]
type = "questionnaire"
name = "mood"
scale = ["not at all", "a little", "moderately", "very"]
reversed = [2]
items = ["I feel alert.", "I feel tired.", { name = "sleep", type = "number", text = "Hours?" }]

[[blocks]]
type = "debriefing"
text = "This study examines exploration."
"""


def respond(prompt, texts):
    """Consent, pass the quiz, type 7.5, and otherwise press 1 and confirm."""
    if isinstance(prompt, TextPrompt):
        return "7.5"
    keys = [option.key for option in prompt.options]
    if "Two" in texts:
        return texts[texts.index("Two") - 1]
    if any(text.startswith(("Confirm your answer", "Move the mark with")) for text in texts):
        return "space"
    return "1" if "1" in keys else keys[0] if len(keys) == 1 else "space"


class KeyPressingRenderer:
    """Answers each prompt of a real window with X11 key events."""

    def __init__(self, window, display):
        self.display_info = window.display_info
        self._window = window
        self._display = display

    def show_step(self, step):
        self.step = step
        return self._window.show_step(step)

    def wait_for_response(self):
        answer = respond(self.step.prompt, list_texts(self.step.screens[-1].display_list))
        if isinstance(self.step.prompt, TextPrompt):
            run_xdotool(self._display, "type", answer)
            run_xdotool(self._display, "key", "Return")
        else:
            run_xdotool(self._display, "key", answer)
        return self._window.wait_for_response()


def run_visits(study_directory, participant_count):
    study_directory.study_path.write_text(STUDY)
    allocation = yoked.allocate_participants(study_directory.study_path, participant_count)
    for row in allocation.itertuples():
        yoked.run(
            config=study_directory.study_path,
            player="human",
            id=f"p{row.participant:02}",
            visit=row.visit,
            out=study_directory.output_directory,
        )
    return allocation


def assert_study_results(allocation, output_directory):
    records = yoked.load(output_directory)
    assert records["confidence"].tolist() == [1] * 5 * len(allocation)
    assert records.query("task == 'beads'")["estimate"].tolist() == [0.5] * 2 * len(allocation)
    for row in allocation.itertuples():
        is_session = (records["player"] == f"p{row.participant:02}") & (
            records["visit"] == row.visit
        )
        first_row = records[is_session].query("task == 'restless'").iloc[0]
        assert first_row["condition"] == row.condition
        assert row.schedules_1 == f"{first_row['payoff_0']:g}.csv"
    participants = yoked.participants(output_directory)
    assert participants["mood_score"].tolist() == [1 + 4] * len(allocation)
    assert participants["mood_sleep"].tolist() == [7.5] * len(allocation)


def test_four_participants_get_the_printed_allocation(study_directory, monkeypatch):
    renderer = ScriptedRenderer(respond).install(monkeypatch)
    allocation = run_visits(study_directory, 4)
    assert_study_results(allocation, study_directory.output_directory)
    rules = [text for text in renderer.texts if text.startswith(("Try to win", "The blue jar has"))]
    task_numbers = ["1" if text.startswith("Try to win") else "2" for text in rules]
    assert task_numbers == re.findall(r"\d", " ".join(allocation["order"]))
    assert sum("We store your answers" in text for text in renderer.texts) == 4


def test_one_participant_completes_it_with_real_keys(study_directory, display, monkeypatch):
    @contextmanager
    def open_window_with_participant(config):
        with open_window(config) as window:
            yield KeyPressingRenderer(window, display)

    for name, value in display.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("yoked.stimuli.presenter.open_window", open_window_with_participant)
    assert_study_results(run_visits(study_directory, 1), study_directory.output_directory)
