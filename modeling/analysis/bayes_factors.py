"""Bayesian t-tests and rank tests, with a Cauchy prior on the standardized effect.

The t-test is that of Rouder and colleagues (2009), by default with Welch's standard error and
degrees of freedom. The rank tests are the latent normal ones of van Doorn and colleagues (2020).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.interpolate import CubicSpline

from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.experiment.task import Floats
from yoked.modeling.analysis.estimates import (
    Estimate,
    estimate_mean,
    estimate_pooled_difference,
    subtract_independent,
)
from yoked.modeling.analysis.rank_likelihood import compute_order_log_likelihood

DEFAULT_SCALE = 0.707
SENSITIVITY_SCALES = (0.35, 0.5, DEFAULT_SCALE, 1.0, 1.414)
_PRIOR_ANGLES = np.pi * ((np.arange(20_000) + 0.5) / 20_000 - 0.5)
"""Their tangents are evenly spaced quantiles of the standard Cauchy distribution."""
_RANK_EFFECTS = np.sinh(np.linspace(-3.2, 3.2, 41))
"""The effects at which the likelihood of a rank test is computed. The central one is 0."""
_MAX_LOG_BF10 = 700
"""A larger exponent would overflow."""

type Alternative = Literal["two-sided", "greater", "less"]

type _LogLikelihoodRatio = Callable[[Floats], Floats]
"""Maps standardized effects to their log likelihood, minus that of no effect."""


@dataclass(frozen=True)
class BayesFactor:
    """The evidence for an effect over none, and the effect's posterior in SDs of the data."""

    test: str
    bf10: float
    effect: float
    """The posterior median."""
    effect_interval: tuple[float, float]
    """The central 95% posterior interval."""
    sensitivity: dict[float, float]
    """BF10 by the scale of the prior."""


def t_test(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    scale: float = DEFAULT_SCALE,
    alternative: Alternative = "two-sided",
    equal_variance: bool = False,
) -> BayesFactor:
    """Test the mean of `x` against that of an independent `y`, or against 0.

    Parameters
    ----------
    x, y : array_like, shape (sample_size,)
        For paired samples, pass their differences as `x`.
    scale
        The scale of the Cauchy prior on the standardized effect.
    alternative
        `greater` and `less` restrict the prior to effects of that sign.
    equal_variance
        Whether two samples get Student's test instead of Welch's.
    """
    first_sample = _parse_sample(x)
    if y is None:
        estimate = estimate_mean(first_sample)
    elif equal_variance:
        estimate = estimate_pooled_difference(first_sample, _parse_sample(y))
    else:
        estimate = subtract_independent(
            estimate_mean(first_sample), estimate_mean(_parse_sample(y))
        )
    return compute_t_bayes_factor(estimate, scale, alternative)


def compute_t_bayes_factor(
    estimate: Estimate, scale: float = DEFAULT_SCALE, alternative: Alternative = "two-sided"
) -> BayesFactor:
    """Test `estimate` against 0, with the noncentral t distribution as its likelihood."""
    if not estimate.standard_error:
        raise YokedError("a t-test needs values that vary")
    t_statistic = estimate.value / estimate.standard_error
    degrees_of_freedom = estimate.degrees_of_freedom
    half_width = 12 * np.sqrt(1 + t_statistic**2 / (2 * degrees_of_freedom))
    noncentralities = t_statistic + np.linspace(-half_width, half_width, 241)
    log_densities = _compute_noncentral_t_log_density(
        t_statistic, degrees_of_freedom, np.r_[0, noncentralities]
    )
    effects = noncentralities * estimate.standard_error / estimate.standard_deviation
    log_ratio = _interpolate_log_ratios(effects, log_densities[1:] - log_densities[0])
    return _integrate_over_prior("t-test", log_ratio, scale, alternative)


def _compute_noncentral_t_log_density(
    t_statistic: float, degrees_of_freedom: float, noncentralities: Floats
) -> Floats:
    """Return the log density of `t_statistic` for each noncentrality, up to a constant.

    SciPy's `nct.pdf` overflows for large samples. This integrates over the log of the chi
    variable in the density's definition, on a grid around the integrand's mode.
    """
    exponent = degrees_of_freedom + 1
    shift = noncentralities[:, None] * t_statistic / np.sqrt(degrees_of_freedom + t_statistic**2)
    mode = 2 * exponent / (np.sqrt(shift**2 + 4 * exponent) - shift)
    width = (exponent + mode**2) ** -0.5
    chi_grid = mode * np.exp(width * np.linspace(-15, 15, 121))
    log_integrand = exponent * np.log(chi_grid) - (chi_grid - shift) ** 2 / 2
    log_integral = special.logsumexp(log_integrand, axis=1, b=width)
    log_prefactor = -(noncentralities**2) / (2 + 2 * t_statistic**2 / degrees_of_freedom)
    return np.asarray(log_integral + log_prefactor)


def mann_whitney(
    x: ArrayLike,
    y: ArrayLike,
    *,
    scale: float = DEFAULT_SCALE,
    alternative: Alternative = "two-sided",
    equal_variance: bool = True,
) -> BayesFactor:
    """Test by their ranks whether `x` lies above or below an independent `y`.

    Parameters
    ----------
    x, y : array_like, shape (sample_size,)
    scale, alternative
        As in `t_test`.
    equal_variance
        The published test assumes equal variances. If false, the log likelihood is divided by the
        factor by which unequal variances inflate the variance of the rank sum.
    """
    first_sample = _parse_sample(x)
    second_sample = _parse_sample(y)
    values = np.r_[first_sample, second_sample]
    is_first = np.arange(len(values)) < len(first_sample)
    first_fraction = is_first.mean()
    effects = _RANK_EFFECTS[:, None]
    latent_grid = np.linspace(-12, 12, 4000)
    first_cdf = special.ndtr(latent_grid - effects / 2)
    second_cdf = special.ndtr(latent_grid + effects / 2)
    mixture_cdf = first_fraction * first_cdf + (1 - first_fraction) * second_cdf
    log_likelihood = compute_order_log_likelihood(
        values, is_first, first_fraction, latent_grid, mixture_cdf, effects
    )
    if not equal_variance:
        log_likelihood /= _estimate_variance_inflation(first_sample, second_sample)
    return _compute_rank_bayes_factor("Mann-Whitney", log_likelihood, scale, alternative)


def signed_rank(
    x: ArrayLike, *, scale: float = DEFAULT_SCALE, alternative: Alternative = "two-sided"
) -> BayesFactor:
    """Test by signed ranks whether `x` lies above or below 0.

    Parameters
    ----------
    x : array_like, shape (sample_size,)
        Zeros are ignored.
    scale, alternative
        As in `t_test`.
    """
    sample = _parse_sample(x)
    values = sample[sample != 0]
    effects = _RANK_EFFECTS[:, None]
    latent_grid = np.linspace(0, 20, 4000)
    magnitude_cdf = special.ndtr(latent_grid - effects) - special.ndtr(-latent_grid - effects)
    log_likelihood = compute_order_log_likelihood(
        np.abs(values), values > 0, 0.5, latent_grid, magnitude_cdf, 2 * effects
    )
    return _compute_rank_bayes_factor("signed-rank", log_likelihood, scale, alternative)


def _estimate_variance_inflation(first_sample: Floats, second_sample: Floats) -> float:
    """Return the rank sum's variance divided by its value for equal variances, and at least 1.

    This holds for normal samples with equal means. The smaller sample's variance enters with its
    upper 80% bound, because underestimating it causes false positives.
    """
    small_sample, large_sample = sorted((first_sample, second_sample), key=len)
    degrees_of_freedom = len(small_sample) - 1
    chi_square_quantile = special.chdtri(degrees_of_freedom, 0.8)
    upper_bound = small_sample.var(ddof=1) * degrees_of_freedom / chi_square_quantile
    variances = np.array([upper_bound, large_sample.var(ddof=1)])
    if not variances.any():
        return 1.0
    sample_sizes = np.array([len(small_sample), len(large_sample)])
    placement_variances = np.arcsin(variances / variances.sum()) / (2 * np.pi)
    return max(float(np.average(12 * placement_variances, weights=1 / sample_sizes)), 1.0)


def _compute_rank_bayes_factor(
    test_name: str, log_likelihood: Floats, scale: float, alternative: Alternative
) -> BayesFactor:
    null_log_likelihood = log_likelihood[len(_RANK_EFFECTS) // 2]
    log_ratio = _interpolate_log_ratios(_RANK_EFFECTS, log_likelihood - null_log_likelihood)
    return _integrate_over_prior(test_name, log_ratio, scale, alternative)


def _interpolate_log_ratios(effects: Floats, log_ratios: Floats) -> _LogLikelihoodRatio:
    """Return a spline through the points near the maximum, which is constant beyond them."""
    is_near_peak = log_ratios > np.nanmax(log_ratios) - 300
    # A large sample's peak can be narrower than the grid, so its neighbors are included.
    is_knot = (np.convolve(is_near_peak, np.ones(5), "same") > 0) & np.isfinite(log_ratios)
    knots = effects[is_knot]
    spline = CubicSpline(knots, log_ratios[is_knot])
    return lambda points: np.asarray(spline(points.clip(knots[0], knots[-1])))


def _integrate_over_prior(
    test_name: str, log_ratio: _LogLikelihoodRatio, scale: float, alternative: Alternative
) -> BayesFactor:
    angles_by_alternative = {
        "two-sided": _PRIOR_ANGLES,
        "greater": _PRIOR_ANGLES[_PRIOR_ANGLES > 0],
        "less": _PRIOR_ANGLES[_PRIOR_ANGLES < 0],
    }
    if alternative not in angles_by_alternative:
        raise make_unknown_name_error("alternative", alternative, angles_by_alternative)
    if not scale > 0:
        raise YokedError(f"the prior's `scale` must be above 0, not {scale}", parameter="scale")
    standard_quantiles = np.tan(angles_by_alternative[alternative])

    def compute_bf10(prior_scale: float) -> float:
        log_ratios = log_ratio(prior_scale * standard_quantiles)
        log_bf10 = special.logsumexp(log_ratios, b=1 / len(log_ratios))
        return float(np.exp(min(log_bf10, _MAX_LOG_BF10)))

    effects = scale * standard_quantiles
    posterior_cdf = special.softmax(log_ratio(effects)).cumsum()
    posterior_quantiles = np.interp([0.025, 0.5, 0.975], posterior_cdf, effects)
    lower_bound, median, upper_bound = posterior_quantiles.tolist()
    return BayesFactor(
        test=test_name,
        bf10=compute_bf10(scale),
        effect=median,
        effect_interval=(lower_bound, upper_bound),
        sensitivity={prior_scale: compute_bf10(prior_scale) for prior_scale in SENSITIVITY_SCALES},
    )


def _parse_sample(values: ArrayLike) -> Floats:
    sample = np.asarray(values, float)
    if sample.ndim != 1 or len(sample) < 2 or not np.isfinite(sample).all():
        raise YokedError(
            "each sample of a test must be one-dimensional, with at least two values and none "
            "missing or infinite"
        )
    return sample
