"""One player's decisions, in the form that models read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.schema import MISS, UNIT_COLUMNS
from yoked.experiment.replay import group_by_task
from yoked.experiment.task import Bools, Floats, Ints, Observation, Task


class PlayerKey(NamedTuple):
    """The labels of one player in one condition."""

    player: str
    group: str
    condition: str
    individual: str

    @classmethod
    def from_row(cls, row: pd.Series[str]) -> Self:
        return cls(
            str(row["player"]), str(row["group"]), str(row["condition"]), str(row["individual"])
        )

    @property
    def unit(self) -> tuple[str, str, str]:
        """The values of `UNIT_COLUMNS`."""
        return self.group, self.player, self.condition

    def to_columns(self) -> dict[str, str]:
        """Return the labels under the names of their columns in records and tables."""
        return {
            "player": self.player,
            "group": self.group,
            "condition": self.condition,
            "individual": self.individual,
        }

    def to_json(self) -> list[str]:
        return [self.player, self.group, self.condition, self.individual]


@dataclass(frozen=True)
class Choices:
    """Arrays with one entry per decision, misses included, in temporal order."""

    task: Task
    observation: Observation
    action: Ints
    reward: Floats
    is_episode_start: Bools

    @classmethod
    def from_example(cls, task: Task) -> Self:
        """Return a single decision, for callers that need only the form of the data."""
        observation = task.example_observation
        action = observation.legal.argmax(axis=1)
        return cls(task, observation, action, np.zeros(1), np.ones(1, bool))

    def __len__(self) -> int:
        return len(self.action)

    def select(self, decisions: slice) -> Self:
        return type(self)(
            self.task,
            self.observation.select(decisions),
            self.action[decisions],
            self.reward[decisions],
            self.is_episode_start[decisions],
        )

    @cached_property
    def answered_indices(self) -> Ints:
        """The indices of the decisions that terms learn from: all but the misses."""
        return np.flatnonzero(self.action != MISS)

    @cached_property
    def is_forced(self) -> Bools:
        """Whether each decision has only one legal action."""
        return np.asarray(self.observation.legal.sum(axis=1) == 1)

    @cached_property
    def is_scored(self) -> Bools:
        """Whether each decision has a likelihood: it is neither a miss nor forced."""
        return np.asarray((self.action != MISS) & ~self.is_forced)

    @cached_property
    def scored_indices(self) -> Ints:
        """The indices of the decisions that have an entry in pointwise arrays."""
        return np.flatnonzero(self.is_scored)

    @cached_property
    def is_answer_scored(self) -> Bools:
        """Whether each answered decision is scored, shape (answered_count,)."""
        return self.is_scored[self.answered_indices]

    @cached_property
    def action_order(self) -> Ints:
        """The chosen action, then the alternatives; shape (answered_count, action_count)."""
        action_count = self.task.actions
        return (self.action[self.answered_indices, None] + np.arange(action_count)) % action_count


def split_choices_by_player(records: pd.DataFrame) -> Iterator[tuple[PlayerKey, Choices]]:
    """Yield the choices of each player and condition, in order of first appearance."""
    for _, player_records in records.groupby(UNIT_COLUMNS, sort=False):
        player_key = PlayerKey.from_row(player_records.iloc[0])
        tasks = [task for task, _, _ in group_by_task(player_records)]
        if len(tasks) > 1:
            raise YokedError(
                f"player {player_key.player!r} played under several task settings; "
                "record them as different conditions"
            )
        choices = Choices(
            task=tasks[0],
            observation=tasks[0].read_observation(player_records),
            action=player_records["action"].to_numpy(np.int64),
            reward=player_records["reward"].to_numpy(float),
            is_episode_start=np.diff(player_records["episode"], prepend=-1) != 0,
        )
        yield player_key, choices
