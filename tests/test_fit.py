"""Fitting players one at a time, with real CmdStan."""

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator

from helpers import (
    get_error_message,
    get_shared_path,
    simulate_records,
    start_command,
    wait_for_exit,
)


def simulate_restless(directory, player="model:kalman+EP", episode_count=2, **settings):
    return simulate_records(
        directory / "records", "restless", player, episodes=episode_count, seed=1, settings=settings
    )


def build_evaluator(fit, records):
    ((_, choices),) = split_choices_by_player(records)
    return LikelihoodEvaluator(fit.rebuild_model(choices.task), choices)


def assert_matches_reference(fits, player_count):
    reference = pd.read_csv(get_shared_path("reference/kalman_edp_fits.csv"), dtype={"player": str})
    medians = fits.parameters.pivot(index=["group", "player"], columns="parameter", values="median")
    reference = reference.set_index(["group", "player"]).loc[medians.index]
    z_scores = pd.DataFrame(
        {name: (medians[name] - reference[name]) / reference[f"{name}_sd"] for name in medians}
    )
    assert z_scores.shape == (player_count, 4)
    assert ((z_scores.abs() < 0.3).groupby("group").mean().mean(axis=1) >= 0.95).all()
    waic = fits.scores.groupby("group")["waic"].sum()
    expected_waic = reference.groupby("group")["waic"].sum()
    assert waic.to_dict() == pytest.approx(expected_waic.to_dict(), rel=0.003)


def test_first_reference_fits_of_each_group_are_reproduced(people, published_networks, tmp_path):
    records = [
        group_records[group_records["player"].isin(group_records["player"].unique()[:5])]
        for group_records in (people, published_networks)
    ]
    fits = yoked.fit(records, model="kalman+EDP", priors="paper", out=tmp_path)
    assert_matches_reference(fits, player_count=10)
    yoked.compare(fits, out=tmp_path / "report")
    assert "chakroun above 0" in (tmp_path / "report" / "report.html").read_text()


@pytest.mark.slow
def test_all_reference_fits_are_reproduced(people, published_networks, tmp_path):
    fits = yoked.fit([people, published_networks], model="kalman+EDP", priors="paper", out=tmp_path)
    assert_matches_reference(fits, player_count=121)
    waic = fits.scores.groupby("group")["waic"].sum()
    assert waic.to_dict() == pytest.approx({"chakroun": 11100, "rnn": 23828}, rel=0.003)

    phi_rows = yoked.compare(fits, out=tmp_path / "report").groups.query("measure == 'phi'")
    assert phi_rows["individuals"].tolist() == [31, 30]
    assert (phi_rows["mean_low"] > 0).tolist() == [True, False]
    assert "chakroun above 0" in (tmp_path / "report" / "report.html").read_text()


@pytest.mark.parametrize("priors", ["default", "paper"])
def test_posterior_matches_grid_integration(priors, tmp_path):
    """With few trials the prior and the Jacobian matter, and two parameters fit on a grid."""
    records = simulate_restless(tmp_path, episode_count=1, trials=25)
    settings = {"draws": 8000}
    fits = yoked.fit(records, model="kalman+P", priors=priors, settings=settings, out=tmp_path)
    fit = fits.fits[0]
    grids = np.meshgrid(np.linspace(0.001, 1.5, 300), np.linspace(-60, 160, 300))
    beta, rho = (grid.ravel() for grid in grids)
    evaluator = build_evaluator(fit, records)
    log_likelihood = evaluator.compute_log_likelihood(np.column_stack([beta, rho])).sum(axis=0)
    log_priors = {"default": np.log(beta) - 10 * beta - rho**2 / 1800, "paper": -(rho**2) / 200}
    density = np.exp(log_likelihood + log_priors[priors])
    for draws, grid in zip(fit.draws.T, (beta, rho), strict=True):
        expected_mean = np.average(grid, weights=density)
        expected_sd = np.average((grid - expected_mean) ** 2, weights=density) ** 0.5
        assert draws.mean() == pytest.approx(expected_mean, abs=0.07 * expected_sd)
        assert draws.std() == pytest.approx(expected_sd, rel=0.07)


def test_loo_matches_unsmoothed_importance_sampling(tmp_path):
    records = simulate_restless(tmp_path, episode_count=1)
    fits = yoked.fit(records, model="kalman+EP", out=tmp_path)
    fit = fits.fits[0]
    log_likelihood = build_evaluator(fit, records).compute_log_likelihood(fit.draws.reshape(-1, 3))
    expected_elpd = -np.log(np.exp(-log_likelihood).mean(axis=1)).sum()
    assert fits.scores["elpd_loo"].item() == pytest.approx(expected_elpd, abs=0.1)
    assert fits.scores["high_pareto_k"].item() == 0


def test_results_depend_on_the_seed_and_not_on_the_worker_count(tmp_path):
    records = simulate_restless(tmp_path)

    def fit_parameters(directory_name, **options):
        output_directory = tmp_path / directory_name
        return yoked.fit(records, model="kalman+P", out=output_directory, **options).parameters

    serial_parameters = fit_parameters("serial", jobs=1)
    pd.testing.assert_frame_equal(serial_parameters, fit_parameters("parallel", jobs=2))
    assert (serial_parameters["median"] != fit_parameters("reseeded", seed=1)["median"]).all()


def test_degenerate_players_get_a_fit_or_a_skip_reason(tmp_path, capsys):
    records = simulate_restless(tmp_path, "random", episode_count=4)
    constant_player, sparse_player, absent_player, _ = records["player"].unique()
    is_sparse_miss = (records["player"] == sparse_player) & (records["trial"] % 10 > 0)
    is_missed = (records["player"] == absent_player) | is_sparse_miss
    actions = records["action"].mask(records["player"] == constant_player, 2).mask(is_missed, -1)
    rewards = records["reward"].mask(is_missed, 0)
    records = records.assign(action=actions, missed=is_missed, reward=rewards)
    fits = yoked.fit(records, model="kalman+EDP", jobs=1, out=tmp_path)
    assert "same action throughout" in capsys.readouterr().err
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores["converged"].tolist() == [False, True, False, True]
    assert scores["problem"].notna().tolist() == [True, False, True, False]
    assert not fits.parameters.query("parameter == 'alpha_h'")["identified"].any()
    with pytest.raises(yoked.YokedError, match="no player could be fitted"):
        yoked.fit(records, model="kalman", players=[constant_player], out=tmp_path / "none")


def test_failed_diagnostics_cause_a_retry_or_mark_the_fit(tmp_path):
    records = simulate_restless(tmp_path, episode_count=1)
    scores = yoked.fit(records, model="kalman+P", settings={"draws": 120}, out=tmp_path).scores
    assert scores["converged"].item()
    assert scores["attempts"].item() > 1

    output_directory = tmp_path / "short"
    options = ["--model", "kalman+P", "--set=draws=10", "--set=retries=0"]
    process = start_command("fit", tmp_path / "records", *options, "--out", output_directory)
    assert "ESS" in get_error_message(wait_for_exit(process))
    assert not pd.read_csv(output_directory / "parameters.csv")["converged"].any()


@pytest.mark.parametrize(
    ("task_settings", "utility_unit"),
    [
        ({"center": 0.5, "noise_sd": 0.04, "drift_sd": 0.028, "low": 0, "high": 1}, 0.01),
        ({"center": 0, "noise_sd": 16, "drift_sd": 11.2, "low": -200, "high": 200}, 4),
    ],
)
def test_priors_follow_the_payoff_scale(task_settings, utility_unit, tmp_path):
    records = simulate_restless(tmp_path, "model:kalman+EDP", episode_count=4, **task_settings)
    fits = yoked.fit(records, model="kalman+EDP", jobs=1, out=tmp_path)
    assert fits.scores["converged"].all()
    medians = fits.parameters.groupby("parameter")["median"].mean()
    true_values = {
        "beta": 0.175 / utility_unit,
        "phi": 1.32,
        "rho": 9.87 * utility_unit,
        "alpha_h": 0.58,
    }
    assert medians.to_dict() == pytest.approx(true_values, rel=0.3)


def test_settings_fix_parameters_free_them_and_set_priors(tmp_path):
    settings = {"beta": 0.175, "rho": "uniform(20,30)", "center": "fit", "holdout": 0.2}
    records = simulate_restless(tmp_path, episode_count=1)
    fits = yoked.fit(records, model="kalman+EDP", settings=settings, out=tmp_path)
    medians = fits.parameters.set_index("parameter")["median"]
    assert list(medians.index) == ["phi", "rho", "center", "alpha_h"]
    assert 20 < medians["rho"] < 22
    assert fits.scores["decisions"].item() == 240
    assert 60 * np.log(1 / 4) < fits.scores["elpd_heldout"].item() < 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "kalman+PE"}, "unknown model"),
        ({"settings": {"gamma": 1}}, "unknown setting 'gamma'"),
        ({"settings": {"beta": -1}}, "beta must be from 0"),
        ({"settings": {"beta": "normal(0,-1)"}}, "no distribution"),
        ({"settings": {"beta": "large"}}, "not a number"),
        ({"settings": {"beta": 1}}, "nothing to fit"),
        ({"groups": "people"}, "unknown group 'people'"),
        ({"priors": "flat"}, "default, paper"),
    ],
)
def test_invalid_options_are_rejected_before_any_output(options, message, tmp_path):
    records = simulate_restless(tmp_path)
    options = {"model": "kalman", **options}
    with pytest.raises(yoked.YokedError, match=message):
        yoked.fit(records, out=tmp_path / "fits", **options)
    assert not (tmp_path / "fits").exists()
