"""Journals and training states of release 0.1.0 resume, and new ones keep their keys and values."""

import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import yoked

from pinned.snapshots import (
    RELEASED_DIRECTORY,
    SINGLE_TOLERANCE,
    Snapshots,
    assert_contains,
    assert_table_contains,
)

SNAPSHOTS = Snapshots("storage")
NETWORK_DIRECTORY = RELEASED_DIRECTORY / "network"
TRAINING_SETTINGS = {"units": 4, "updates": 6, "batch": 125, "trials": 4}
JOURNAL_SETTINGS = {
    "restless": {"trials": 5, "arms": 3},
    "bandit": {"horizon": 5},
    "novelty": {"trials": 5, "replace_prob": 0.5},
    "beads": {"trials": 3, "q": 0.7},
    "patch": {"preset": "constantino-short", "block_seconds": 30},
    "sampling": {"trials": 2},
}
VOLATILE_KEYS = {"time", "yoked_version", "format_version", "versions"}


class StatelessPlayer(yoked.Player):
    """The agent of the stored journals, whose action depends only on the observation."""

    def act(self, observation):
        actions = np.flatnonzero(observation.legal[0])
        index = -1 - observation.trial[0] - observation.step[0]
        return actions[[index % len(actions)]]


def run_remote_session(task, output_directory, **options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    with ThreadPoolExecutor() as executor:
        agent = executor.submit(yoked.agent, StatelessPlayer(), connect=address)
        yoked.run(task, player="zmq", id="remote", bind=address, out=output_directory, **options)
        agent.result()


def get_journal_path(task):
    return RELEASED_DIRECTORY / "journals" / f"{task}-remote.jsonl"


def read_journal(path):
    """Return the header and the decisions, with the values of `VOLATILE_KEYS` set to None."""
    header, *lines = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    header = {key: None if key in VOLATILE_KEYS else value for key, value in header.items()}
    header["shared"]["settings"] = json.loads(header["shared"]["settings"])
    return {"header": header, "decisions": [line for line in lines if "action" in line]}


def assert_same_network(actual_path, expected_path):
    actual = load_file(actual_path)
    for name, weights in load_file(expected_path).items():
        np.testing.assert_allclose(actual[name], weights, atol=SINGLE_TOLERANCE, err_msg=name)
    assert_table_contains(
        pd.read_csv(actual_path.with_suffix(".curve.csv")),
        pd.read_csv(expected_path.with_suffix(".curve.csv")),
        tolerance=1e-3,
    )


@pytest.mark.parametrize("task", JOURNAL_SETTINGS)
def test_stored_journal_opens_whole(task):
    SNAPSHOTS.assert_table(f"load/{task}", yoked.load(get_journal_path(task)))


@pytest.mark.parametrize("task", JOURNAL_SETTINGS)
def test_new_journal_has_the_stored_keys_and_values(task, tmp_path):
    stored_path = get_journal_path(task)
    run_remote_session(task, tmp_path, settings=JOURNAL_SETTINGS[task], episodes=2, seed=3)
    assert_contains(read_journal(tmp_path / stored_path.name), read_journal(stored_path))


@pytest.mark.parametrize("task", JOURNAL_SETTINGS)
def test_truncated_journal_resumes_to_the_unbroken_rows(task, tmp_path):
    stored_path = get_journal_path(task)
    # The header, the hello event and two decisions.
    lines = stored_path.read_bytes().splitlines(keepends=True)[:4]
    (tmp_path / stored_path.name).write_bytes(b"".join(lines))
    run_remote_session(task, tmp_path, resume=True)
    assert_table_contains(yoked.load(tmp_path), yoked.load(stored_path))


def test_stored_checkpoint_plays(tmp_path):
    player = f"rnn:{NETWORK_DIRECTORY / 'unbroken.safetensors'}"
    path = yoked.run("restless", player=player, settings={"trials": 30}, seed=1, out=tmp_path)
    SNAPSHOTS.assert_table("run/checkpoint", yoked.load(path), SINGLE_TOLERANCE)


def test_seeded_training_gives_the_stored_network(tmp_path):
    path = tmp_path / "new.safetensors"
    yoked.train("restless", settings=TRAINING_SETTINGS, seed=5, out=path)
    assert_same_network(path, NETWORK_DIRECTORY / "unbroken.safetensors")


def test_interrupted_training_resumes_to_the_unbroken_network(tmp_path):
    shutil.copy(NETWORK_DIRECTORY / "interrupted.training", tmp_path)
    path = tmp_path / "interrupted.safetensors"
    # A run that ignored the stored state would accept another seed, and reach the same weights.
    with pytest.raises(yoked.YokedError, match=r"interrupted\.training"):
        yoked.train("restless", settings=TRAINING_SETTINGS, seed=6, out=path)
    yoked.train("restless", settings=TRAINING_SETTINGS, seed=5, out=path)
    assert_same_network(path, NETWORK_DIRECTORY / "unbroken.safetensors")
    assert not (tmp_path / "interrupted.training").exists()


@pytest.mark.parametrize(
    ("task", "recipe"), [("restless", "paper"), ("bandit", "explorer"), ("patch", "explorer")]
)
def test_seeded_training_weights(task, recipe, tmp_path):
    path = tmp_path / "network.safetensors"
    settings = {"units": 4, "updates": 4, "batch": 4, "training_trials": 10, "learning_rate": 0.01}
    yoked.train(task, recipe=recipe, settings=settings, seed=5, out=path)
    weights = {name: array.tolist() for name, array in load_file(path).items()}
    SNAPSHOTS.assert_value(f"train/{task}/{recipe}", weights, SINGLE_TOLERANCE)
