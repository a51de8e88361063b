"""The allocation of schedules and block orders to participants."""

import numpy as np
import pytest

import yoked

from helpers import simulate_records
from study_files import FAST_SETTINGS, StudyDirectory, format_block, list_played_schedules


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    return StudyDirectory(tmp_path, monkeypatch)


def test_participants_cycle_through_orders_and_schedules(tmp_path):
    class TaskRecordingPlayer(yoked.Player):
        def __init__(self):
            self.task_names = []

        def act(self, observation):
            self.task_names.append(self.task.name)
            return np.zeros_like(observation.trial)

    for payoff in (20, 60):
        (tmp_path / f"{payoff}.csv").write_text(f"a,b\n{payoff},50\n")
    study_path = tmp_path / "study.toml"
    blocks = format_block(20, 60) + format_block(task="bandit")
    study_path.write_text(f"[counterbalance]\norders = [[1, 2], [2, 1]]\n{blocks}")
    design_cells = set()
    for participant_id in ("p07", "p08", "p09", "p10"):
        player = TaskRecordingPlayer()
        records = simulate_records(
            tmp_path / participant_id, None, player, config=study_path, id=participant_id
        )
        restless_reward = records.query("task == 'restless'")["reward"].item()
        design_cells.add((player.task_names[0], restless_reward))
    assert len(design_cells) == 4


@pytest.mark.parametrize(
    ("participant_id", "expected"), [("00", [20, 40]), ("01", [40, 60]), ("02", [60, 20])]
)
def test_conditions_get_different_schedules(participant_id, expected, study_directory):
    blocks = format_block(20, 40, 60, condition="a") + format_block(20, 40, 60, condition="b")
    records = study_directory.run_session(FAST_SETTINGS + blocks, id=participant_id)
    assert list_played_schedules(records) == expected


def test_block_with_one_schedule_has_priority(study_directory):
    blocks = format_block(20, 40, condition="a") + format_block(20, condition="b")
    records = study_directory.run_session(FAST_SETTINGS + blocks)
    assert list_played_schedules(records) == [40, 20]


@pytest.mark.parametrize("participant_id", ["00", "01"])
def test_overlapping_lists_are_allocated_without_repeats(participant_id, study_directory):
    payoffs_by_condition = {"a": (40, 20), "b": (60, 40), "c": (20, 40)}
    blocks = "".join(
        format_block(*payoffs, condition=condition)
        for condition, payoffs in payoffs_by_condition.items()
    )
    records = study_directory.run_session(FAST_SETTINGS + blocks, id=participant_id)
    assert sorted(list_played_schedules(records)) == [20, 40, 60]


@pytest.mark.parametrize("player", ["human", "ucb"])
def test_later_session_gets_unplayed_schedule(player, study_directory):
    study_text = FAST_SETTINGS + format_block(20, 40)
    study_directory.run_session(study_text, condition="drug", player=player)
    records = study_directory.run_session(study_text, condition="placebo", player=player)
    assert list_played_schedules(records) == [20, 40]
    with pytest.raises(yoked.YokedError, match="schedule twice"):
        study_directory.run_session(study_text, condition="washout", player=player)


@pytest.mark.parametrize(
    "blocks",
    [
        format_block(20) * 2,
        format_block(20, episodes=2),
        format_block(20, condition="a") + format_block(20),
    ],
)
def test_too_few_schedules_raise_unless_repeats_are_allowed(blocks, study_directory):
    with pytest.raises(yoked.YokedError, match="repeat_schedules = true"):
        study_directory.run_session(FAST_SETTINGS + blocks)
    with pytest.raises(yoked.YokedError, match="repeat_schedules = true"):
        yoked.study(study_directory.study_path)
    assert not list(study_directory.output_directory.glob("*.jsonl"))
    records = study_directory.run_session(f"repeat_schedules = true\n{FAST_SETTINGS}{blocks}")
    assert list_played_schedules(records) == [20, 20]


def test_repeated_seed_raises(study_directory):
    study_text = f"{FAST_SETTINGS}trials = 3\n{format_block()}"
    study_directory.run_session(study_text, condition="drug", seed=1)
    with pytest.raises(yoked.YokedError, match="give another `seed`"):
        study_directory.run_session(study_text, condition="placebo", seed=1)
