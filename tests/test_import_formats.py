"""Importing JSON, MATLAB and zip files, other encodings, and files without a header."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import yoked
from yoked.data.importing import input_files

from helpers import simulate_records

ACTIONS = [0, 1, -1, 1]
REWARDS = [1, 0, 0, 1]
CHOICES = np.array([1, 2, np.nan, 2])
CSV_TEXT = "choice,reward\n1,1\n2,0\n,0\n2,1\n"
JSPSYCH_OPTIONS = {"where": "task=pick", "choices": ["f", "j"]}


def import_bandit(source, **options):
    return yoked.import_records(source, task="bandit", **options)


def assert_sessions(records, players):
    assert records["player"].tolist() == np.repeat(players, len(ACTIONS)).tolist()
    assert records["action"].tolist() == ACTIONS * len(players)
    assert records["reward"].tolist() == REWARDS * len(players)


def make_jspsych_rows(**properties):
    """Return a session as jsPsych 8 stores it, with the reward on the feedback screen."""
    rows = [
        {"success": True, "failed_images": [], "trial_type": "preload"},
        {"view_history": [{"page_index": 0}], "rt": 900, "trial_type": "instructions"},
    ]
    screen = {"trial_type": "html-keyboard-response", "stimulus": '<p class="a">\n\ud83d</p>'}
    for key, reward in zip(["f", "j", None, "j"], REWARDS, strict=True):
        rows.append({**screen, "rt": key and 640, "response": key, "task": "pick"})
        rows.append({**screen, "rt": None, "response": None, "task": "result", "reward": reward})
    rows.append({"response": {"Q0": "fine"}, "rt": 5000, "trial_type": "survey-text"})
    return [
        {**row, "trial_index": index, "plugin_version": "2.0.0", **properties}
        for index, row in enumerate(rows)
    ]


JSON_WRITERS = {
    "one array": lambda sessions: json.dumps([row for rows in sessions for row in rows], indent=2),
    "nested arrays": json.dumps,
    "array per line": lambda sessions: "\r\n".join(map(json.dumps, sessions)),
    "object per line": lambda sessions: "\n".join(
        json.dumps(row) for rows in sessions for row in rows
    ),
    "appended arrays": lambda sessions: "".join(
        json.dumps(rows[:5]) + json.dumps(rows[5:]) for rows in sessions
    ),
    "collections": lambda sessions: "\n".join(json.dumps({"trials": rows}) for rows in sessions),
}


@pytest.mark.parametrize("writer", JSON_WRITERS)
@pytest.mark.parametrize("name", ["results.jsonl", "jatos_results.txt"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_json_layouts_give_the_same_sessions(writer, name, has_ids, tmp_path):
    players = ["007", "b"] if has_ids else ["1", "2"]
    sessions = [make_jspsych_rows(**{"subject": player} if has_ids else {}) for player in players]
    (tmp_path / name).write_text(JSON_WRITERS[writer](sessions))
    assert_sessions(import_bandit(tmp_path / name, **JSPSYCH_OPTIONS), players)


def test_the_fields_beside_a_list_of_trials_apply_to_each(tmp_path):
    trials = pd.DataFrame({"choice": CHOICES, "reward": REWARDS}).to_dict("records")
    sessions = [{"subject": player, "trials": trials} for player in "ab"]
    (tmp_path / "study.json").write_text(json.dumps(sessions))
    assert_sessions(import_bandit(tmp_path / "study.json"), ["a", "b"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"choice": 1}, {"choi', r"not valid JSON.*line 1 column 18"),
        ('{"arms": 2}', "single JSON object"),
        ("[1, 2]", "1 is not a JSON object"),
        ("[]", "no rows"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=lambda value: value[:12],
)
def test_json_without_trials_is_rejected(text, message, tmp_path):
    (tmp_path / "study.json").write_text(text)
    with pytest.raises(yoked.YokedError, match=message):
        import_bandit(tmp_path / "study.json")


def test_a_journal_is_not_read_as_trials(tmp_path, capsys):
    journal_path = tmp_path / "session.jsonl"
    journal_path.write_text('{"format": "yoked-journal"}\n{"action": 1}\n{"act')
    with pytest.raises(yoked.YokedError, match="is a yoked journal"):
        import_bandit(journal_path)
    (tmp_path / "a.csv").write_text(CSV_TEXT)
    simulate_records(tmp_path / "records", "bandit")
    assert_sessions(import_bandit(tmp_path), ["a"])
    report = capsys.readouterr().err
    assert f"skipped files: {journal_path} is a yoked journal" in report
    assert "skipped .parquet files: records/" in report


def test_json_and_mat_files_among_tables_are_read_if_they_hold_choices(tmp_path, capsys):
    (tmp_path / "a.csv").write_text(CSV_TEXT)
    pd.read_csv(tmp_path / "a.csv").to_json(tmp_path / "b.json", orient="records")
    (tmp_path / "stimuli.json").write_text('[{"picture": "a.png"}, {"picture": "b.png"}]')
    (tmp_path / "workspace.mat").write_text("damaged")
    assert_sessions(import_bandit(tmp_path), ["a", "b"])
    report = capsys.readouterr().err
    assert "stimuli.json has no choice column" in report
    assert "workspace.mat cannot be read as a MAT file" in report


def write_archive(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def test_an_archive_is_read_like_a_directory(tmp_path, capsys):
    contents = {
        "data/a.csv": CSV_TEXT,
        "../b.csv": CSV_TEXT,
        "data/c.csv": "",
        "data/a.psydat": "x",
        "__MACOSX/data/._a.csv": "\0\5",
    }
    assert_sessions(import_bandit(write_archive(tmp_path / "study.zip", contents)), ["b", "a"])
    report = capsys.readouterr().err
    assert "skipped .psydat files: data/a.psydat" in report
    assert f"no trials: {tmp_path / 'study.zip/data/c.csv'}" in report
    assert [path.name for path in tmp_path.iterdir()] == ["study.zip"]


def test_a_jatos_archive_has_one_player_per_study_result(tmp_path):
    contents = {"metadata.json": '{"data": [{"studyId": 1}]}'}
    for number in (7, 9):
        directory = f"study_result_{number}/comp-result_{number}"
        contents[f"{directory}0/data.txt"] = '{"consent": true}'
        contents[f"{directory}1/data.txt"] = json.dumps(make_jspsych_rows(seed=number))
    records = import_bandit(write_archive(tmp_path / "r.jrzip", contents), **JSPSYCH_OPTIONS)
    assert_sessions(records, ["study_result_7", "study_result_9"])


@pytest.mark.parametrize(
    ("limit_name", "message"),
    [("MAX_ARCHIVE_FILE_COUNT", "holds more than 1 files"), ("MAX_INPUT_SIZE", "expands to more")],
)
def test_an_archive_over_a_limit_is_rejected(limit_name, message, tmp_path, monkeypatch):
    monkeypatch.setattr(input_files, limit_name, 1)
    path = write_archive(tmp_path / "study.zip", {"a.csv": CSV_TEXT, "b.csv": CSV_TEXT})
    with pytest.raises(yoked.YokedError, match=message):
        import_bandit(path)


@pytest.mark.parametrize(("name", "message"), [("a.zip", "zip archive"), ("a.mat", "MAT file")])
def test_a_truncated_binary_file_is_rejected(name, message, tmp_path):
    write_archive(tmp_path / "a.zip", {"a.csv": CSV_TEXT})
    savemat(tmp_path / "a.mat", {"choice": np.arange(100.0)}, do_compression=True)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-30])
    with pytest.raises(yoked.YokedError, match=f"cannot be read as a {message}"):
        import_bandit(tmp_path / name)


def make_struct_array(elements):
    array = np.empty(len(elements), [(name, object) for name in elements[0]])
    for index, element in enumerate(elements):
        array[index] = tuple(element.values())
    return array


SESSION_STRUCT = {"choice": CHOICES[:, None], "reward": REWARDS, "age": 30, "keys": [70, 74]}
TRIAL_STRUCTS = make_struct_array(
    [
        {"choice": [] if np.isnan(choice) else choice, "reward": reward, "x": [1, 2], "y": [3, 4]}
        for choice, reward in zip(CHOICES, REWARDS, strict=True)
    ]
)


@pytest.mark.parametrize(
    "variables",
    [
        SESSION_STRUCT,
        {"data": SESSION_STRUCT, "params": {"iti": 1}},
        {"trials": TRIAL_STRUCTS},
        {"session": {"age": 30, "trials": TRIAL_STRUCTS, "screen": {"width": 800}}},
    ],
    ids=["vectors", "struct", "element per trial", "nested"],
)
def test_matlab_layouts_with_one_file_per_player(variables, tmp_path):
    for player in "ab":
        savemat(tmp_path / f"{player}.mat", variables)
    assert_sessions(import_bandit(tmp_path), ["a", "b"])


def test_a_struct_array_has_one_player_per_element(tmp_path, capsys):
    payoffs = np.array([[1, 0], [1, 0], [0, 0], [0, 1]])
    session = {"pick": CHOICES, "pay": payoffs, "keys": [70, 74, 32]}
    aborted_session = {"pick": [], "pay": [], "keys": []}
    path = tmp_path / "study.mat"
    savemat(path, {"data": make_struct_array([session, aborted_session, session])})
    records = import_bandit(path, columns={"choice": "pick", "payoffs": "pay_1,pay_2"})
    assert_sessions(records, ["1", "3"])
    report = capsys.readouterr().err
    assert f"no trials: {path}, element 2" in report
    assert "skipped fields: keys" in report


def test_the_elements_of_several_files_are_not_taken_for_players(tmp_path):
    for player in "ab":
        savemat(tmp_path / f"{player}.mat", {"run": make_struct_array([SESSION_STRUCT] * 2)})
    with pytest.raises(yoked.YokedError, match="--column episode=source_element"):
        import_bandit(tmp_path)
    records = import_bandit(tmp_path, columns={"episode": "source_element"})
    assert_sessions(records, ["a", "a", "b", "b"])


def test_sheet_selects_a_matlab_variable(tmp_path):
    savemat(tmp_path / "a.mat", {"practice": {"choice": [1, 2]}, "main": SESSION_STRUCT})
    with pytest.raises(yoked.YokedError, match="practice, main; choose one with `sheet`"):
        import_bandit(tmp_path)
    assert_sessions(import_bandit(tmp_path, sheet="main"), ["a"])


def test_a_matlab_matrix_has_numbered_columns(tmp_path):
    savemat(tmp_path / "a.mat", {"results": np.column_stack([CHOICES, [1, 0, np.nan, 1]])})
    with pytest.raises(yoked.YokedError, match="--no-header"):
        import_bandit(tmp_path)
    records = import_bandit(tmp_path, no_header=True, columns={"choice": 1, "reward": 2})
    assert_sessions(records, ["a"])


@pytest.mark.parametrize("title", ["", "Study 3\n\n"])
@pytest.mark.parametrize("first_row", ["a,1,2,1,0.5", "a,1,,,"])
def test_a_file_without_a_header_keeps_its_first_row(title, first_row, tmp_path):
    path = tmp_path / "study.csv"
    path.write_text(f"{title}{first_row}\na,2,1,0,0.5\na,3,2,1,0.5\n")
    columns = {"player": "1", "choice": "3", "reward": "4"}
    with pytest.raises(yoked.YokedError, match=r"has no header.*`no_header`"):
        import_bandit(path, columns=columns)
    assert len(import_bandit(path, no_header=True, columns=columns)) == 3


def test_column_numbers_are_not_taken_for_values_of_the_first_row(tmp_path):
    (tmp_path / "a.csv").write_text("2,1\n1,0\n2,0\n")
    with pytest.raises(yoked.YokedError, match="has no header"):
        import_bandit(tmp_path, columns={"choice": "1", "reward": "2"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_require_their_name(encoding, tmp_path):
    path = tmp_path / "study.csv"
    path.write_text("id,choice,reward\nZoë,2,1\n", encoding=encoding)
    with pytest.raises(yoked.YokedError, match=r"not UTF-8.*`encoding`"):
        import_bandit(path)
    with pytest.raises(yoked.YokedError, match="takes a text encoding"):
        import_bandit(path, encoding="zip")
    assert import_bandit(path, encoding=encoding)["player"].tolist() == ["Zoë"]
