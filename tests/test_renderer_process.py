"""The renderer's process: its environment, its connection, and its end."""

import ast
import os
import signal
import sys
from pathlib import Path

import pytest
import zmq

import yoked
from yoked.core import conda
from yoked.core.errors import YokedError
from yoked.stimuli.renderers.psychopy import environment, program
from yoked.stimuli.renderers.psychopy.process import start_renderer_process

from helpers import get_error_message, read_journal_rows, wait_for_exit
from participant import (
    FAST_TIMELINE,
    enter_actions,
    format_set_options,
    is_process_running,
    list_renderer_ids,
    start_session,
)


def test_killed_renderer_and_interrupt_end_both_processes(display, tmp_path):
    output_directory = tmp_path / "out"
    options = ["--seed", 0, *format_set_options({**FAST_TIMELINE, "trials": 4})]

    def play_one_trial(*arguments):
        process = start_session(display, output_directory, "restless", *arguments)
        (renderer_id,) = list_renderer_ids(process.pid)
        enter_actions(display, output_directory, [len(read_journal_rows(output_directory))])
        return process, renderer_id

    process, renderer_id = play_one_trial(*options)
    os.kill(renderer_id, signal.SIGKILL)
    message = get_error_message(wait_for_exit(process))
    assert "process has ended (killed by signal 9)" in message
    assert "--resume" in message

    process, renderer_id = play_one_trial("--resume")
    process.send_signal(signal.SIGINT)
    assert "interrupted" in get_error_message(wait_for_exit(process))
    assert not is_process_running(renderer_id)
    assert [row["action"] for row in read_journal_rows(output_directory)] == [0, 1]


def test_peer_without_key_is_not_connected(psychopy_python):
    with start_renderer_process() as process, zmq.Context() as context:
        address = process._socket.last_endpoint.decode()
        assert address.startswith("tcp://127.0.0.1:")
        with context.socket(zmq.PAIR) as peer:
            peer.linger = 0
            peer.connect(address)
            peer.send_json({"port_names": ["from the peer"]}, zmq.NOBLOCK)
            for _ in range(2):
                assert "from the peer" not in process.request("list_ports")["port_names"]
            assert not peer.poll(100)


def test_existing_psychopy_is_used_without_main_python_path(psychopy_python, tmp_path, monkeypatch):
    (tmp_path / "zmq.py").write_text("raise ImportError('from PYTHONPATH')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("YOKED_PSYCHOPY", f'"{psychopy_python.parents[1]}"')
    with start_renderer_process() as process:
        assert process.request("get_version")["version"].startswith("20")


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("absent", "which does not exist"),
        (".", "directory without a Python"),
        ("/bin/sh", "not a Python executable"),
        (sys.executable, "No module named 'psychopy'"),
    ],
)
def test_unusable_psychopy_location_is_reported(location, message, tmp_path, monkeypatch):
    monkeypatch.setenv("YOKED_PSYCHOPY", str(tmp_path / location))
    with pytest.raises(YokedError, match=f"{message}.*set YOKED_PSYCHOPY"):
        yoked.run("restless", player="human", out=tmp_path / "out")
    assert not list(tmp_path.glob("out/*.jsonl"))


def test_failed_installation_is_reported_and_retried(tmp_path, monkeypatch):
    def fail_to_install(prefix, specifications):
        assert not prefix.exists()
        prefix.mkdir()
        raise conda.InstallationError("no network")

    monkeypatch.setenv("YOKED_CACHE", str(tmp_path))
    monkeypatch.delenv("YOKED_PSYCHOPY", raising=False)
    monkeypatch.setattr(environment, "install_conda_packages", fail_to_install)
    for _ in range(2):
        with pytest.raises(YokedError, match=r"\(no network\); connect to the internet"):
            environment.prepare_interpreter()
    assert not environment.is_psychopy_available()


def test_environment_is_installed_once(tmp_path):
    prefix = tmp_path / "environment"
    conda.ensure_environment(prefix, Path.mkdir)
    conda.ensure_environment(prefix, lambda prefix: pytest.fail("installed again"))
    assert conda.is_environment_complete(prefix)


def test_program_keeps_to_python_3_10_syntax():
    trees = [
        ast.parse(path.read_text(), feature_version=(3, 10))
        for path in Path(program.__file__).parent.glob("*.py")
    ]
    assert len(trees) > 1
