"""Yoked play: an agent plays the schedules of recorded players, called the source players."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.schema import MISS, PLAYER_COLUMNS, UNIT_COLUMNS
from yoked.experiment.loop import flatten_columns
from yoked.experiment.plan import Plan
from yoked.experiment.player import Player
from yoked.experiment.randomness import RandomStreams, derive_seed, derive_task_seed, draw_episodes
from yoked.experiment.replay import group_by_task
from yoked.experiment.simulation import play_batch
from yoked.experiment.task import Arrays, Bools, Ints, Observation, Outcome, Task, World


class Misses(NamedTuple):
    """The misses of one recorded episode."""

    trials: Bools
    """Whether all decisions of each trial were missed, shape (trial_count,)."""
    decisions: Bools
    """Shape (decision_count,)."""


class MissReplayingPlayer(Player):
    """Wraps `player` and misses the trials that a source player missed, to keep sums comparable.

    Parameters
    ----------
    misses
        For each episode of the batch, the result of `find_misses`.
    """

    def __init__(self, player: Player, misses: list[Misses]) -> None:
        self._player = player
        self._misses = misses

    def start(self, task: Task, random: RandomStreams) -> None:
        self._player.start(task, random)
        self._decision_index = 0
        # With arms, all players take the same sequence of decisions, whatever they choose.
        self._is_by_decision = task.has_arms
        masks = [misses.decisions if task.has_arms else misses.trials for misses in self._misses]
        # The additional last column is false, and stands for all later indices.
        self._is_missed = np.zeros((len(masks), max(map(len, masks)) + 1), bool)
        for episode_index, is_missed in enumerate(masks):
            self._is_missed[episode_index, : len(is_missed)] = is_missed

    def act(self, observation: Observation) -> Ints:
        last_index = self._is_missed.shape[1] - 1
        if self._is_by_decision:
            is_missed = self._is_missed[:, min(self._decision_index, last_index)]
        else:
            trial = observation.trial.clip(max=last_index)
            is_missed = self._is_missed[np.arange(len(trial)), trial] & (observation.step == 0)
        self._decision_index += 1
        return np.where(is_missed, MISS, self._player.act(observation))

    def observe(self, outcome: Outcome) -> None:
        self._player.observe(outcome)

    def finish(self) -> None:
        self._player.finish()

    def get_record_columns(self) -> Arrays:
        return self._player.get_record_columns()


def find_misses(episode_records: pd.DataFrame) -> Misses:
    missed_trials = episode_records.groupby("trial")["missed"].all()
    return Misses(missed_trials.to_numpy(), episode_records["missed"].to_numpy())


class _YokedEpisode(NamedTuple):
    """One source episode, as played by one partner of its player."""

    source_records: pd.DataFrame
    world: World
    copy_index: int
    """The partner's index among those of the same source player."""
    partner_index: int
    """The partner's index in the run. It is the same in all its episodes, so that the same network
    plays them all."""


def play_yoked_episodes(records: pd.DataFrame, agent: Player, plan: Plan) -> pd.DataFrame:
    """Return the records of `plan.episode_count` partners for each player in `records`.

    A partner plays all episodes of its source player, whom the `yoked_` columns identify.
    """
    batch_records = [
        _play_yoked_batch(episodes, agent, replace(plan, task=task))
        for task, episodes in _collect_episodes(records, plan).items()
    ]
    yoked_records = pd.concat(batch_records)
    yoked_records = yoked_records.sort_values(["partner", "condition", "episode"], kind="stable")
    return yoked_records.drop(columns="partner").reset_index(drop=True)


def _collect_episodes(records: pd.DataFrame, plan: Plan) -> dict[Task, list[_YokedEpisode]]:
    """Return the episodes to play, by task. Episodes of different lengths have different tasks."""
    source_indices = records.groupby(PLAYER_COLUMNS, sort=False).ngroup()
    episodes: dict[Task, list[_YokedEpisode]] = defaultdict(list)
    for full_task, _, task_records in group_by_task(records.assign(source_index=source_indices)):
        for labels, source_records in task_records.groupby([*UNIT_COLUMNS, "episode"], sort=False):
            task = full_task.with_recorded_length(source_records)
            world = _reconstruct_world(task, source_records, derive_seed(plan.seed, labels))
            first_partner_index = int(source_records["source_index"].iloc[0]) * plan.episode_count
            episodes[task] += [
                _YokedEpisode(source_records, world, copy_index, first_partner_index + copy_index)
                for copy_index in range(plan.episode_count)
            ]
    return episodes


def _reconstruct_world(task: Task, source_records: pd.DataFrame, seed: int) -> World:
    world = task.reconstruct_world(source_records, draw_episodes(task, seed, range(1)))
    if world is None:
        raise YokedError(
            f"the records of player {source_records['player'].iloc[0]!r} lack the outcomes of the "
            "unchosen actions, so nobody can play their schedule; "
            "`yoked shadow` needs only the choices"
        )
    return world


def _play_yoked_batch(episodes: list[_YokedEpisode], agent: Player, plan: Plan) -> pd.DataFrame:
    world = {
        name: np.concatenate([episode.world[name] for episode in episodes])
        for name in episodes[0].world
    }
    partner_indices = np.array([episode.partner_index for episode in episodes])
    seed = derive_task_seed(plan.seed, plan.task)
    random = RandomStreams(seed, range(len(episodes)), partner_indices)
    misses = [find_misses(episode.source_records) for episode in episodes]
    columns = play_batch(plan.task, world, MissReplayingPlayer(agent, misses), random)
    batch_indices = columns.pop("episode")
    label_table = _make_label_table(episodes, agent, plan)
    return label_table.take(batch_indices).assign(**flatten_columns(columns))


def _make_label_table(episodes: list[_YokedEpisode], agent: Player, plan: Plan) -> pd.DataFrame:
    """Return the label columns and the sort key `partner`, with one row per episode."""
    first_rows = [episode.source_records.iloc[:1] for episode in episodes]
    sources = pd.concat(first_rows, ignore_index=True)
    source_ids = sources["player"].astype(str)
    if sources["group"].nunique() > 1:
        source_ids = sources["group"].astype(str) + "~" + source_ids

    episode_labels = []
    for episode, source_id, number in zip(episodes, source_ids, sources["episode"], strict=True):
        player_id = f"{plan.id}~{source_id}"
        if plan.episode_count > 1:
            player_id += f"-{episode.copy_index + 1}"
        episode_labels.append(plan.make_labels(agent, player_id, episode.partner_index, number))

    table = pd.DataFrame([labels.to_columns() for labels in episode_labels])
    table = table.assign(**plan.make_shared_columns(agent.player_type))
    table["condition"] = sources["condition"]
    table["settings"] = sources["settings"]
    for name in PLAYER_COLUMNS:
        table[f"yoked_{name}"] = sources[name].astype(str)
    table["partner"] = [episode.partner_index for episode in episodes]
    return table
