"""The specification of a run: its episodes, and the labels and path of their records."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from yoked.core.errors import YokedError
from yoked.core.files import encode_file_name
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Task, World

MAX_EPISODES = 1_000_000


class EpisodeLabels(NamedTuple):
    """The values of the record columns that identify an episode."""

    player: str
    individual: str
    episode: int

    def to_columns(self) -> dict[str, str | int]:
        return {"player": self.player, "individual": self.individual, "episode": self.episode}


@dataclass(frozen=True)
class Plan:
    """The episodes of one task to play, and the labels to record them with."""

    task: Task
    make_world: Callable[[range], World]
    """Returns the world of the episodes with these indices."""
    seed: int
    episode_count: int
    id: str
    """The player's id, or the prefix of the ids if each episode has a separate player."""
    group: str
    condition: str = ""
    individual: str | None = None
    visit: int | None = None
    """The value of the `visit` column, which only a study with visits has."""
    has_one_player: bool = False
    """Whether all episodes belong to one player, as those of a participant do."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """The provenance that is stored with the records."""

    def __post_init__(self) -> None:
        if not 1 <= self.episode_count <= MAX_EPISODES:
            raise YokedError(
                f"episodes must be from 1 to {MAX_EPISODES:,}, not {self.episode_count}"
            )
        if not self.id.strip() or not self.group.strip():
            raise YokedError("the id and the group must not be empty")

    def get_player_id(self, episode_index: int) -> str:
        if self.has_one_player or self.episode_count == 1:
            return self.id
        digit_count = len(str(self.episode_count))
        return f"{self.id}-{episode_index + 1:0{digit_count}}"

    def label_episode(self, player: Player | None, episode_index: int) -> EpisodeLabels:
        """Return the labels of one episode of this plan. Call it after `player.start`."""
        player_id = self.get_player_id(episode_index)
        if self.has_one_player:
            return self.make_labels(player, player_id, player_index=0, episode=episode_index)
        return self.make_labels(player, player_id, player_index=episode_index, episode=0)

    def make_labels(
        self, player: Player | None, player_id: str, player_index: int, episode: int
    ) -> EpisodeLabels:
        """Return the labels of an episode that is recorded under `player_id`.

        The individual is that of the plan, or else that of `player`, or else `player_id`.
        """
        player_individual = player.get_individual(player_index) if player else None
        individual = self.individual or player_individual or player_id
        return EpisodeLabels(player_id, individual, episode)

    def make_shared_columns(self, player_type: str) -> dict[str, str | int]:
        """Return the record columns that are equal in all episodes."""
        columns: dict[str, str | int] = {
            "group": self.group,
            "condition": self.condition,
            "kind": player_type,
            "task": self.task.name,
            "settings": self.task.model_dump_json(),
        }
        if self.visit is not None:
            columns["visit"] = self.visit
        return columns

    def make_streams(self, episodes: range) -> RandomStreams:
        player_indices = np.zeros(len(episodes), int) if self.has_one_player else None
        return RandomStreams(self.seed, episodes, player_indices)


def make_records_path(
    directory: Path, task_name: str, player_id: str, condition: str, suffix: str
) -> Path:
    # Encoded names contain no "@", so different ids and conditions never share a file.
    condition_suffix = f"@{encode_file_name(condition)}" if condition else ""
    return directory / f"{task_name}-{encode_file_name(player_id)}{condition_suffix}{suffix}"
