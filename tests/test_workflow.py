"""The uses of saved fits: predictive checks, regressors, simulation, export and shadowing."""

import numpy as np
import pytest

import yoked

from helpers import run_command, simulate_records


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    directory = tmp_path_factory.mktemp("workflow")
    records = simulate_records(
        directory, "restless", "model:kalman+EP", episodes=4, settings={"rho": 12}
    )
    return yoked.fit(records, model="kalman,kalman+EP", out=directory / "fits")


def test_checks_accept_the_true_model_and_reject_a_wrong_one(fits, tmp_path, open_report):
    checks = yoked.check(fits, simulations=100, jobs=2, out=tmp_path).query(
        "measure == 'switch_rate'"
    )
    mean_errors = (checks["predicted"] - checks["observed"]).groupby(checks["model"]).mean()
    assert abs(mean_errors["kalman+EP"]) < 0.03 < mean_errors["kalman"]
    assert "free-running" in open_report(tmp_path / "checks.html").inner_text("body")


def test_regressors_start_from_the_prior_and_average_to_the_score(fits):
    regressors = yoked.regressors(fits, model="kalman+EP")
    first_trials = regressors.query("trial == 0")
    assert first_trials[["value", "uncertainty"]].to_numpy().tolist() == [[50, 4]] * 4
    assert first_trials["prediction_error"].tolist() == (first_trials["reward"] - 50).tolist()
    expected = fits.scores.query("model == 'kalman+EP'")["mean_probability"]
    mean_probabilities = regressors.groupby("player")["choice_probability"].mean()
    assert mean_probabilities.tolist() == pytest.approx(expected, abs=0.005)


def test_posterior_player_reproduces_the_switch_rate(fits, tmp_path):
    settings = {"fits": fits.directory, "like": fits.fits[0].player_key.player}
    simulated_records = simulate_records(
        tmp_path, "restless", "model:kalman+EP", episodes=50, settings=settings
    )
    observed_rate = yoked.summary(fits.records)["switch_rate"].mean()
    simulated_rate = yoked.summary(simulated_records)["switch_rate"].mean()
    assert simulated_rate == pytest.approx(observed_rate, abs=0.08)


def test_arviz_export_has_the_pointwise_log_likelihood(fits):
    tree = fits.to_arviz(fits.fits[0].player_key.player, "kalman+EP")
    assert tree.log_likelihood["action"].shape == (2, 1000, 300)


def test_program_includes_the_stan_functions_of_its_terms():
    assert "compute_habit_differences" in run_command("program", "kalman+EDP")


def test_shadowing_scores_agents_and_fits_on_the_same_decisions(fits, tmp_path, open_report):
    result = yoked.shadow(fits.records, player="random,ucb,rnn", fits=fits, out=tmp_path)
    log_scores = result.groups.query("measure == 'log_score'").set_index("agent")["mean"]
    assert log_scores["random"] == pytest.approx(np.log(1 / 4))
    assert log_scores.idxmax() == "fitted kalman+EP"
    assert set(result.decisions.groupby("agent").size()) == {1200}
    assert "fitted kalman+EP" in open_report(tmp_path / "shadow.html").inner_text("body")
