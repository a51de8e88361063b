"""Selecting the payoff process that imported bandit records are stored with."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.grouping import Groups
from yoked.data.schema import MISS, UNIT_COLUMNS
from yoked.experiment.importers.report import format_topic
from yoked.experiment.process import (
    MAX_ESTIMATION_PAYOFFS,
    MAX_ESTIMATION_TRIALS,
    PayoffSeries,
    describe_process,
    select_process,
)
from yoked.experiment.task import Floats
from yoked.experiment.tasks.arms import Arms

_STRATUM_COLUMNS = ["group", "condition"]
_MAX_STRATUM_COUNT = 8
_MAX_VARYING_FRACTION = 0.05


class ProcessAssignment(NamedTuple):
    settings: pd.Categorical[str]
    """The task settings of each row as JSON, shape (row_count,)."""
    notes: dict[str, str]
    """A description of each process in use, by report topic."""


def assign_processes(
    records: pd.DataFrame, task: Arms, provided_settings: Collection[str], condition: str
) -> ProcessAssignment:
    """Assign one pooled process to all rows, except to strata whose rewards contradict it.

    A stratum is a combination of group and condition.

    Parameters
    ----------
    provided_settings
        The names of the settings that the user provided, which are never estimated.
    condition
        The condition that all `records` belong to if it is imported separately, or else "".
    """
    _check_safe_arms(records, task)
    inferred_values = {
        name: value
        for name, value in task.infer_process(records).items()
        if name not in provided_settings
    }
    fixed_settings = [*provided_settings, *inferred_values]
    inferred_task = task.with_process(inferred_values) if inferred_values else task
    pooled_task = select_process(inferred_task, _sample_rewards(records, task), fixed_settings)
    strata = Groups(records, _STRATUM_COLUMNS)
    stratum_tasks = [pooled_task] * len(strata.first_rows)
    if 1 < len(stratum_tasks) <= _MAX_STRATUM_COUNT:
        for index in range(len(stratum_tasks)):
            rewards = _sample_rewards(records[strata.group_indices == index], task)
            stratum_tasks[index] = select_process(pooled_task, rewards, fixed_settings)

    notes = {}
    if pooled_task in stratum_tasks:
        notes[format_topic("process", condition)] = describe_process(pooled_task, task)
    for stratum_task, first_row in zip(stratum_tasks, strata.first_rows, strict=True):
        if stratum_task != pooled_task:
            label = "/".join(filter(None, records[_STRATUM_COLUMNS].iloc[first_row]))
            notes[f"process {label}"] = describe_process(stratum_task, task)
    settings = pd.Categorical([stratum_task.model_dump_json() for stratum_task in stratum_tasks])
    return ProcessAssignment(settings.take(strata.group_indices), notes)


def _read_chosen_noise_ratios(records: pd.DataFrame, task: Arms) -> Floats:
    """Return the noise ratio of each row's arm, shape (row_count,); undefined for a miss."""
    if not task.has_unequal_noise:
        return np.ones(len(records))
    noise_ratios = task.compute_noise_ratios(task.read_observation(records))
    return np.asarray(noise_ratios[np.arange(len(records)), records["action"]])


def _check_safe_arms(records: pd.DataFrame, task: Arms) -> None:
    """Raise if the rewards of an arm without noise or drift vary within an episode."""
    if not task.has_unequal_noise or task.process.drift_sd:
        return
    is_safe = (_read_chosen_noise_ratios(records, task) == 0) & (records["action"] != MISS)
    series = records[is_safe].groupby([*UNIT_COLUMNS, "episode", "action"], observed=True)
    is_varying = series["reward"].nunique() > 1
    if is_varying.mean() > _MAX_VARYING_FRACTION:
        raise YokedError(
            f"a safe arm's rewards vary within an episode in {is_varying.sum()} of "
            f"{len(is_varying)} cases; check which arms are safe, --choices and --column episode="
        )


def _sample_rewards(records: pd.DataFrame, task: Arms) -> PayoffSeries:
    """Return the rewards of evenly spaced episodes, with NaN where an arm was not chosen."""
    episode_indices = Groups(records, [*UNIT_COLUMNS, "episode"]).group_indices.astype(np.int64)
    trials = records["trial"].to_numpy()
    actions = records["action"].to_numpy()
    is_usable = (actions != MISS) & (trials < MAX_ESTIMATION_TRIALS)
    stride = max(1, int(is_usable.sum()) // MAX_ESTIMATION_PAYOFFS)
    row_indices = np.flatnonzero(is_usable & (episode_indices % stride == 0))

    series_ids = episode_indices[row_indices] * task.arms + actions[row_indices]
    unique_ids, series_indices = np.unique(series_ids, return_inverse=True)
    rewards = np.full((len(unique_ids), trials[row_indices].max(initial=0) + 1), np.nan)
    rewards[series_indices, trials[row_indices]] = records["reward"].to_numpy()[row_indices]
    noise_ratios = np.empty(len(unique_ids))
    noise_ratios[series_indices] = _read_chosen_noise_ratios(records, task)[row_indices]
    return PayoffSeries(rewards, noise_ratios)
