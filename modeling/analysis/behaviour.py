"""Measures of behaviour that are comparable between sessions that differ in length and misses.

Each is a rate over the free, answered part of the span that all groups and conditions share.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from yoked.data.schema import UNIT_COLUMNS
from yoked.experiment.task import Floats, Ints, Task
from yoked.experiment.tasks import get_task_type
from yoked.modeling.analysis.groups import MIN_TESTED_INDIVIDUALS, add_cell_labels
from yoked.modeling.analysis.measures import (
    Ratio,
    compute_score_ratios,
    get_measure,
    get_task_measure_names,
)

_PLAYER_LABEL_COLUMNS = [*UNIT_COLUMNS, "individual"]
_MIN_COMPLETE_FRACTION = 0.9
"""An episode that covers this fraction of the span needs no adjustment."""


@dataclass(frozen=True)
class Span:
    """The initial part of each episode, over which behaviour is compared."""

    length: int
    unit: str
    """`trial` or `second`."""
    rate_unit: str
    """The denominator of reward and regret, such as `answered trial`."""
    short_episode_count: int
    """The number of episodes that end well before `length`."""


@dataclass(frozen=True)
class Behaviour:
    """The measures of each player over the shared span."""

    span: Span
    values: pd.DataFrame
    """One row per player, condition and measure."""
    regret_curves: pd.DataFrame
    """One row per group and trial or second."""

    @classmethod
    def from_records(cls, records: pd.DataFrame) -> Self:
        """Measure the `records` of one task, which must include their measures."""
        task_type = get_task_type(records["task"].iloc[0])
        is_timed = task_type.is_timed
        unit = "second" if is_timed else "trial"
        positions = records["task_time" if is_timed else "trial"].to_numpy().astype(np.int64)
        episode_indices = records["run"].to_numpy()
        episodes = _list_episodes(records, positions)
        length = _find_shared_length(episodes)
        episodes["is_short"] = episodes["end"] < _MIN_COMPLETE_FRACTION * length

        value_tables = []
        regret_curves = pd.DataFrame()
        for measure, ratio in _compute_ratios(records, task_type).items():
            numerators = _accumulate_terms(ratio.numerator, episode_indices, positions, length)
            denominators = _accumulate_terms(ratio.denominator, episode_indices, positions, length)
            running_rates = _compute_running_rates(episodes, numerators, denominators)
            final_rates = running_rates[length - 1].reset_index(name="value")
            value_tables.append(final_rates.assign(measure=measure, model=""))
            if measure == "regret":
                exposure = _accumulate_exposure(records, task_type, episodes, positions, length)
                regret_curves = _compute_regret_curves(running_rates, exposure, unit)

        span = Span(
            length=length,
            unit=unit,
            rate_unit=_describe_rate_unit(records, task_type),
            short_episode_count=int((episodes["is_short"] & (episodes["end"] > 0)).sum()),
        )
        return cls(span, pd.concat(value_tables, ignore_index=True), regret_curves)


def _describe_rate_unit(records: pd.DataFrame, task_type: type[Task]) -> str:
    if task_type.is_timed:
        return "second"
    noun = "trial" if _is_scored_by_trial(records, task_type) else "decision"
    return f"free {noun}" if records["is_forced"].any() else f"answered {noun}"


def _is_scored_by_trial(records: pd.DataFrame, task_type: type[Task]) -> bool:
    """Return whether the player chooses how many decisions a trial has, and a miss ends it."""
    return not (task_type.is_timed or task_type.has_arms) and bool(records["step"].any())


def _list_episodes(records: pd.DataFrame, positions: Ints) -> pd.DataFrame:
    """Return one row per episode, with its labels and the `end` of its last answered decision."""
    episode_indices = records["run"].to_numpy()
    is_episode_start = np.diff(episode_indices, prepend=-1) != 0
    episodes = records.loc[is_episode_start, _PLAYER_LABEL_COLUMNS].astype(str)
    is_answered = ~records["missed"].to_numpy()
    end_positions = np.zeros(len(episodes), np.int64)
    np.maximum.at(end_positions, episode_indices[is_answered], positions[is_answered] + 1)
    return episodes.assign(end=end_positions).reset_index(drop=True)


def _find_shared_length(episodes: pd.DataFrame) -> int:
    """Return the length that at least half of the episodes of every group and condition reach."""
    cells = episodes[episodes["end"] > 0].groupby(["group", "condition"])
    lengths = cells["end"].quantile(0.5, interpolation="higher")
    # A cell that is too small to test, such as one aborted session, must not shorten other cells.
    tested_lengths = lengths[cells["individual"].nunique() >= MIN_TESTED_INDIVIDUALS]
    return int((tested_lengths if len(tested_lengths) > 1 else lengths).min())


def _compute_ratios(records: pd.DataFrame, task_type: type[Task]) -> dict[str, Ratio]:
    ratios = compute_score_ratios(records)
    is_after_miss = records["missed"].shift(fill_value=False).to_numpy(bool)
    for name in get_task_measure_names(records):
        weights = np.ones(len(records))
        if name == "switch_rate":
            # A switch is more probable after a miss, so only consecutive answers are compared.
            weights[is_after_miss] = np.nan
        ratios[name] = Ratio.from_valid_rows(get_measure(records, name), weights)
    if not _is_scored_by_trial(records, task_type):
        return ratios
    trial_weights = _compute_trial_weights(records)
    return {
        name: Ratio(ratio.numerator * trial_weights, ratio.denominator * trial_weights)
        for name, ratio in ratios.items()
    }


def _compute_trial_weights(records: pd.DataFrame) -> Floats:
    """Return, for each row, the inverse probability that a trial of its length has no miss.

    A miss ends a trial of several decisions, so long trials are lost more often than short ones.
    """
    key_columns = ["group", "condition", "step"]
    answer_rates = 1 - records.groupby(key_columns)["missed"].mean()
    survival_probabilities = answer_rates.groupby(["group", "condition"]).cumprod()
    weights = 1 / survival_probabilities.where(survival_probabilities > 0)
    trial_indices = (records["step"] == 0).cumsum()
    last_steps = records["step"].groupby(trial_indices).transform("max")
    row_keys = pd.MultiIndex.from_frame(records[key_columns].assign(step=last_steps))
    return weights.reindex(row_keys).fillna(0).to_numpy()


def _accumulate_terms(terms: Floats, episode_indices: Ints, positions: Ints, length: int) -> Floats:
    """Return each episode's cumulative sum of `terms`, shape (episode_count, length)."""
    is_in_span = positions < length
    totals = np.zeros((episode_indices.max() + 1, length))
    np.add.at(totals, (episode_indices[is_in_span], positions[is_in_span]), terms[is_in_span])
    return totals.cumsum(axis=1)


def _compute_running_rates(
    episodes: pd.DataFrame, numerators: Floats, denominators: Floats
) -> pd.DataFrame:
    """Return each player's rate up to each position, with one column per position.

    Early trials differ from late ones. So after its end, the rate of a short episode changes as
    much as that of the complete episodes of its group and condition.

    Parameters
    ----------
    numerators, denominators : ndarray, shape (episode_count, length)
    """
    adjusted_numerators = numerators.copy()
    positions = np.arange(numerators.shape[1])
    for _, cell_episodes in episodes.groupby(["group", "condition"]):
        short_indices = cell_episodes.index[cell_episodes["is_short"]]
        reference_episodes = episodes if cell_episodes["is_short"].all() else cell_episodes
        complete_indices = reference_episodes.index[~reference_episodes["is_short"]]
        reference_numerators = numerators[complete_indices].sum(axis=0)
        reference_denominators = denominators[complete_indices].sum(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            reference_rates = reference_numerators / reference_denominators
        end_positions = cell_episodes.loc[short_indices, ["end"]].to_numpy()
        last_positions = np.minimum(positions, end_positions - 1)
        rate_changes = reference_rates - reference_rates[last_positions]
        rate_changes = np.nan_to_num(rate_changes, posinf=0, neginf=0)
        adjusted_numerators[short_indices] += rate_changes * denominators[short_indices]

    return _divide_player_sums(episodes, adjusted_numerators, denominators)


def _divide_player_sums(
    episodes: pd.DataFrame, numerators: Floats, denominators: Floats
) -> pd.DataFrame:
    """Sum two arrays of shape (episode_count, length) by player, and return their ratio."""
    labels = [episodes[name] for name in _PLAYER_LABEL_COLUMNS]
    player_numerators = pd.DataFrame(numerators).groupby(labels, sort=False).sum()
    player_denominators = pd.DataFrame(denominators).groupby(labels, sort=False).sum()
    return player_numerators / player_denominators.where(player_denominators > 0)


def _accumulate_exposure(
    records: pd.DataFrame,
    task_type: type[Task],
    episodes: pd.DataFrame,
    positions: Ints,
    length: int,
) -> Floats:
    """Return the free trials, decisions or seconds up to each position, including misses.

    Returns
    -------
    ndarray, shape (player_count, length) or (length,)
    """
    position_counts = np.arange(1.0, length + 1)
    is_trial_start = records["step"].to_numpy() == 0
    is_counted = ~records["is_forced"].to_numpy() & (is_trial_start | task_type.has_arms)
    if task_type.is_timed or np.array_equal(is_counted, is_trial_start):
        return position_counts
    episode_indices = records["run"].to_numpy()
    free_counts = _accumulate_terms(is_counted.astype(float), episode_indices, positions, length)
    trial_counts = _accumulate_terms(
        is_trial_start.astype(float), episode_indices, positions, length
    )
    return np.asarray(_divide_player_sums(episodes, free_counts, trial_counts) * position_counts)


def _compute_regret_curves(
    running_rates: pd.DataFrame, exposure: Floats, unit: str
) -> pd.DataFrame:
    """Return the cumulative regret without misses, and its standard error over individuals."""
    cumulative_regret = running_rates * exposure
    # Before the first free trial, a known regret has no rate and a sum of 0.
    is_known = running_rates.notna().any(axis=1).to_numpy()
    cumulative_regret = cumulative_regret.mask(is_known[:, None] & (exposure == 0), 0.0)
    individuals = cumulative_regret.groupby(["group", "condition", "individual"]).mean()
    values = individuals.melt(var_name=unit, ignore_index=False).dropna().reset_index()
    curves = (
        add_cell_labels(values)
        .groupby(["label", unit])["value"]
        .agg(regret="mean", se="sem", individuals="size")
        .reset_index()
    )
    return curves.rename(columns={"label": "group"}).astype({unit: int})
