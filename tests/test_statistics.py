"""Bayes factors, intervals and model selection, against independent computations."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import yoked
from yoked.modeling.analysis.estimates import estimate_difference
from yoked.modeling.analysis.selection import select_models

from helpers import get_shared_path


def integrate_bayes_factor(t_statistic, degrees_of_freedom, effective_size):
    """Return the JZS Bayes factor of Rouder and colleagues (2009), by quadrature."""
    prior = stats.invgamma(0.5, scale=0.707**2 / 2)

    def compute_likelihood(effect_variance):
        variance_ratio = 1 + effective_size * effect_variance
        kernel = 1 + t_statistic**2 / variance_ratio / degrees_of_freedom
        return variance_ratio**-0.5 * kernel ** (-(degrees_of_freedom + 1) / 2)

    def compute_integrand(effect_variance):
        likelihood_ratio = compute_likelihood(effect_variance) / compute_likelihood(0)
        return likelihood_ratio * prior.pdf(effect_variance)

    return integrate.quad(compute_integrand, 0, np.inf)[0]


@pytest.mark.parametrize(
    ("sample_sizes", "effect"), [((12,), 0.8), ((8, 15), 0.1), ((40, 30), 1.5)]
)
def test_t_test_matches_rouders_integral(sample_sizes, effect):
    rng = np.random.default_rng(0)
    samples = [
        rng.normal(mean, 1, sample_size)
        for mean, sample_size in zip((effect, 0), sample_sizes, strict=False)
    ]
    result = stats.ttest_ind(*samples) if len(samples) > 1 else stats.ttest_1samp(*samples, 0)
    effective_size = 1 / sum(1 / sample_size for sample_size in sample_sizes)
    expected = integrate_bayes_factor(result.statistic, result.df, effective_size)
    assert yoked.t_test(*samples, equal_variance=True).bf10 == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("sample_sizes", [(10, 60), (3, 5), (20_000, 20_000)])
def test_default_t_test_is_welchs(sample_sizes):
    rng = np.random.default_rng(0)
    first_sample = rng.normal(0.1, 4, sample_sizes[0])
    second_sample = rng.normal(0, 1, sample_sizes[1])
    result = stats.ttest_ind(first_sample, second_sample, equal_var=False)
    variances = np.array([first_sample.var(ddof=1), second_sample.var(ddof=1)])
    effective_size = variances.mean() / (variances / sample_sizes).sum()
    expected = integrate_bayes_factor(result.statistic, result.df, effective_size)
    assert yoked.t_test(first_sample, second_sample).bf10 == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "run_test",
    [yoked.t_test, partial(yoked.mann_whitney, equal_variance=False)],
    ids=["t_test", "mann_whitney"],
)
def test_unequal_sizes_and_variances_keep_the_false_positive_rate(run_test):
    rng = np.random.default_rng(0)
    results = [run_test(rng.normal(0, 5, 10), rng.normal(0, 1, 60)) for _ in range(150)]
    assert sum(result.bf10 > 3 for result in results) <= 0.05 * len(results)


def test_approximation_for_many_ties_matches_the_exact_integral(monkeypatch):
    first_sample = np.repeat([0, 1, 2], [14, 20, 26])
    second_sample = np.repeat([0, 1, 2], [25, 20, 15])
    approximate_bf10 = yoked.mann_whitney(first_sample, second_sample).bf10
    monkeypatch.setattr("yoked.modeling.analysis.rank_likelihood._MAX_EXACT_STEPS", np.inf)
    exact_bf10 = yoked.mann_whitney(first_sample, second_sample).bf10
    assert approximate_bf10 != exact_bf10
    assert approximate_bf10 == pytest.approx(exact_bf10, rel=0.05)


@pytest.mark.parametrize("effect", [0.3, 5])
def test_mann_whitney_recovers_the_effect_in_a_large_sample(effect):
    latent_values = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    result = yoked.mann_whitney((latent_values + effect).round(), latent_values.round())
    assert result.effect == pytest.approx(effect, rel=0.05)


@pytest.mark.parametrize(("pair_count", "correlation"), [(1, 0.9), (4, 0), (10, 0.9), (19, 0.99)])
def test_intervals_of_overlapping_samples_have_nominal_coverage(pair_count, correlation):
    rng = np.random.default_rng(0)
    covariance = [[1, 2 * correlation], [2 * correlation, 4]]
    is_covered = []
    for _ in range(600):
        values = pd.DataFrame(rng.multivariate_normal([1, 0], covariance, 40 - pair_count))
        lower_bound, upper_bound = estimate_difference(values[0][:20], values[1][-20:]).interval
        is_covered.append(lower_bound < 1 < upper_bound)
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.025)


def test_rank_tests_match_monte_carlo_frequencies():
    """Without an effect, all 20 orders and all 64 sign patterns are equally probable."""
    rng = np.random.default_rng(0)
    simulation_count = 2_000_000
    effects = 0.707 * rng.standard_cauchy((simulation_count, 1))
    noise = rng.normal(size=(simulation_count, 6))

    is_first_sample = (noise + effects * [1, 1, 1, 0, 0, 0]).argsort(axis=1) < 3
    order_frequency = (is_first_sample == [0, 0, 1, 0, 1, 1]).all(axis=1).mean()
    result = yoked.mann_whitney([3, 5, 6], [1, 2, 4])
    assert result.bf10 == pytest.approx(20 * order_frequency, rel=0.02)

    latent_values = noise + effects
    magnitude_order = np.abs(latent_values).argsort(axis=1)
    is_positive = np.take_along_axis(latent_values, magnitude_order, axis=1) > 0
    sign_frequency = (is_positive == [1, 0, 1, 1, 1, 1]).all(axis=1).mean()
    result = yoked.signed_rank([1, -2, 3, 4, 5, 6])
    assert result.bf10 == pytest.approx(64 * sign_frequency, rel=0.03)


def test_bayes_factors_match_the_reference_values_of_the_study(people, published_networks):
    fits = pd.read_csv(get_shared_path("reference/kalman_edp_fits.csv"), dtype={"player": str})
    human_fits = fits[fits["group"] == "chakroun"]
    run_fits = fits[fits["group"] == "rnn"]
    network_fits = run_fits.groupby(run_fits["player"].str[:2]).mean(numeric_only=True)
    bayes_factors = {
        name: yoked.mann_whitney(human_fits[name], network_fits[name]).bf10
        for name in ("beta", "rho", "alpha_h")
    }
    bayes_factors["phi"] = yoked.signed_rank(network_fits["phi"]).bf10
    for name, expected in {"beta": 157, "rho": 134, "alpha_h": 0.73, "phi": 1.7}.items():
        assert 0.5 < bayes_factors[name] / expected < 2, bayes_factors

    human_regrets = yoked.summary(people)["regret"]
    run_summary = yoked.summary(published_networks)
    network_regrets = run_summary.groupby(run_summary["player"].str[:2])["regret"].mean()
    result = yoked.t_test(human_regrets, network_regrets, equal_variance=True)
    assert 1 / result.bf10 == pytest.approx(3.11, abs=0.01)


def test_model_selection_is_exact_when_each_assignment_is_certain():
    """The frequencies then have a beta posterior, and the evidence is a beta function."""
    selection = select_models(np.repeat([[0, -500], [-500, 0]], [7, 3], axis=0))
    exceedance = stats.beta(8, 4).sf(0.5)
    omnibus_risk = 0.5**10 / (0.5**10 + special.beta(8, 4))
    protected_exceedance = (1 - omnibus_risk) * exceedance + omnibus_risk / 2
    assert selection.frequency[0] == pytest.approx(8 / 12)
    assert selection.exceedance[0] == pytest.approx(exceedance, abs=1e-3)
    assert selection.protected_exceedance[0] == pytest.approx(protected_exceedance, abs=1e-3)
