"""Tests between groups and conditions, of their interaction, and against 0."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import pandas as pd

from yoked.modeling.analysis.bayes_factors import (
    SENSITIVITY_SCALES,
    BayesFactor,
    compute_t_bayes_factor,
    mann_whitney,
    signed_rank,
)
from yoked.modeling.analysis.estimates import (
    Estimate,
    Sample,
    classify_overlap,
    count_pairs,
    estimate_difference,
    estimate_mean,
    subtract_independent,
)
from yoked.modeling.analysis.groups import MIN_TESTED_INDIVIDUALS, is_signed_measure
from yoked.modeling.analysis.prior_confounds import PriorConfounds
from yoked.modeling.analysis.schedule_confounds import ScheduleAdjustment, ScheduleConfounds
from yoked.modeling.inference.contrasts import (
    MAX_TESTED_GROUPS,
    Cell,
    format_cell_label,
    format_change_label,
    list_interactions,
)

_LABEL_COLUMNS = ["model", "measure", "first", "second"]
_SENSITIVITY_COLUMNS = {scale: f"bf10_scale_{scale:g}" for scale in SENSITIVITY_SCALES}
_TEST_COLUMNS = [
    *_LABEL_COLUMNS,
    "test",
    "n",
    "bf10",
    "effect",
    "effect_low",
    "effect_high",
    "bf10_least",
    "bf10_most",
    *_SENSITIVITY_COLUMNS.values(),
    "design",
    "difference",
    "difference_low",
    "difference_high",
]
_SAMPLE_SIZE_REASON = f"fewer than {MIN_TESTED_INDIVIDUALS} individuals"
_VARIANCE_REASON = "the values do not vary"
_PRIOR_REASON = "they were fitted with different priors"
_SHRINKAGE_REASON = "the shorter sessions depend more on the prior; --hierarchical allows for that"
_SCHEDULE_REASON = (
    "they played different schedules, too few to tell players from schedules; --yoke avoids that"
)


class GroupTests(NamedTuple):
    tests: pd.DataFrame
    """One row per contrast and test."""
    untested: pd.DataFrame
    """One row per contrast between cells that has no valid test, with its `reason`."""


@dataclass(frozen=True)
class _Contrast:
    labels: tuple[str, str]
    design: str
    sample_sizes: str
    estimate: Estimate
    rank_test: Callable[[], BayesFactor] | None = None


class _SkippedContrast(NamedTuple):
    labels: tuple[str, str]
    reason: str


def run_group_tests(
    individuals: pd.DataFrame,
    schedule_confounds: ScheduleConfounds,
    prior_confounds: PriorConfounds,
) -> GroupTests:
    """Test every measure in `individuals`, which has one `value` per individual and measure."""
    test_rows = []
    skipped_rows = []
    for (model, measure), table in individuals.groupby(["model", "measure"], sort=False):
        samples = _MeasureSamples(
            str(model), str(measure), table, schedule_confounds, prior_confounds
        )
        for contrast in samples.iterate_contrasts():
            first_label, second_label = contrast.labels
            key = {"model": model, "measure": measure, "first": first_label, "second": second_label}
            if isinstance(contrast, _SkippedContrast):
                skipped_rows.append(key | {"reason": contrast.reason})
            else:
                test_rows += [key | row for row in _run_tests(contrast)]
    return GroupTests(
        pd.DataFrame(test_rows, columns=_TEST_COLUMNS),
        pd.DataFrame(skipped_rows, columns=[*_LABEL_COLUMNS, "reason"]),
    )


class _MeasureSamples:
    """The values of one measure in each cell. `model` is empty for a measure of behaviour."""

    def __init__(
        self,
        model: str,
        measure: str,
        table: pd.DataFrame,
        schedule_confounds: ScheduleConfounds,
        prior_confounds: PriorConfounds,
    ) -> None:
        self._model = model
        self._measure = measure
        self._schedule_confounds = schedule_confounds
        self._prior_confounds = prior_confounds
        self._samples: Mapping[Cell, Sample] = {
            (str(group), str(condition)): rows.set_index(["group", "individual"])["value"]
            for (group, condition), rows in table.groupby(["group", "condition"], sort=False)
        }

    def iterate_contrasts(self) -> Iterator[_Contrast | _SkippedContrast]:
        cells = list(self._samples)
        if len(cells) <= MAX_TESTED_GROUPS:
            for groups, conditions in list_interactions(cells):
                yield _require_variation(self._compare_changes(groups, conditions))
            for first_cell, second_cell in combinations(cells, 2):
                yield _require_variation(self._compare_cells(first_cell, second_cell))
        if is_signed_measure(self._model, self._measure):
            for cell, sample in self._samples.items():
                if len(sample) >= MIN_TESTED_INDIVIDUALS and _has_variation(sample):
                    yield _Contrast(
                        labels=(format_cell_label(*cell), "0"),
                        design="one-sample",
                        sample_sizes=str(len(sample)),
                        estimate=estimate_mean(sample.to_numpy()),
                        rank_test=partial(signed_rank, sample),
                    )

    def _compare_cells(self, first_cell: Cell, second_cell: Cell) -> _Contrast | _SkippedContrast:
        cells = [first_cell, second_cell]
        labels = (format_cell_label(*first_cell), format_cell_label(*second_cell))
        if reason := self._get_skip_reason(cells):
            return _SkippedContrast(labels, reason)
        if self._is_confounded(first_cell, second_cell):
            return self._compare_schedule_means(cells, labels)

        first_sample = self._samples[first_cell]
        second_sample = self._samples[second_cell]
        sample_sizes = _format_sample_sizes(first_sample, second_sample)
        if adjustment := self._adjust_for_schedules(cells, [1, -1]):
            if not adjustment.samples:
                return _SkippedContrast(labels, _SCHEDULE_REASON)
            estimate = estimate_difference(*adjustment.samples).scale_error(adjustment.error_factor)
            return _Contrast(labels, "within schedules", sample_sizes, estimate)

        overlap = classify_overlap(first_sample, second_sample)
        rank_test: Callable[[], BayesFactor] | None = None
        if overlap == "independent":
            rank_test = partial(mann_whitney, first_sample, second_sample, equal_variance=False)
        elif overlap == "paired":
            rank_test = partial(signed_rank, first_sample - second_sample)
        estimate = estimate_difference(first_sample, second_sample)
        return _Contrast(labels, overlap, sample_sizes, estimate, rank_test)

    def _compare_schedule_means(
        self, cells: list[Cell], labels: tuple[str, str]
    ) -> _Contrast | _SkippedContrast:
        """Compare two cells with the schedule, instead of the individual, as the unit."""
        first_means, second_means = (
            self._schedule_confounds.average_by_schedule(cell, self._samples[cell])
            for cell in cells
        )
        if min(len(first_means), len(second_means)) < MIN_TESTED_INDIVIDUALS:
            return _SkippedContrast(labels, _SCHEDULE_REASON)
        sample_sizes = f"{_format_sample_sizes(first_means, second_means)} schedules"
        estimate = estimate_difference(first_means, second_means)
        return _Contrast(labels, "by schedule", sample_sizes, estimate)

    def _compare_changes(
        self, groups: tuple[str, str], conditions: tuple[str, str]
    ) -> _Contrast | _SkippedContrast:
        """Test whether the difference between two conditions differs between two groups."""
        first_group, second_group = groups
        labels = (
            format_change_label(first_group, conditions),
            format_change_label(second_group, conditions),
        )
        cells = [(group, condition) for group in groups for condition in conditions]
        if reason := self._get_skip_reason(cells):
            return _SkippedContrast(labels, reason)
        for condition in conditions:
            if self._is_confounded((first_group, condition), (second_group, condition)):
                return _SkippedContrast(labels, _SCHEDULE_REASON)
        adjustment = self._adjust_for_schedules(cells, [1, -1, -1, 1])
        if adjustment is None:
            adjustment = ScheduleAdjustment([self._samples[cell] for cell in cells], 1.0)
        if not adjustment.samples:
            return _SkippedContrast(labels, _SCHEDULE_REASON)
        samples_by_group = [adjustment.samples[:2], adjustment.samples[2:]]
        changes = [estimate_difference(*samples) for samples in samples_by_group]
        estimate = subtract_independent(*changes).scale_error(adjustment.error_factor)
        sample_sizes = " and ".join(_format_sample_sizes(*samples) for samples in samples_by_group)
        return _Contrast(labels, "interaction", sample_sizes, estimate)

    def _adjust_for_schedules(
        self, cells: list[Cell], weights: list[int]
    ) -> ScheduleAdjustment | None:
        if self._model:
            return None
        samples = {cell: self._samples[cell] for cell in cells}
        return self._schedule_confounds.remove_schedule_effects(samples, weights)

    def _get_skip_reason(self, cells: list[Cell]) -> str:
        if min(len(self._samples[cell]) for cell in cells) < MIN_TESTED_INDIVIDUALS:
            return _SAMPLE_SIZE_REASON
        if not self._model:
            return ""
        if self._prior_confounds.has_different_priors(self._model, self._measure, cells):
            return _PRIOR_REASON
        if self._prior_confounds.has_different_shrinkage(self._model, self._measure, cells):
            return _SHRINKAGE_REASON
        return ""

    def _is_confounded(self, first_cell: Cell, second_cell: Cell) -> bool:
        # Parameters are estimated conditionally on the schedule, so only behaviour depends on it.
        if self._model:
            return False
        return self._schedule_confounds.has_different_schedules(first_cell, second_cell)


def _has_variation(sample: Sample) -> bool:
    return estimate_mean(sample.to_numpy()).standard_error > 0


def _require_variation(contrast: _Contrast | _SkippedContrast) -> _Contrast | _SkippedContrast:
    if isinstance(contrast, _Contrast) and not contrast.estimate.standard_error:
        return _SkippedContrast(contrast.labels, _VARIANCE_REASON)
    return contrast


def _format_sample_sizes(first_sample: Sample, second_sample: Sample) -> str:
    overlap = classify_overlap(first_sample, second_sample)
    if overlap == "paired":
        return str(len(first_sample))
    text = f"{len(first_sample)} + {len(second_sample)}"
    if overlap == "independent":
        return text
    return f"{text} ({count_pairs(first_sample, second_sample)} in both)"


def _run_tests(contrast: _Contrast) -> Iterator[dict[str, Any]]:
    """Yield the result columns of `tests.csv` for the t-test, and for the rank test if any."""
    results = [compute_t_bayes_factor(contrast.estimate)]
    if contrast.rank_test:
        results.append(contrast.rank_test())
    lower_bound, upper_bound = contrast.estimate.interval
    for result in results:
        row = {
            "test": result.test,
            "n": contrast.sample_sizes,
            "bf10": result.bf10,
            "effect": result.effect,
            "effect_low": result.effect_interval[0],
            "effect_high": result.effect_interval[1],
            "bf10_least": min(result.sensitivity.values()),
            "bf10_most": max(result.sensitivity.values()),
            "design": contrast.design,
            "difference": contrast.estimate.value,
            "difference_low": lower_bound,
            "difference_high": upper_bound,
        }
        for scale, column in _SENSITIVITY_COLUMNS.items():
            row[column] = result.sensitivity[scale]
        yield row
