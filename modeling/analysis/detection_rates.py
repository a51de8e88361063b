"""The rate at which studies that are resampled from a pool of estimates detect a difference."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

from yoked.core.errors import YokedError
from yoked.experiment.task import Floats
from yoked.modeling.analysis.bayes_factors import t_test

BF10_THRESHOLD = 3
_BOOTSTRAP_COUNT = 100


class DetectionRate(NamedTuple):
    """The fraction of studies with a significant two-sided Student's t-test."""

    power: float
    lower_bound: float
    """Of the 95% interval of `power`, from bootstrapping the pool."""
    upper_bound: float
    bayesian_power: float
    """The fraction of studies whose Bayes factor exceeds `BF10_THRESHOLD`."""


def compute_detection_rate(
    estimates: Floats, group_size: int, study_count: int, alpha: float, rng: np.random.Generator
) -> DetectionRate:
    """Draw two independent groups for each of `study_count` studies, and test their difference.

    Parameters
    ----------
    estimates : ndarray, shape (pool_size, 2)
        Each individual's estimate without and with the effect. Rows with NaN are ignored.
    alpha
        The significance level.
    """
    pool = estimates[~np.isnan(estimates).any(axis=1)]
    if len(pool) < len(estimates) / 2:
        raise YokedError("most simulated players could not be fitted; give them more trials")
    critical_value = stats.t.isf(alpha / 2, 2 * group_size - 2)
    t_statistics = _simulate_t_statistics(pool, group_size, study_count, rng)
    bootstrap_powers = []
    for _ in range(_BOOTSTRAP_COUNT):
        bootstrap_pool = rng.choice(pool, len(pool))
        bootstrap_statistics = _simulate_t_statistics(bootstrap_pool, group_size, study_count, rng)
        bootstrap_powers.append((bootstrap_statistics > critical_value).mean())
    lower_bound, upper_bound = np.quantile(bootstrap_powers, [0.025, 0.975])
    return DetectionRate(
        power=(t_statistics > critical_value).mean(),
        lower_bound=lower_bound,
        upper_bound=upper_bound,
        bayesian_power=(t_statistics > _find_bayesian_critical_value(group_size)).mean(),
    )


def _simulate_t_statistics(
    pool: Floats, group_size: int, study_count: int, rng: np.random.Generator
) -> Floats:
    """Return the absolute value of Student's t in each study, shape (study_count,)."""
    baseline_samples = rng.choice(pool[:, 0], (study_count, group_size))
    effect_samples = rng.choice(pool[:, 1], (study_count, group_size))
    variance_sums = baseline_samples.var(axis=1) + effect_samples.var(axis=1)
    standard_errors = np.sqrt(variance_sums / (group_size - 1))
    differences = baseline_samples.mean(axis=1) - effect_samples.mean(axis=1)
    return np.asarray(np.abs(differences) / (standard_errors + 1e-300))


def _find_bayesian_critical_value(group_size: int) -> float:
    """Return the t statistic whose Bayes factor is `BF10_THRESHOLD`.

    For a fixed `group_size`, the Bayes factor depends on the data only through that statistic.
    """
    sample = stats.zscore(np.arange(group_size), ddof=1)

    def compute_residual(t_statistic: float) -> float:
        shifted_sample = sample + t_statistic * np.sqrt(2 / group_size)
        return t_test(shifted_sample, sample, equal_variance=True).bf10 - BF10_THRESHOLD

    return float(optimize.brentq(compute_residual, 0, 8, xtol=1e-3))
