"""The remote protocol, over real loopback sockets."""

import json
import threading

import pandas as pd
import pytest
import zmq
from design_settings import DESIGNS

import yoked

from helpers import (
    TASK_NAMES,
    assert_same_decisions,
    get_error_message,
    read_journal_rows,
    run_command,
    simulate_records,
    start_command,
    start_remote_task,
    wait_for_exit,
)

HELLO = {"type": "hello", "protocol": 1, "name": "test"}
MALFORMED_FRAMES = [
    b"",
    b"\xff",
    b"[]",
    b"null",
    b'{"type": "action"}',
    b"[" * 50_000,
    b" " * 70_000,
]
TORN_LINE = '{"player":"zmq","tri'


class RoundRobinPlayer(yoked.Player):
    def act(self, observation):
        return observation.trial % 4


def send_request(socket, request):
    socket.send(request if isinstance(request, bytes) else json.dumps(request).encode())
    return socket.recv_json()


def make_action_request(welcome, sequence_number, action):
    return {"type": "action", "token": welcome["token"], "seq": sequence_number, "action": action}


def send_action(socket, welcome, sequence_number, action):
    return send_request(socket, make_action_request(welcome, sequence_number, action))


@pytest.mark.parametrize("player", ["thompson", "model:kalman+EDP", "rnn"])
def test_remote_agent_gives_the_records_of_an_in_process_agent(player, tmp_path):
    options = ["--episodes", 3, "--seed", 5, "--set", "trials=40", "--id", "a", "--group", "g"]
    server, address = start_remote_task("restless", tmp_path / "remote", *options)
    assert "3" in run_command("agent", player, "--connect", address, "--seed", 5)
    assert wait_for_exit(server).returncode == 0
    run_command("run", "restless", "--player", player, *options, "--out", tmp_path / "local")
    remote_records = yoked.load(tmp_path / "remote").drop(columns="kind")
    local_records = yoked.load(tmp_path / "local")
    pd.testing.assert_frame_equal(remote_records, local_records[remote_records.columns])


@pytest.mark.parametrize("task_name", TASK_NAMES[1:])
def test_each_task_gives_the_same_decisions_remotely(task_name, tmp_path):
    server, address = start_remote_task(task_name, tmp_path / "remote", "--seed", 0)
    yoked.agent("random", connect=address, seed=0)
    assert wait_for_exit(server).returncode == 0
    assert_same_decisions(
        yoked.load(tmp_path / "remote"), simulate_records(tmp_path / "local", task_name)
    )


@pytest.mark.parametrize("design_name", ["pairs", "walk"])
def test_remote_agent_receives_offers_sides_and_safe_arms(design_name, tmp_path):
    task_name, settings = DESIGNS[design_name]
    options = [f"--set={name}={value}" for name, value in settings.items()]
    server, address = start_remote_task(task_name, tmp_path / "remote", "--seed", 0, *options)
    yoked.agent("ucb", connect=address, seed=0)
    assert wait_for_exit(server).returncode == 0
    local_records = simulate_records(tmp_path / "local", task_name, "ucb", settings=settings)
    assert_same_decisions(yoked.load(tmp_path / "remote"), local_records)


def test_invalid_and_duplicate_requests_change_no_state(connect, tmp_path):
    server, address = start_remote_task("restless", tmp_path, "--set", "trials=2")
    socket = connect(address)
    assert "protocol 1" in send_request(socket, {**HELLO, "protocol": 2})["message"]
    welcome = send_request(socket, HELLO)
    assert send_request(socket, HELLO) == welcome
    assert "already playing" in send_request(connect(address), HELLO)["message"]

    valid_request = make_action_request(welcome, 0, 2)
    invalid_requests = [
        {"type": "unknown"},
        {**valid_request, "seq": 1},
        {**valid_request, "token": "wrong"},
    ]
    invalid_requests += [
        {**valid_request, "action": action} for action in (4, -2, True, 1.5, "1", None, 10**30)
    ]
    for request in MALFORMED_FRAMES + invalid_requests:
        assert send_request(socket, request)["type"] == "error", request
    assert read_journal_rows(tmp_path) == []

    reply = send_request(socket, valid_request)
    assert send_request(socket, valid_request) == reply
    assert send_request(socket, {**valid_request, "action": 0}) == reply
    assert reply["seq"] == 1
    assert reply["outcome"]["action"] == 2
    assert reply["legal"] == [0, 1, 2, 3]
    assert send_action(socket, welcome, 1, 0)["type"] == "end"
    assert wait_for_exit(server).returncode == 0
    assert yoked.load(tmp_path)["action"].tolist() == [2, 0]


def test_replies_are_independent_of_the_seed_and_of_unchosen_payoffs(connect, tmp_path):
    def collect_replies(unchosen_payoff, seed):
        schedule_path = tmp_path / f"{seed}.csv"
        schedule_path.write_text(f"a,b\n40,{unchosen_payoff}\n41,{unchosen_payoff}\n")
        server, address = start_remote_task(
            "restless", tmp_path / str(seed), "--schedule", schedule_path, "--seed", seed
        )
        socket = connect(address)
        welcome = send_request(socket, HELLO)
        replies = [send_action(socket, welcome, sequence_number, 0) for sequence_number in (0, 1)]
        assert wait_for_exit(server).returncode == 0
        return [{**welcome, "token": ""}, *replies]

    assert collect_replies(20, seed=1) == collect_replies(90, seed=2)


def test_agent_timeout_is_an_error_and_not_a_miss(connect, tmp_path):
    server, address = start_remote_task("restless", tmp_path, "--timeout", 10)
    socket = connect(address)
    welcome = send_request(socket, HELLO)
    send_action(socket, welcome, 0, 1)
    send_action(socket, welcome, 1, 9)
    assert "action must be one of" in get_error_message(wait_for_exit(server))
    assert yoked.load(tmp_path)["action"].tolist() == [1]


def test_session_without_an_agent_can_be_restarted(tmp_path):
    for _ in range(2):
        server, _ = start_remote_task("restless", tmp_path, "--timeout", 0.1)
        assert "no agent" in get_error_message(wait_for_exit(server))


def test_killed_server_has_saved_each_outcome_that_it_sent(connect, tmp_path):
    """Each kill occurs while an action is in flight, and one leaves a torn line."""
    output_directory = tmp_path / "killed"
    received_rewards = {}
    options = ["--seed", 1, "--set", "trials=30"]
    for action_count in (1, 7, 0, 5):
        server, address = start_remote_task("restless", output_directory, *options)
        options = ["--resume"]
        socket = connect(address)
        welcome = send_request(socket, HELLO)
        assert len(welcome["history"]) == welcome["seq"] >= len(received_rewards)
        reply = welcome
        for sequence_number in range(welcome["seq"], welcome["seq"] + action_count):
            reply = send_action(socket, welcome, sequence_number, sequence_number % 4)
            received_rewards[sequence_number] = reply["outcome"]["reward"]
        socket.send_json(make_action_request(welcome, reply["seq"], reply["seq"] % 4))
        server.kill()
        wait_for_exit(server)
        saved_rewards = dict(enumerate(yoked.load(output_directory)["reward"]))
        assert received_rewards.items() <= saved_rewards.items()
        if action_count == 7:
            with next(output_directory.glob("*.jsonl")).open("a") as journal_file:
                journal_file.write(TORN_LINE)

    server, address = start_remote_task("restless", output_directory, "--resume")
    yoked.agent(RoundRobinPlayer(), connect=address)
    assert wait_for_exit(server).returncode == 0
    expected_records = simulate_records(
        tmp_path / "uninterrupted", "restless", RoundRobinPlayer(), seed=1, settings={"trials": 30}
    )
    assert_same_decisions(yoked.load(output_directory), expected_records)
    assert next(output_directory.glob("*.torn")).read_text().startswith(TORN_LINE)


def test_journal_rejects_overwriting_concurrent_use_and_changed_options(connect, tmp_path):
    def assert_run_fails(message, **options):
        with pytest.raises(yoked.YokedError, match=message):
            yoked.run("restless", player="zmq", out=tmp_path, bind="tcp://127.0.0.1:*", **options)

    assert_run_fails("no session to resume", resume=True)
    server, address = start_remote_task("restless", tmp_path, "--seed", 1)
    socket = connect(address)
    welcome = send_request(socket, HELLO)
    send_action(socket, welcome, 0, 1)
    assert_run_fails("in use", resume=True)
    server.kill()
    wait_for_exit(server)

    (journal_path,) = tmp_path.glob("*.jsonl")
    original_content = journal_path.read_bytes()
    assert_run_fails("never overwritten")
    assert_run_fails("seed=1", resume=True, seed=2)
    assert_run_fails("arms=4", resume=True, settings={"arms": 3})
    assert journal_path.read_bytes() == original_content
    journal_path.write_bytes(original_content.replace(b'"action":1', b'"action":2'))
    assert_run_fails("damaged", resume=True)


@pytest.mark.parametrize(
    ("reply", "timeout", "expected_message"),
    [
        (b"nonsense", 60, "protocol"),
        (b"[]", 60, "protocol"),
        (b'{"type": "welcome"}', 60, "protocol"),
        (None, 1, "did not answer"),
    ],
)
def test_agent_reports_a_malformed_or_missing_reply(reply, timeout, expected_message):
    with zmq.Context() as context, context.socket(zmq.REP) as mock_socket:
        mock_socket.linger = 0
        mock_socket.rcvtimeo = 120_000
        port = mock_socket.bind_to_random_port("tcp://127.0.0.1")

        def serve_request():
            mock_socket.recv()
            if reply is not None:
                mock_socket.send(reply)

        server_thread = threading.Thread(target=serve_request)
        server_thread.start()
        agent_process = start_command(
            "agent", "random", "--connect", f"tcp://127.0.0.1:{port}", "--timeout", timeout
        )
        assert expected_message in get_error_message(wait_for_exit(agent_process))
        server_thread.join()


def test_encrypted_server_accepts_only_the_matching_agent_key(tmp_path):
    valid_keys = tmp_path / "valid"
    other_keys = tmp_path / "other"
    for key_directory in (valid_keys, other_keys):
        run_command("keys", key_directory)
    (other_keys / "task.key").write_bytes((valid_keys / "task.key").read_bytes())
    server, address = start_remote_task(
        "restless", tmp_path, "--keys", valid_keys, "--set", "trials=3"
    )
    for key_directory in (None, other_keys):
        with pytest.raises(yoked.YokedError, match="did not answer"):
            yoked.agent("random", connect=address, keys=key_directory, timeout=0.5)
    assert yoked.agent("random", connect=address, keys=valid_keys) == 1
    assert wait_for_exit(server).returncode == 0


def test_wildcard_address_requires_keys(tmp_path):
    with pytest.raises(yoked.YokedError, match="needs `keys`"):
        yoked.run("restless", player="zmq", bind="tcp://*:*", timeout=0.01, out=tmp_path)
