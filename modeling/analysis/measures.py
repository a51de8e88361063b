"""Measures of behaviour that need no fitted model."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from yoked.agents.solvers.base import make_solver_state
from yoked.agents.solvers.registry import compute_solver_measures, get_solver, has_solver
from yoked.data.loading import Records, load
from yoked.experiment.completion import find_unfinished_sessions
from yoked.experiment.replay import compute_episode_indices, group_by_task
from yoked.experiment.task import Bools, Floats, Task

_SCORE_COLUMNS = ("reward", "regret")
_MEASURE_PREFIX = "measure:"


class Ratio(NamedTuple):
    """A measure as ``numerator.sum() / denominator.sum()``. Both have shape (row_count,)."""

    numerator: Floats
    denominator: Floats

    @classmethod
    def from_valid_rows(cls, values: pd.Series[float], denominator: Floats) -> Self:
        """Include only the rows in which neither argument is NaN."""
        is_valid = values.notna().to_numpy() & ~np.isnan(denominator)
        return cls(np.where(is_valid, values, 0.0), np.where(is_valid, denominator, 0.0))


def find_forced_trials(task: Task, records: pd.DataFrame) -> Bools:
    """Return whether each row is a forced trial, which no measure includes, shape (row_count,).

    In a task with arms, that is every forced decision. Elsewhere a forced step, such as accepting
    the last offer in `sampling`, is measured with the free decisions of its trial.
    """
    is_forced = task.find_forced_decisions(records)
    if task.has_arms:
        return is_forced
    if task.is_timed:
        return np.zeros(len(records), bool)
    return ~_find_trials_with(~is_forced, records)


def _find_trials_with(is_selected: Bools, records: pd.DataFrame) -> Bools:
    """Return whether each row's trial has a row that `is_selected`, shape (row_count,)."""
    trial_indices = (records["step"].to_numpy() == 0).cumsum()
    return np.asarray(np.bincount(trial_indices, is_selected)[trial_indices] > 0)


def compute_action_regrets(task: Task, records: pd.DataFrame) -> Floats:
    """Return the regret of each action, shape (row_count, action_count); NaN where unknown."""
    if (regrets := task.compute_regrets(records)) is not None:
        return regrets
    if not has_solver(task):
        return np.full((len(records), task.actions), np.nan)
    state = make_solver_state(task.read_observation(records))
    action_values = get_solver(task).compute_values(state).q
    return np.asarray(action_values.max(axis=1, keepdims=True) - action_values)


def select_chosen_values(values: Floats, records: pd.DataFrame) -> Floats:
    """Return each row's value for its recorded action, and NaN for a miss.

    Parameters
    ----------
    values : ndarray, shape (row_count, action_count)
    """
    return np.where(records["missed"], np.nan, values[np.arange(len(records)), records["action"]])


def compute_agreement(policy: Floats, records: pd.DataFrame) -> Floats:
    """Return the probability of each recorded action under a greedy version of `policy`.

    Parameters
    ----------
    policy : ndarray, shape (row_count, action_count)
        Actions that tie for the highest probability share it equally.
    """
    is_most_probable = np.isclose(policy, policy.max(axis=1, keepdims=True))
    greedy_policy = is_most_probable / is_most_probable.sum(axis=1, keepdims=True)
    return select_chosen_values(greedy_policy, records)


def find_scored_decisions(records: pd.DataFrame) -> Bools:
    """Return whether each decision has a likelihood: it is answered, and not forced."""
    is_scored = ~records["missed"].to_numpy()
    for task, row_indices, task_records in group_by_task(records):
        is_scored[row_indices] &= ~task.find_forced_decisions(task_records)
    return is_scored


def compute_chance_probabilities(records: pd.DataFrame) -> Floats:
    """Return the probability of each row's choice, if all legal actions are equally probable."""
    probabilities = np.empty(len(records))
    for task, row_indices, task_records in group_by_task(records):
        probabilities[row_indices] = 1 / task.read_observation(task_records).legal.sum(axis=1)
    return probabilities


def add_measures(records: pd.DataFrame) -> pd.DataFrame:
    """Return `records` with the episode index `run`, `regret`, and the measures of their tasks.

    The column `is_forced` marks the forced trials. Their regret is 0, and their measures are NaN.
    """
    records = records.assign(run=compute_episode_indices(records))
    regrets = np.full(len(records), np.nan)
    is_forced = np.zeros(len(records), bool)
    measure_columns = {f"{_MEASURE_PREFIX}switch_rate": np.full(len(records), np.nan)}
    for task, row_indices, task_records in group_by_task(records):
        is_forced[row_indices] = find_forced_trials(task, task_records)
        regrets[row_indices] = _compute_decision_regrets(task, task_records, is_forced[row_indices])
        measures = task.measures(task_records) | compute_solver_measures(task, task_records)
        for name, values in measures.items():
            column = _MEASURE_PREFIX + name
            if column not in measure_columns:
                measure_columns[column] = np.full(len(records), np.nan)
            measure_columns[column][row_indices] = np.where(is_forced[row_indices], np.nan, values)
    return records.assign(regret=regrets, is_forced=is_forced, **measure_columns)


def _compute_decision_regrets(task: Task, records: pd.DataFrame, is_forced: Bools) -> Floats:
    """Return the regret of each action: 0 in a miss or a forced trial, unless none is known."""
    action_regrets = compute_action_regrets(task, records)
    default_regret = np.nan if np.isnan(action_regrets).all() else 0.0
    chosen_regrets = action_regrets[np.arange(len(records)), records["action"]]
    return np.where(records["missed"] | is_forced, default_regret, chosen_regrets)


def get_measure(records: pd.DataFrame, name: str) -> pd.Series[float]:
    """Return the column of one of a task's measures, from `records` that include them."""
    return records[_MEASURE_PREFIX + name]


def get_task_measure_names(records: pd.DataFrame) -> list[str]:
    return [
        column.removeprefix(_MEASURE_PREFIX)
        for column in records.columns
        if column.startswith(_MEASURE_PREFIX)
    ]


def compute_score_ratios(records: pd.DataFrame) -> dict[str, Ratio]:
    """Return reward and regret per free, answered trial, or in a timed task per second.

    The unit is the trial because a player of beads or sampling chooses how many decisions a trial
    has. In a task with arms it is the decision. `records` must include their measures.
    """
    exposure = np.empty(len(records))
    for task, row_indices, task_records in group_by_task(records):
        exposure[row_indices] = _compute_exposure(task, task_records)
    return {name: Ratio.from_valid_rows(records[name], exposure) for name in _SCORE_COLUMNS}


def _compute_exposure(task: Task, records: pd.DataFrame) -> Floats:
    """Return the trials or seconds that each row adds, and NaN in a missed or forced trial."""
    is_missed = records["missed"].to_numpy()
    if task.is_timed:
        actions = records["action"].to_numpy()
        durations = task.compute_duration(task.read_observation(records), actions)
        return np.where(is_missed, np.nan, durations)
    is_forced = records["is_forced"].to_numpy()
    if task.has_arms:
        return np.asarray(np.where(is_missed | is_forced, np.nan, 1.0))
    is_excluded = _find_trials_with(is_missed, records) | is_forced
    return np.where(is_excluded, np.nan, records["step"].to_numpy() == 0)


def summarize_records(records: Records) -> pd.DataFrame:
    """Return one row per player and condition, and per task if there are several.

    `reward` and `regret` are means over episodes of each episode's sum. A bandit's regret is NaN
    without the payoffs or means of all arms. The task's measures follow, then `condition`.
    `reward_rate` and `regret_rate` are per free, answered trial, or in `patch` per second, and
    `unfinished` marks a session that stopped early. If any trial is forced, `free_decisions` counts
    the other decisions.
    """
    measured_records = add_measures(load(records))
    task_columns = ["task"] if measured_records["task"].nunique() > 1 else []
    table = summarize_sessions(measured_records, ["player", "group", *task_columns, "condition"])
    last_columns = ["condition", "reward_rate", "regret_rate", "unfinished"]
    if "free_decisions" in table:
        last_columns.append("free_decisions")
    return table[[*table.columns.drop(last_columns), *last_columns]]


def summarize_sessions(records: pd.DataFrame, label_columns: list[str]) -> pd.DataFrame:
    """Return the table of `summarize_players` with the score rates and `unfinished`.

    It also has `free_decisions` if any trial is forced.

    `label_columns` must include `UNIT_COLUMNS`.
    """
    table = summarize_players(records, label_columns)
    session_indices = records.groupby(label_columns, sort=False).ngroup().to_numpy()
    for name, ratio in compute_score_ratios(records).items():
        numerators = np.bincount(session_indices, ratio.numerator)
        denominators = np.bincount(session_indices, ratio.denominator)
        table[f"{name}_rate"] = numerators / np.where(denominators > 0, denominators, np.nan)
    sessions = find_unfinished_sessions(records)
    key_columns = sessions.columns.intersection(label_columns)
    table = table.merge(sessions[[*key_columns, "unfinished"]], how="left")
    if records["is_forced"].any():
        table["free_decisions"] = np.bincount(session_indices, ~records["is_forced"]).astype(int)
    return table


def summarize_players(records: pd.DataFrame, label_columns: list[str]) -> pd.DataFrame:
    """Aggregate `records`, which must include their measures, by `label_columns`."""
    players = records.groupby(label_columns, sort=False)
    episode_counts = players["run"].nunique()
    columns = {
        "episodes": episode_counts,
        "decisions": players.size(),
        "missed": players["missed"].sum(),
        "reward": players["reward"].sum() / episode_counts,
        "regret": players["regret"].sum(skipna=False) / episode_counts,
    }
    for name in get_task_measure_names(records):
        columns[name] = players[_MEASURE_PREFIX + name].mean()
    return pd.DataFrame(columns).reset_index().astype(dict.fromkeys(label_columns, str))
