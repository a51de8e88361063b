"""The group-level estimates of hierarchical fits."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import yoked
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator

from helpers import simulate_records


def test_hierarchical_posterior_matches_grid_integration(tmp_path):
    records = simulate_records(
        tmp_path, "restless", "model:kalman+P", episodes=5, settings={"trials": 60}
    )
    settings = {"beta": 0.175, "rho.mean": "normal(0,10)", "rho.sd": "normal(0,5)", "draws": 4000}
    fits = yoked.fit(
        records, model="kalman+P", hierarchical=True, settings=settings, jobs=1, out=tmp_path
    )
    rho_grid = np.linspace(-30, 45, 3001)
    mean_grid = np.linspace(-10, 25, 71)
    sd_grid = np.arange(0.1, 20, 0.2)
    population_density = stats.norm.pdf(rho_grid, mean_grid[:, None, None], sd_grid[:, None])
    posterior_density = stats.norm.pdf(mean_grid[:, None], 0, 10) * stats.norm.pdf(sd_grid, 0, 5)
    for _, choices in split_choices_by_player(records):
        evaluator = LikelihoodEvaluator(fits.fits[0].rebuild_model(choices.task), choices)
        log_likelihood = evaluator.compute_log_likelihood(rho_grid[:, None]).sum(axis=0)
        posterior_density *= population_density @ np.exp(log_likelihood)
    draws = fits.to_arviz().posterior
    for name, grid, marginalized_axis in (("rho", mean_grid, 1), ("rho_sd", sd_grid, 0)):
        expected_mean = np.average(grid, weights=posterior_density.sum(axis=marginalized_axis))
        assert draws[f"{name}[model:kalman+P]"].mean() == pytest.approx(expected_mean, abs=0.15)


def test_group_differences_and_covariate_slopes_are_recovered(tmp_path):
    player_tables = []
    for player_index, score in enumerate(np.random.default_rng(0).normal(size=16)):
        group_index = player_index % 2
        records = simulate_records(
            tmp_path,
            "restless",
            "model:kalman+P",
            id=str(player_index),
            group="ab"[group_index],
            seed=player_index,
            settings={"rho": 5 + 10 * group_index + 5 * score, "trials": 120},
        )
        player_tables.append(records.assign(score=score))
    fits = yoked.fit(
        player_tables, model="kalman+P", hierarchical=True, covariates="score", jobs=2, out=tmp_path
    )
    population = pd.read_csv(tmp_path / "population.csv").set_index("parameter")
    assert population["converged"].all()
    true_values = {
        "rho_difference": -10,
        "rho_slope_score": 5 * pd.concat(player_tables)["score"].std(),
        "beta_difference": 0,
    }
    for name, true_value in true_values.items():
        tolerance = 3.5 * population["sd"][name]
        assert population["median"][name] == pytest.approx(true_value, abs=tolerance)
    assert population["p_positive"]["rho_difference"] < 0.01
    assert population["p_positive"]["rho_slope_score"] > 0.99
    yoked.compare(fits, out=tmp_path)
    assert "Population rho difference" in (tmp_path / "report.html").read_text()
