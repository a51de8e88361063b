"""Means and differences of means, with standard errors that assume no equal variances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import special

from yoked.experiment.task import Floats

type Sample = pd.Series[float]
"""Values whose index identifies the individuals, so that two samples can be paired."""

type Overlap = Literal["independent", "paired", "overlapping"]

_MIN_PAIRS_FOR_CORRELATION = 4
_MAX_CORRELATION = 0.999
_RELATIVE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Estimate:
    """An estimate whose error, divided by `standard_error`, has a t distribution."""

    value: float
    standard_error: float
    degrees_of_freedom: float
    standard_deviation: float
    """The unit of the standardized effect."""

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        margin = self.standard_error * special.stdtrit(self.degrees_of_freedom, 0.975)
        return self.value - margin, self.value + margin

    def scale_error(self, factor: float) -> Self:
        return replace(self, standard_error=self.standard_error * factor)


def estimate_mean(values: Floats) -> Estimate:
    """Return the mean of `values`. Variation at the level of rounding errors counts as none."""
    sample_size = len(values)
    standard_deviation = float(values.std(ddof=1))
    if standard_deviation <= _RELATIVE_TOLERANCE * np.abs(values).max():
        standard_deviation = 0.0
    return Estimate(
        value=float(values.mean()),
        standard_error=standard_deviation / math.sqrt(sample_size),
        degrees_of_freedom=sample_size - 1,
        standard_deviation=standard_deviation,
    )


def subtract_independent(minuend: Estimate, subtrahend: Estimate) -> Estimate:
    """Subtract two estimates, with Welch's standard error and degrees of freedom."""
    return _combine_variances(
        minuend.value - subtrahend.value,
        variances=[minuend.standard_error**2, subtrahend.standard_error**2],
        degrees_of_freedom=[minuend.degrees_of_freedom, subtrahend.degrees_of_freedom],
        standard_deviations=[minuend.standard_deviation, subtrahend.standard_deviation],
    )


def estimate_pooled_difference(first_sample: Floats, second_sample: Floats) -> Estimate:
    """Return the difference of two independent means, with Student's pooled variance."""
    first_size = len(first_sample)
    second_size = len(second_sample)
    degrees_of_freedom = first_size + second_size - 2
    sum_of_squares = sum(
        estimate_mean(sample).standard_deviation ** 2 * (len(sample) - 1)
        for sample in (first_sample, second_sample)
    )
    standard_deviation = math.sqrt(sum_of_squares / degrees_of_freedom)
    return Estimate(
        value=float(first_sample.mean() - second_sample.mean()),
        standard_error=standard_deviation * math.sqrt(1 / first_size + 1 / second_size),
        degrees_of_freedom=degrees_of_freedom,
        standard_deviation=standard_deviation,
    )


def count_pairs(first_sample: Sample, second_sample: Sample) -> int:
    """Return the number of individuals that are in both samples."""
    return len(first_sample.index.intersection(second_sample.index))


def classify_overlap(first_sample: Sample, second_sample: Sample) -> Overlap:
    """Return whether two samples share none, all or some of their individuals."""
    pair_count = count_pairs(first_sample, second_sample)
    if pair_count == 0:
        return "independent"
    return "paired" if pair_count == len(first_sample) == len(second_sample) else "overlapping"


def estimate_difference(first_sample: Sample, second_sample: Sample) -> Estimate:
    """Return the first mean minus the second, estimated from all individuals in either sample."""
    if classify_overlap(first_sample, second_sample) == "paired":
        return estimate_mean((first_sample - second_sample).to_numpy())
    first_mean = estimate_mean(first_sample.to_numpy())
    second_mean = estimate_mean(second_sample.to_numpy())
    has_variation = first_mean.standard_deviation and second_mean.standard_deviation
    if count_pairs(first_sample, second_sample) < _MIN_PAIRS_FOR_CORRELATION or not has_variation:
        # Ignoring a positive correlation only widens the interval.
        return subtract_independent(first_mean, second_mean)
    aligned_values = pd.concat([first_sample, second_sample], axis=1).to_numpy()
    return _estimate_overlapping_difference(aligned_values)


def _estimate_overlapping_difference(values: Floats) -> Estimate:
    """Estimate the difference by generalized least squares.

    The more the two values of an individual correlate, the more weight the complete pairs get.

    Parameters
    ----------
    values : ndarray, shape (individual_count, 2)
        NaN where an individual is absent from a sample.
    """
    is_pair = ~np.isnan(values).any(axis=1)
    pairs = values[is_pair]
    unpaired_values = values[~is_pair]
    unpaired_counts = (~np.isnan(unpaired_values)).sum(axis=0)
    standard_deviations = np.nanstd(values, axis=0, ddof=1)

    correlation = _estimate_minimum_correlation(pairs)
    correlation_matrix = np.array([[1, correlation], [correlation, 1]])
    covariance = correlation_matrix * np.outer(standard_deviations, standard_deviations)
    precision = np.linalg.inv(covariance)
    information = len(pairs) * precision + np.diag(unpaired_counts / standard_deviations**2)
    multipliers = np.linalg.solve(information, [1, -1])
    pair_terms = pairs @ (precision @ multipliers)
    unpaired_weights = multipliers / standard_deviations**2

    # The weights were estimated from the pairs, which costs a degree of freedom.
    pair_variance = len(pairs) * pair_terms.var(ddof=2)
    unpaired_variances = unpaired_counts * (unpaired_weights * standard_deviations) ** 2
    return _combine_variances(
        float(pair_terms.sum() + np.nansum(unpaired_values * unpaired_weights)),
        variances=[pair_variance, *unpaired_variances],
        degrees_of_freedom=[len(pairs) - 2, *(len(pairs) + unpaired_counts - 1)],
        standard_deviations=standard_deviations.tolist(),
    )


def _estimate_minimum_correlation(pairs: Floats) -> float:
    """Return a lower 95% bound, so that a spurious correlation of few pairs cannot dominate."""
    if not np.ptp(pairs, axis=0).all():
        return 0.0
    correlation = np.corrcoef(pairs.T)[0, 1].clip(0, _MAX_CORRELATION)
    margin = special.ndtri(0.95) / math.sqrt(len(pairs) - 3)
    return max(math.tanh(math.atanh(correlation) - margin), 0.0)


def _combine_variances(
    value: float,
    variances: Sequence[float],
    degrees_of_freedom: Sequence[float],
    standard_deviations: Sequence[float],
) -> Estimate:
    """Sum independent variance components, with Satterthwaite's degrees of freedom."""
    total_variance = float(np.sum(variances))
    if total_variance:
        variance_fractions = np.array(variances) / total_variance
        combined_degrees = float(1 / np.sum(variance_fractions**2 / np.array(degrees_of_freedom)))
    else:
        combined_degrees = sum(degrees_of_freedom)
    return Estimate(
        value=value,
        standard_error=math.sqrt(total_variance),
        degrees_of_freedom=combined_degrees,
        standard_deviation=math.sqrt(np.mean(np.square(standard_deviations))),
    )
