"""Forms among the tasks of a session: their order, their resume, and their consent."""

import shutil

import pytest

import yoked

from helpers import assert_same_decisions
from scripted_renderer import ScriptedRenderer, SimulatedCrashError, press_space_or_first_key
from study_files import StudyDirectory, format_block

TWO_VISITS = "[visits]\ncount = 2\n"
CONSENT = '[[blocks]]\ntype = "consent"\ntext = "Consent text."\n'
QUESTIONNAIRE = """[[blocks]]
type = "questionnaire"
scale = ["no", "yes"]
items = ["First item.", "Second item."]
"""
RESTLESS = f"{format_block()}settings = {{ trials = 3 }}\n"
BEADS = f"{format_block(task='beads')}settings = {{ trials = 2 }}\n"


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    return StudyDirectory(tmp_path, monkeypatch)


def format_page(name, keys=""):
    return f'[[blocks]]\ntype = "instructions"\nname = "{name}"\ntext = "Page {name}."\n{keys}\n'


def crash_at(text):
    """Return a renderer that crashes at the first prompt whose screen has `text`."""

    def respond(prompt, texts):
        if text in "\n".join(texts):
            raise SimulatedCrashError
        return press_space_or_first_key(prompt, texts)

    return ScriptedRenderer(respond)


def list_sequence(study_directory, study_text, participant_id):
    """Run a session, and return the names of its pages and tasks in the order of the screens."""
    study_directory.run_session(study_text, renderer := ScriptedRenderer(), id=participant_id)
    names = []
    for text in renderer.texts:
        if text.startswith("Page "):
            names.append(text.split(".")[0].removeprefix("Page "))
        names += [word for word in ("machine", "jar") if word in text]
    return list(dict.fromkeys(names))


def test_forms_move_with_their_task_and_others_keep_their_index(study_directory):
    study_text = '[counterbalance]\norders = [[1, 2], ["beads", "restless"]]\n'
    study_text += format_page("first") + format_page("before", "moves_with = 1") + RESTLESS
    study_text += format_page("middle") + BEADS + format_page("after", 'moves_with = "beads"')
    first_sequence = list_sequence(study_directory, study_text, "0")
    second_sequence = list_sequence(study_directory, study_text, "1")
    assert first_sequence == ["first", "before", "machine", "middle", "jar", "after"]
    assert second_sequence == ["first", "jar", "after", "middle", "before", "machine"]


def test_orders_can_list_only_forms(study_directory):
    study_text = '[counterbalance]\norders = [["a", "b"], ["b", "a"]]\n'
    study_text += format_page("a") + RESTLESS + format_page("b")
    assert list_sequence(study_directory, study_text, "1") == ["b", "machine", "a"]


@pytest.mark.parametrize(
    ("orders", "blocks", "message"),
    [
        ('[["consent", 1], [1, "consent"]]', CONSENT + RESTLESS, "must precede all tasks"),
        ('[["a", 1], [1, "a"]]', format_page("a") + CONSENT + RESTLESS, "must precede all tasks"),
        ("[[1, 2], [2, 1]]", f"{CONSENT}moves_with = 1\n{RESTLESS}{BEADS}", r"order \[2, 1\]"),
        ("[[1, 2], [2]]", RESTLESS + BEADS, "the same blocks"),
        ("[[1, 1]]", RESTLESS + BEADS, "once each"),
        ("[[1, 2]]", CONSENT + RESTLESS, "only the blocks with a task have numbers"),
        ('[["restless"]]', RESTLESS * 2, "matches several"),
        ("[]", format_page("a", "moves_with = 2") + RESTLESS + BEADS, "next to that block"),
        ('[["a", 1]]', format_page("a", "moves_with = 1") + RESTLESS, "already moves with 1"),
        ("[]", format_page("a") * 2, "two blocks have the name 'a'"),
        ("[]", '[[blocks]]\ntaks = "beads"', "either a task or a type; its keys are: taks"),
    ],
)
def test_invalid_sequence_raises(orders, blocks, message, study_directory):
    study_directory.study_path.write_text(f"[counterbalance]\norders = {orders}\n{blocks}")
    with pytest.raises(yoked.YokedError, match=message):
        yoked.study(study_directory.study_path)


@pytest.mark.parametrize(
    ("tables", "blocks"),
    [
        ("", RESTLESS),
        ("[counterbalance]\norders = [[1, 2], [2, 1]]\n", format_block(20, 40) + BEADS),
    ],
)
@pytest.mark.parametrize("player", ["human", "random"])
def test_forms_change_no_seed_or_schedule(tables, blocks, player, study_directory):
    options = {"player": player, "id": "3", "seed": 1}
    expected = study_directory.run_session(tables + blocks, **options)
    shutil.rmtree(study_directory.output_directory)
    records = study_directory.run_session(tables + CONSENT + blocks + QUESTIONNAIRE, **options)
    assert_same_decisions(records, expected)
    has_answers = any(study_directory.output_directory.glob("*.answers"))
    assert has_answers == (player == "human")


def test_session_without_a_trial_resumes_with_its_options(study_directory):
    study_text = CONSENT + QUESTIONNAIRE + format_block()
    options = {"seed": 4, "group": "patients", "settings": {"trials": 2}}
    with pytest.raises(SimulatedCrashError):
        study_directory.run_session(study_text, crash_at("Second item."), **options)
    with pytest.raises(yoked.YokedError, match="already exists"):
        study_directory.run_session(study_text, **options)
    with pytest.raises(yoked.YokedError, match="began with group=patients"):
        study_directory.run_session(study_text, resume=True, group="controls")
    with pytest.raises(yoked.YokedError, match=r"text was 'Consent text.' and is 'Other text.'"):
        study_directory.run_session(study_text.replace("Consent", "Other"), resume=True)
    records = study_directory.run_session(study_text, renderer := ScriptedRenderer(), resume=True)
    assert "Second item." in renderer.texts[0]
    assert set(records["group"]) == {"patients"}
    shutil.rmtree(study_directory.output_directory)
    assert_same_decisions(records, study_directory.run_session(study_text, **options))


def test_session_is_incomplete_until_its_last_form_is_answered(study_directory, capsys):
    study_text = RESTLESS + QUESTIONNAIRE
    with pytest.raises(SimulatedCrashError):
        study_directory.run_session(study_text, crash_at("First item."))
    study_directory.run_session(study_text, renderer := ScriptedRenderer(), resume=True)
    assert "First item." in renderer.texts[0]
    assert "already complete" not in capsys.readouterr().err
    study_directory.run_session(study_text, resume=True)
    assert "already complete" in capsys.readouterr().err


def test_visit_with_only_forms_resumes_and_counts_as_a_visit(study_directory, monkeypatch):
    study_text = f"{TWO_VISITS}{CONSENT}visits = [1]\n{QUESTIONNAIRE}{RESTLESS}visits = [2]\n"
    study_directory.study_path.write_text(study_text)
    options = {"config": study_directory.study_path, "out": study_directory.output_directory}
    crash_at("Second item.").install(monkeypatch)
    with pytest.raises(SimulatedCrashError):
        yoked.run(player="human", id="00", visit=1, group="patients", **options)
    ScriptedRenderer().install(monkeypatch)
    assert yoked.run(player="human", id="00", visit=1, resume=True, **options).suffix == ".answers"
    with pytest.raises(yoked.YokedError, match="only forms"):
        yoked.run(player="random", visit=1, **options)
    records = study_directory.run_session(study_text, renderer := ScriptedRenderer(), visit=2)
    assert set(records["group"]) == {"patients"}
    assert not any("Consent text." in text for text in renderer.texts)


def test_later_visit_needs_the_consent_of_the_first(study_directory):
    study_text = f"{TWO_VISITS}{format_page('a')}{CONSENT}visits = [1]\n{RESTLESS}"
    with pytest.raises(SimulatedCrashError):
        study_directory.run_session(study_text, crash_at("Consent text."), visit=1)
    with pytest.raises(yoked.YokedError, match="has not agreed to the block 'consent' of visit 1"):
        study_directory.run_session(study_text, visit=2)


def test_refused_consent_leaves_no_file(study_directory, monkeypatch, capsys):
    def refuse_consent(prompt, texts):
        key = press_space_or_first_key(prompt, texts)
        return "2" if key == "1" else key

    study_directory.study_path.write_text(f"{format_page('a')}{CONSENT}{RESTLESS}practice = 2")
    output_directory = study_directory.output_directory
    ScriptedRenderer(refuse_consent).install(monkeypatch)
    yoked.run(player="human", config=study_directory.study_path, id="1", out=output_directory)
    assert "refused consent" in capsys.readouterr().err
    assert not list(output_directory.iterdir())
