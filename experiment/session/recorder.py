"""The recording of a plan: each decision is in the journal before the player sees its outcome."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from yoked.core.errors import YokedError
from yoked.data.schema import MISS
from yoked.data.storage.journal import Journal
from yoked.experiment.loop import EpisodeBatch, RecordCallback, flatten_columns, play_episodes
from yoked.experiment.plan import Plan
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Arrays, Bools, Task, World, select_episodes
from yoked.experiment.tasks import parse_recorded_task

MAX_LIVE_EPISODES = 10_000


class _StoredProgress(NamedTuple):
    actions: list[list[int]]
    """The stored actions of each episode."""
    finished_count: int


class LiveEpisode(NamedTuple):
    """The arguments of `play_episodes` for one episode of a live session."""

    world: World
    random: RandomStreams
    append_row: RecordCallback
    stored_actions: list[int]


class SessionRecorder:
    """A plan and the journal that records it.

    Parameters
    ----------
    player_type
        The value of the `kind` column.

    Attributes
    ----------
    finished_count
        The number of finished episodes, including those from before a resume.
    """

    def __init__(self, plan: Plan, player_type: str, journal: Journal) -> None:
        if plan.episode_count > MAX_LIVE_EPISODES:
            raise YokedError(f"a live session has at most {MAX_LIVE_EPISODES:,} episodes")
        self.plan = plan
        self.journal = journal
        self._world = plan.make_world(range(plan.episode_count))
        self._header = _make_header(plan, player_type, self._world)
        progress = _read_progress(plan, journal)
        self._stored_actions = progress.actions
        self.finished_count = progress.finished_count

    @property
    def is_complete(self) -> bool:
        return self.finished_count == self.plan.episode_count

    def write_header(self) -> None:
        """Store the plan with its whole schedule, or log the resume of an unfinished journal."""
        if not self.is_complete:
            self.journal.write_header(self._header)

    def record_episodes(self, player: Player, stop_index: int) -> None:
        """Let `player` play the unfinished episodes, up to but excluding `stop_index`."""
        player.log_event = self.journal.log_event
        for episode in self.iterate_episodes(player, stop_index):
            play_episodes(
                self.plan.task,
                episode.world,
                player,
                episode.random,
                episode.append_row,
                episode.stored_actions,
            )

    def iterate_episodes(self, agent: Player | None, stop_index: int) -> Iterator[LiveEpisode]:
        """Yield each unfinished episode before `stop_index`, which the caller must play to its end.

        `agent` is None for a person.
        """
        for episode_index in range(self.finished_count, stop_index):
            yield LiveEpisode(
                world=select_episodes(self._world, slice(episode_index, episode_index + 1)),
                random=self.plan.make_streams(range(episode_index, episode_index + 1)),
                append_row=partial(self._append_row, agent, episode_index),
                stored_actions=self._stored_actions[episode_index],
            )
            self.finished_count += 1

    def _append_row(
        self, agent: Player | None, episode_index: int, columns: Arrays, is_running: Bools
    ) -> None:
        labels = self.plan.label_episode(agent, episode_index).to_columns()
        decision = {name: values.item() for name, values in flatten_columns(columns).items()}
        self.journal.append_decision(labels | decision)


def read_stored_plan(header: Mapping[str, Any]) -> Plan:
    """Return the plan in a journal's `header`, with the stored schedule as its world."""
    shared_columns = header["shared"]
    task = parse_recorded_task(shared_columns["task"], shared_columns["settings"])
    world = _parse_world(header["world"], task, header["episodes"])
    return Plan(
        task=task,
        make_world=lambda episodes: select_episodes(world, np.array(episodes)),
        group=shared_columns["group"],
        condition=shared_columns["condition"],
        seed=header["seed"],
        episode_count=header["episodes"],
        id=header["id"],
        individual=header["individual"],
        has_one_player=header["one_player"],
        metadata=header["about"],
    )


def _make_header(plan: Plan, player_type: str, world: World) -> dict[str, Any]:
    return {
        "seed": plan.seed,
        "episodes": plan.episode_count,
        "id": plan.id,
        "individual": plan.individual,
        "one_player": plan.has_one_player,
        "about": plan.metadata,
        "shared": plan.make_shared_columns(player_type),
        "versions": {"python": platform.python_version(), "numpy": np.__version__},
        "world": {name: values.tolist() for name, values in world.items()},
    }


def _parse_world(stored_world: Mapping[str, Any], task: Task, episode_count: int) -> World:
    example_world = task.draw(np.random.default_rng(0), 1)
    expected_shapes = {
        name: (episode_count, *values.shape[1:]) for name, values in example_world.items()
    }
    with suppress(ValueError, LookupError):
        world = {name: np.array(values) for name, values in stored_world.items()}
        # A schedule from a file has payoffs without means.
        has_all_entries = expected_shapes.keys() - world.keys() <= {"means"}
        has_valid_arrays = all(
            values.shape == expected_shapes[name] and values.dtype.kind in "bif"
            for name, values in world.items()
        )
        if has_all_entries and has_valid_arrays:
            return world
    raise YokedError("the session's journal is damaged: its schedule does not match its task")


def _read_progress(plan: Plan, journal: Journal) -> _StoredProgress:
    """Return the actions in `journal`, after validating them by replaying them on `plan`."""
    rows = iter(journal.initial_contents.rows)
    actions: list[list[int]] = [[] for _ in range(plan.episode_count)]
    for episode_index, episode_actions in enumerate(actions):
        batch = EpisodeBatch(plan.task, plan.make_world(range(episode_index, episode_index + 1)))
        while batch.running_count:
            row = next(rows, None)
            if row is None:
                return _StoredProgress(actions, episode_index)
            observation = batch.observe()
            action = row.get("action")
            if (
                row.get("trial") != observation.trial.item()
                or row.get("step") != observation.step.item()
                or type(action) is not int
                or not MISS <= action < plan.task.actions
                or batch.step(np.array([action])).reward.item() != row.get("reward")
            ):
                raise YokedError(
                    f"{journal.path} is damaged: trial {observation.trial[0]} of episode "
                    f"{episode_index} does not match its schedule"
                )
            episode_actions.append(action)
    return _StoredProgress(actions, plan.episode_count)
