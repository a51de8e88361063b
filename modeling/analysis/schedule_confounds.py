"""Differences between the behaviour of groups that their settings and schedules can cause."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # Loads its slow `stats` only on first use.

from yoked.core.errors import format_list
from yoked.data.schema import UNIT_COLUMNS
from yoked.modeling.analysis.estimates import Sample
from yoked.modeling.inference.contrasts import Cell, format_cell_label

_SCHEDULE_COLUMN_PATTERN = r"^((payoff|mean|sequence)_\d+|world_key)$"
_FINGERPRINT_TRIAL_COUNT = 8
_MAX_SEQUENCE_TRIAL_COUNT = 64
_FINGERPRINT_TOLERANCE = 1e-7
_MIN_COMMON_FRACTION = 0.5
"""The fraction of a cell's episodes whose schedules the other cell must have played too."""
_MAX_REPEATED_FRACTION = 0.2
"""This fraction of individuals may repeat another's schedules, because fingerprints can collide."""
_IMBALANCE_P_VALUE = 0.1
_INCIDENTAL_SETTINGS = (
    "trials",
    "horizon",
    "games",
    "block_seconds",
    "decay",
    "center",
    "low",
    "high",
    "forced_rate",
    "safe_rate",
)
"""Lengths, and settings that vary between estimates of one process or design."""
_MAX_ESTIMATED_SD_RATIO = 1.5


class ScheduleAdjustment(NamedTuple):
    samples: list[Sample]
    """Without the effects of the schedules; empty if those are collinear with the contrast."""
    error_factor: float
    """The factor by which estimating those effects increases the contrast's standard error."""


class ScheduleConfounds:
    """The schedules and settings of each cell, from `records` that include their measures."""

    def __init__(self, records: pd.DataFrame) -> None:
        episodes = records.drop_duplicates("run").set_index("run")
        episodes = episodes[[*UNIT_COLUMNS, "individual", "settings"]].astype(str)
        episodes["schedule"] = _identify_schedules(records)
        self._episodes: dict[Cell, pd.DataFrame] = {
            (str(group), str(condition)): table
            for (group, condition), table in episodes.groupby(["group", "condition"], sort=False)
        }
        self._schedule_keys = {
            cell: _make_schedule_keys(table) for cell, table in self._episodes.items()
        }

    def has_different_schedules(self, first_cell: Cell, second_cell: Cell) -> bool:
        """Return whether individuals share schedules that the other cell mostly did not play."""
        first_schedules = self._episodes[first_cell]["schedule"]
        second_schedules = self._episodes[second_cell]["schedule"]
        common_fraction = min(
            first_schedules.isin(second_schedules).mean(),
            second_schedules.isin(first_schedules).mean(),
        )
        if common_fraction >= _MIN_COMMON_FRACTION:
            return False
        return self._has_schedule_effects([first_cell, second_cell])

    def remove_schedule_effects(
        self, samples: Mapping[Cell, Sample], weights: Sequence[int]
    ) -> ScheduleAdjustment | None:
        """Regress out shared schedules, if the cells played them in clearly different proportions.

        Parameters
        ----------
        samples
            Each is indexed by group and individual.
        weights
            The coefficient of each sample in the contrast.
        """
        if not self._has_schedule_effects(list(samples)):
            return None
        episodes = pd.concat([self._episodes[cell] for cell in samples], keys=range(len(samples)))
        cell_indices = episodes.index.get_level_values(0)
        schedules = episodes["schedule"].to_numpy()
        episode_counts = pd.crosstab(cell_indices, schedules)
        if scipy.stats.chi2_contingency(episode_counts).pvalue > _IMBALANCE_P_VALUE:
            return None
        values = pd.concat(samples.values(), keys=range(len(samples)))
        row_keys = [cell_indices, episodes["group"].to_numpy(), episodes["individual"].to_numpy()]
        schedule_fractions = pd.crosstab(row_keys, schedules, normalize="index")
        return _regress_out_schedules(values, schedule_fractions.reindex(values.index), weights)

    def average_by_schedule(self, cell: Cell, sample: Sample) -> Sample:
        """Average `sample`, indexed by group and individual, over those with the same schedules."""
        return sample.groupby(self._schedule_keys[cell].reindex(sample.index)).mean()

    def describe_differences(self) -> Iterator[str]:
        """Yield a sentence on different settings, and one on different schedules, if any."""
        settings_texts = pd.concat(self._episodes.values())["settings"].unique()
        settings = pd.DataFrame(map(json.loads, settings_texts), dtype=object)
        # The stored settings omit those of a design while they have their defaults.
        settings = settings.fillna("default").map(str)
        if varying_names := [name for name in settings if settings[name].nunique() > 1]:
            differences = "; ".join(
                f"{name}: {format_list(settings[name].unique(), 3)}" for name in varying_names[:5]
            )
            yield f"The players faced different task settings ({differences})."
        schedules = {cell: set(table["schedule"]) for cell, table in self._episodes.items()}
        pair_labels = [
            f"({format_cell_label(*first_cell)}, {format_cell_label(*second_cell)})"
            for first_cell, second_cell in combinations(schedules, 2)
            if schedules[first_cell] != schedules[second_cell]
        ]
        if pair_labels:
            yield (
                "These groups are not known to have played the same schedules: "
                f"{format_list(pair_labels, 4)}. Yoked play would give narrower intervals."
            )

    def _has_schedule_effects(self, cells: Sequence[Cell]) -> bool:
        """Return whether individuals share schedules, whose effects then do not average out.

        Cells with different rules are meant to differ, so their schedules are not a confound.
        """
        repeated_fraction = max(self._schedule_keys[cell].duplicated().mean() for cell in cells)
        first_settings, *other_settings = (
            json.loads(self._episodes[cell]["settings"].iloc[0]) for cell in cells
        )
        has_same_rules = all(
            _is_equivalent_setting(name, first_settings.get(name), settings.get(name))
            for settings in other_settings
            for name in first_settings | settings
        )
        return repeated_fraction > _MAX_REPEATED_FRACTION and has_same_rules


def _regress_out_schedules(
    values: Sample, schedule_fractions: pd.DataFrame, weights: Sequence[int]
) -> ScheduleAdjustment:
    """Fit cell means and schedule effects by least squares, and subtract the schedule effects.

    Parameters
    ----------
    values
        The first level of the index is the index of the cell in `weights`.
    schedule_fractions : DataFrame, shape (value_count, schedule_count)
        The fraction of each individual's episodes that had each schedule.
    """
    cell_count = len(weights)
    cell_indicators = np.eye(cell_count)[values.index.get_level_values(0)]
    covariates = schedule_fractions.to_numpy()
    design_matrix = np.hstack([cell_indicators, covariates])
    pseudoinverse = np.linalg.pinv(design_matrix, rtol=1e-9)
    contrast = np.r_[weights, np.zeros(covariates.shape[1])]
    value_weights = contrast @ pseudoinverse
    residual_degrees = len(values) - np.linalg.matrix_rank(design_matrix)
    is_estimable = np.allclose(value_weights @ design_matrix, contrast)
    if residual_degrees < 1 or not is_estimable:
        return ScheduleAdjustment([], np.inf)

    schedule_effects = (pseudoinverse @ values.to_numpy())[cell_count:]
    adjusted_values = values - covariates @ schedule_effects
    variance_inflation = np.sum(value_weights**2) / np.sum(1 / cell_indicators.sum(axis=0))
    variance_inflation *= (len(values) - cell_count) / residual_degrees
    samples = [adjusted_values.xs(cell_index) for cell_index in range(cell_count)]
    return ScheduleAdjustment(samples, float(np.sqrt(variance_inflation)))


def _is_equivalent_setting(name: str, first_value: Any, second_value: Any) -> bool:
    values = [first_value, second_value]
    if name.endswith("_sd") and None not in values:
        # A setting such as `noise_sd` holds one number, or one for each arm.
        if len({len(value) for value in values if isinstance(value, list)}) > 1:
            return False
        return bool(np.all(np.maximum(*values) <= _MAX_ESTIMATED_SD_RATIO * np.minimum(*values)))
    return name in _INCIDENTAL_SETTINGS or first_value == second_value


def _make_schedule_keys(episodes: pd.DataFrame) -> pd.Series[str]:
    """Return one string per individual that identifies their set of schedules."""
    distinct_episodes = episodes.drop_duplicates(["individual", "schedule"])
    sorted_episodes = distinct_episodes.sort_values("schedule").astype({"schedule": str})
    return sorted_episodes.groupby(["group", "individual"])["schedule"].agg(" ".join)


def _identify_schedules(records: pd.DataFrame) -> pd.Series[int]:
    """Return an id for the schedule of each `run`, regardless of the order of its arms.

    A schedule whose first trials are not recorded gets a unique id.
    """
    fingerprints = _compute_fingerprints(records).sort_values()
    is_duplicate = fingerprints.diff() <= _FINGERPRINT_TOLERANCE * fingerprints.abs()
    return (~is_duplicate).astype(int).cumsum()


def _compute_fingerprints(records: pd.DataFrame) -> pd.Series[float]:
    """Return the key of each episode's world, or else a weighted sum of its first trials."""
    first_trials = records[(records["step"] == 0) & (records["trial"] < _FINGERPRINT_TRIAL_COUNT)]
    schedule_columns = first_trials.filter(regex=_SCHEDULE_COLUMN_PATTERN).astype(float)
    if "world_key" in schedule_columns:
        return schedule_columns["world_key"].groupby(first_trials["run"]).first()
    payoff_sums = schedule_columns.filter(regex="^(payoff|sequence)").sum(axis=1, min_count=1)
    mean_sums = schedule_columns.filter(like="mean_").sum(axis=1, min_count=1)
    if mean_sums.notna().any() and np.isclose(mean_sums.min(), mean_sums.max()):
        return _compute_sequence_fingerprints(records)
    trial_weights = np.sqrt(first_trials["trial"] + 2.0)
    weighted_sums: pd.Series[float] = mean_sums.fillna(payoff_sums) * trial_weights
    return weighted_sums.groupby(first_trials["run"]).sum(skipna=False)


def _compute_sequence_fingerprints(records: pd.DataFrame) -> pd.Series[float]:
    """Distinguish episodes whose means have one sum, as in `reversal`, by each arm's sequence.

    The sequences are those of the payoffs if all are recorded, and otherwise those of the means.
    """
    short_length = records.groupby("run")["trial"].max().quantile(0.25) + 1
    trial_count = np.clip(short_length, _FINGERPRINT_TRIAL_COUNT, _MAX_SEQUENCE_TRIAL_COUNT)
    first_trials = records[(records["step"] == 0) & (records["trial"] < trial_count)]
    sequences = first_trials.filter(regex=r"^payoff_\d+$").astype(float)
    if sequences.empty or sequences.isna().all(axis=1).any():
        sequences = first_trials.filter(regex=r"^mean_\d+$").astype(float)
    weighted_values = sequences.mul(np.log(first_trials["trial"] + 2.0), axis=0)
    arm_sums = weighted_values.groupby(first_trials["run"]).sum(skipna=False)
    fingerprints: pd.Series[float] = (arm_sums**2).sum(axis=1, min_count=1)
    return fingerprints
