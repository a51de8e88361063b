"""The report of how an import interpreted its input."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from yoked.core.errors import format_list
from yoked.data.grouping import Groups
from yoked.data.importing.choices import ChoiceCoding
from yoked.data.importing.input_log import InputLog, RowKind
from yoked.data.schema import EPISODE_COLUMNS, PLAYER_COLUMNS
from yoked.experiment.task import Task


@dataclass(frozen=True)
class RecordStatistics:
    """The counts and ranges by which a user can verify an import."""

    player_counts: Mapping[str, int]
    """By group, in order of first appearance."""
    episode_count: int
    min_trial_count: int
    max_trial_count: int
    miss_count: int
    reward_range: tuple[float, float] | None
    """The minimum and maximum over answered decisions, or None if there are none."""

    @classmethod
    def from_records(cls, records: pd.DataFrame) -> Self:
        episodes = Groups(records, EPISODE_COLUMNS)
        trial_counts = episodes.reduce(np.maximum, records["trial"].to_numpy()) + 1
        players = records[PLAYER_COLUMNS].take(episodes.first_rows).drop_duplicates()
        rewards = records["reward"].to_numpy()[~records["missed"].to_numpy()]
        return cls(
            player_counts=Counter(players["group"]),
            episode_count=len(trial_counts),
            min_trial_count=int(trial_counts.min()),
            max_trial_count=int(trial_counts.max()),
            miss_count=len(records) - len(rewards),
            reward_range=(rewards.min(), rewards.max()) if len(rewards) else None,
        )

    def format_entries(self) -> dict[str, str]:
        players = ", ".join(f"{count} in {group}" for group, count in self.player_counts.items())
        lengths = str(self.min_trial_count)
        if self.max_trial_count != self.min_trial_count:
            lengths += f" to {self.max_trial_count}"
        trials = f"{self.episode_count} episodes of {lengths}, with {self.miss_count} missed in all"
        rewards = "none"
        if self.reward_range is not None:
            min_reward, max_reward = self.reward_range
            rewards = f"{min_reward:g} to {max_reward:g}"
        return {"players": players, "trials": trials, "rewards": rewards}


@dataclass(frozen=True)
class ConditionReport:
    """How the rows of one condition were read, or all rows if `condition` is empty."""

    condition: str
    task: Task
    choice_coding: ChoiceCoding | None
    time_unit: str | None
    notes: Mapping[str, str]
    """The importer's additional lines, by topic."""

    def format_entries(self) -> dict[str, str]:
        overrides = self.task.model_dump(exclude_defaults=True)
        settings = " ".join(f"{name}={value}".replace(" ", "") for name, value in overrides.items())
        entries = {format_topic("task", self.condition): f"{self.task.name} {settings}"}
        if self.choice_coding is not None:
            entries["choices"] = format_coding(self.choice_coding)
        if self.time_unit is not None:
            entries["response times"] = f"in {self.time_unit}"
        entries.update(self.notes)
        return entries


@dataclass(frozen=True)
class RowReport:
    """What became of each row, file and player of the input."""

    imported_row_count: int
    log: InputLog
    notes: Mapping[str, str] = field(default_factory=dict)

    def format_entries(self) -> dict[str, str]:
        dropped_counts = self.log.dropped_row_counts
        terms = [f"{self.imported_row_count} imported"]
        terms += [f"{dropped_counts[kind]} {kind}" for kind in RowKind if dropped_counts[kind]]
        entries = {"rows": f"{self.log.read_row_count} read = {' + '.join(terms)}", **self.notes}
        items_by_topic: dict[str, list[str]] = {}
        for topic, item in self.log.warnings:
            items_by_topic.setdefault(topic, []).append(item)
        for topic, items in items_by_topic.items():
            entries[topic] = format_list(items, limit=len(items))
        return entries


@dataclass(frozen=True)
class ImportReport:
    statistics: RecordStatistics
    columns_by_key: Mapping[str, Sequence[str]] | None = None
    """None for records that yoked exported, which need no mapping."""
    conditions: Sequence[ConditionReport] = ()
    rows: RowReport | None = None
    """None for yoked's Parquet files, which are loaded whole."""
    completion: str | None = None
    """A description of any unfinished sessions."""

    def format_entries(self) -> dict[str, str]:
        """Return the text by topic. The topics are stored as keys of a record file's metadata."""
        entries = {}
        if self.columns_by_key is None:
            entries["layout"] = "yoked's own"
        else:
            entries["columns"] = "; ".join(
                f"{key}={','.join(names)}" for key, names in self.columns_by_key.items()
            )
        entries.update(self.statistics.format_entries())
        for condition_report in self.conditions:
            entries.update(condition_report.format_entries())
        if self.rows is not None:
            entries.update(self.rows.format_entries())
        if self.completion:
            entries["completion"] = self.completion
        return entries

    @property
    def warning_topics(self) -> set[str]:
        return {topic for topic, _ in self.rows.log.warnings} if self.rows else set()


def format_topic(topic: str, condition: str) -> str:
    return f"{topic} {condition}".strip()


def format_coding(coding: ChoiceCoding) -> str:
    text = format_list(coding.labels)
    if coding.miss_values:
        text += f" (no answer: {format_list(map(repr, coding.miss_values))})"
    return text
