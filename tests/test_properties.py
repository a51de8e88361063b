"""Seeded property tests: any input gives a correct result or a YokedError."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import yoked
from yoked.agents.heuristics import RandomPlayer
from yoked.data.grouping import Groups
from yoked.experiment.randomness import RandomStreams, draw_episodes
from yoked.experiment.remote import protocol
from yoked.experiment.simulation import play_batch
from yoked.experiment.tasks import get_task_type

from helpers import TASK_NAMES, simulate_records

VALID_JOURNAL = (Path(__file__).parent / "formats/restless-session.jsonl").read_bytes()
VALID_CSV = b"id,group,trial,choice,reward,rt\na,x,1,1,40,0.5\na,x,2,4,60,0.4\nb,y,1,2,55,0.6\n"
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.text(max_size=3), children, max_size=3)
    ),
    max_leaves=4,
)
LABELS = st.text(
    st.characters(exclude_categories=["C", "Z"]) | st.sampled_from("=-'\",;"),
    min_size=1,
    max_size=6,
)
REPLACEMENTS = st.binary(max_size=3) | st.sampled_from([b",", b"\n", b'"', b"-", b"9e99", b"0"])


@st.composite
def corrupt_bytes(draw, content):
    """Replace one to three short ranges of `content`."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        length = draw(st.integers(0, 8))
        content = content[:start] + draw(REPLACEMENTS) + content[start + length :]
    return content


def play_randomly(task, seed, episode_indices):
    world = draw_episodes(task, seed, episode_indices)
    return play_batch(task, world, RandomPlayer(), RandomStreams(seed, episode_indices))


@given(st.sampled_from(TASK_NAMES), st.integers(0, 2**63 - 1), st.integers(0, 100))
def test_an_episode_is_independent_of_its_batch_and_monotonic_in_time(
    task_name, seed, episode_index
):
    task = get_task_type(task_name)().with_training_length(12)
    batch_columns = play_randomly(task, seed, range(episode_index, episode_index + 3))
    episode_columns = play_randomly(task, seed, range(episode_index, episode_index + 1))
    for column, values in episode_columns.items():
        np.testing.assert_array_equal(batch_columns[column][: len(values)], values)
    assert (np.diff(episode_columns["task_time"]) >= 0).all()
    assert (np.diff(1000 * episode_columns["trial"] + episode_columns["step"]) > 0).all()


@given(LABELS, LABELS, LABELS)
def test_any_labels_round_trip_through_csv(player_id, group, condition):
    with tempfile.TemporaryDirectory() as directory:
        records = simulate_records(
            directory,
            "bandit",
            id=player_id,
            group=group,
            condition=condition,
            settings={"horizon": 3},
        )
        path = yoked.export(records, format="csv", out=Path(directory, "records.csv"))
        pd.testing.assert_frame_equal(yoked.import_records(path), records, check_categorical=False)


@given(corrupt_bytes(VALID_CSV))
def test_a_corrupt_csv_is_read_or_rejected(content):
    with tempfile.TemporaryDirectory() as directory, suppress(yoked.YokedError):
        path = Path(directory, "study.csv")
        path.write_bytes(content)
        records = yoked.import_records(path, task="restless")
        assert records["action"].between(-1, 3).all()
        assert np.isfinite(yoked.summary(records)["reward"]).all()


def assert_journal_is_handled(content):
    """Assert that reading and resuming raise at most a YokedError, and keep all complete lines."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "restless-session.jsonl")
        path.write_bytes(content)
        with suppress(yoked.YokedError):
            yoked.summary(path)
        with suppress(yoked.YokedError):
            yoked.run(
                "restless",
                player="zmq",
                id="session",
                out=directory,
                resume=True,
                bind="tcp://127.0.0.1:*",
                timeout=0.001,
            )
        assert path.read_bytes().startswith(content.rpartition(b"\n")[0])


@given(corrupt_bytes(VALID_JOURNAL))
def test_a_corrupt_journal_is_read_or_rejected(content):
    assert_journal_is_handled(content)


@given(st.data(), JSON_VALUES)
def test_a_journal_with_any_replaced_value_is_read_or_rejected(data, value):
    entries = [json.loads(line) for line in VALID_JOURNAL.splitlines()]
    header = entries[0]
    target_entry = data.draw(st.sampled_from([*entries, header["shared"], header["about"]]))
    key = data.draw(st.sampled_from(list(target_entry)))
    target_entry[key] = value
    assert_journal_is_handled("".join(json.dumps(entry) + "\n" for entry in entries).encode())


@given(st.sampled_from(["type", "token", "seq", "action", "individual"]), JSON_VALUES, st.data())
def test_any_request_is_parsed_or_rejected(key, value, data):
    message = {"type": "action", "token": "t", "seq": 0, "action": 1, key: value}
    encoded_message = json.dumps(message).encode()
    for frame in (encoded_message, data.draw(corrupt_bytes(encoded_message))):
        with suppress(protocol.InvalidRequestError):
            request = protocol.parse_request([frame])
            assert type(request.seq) is int
            assert type(request.action) is int


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 2), st.integers(-9, 9)), min_size=1)
)
def test_groups_agree_with_pandas_groupby(rows):
    keys = ["player", "episode"]
    frame = pd.DataFrame(rows, columns=[*keys, "value"]).astype({"player": "category"})
    values = frame["value"].to_numpy()
    groups = Groups(frame, keys)
    pandas_groups = frame.groupby(keys, sort=False)
    assert groups.group_indices.tolist() == pandas_groups.ngroup().tolist()
    assert groups.first_rows.tolist() == pandas_groups.head(1).index.tolist()

    maxima = groups.broadcast(groups.reduce(np.maximum, values))
    assert maxima.tolist() == pandas_groups["value"].transform("max").tolist()

    positions = groups.compute_positions(groups.compute_order())
    assert positions.tolist() == pandas_groups.cumcount().tolist()

    sorted_frame = frame.assign(is_positive=values > 0).sort_values("value", kind="stable")
    expected_counts = sorted_frame.groupby(keys)["is_positive"].cumsum().sort_index()
    counts = groups.count_cumulatively(values > 0, groups.compute_order(values))
    assert counts.tolist() == expected_counts.tolist()
