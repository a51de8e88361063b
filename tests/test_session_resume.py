"""Resuming sessions: the options that are restored, and the changes that are rejected."""

import json
import resource
import shutil
from pathlib import Path

import pytest

import yoked

from helpers import (
    assert_same_decisions,
    get_error_message,
    simulate_records,
    start_command,
    start_remote_task,
    wait_for_exit,
)
from scripted_renderer import ScriptedRenderer, SimulatedCrashError
from study_files import FAST_SETTINGS, format_block, list_played_schedules

TWO_CONDITIONS = (
    f"repeat_schedules = true\n{FAST_SETTINGS}trials = 3\n"
    + format_block(condition="a", episodes=2)
    + format_block(condition="b", episodes=4)
)
RELEASED_METADATA_KEYS = ("player", "session_seed", "settings", "schedules", "study")


def interrupt_first_block(study_directory, **options):
    """Crash a session of `TWO_CONDITIONS` in its first block, and return that block's journal."""
    with pytest.raises(SimulatedCrashError):
        study_directory.run_session(
            TWO_CONDITIONS, ScriptedRenderer(crash_screen_index=8), **options
        )
    (journal_path,) = study_directory.output_directory.glob("*.jsonl")
    return journal_path


def edit_header(journal_path, modify_header):
    header_line, *other_lines = journal_path.read_text().splitlines(keepends=True)
    header = json.loads(header_line)
    modify_header(header)
    journal_path.write_text("".join([json.dumps(header), "\n", *other_lines]))


def remove_unreleased_metadata(header):
    header["about"] = {key: header["about"][key] for key in RELEASED_METADATA_KEYS}


def test_resume_restores_options_for_blocks_without_journal(study_directory, tmp_path):
    options = {
        "seed": 3,
        "group": "patients",
        "individual": "ann",
        "condition": "drug",
        "schedule": tmp_path / "20.csv",
        "shuffle_arms": True,
    }
    interrupt_first_block(study_directory, **options)
    records = study_directory.run_session(TWO_CONDITIONS, condition="drug", resume=True)
    assert set(records["group"]) == {"patients"}
    assert set(records["individual"]) == {"ann"}
    assert set(list_played_schedules(records.query("condition == 'drug b'"))) == {20, 50}

    shutil.rmtree(study_directory.output_directory)
    assert_same_decisions(records, study_directory.run_session(TWO_CONDITIONS, **options))


def test_resume_without_condition_names_that_option(study_directory):
    interrupt_first_block(study_directory, condition="drug")
    with pytest.raises(yoked.YokedError, match=r"no session to resume.*--condition"):
        study_directory.run_session(TWO_CONDITIONS, resume=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "controls"}, "group=patients"),
        ({"individual": "bob"}, "individual=ann"),
        ({"shuffle_arms": True}, "shuffle_arms=False"),
    ],
)
def test_resume_rejects_changed_option(options, message, study_directory):
    interrupt_first_block(study_directory, group="patients", individual="ann")
    with pytest.raises(yoked.YokedError, match=f"began with {message}"):
        study_directory.run_session(TWO_CONDITIONS, resume=True, **options)


def test_resume_accepts_journals_of_different_groups(study_directory):
    """Release 0.1.0 wrote such journals when a resume omitted the group."""
    study_directory.run_session(TWO_CONDITIONS, group="patients")
    journal_path = study_directory.output_directory / "restless-00@b.jsonl"
    edit_header(journal_path, lambda header: header["shared"].update(group="human"))
    journal_path.write_text(journal_path.read_text().splitlines(keepends=True)[0])
    assert len(study_directory.run_session(TWO_CONDITIONS, resume=True)) == 18


def test_resume_needs_no_schedule_file_for_stored_blocks(study_directory, tmp_path):
    study_text = FAST_SETTINGS + format_block()
    schedule_path = tmp_path / "20.csv"
    with pytest.raises(SimulatedCrashError):
        study_directory.run_session(
            study_text, ScriptedRenderer(crash_screen_index=8), schedule=schedule_path
        )
    schedule_path.unlink()
    assert study_directory.run_session(study_text, resume=True)["payoff_0"].tolist() == [20] * 3


def test_resume_warns_if_schedule_option_was_not_stored(study_directory, tmp_path, capsys):
    journal_path = interrupt_first_block(study_directory, schedule=tmp_path / "20.csv")
    edit_header(journal_path, remove_unreleased_metadata)
    study_directory.run_session(TWO_CONDITIONS, resume=True)
    assert "only if you repeat --schedule" in capsys.readouterr().err


def test_stored_study_without_newer_fields_resumes_unless_changed(study_directory):
    def remove_study_fields(header):
        stored_study = header["about"]["study"]
        del stored_study["key_test"]
        del stored_study["counterbalance"]["colours"]
        del stored_study["blocks"][1]["practice"]

    edit_header(interrupt_first_block(study_directory), remove_study_fields)
    with pytest.raises(yoked.YokedError, match="key_test was False and is True"):
        study_directory.run_session(f"key_test = true\n{TWO_CONDITIONS}", resume=True)
    with pytest.raises(yoked.YokedError, match="blocks 2 practice was 0 and is 2"):
        study_directory.run_session(f"{TWO_CONDITIONS}practice = 2\n", resume=True)
    assert len(study_directory.run_session(TWO_CONDITIONS, resume=True)) == 18


def test_stored_study_with_unknown_field_is_rejected(study_directory):
    journal_path = interrupt_first_block(study_directory)
    edit_header(journal_path, lambda header: header["about"]["study"].update(unknown_key=1))
    with pytest.raises(yoked.YokedError, match="unknown_key was 1 and is None"):
        study_directory.run_session(TWO_CONDITIONS, resume=True)


def test_resumed_session_keeps_its_payment(study_directory, capsys):
    blocks = format_block(20, per_point=0.1) + format_block(20, per_point=0)
    study_text = f"repeat_schedules = true\n[payment]\n{FAST_SETTINGS}{blocks}"
    study_directory.run_session(study_text, episodes=2)
    study_directory.run_session(study_text, resume=True)
    assert capsys.readouterr().err.count("Payment: 12.00") == 2


def test_resume_allocates_unplayed_schedules(study_directory):
    blocks = format_block(20, 40, condition="a") + format_block(20, 40, condition="b")
    study_directory.run_session(FAST_SETTINGS + blocks)
    (study_directory.output_directory / "restless-00@b.jsonl").unlink()
    records = study_directory.run_session(FAST_SETTINGS + blocks, resume=True)
    assert list_played_schedules(records) == [20, 40]


def test_released_session_resumes_with_its_repeated_schedules(tmp_path, monkeypatch):
    """Release 0.1.0 began this session, which stopped before its second condition."""
    shutil.copytree(Path(__file__).parent / "formats/repeated-walk", tmp_path, dirs_exist_ok=True)
    ScriptedRenderer().install(monkeypatch)
    yoked.run(player="human", config=tmp_path / "study.toml", id="00", resume=True, out=tmp_path)
    assert yoked.load(tmp_path)["payoff_0"].tolist() == [20] * 6


def test_full_disk_and_changed_study_lose_no_decisions(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    study_path = tmp_path / "study.toml"
    study_path.write_text("[settings]\ntrials = 50")
    output_directory = tmp_path / "out"
    options = ["--config", study_path, "--seed", 0]
    task_process, address = start_remote_task(
        "restless", output_directory, *options, preexec_fn=limit_file_size
    )
    agent_process = start_command("agent", "thompson", "--connect", address, "--seed", 0)
    error_message = get_error_message(wait_for_exit(task_process))
    saved_count = len(yoked.load(output_directory))
    agent_process.kill()
    wait_for_exit(agent_process)
    assert f"the {saved_count} decisions before this one are saved" in error_message

    study_path.write_text("[settings]\ntrials = 60")
    with pytest.raises(yoked.YokedError, match="trials was 50 and is 60"):
        yoked.run("restless", player="zmq", config=study_path, resume=True, out=output_directory)

    study_path.write_text("# A comment changes nothing.\n[settings]\ntrials = 50")
    task_process, address = start_remote_task("restless", output_directory, *options, "--resume")
    yoked.agent("thompson", connect=address, seed=0)
    assert wait_for_exit(task_process).returncode == 0
    expected = simulate_records(tmp_path / "expected", "restless", "thompson", config=study_path)
    assert_same_decisions(yoked.load(output_directory), expected)
