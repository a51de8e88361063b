"""Analyses of records with forced trials and offered subsets, and of horizon and reversal."""

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.experiment.tasks import parse_recorded_task
from yoked.experiment.tasks.reversal import Reversal
from yoked.modeling.analysis.behaviour import Behaviour
from yoked.modeling.analysis.measures import add_measures
from yoked.modeling.analysis.replicas import simulate_replicas
from yoked.modeling.analysis.schedule_confounds import ScheduleConfounds
from yoked.modeling.analysis.task_measures import compute_curves
from yoked.modeling.analysis.tasks.registry import get_task_analysis
from yoked.modeling.models.registry import build_model

from design_records import make_offer_records, make_records
from helpers import fit_briefly, run_command, simulate_records

OFFERS = [[0], [2], [0, 1], [1, 2], [0, 1, 2], [0], [0, 2], [0, 1]]
ACTIONS = [0, 2, 0, 1, 1, 0, yoked.MISS, 1]
REWARDS = [41, 72, 38, 52, 49, 40, 0, 51]
MEANS = [[40, 50, 70]] * 8
# The free, answered trials are 2, 3, 4 and 7, with regrets of 10, 20, 20 and 0.
IS_SCORED = np.isin(range(8), [2, 3, 4, 7])
DESIGN_SETTINGS = {"arms": 3, "trials": 60, "offer_size": 2, "forced_trials": 3, "forced_rate": 0.3}


@pytest.fixture(scope="module")
def small_records():
    return make_offer_records(OFFERS, ACTIONS, REWARDS, mean=MEANS)


@pytest.fixture(scope="module")
def design_fits(tmp_path_factory):
    directory = tmp_path_factory.mktemp("design")
    records = simulate_records(
        directory / "records", "restless", "model:kalman+P", settings=DESIGN_SETTINGS, episodes=3
    )
    return fit_briefly(records, directory / "fits", settings={"warmup": 100, "draws": 100})


def test_summary_counts_forced_trials_only_in_decisions_and_reward(small_records):
    (row,) = yoked.summary(small_records).to_dict("records")
    assert (row["decisions"], row["free_decisions"], row["missed"]) == (8, 5, 1)
    assert row["reward"] == 343
    assert row["regret"] == 50
    assert row["regret_rate"] == 50 / 4
    assert row["reward_rate"] == (38 + 52 + 49 + 51) / 4
    # Trial 3 has no earlier free choice among its arms. Trials 4 and 7 repeat arm 1.
    assert row["switch_rate"] == 0


def test_regret_curve_rises_only_in_free_trials():
    records = make_offer_records(OFFERS[:6], ACTIONS[:6], REWARDS[:6], mean=MEANS[:6])
    last_trial = make_offer_records([[0, 2]], [0], [40], mean=MEANS[:1]).assign(trial=6)
    records = yoked.load([records, last_trial.assign(settings=records["settings"].iloc[0])])
    behaviour = Behaviour.from_records(add_measures(records))
    assert behaviour.regret_curves["regret"].tolist() == pytest.approx([0, 0, 10, 30, 50, 50, 80])
    assert behaviour.span.rate_unit == "free decision"


def test_shadow_scores_free_decisions_against_the_arms_on_offer(small_records):
    result = yoked.shadow(small_records, player="random")
    assert result.decisions["probability"].notna().tolist() == IS_SCORED.tolist()
    scores = result.groups.set_index("measure")["mean"]
    assert scores["log_score"] == pytest.approx((3 * np.log(1 / 2) + np.log(1 / 3)) / 4)
    assert scores["agreement"] == pytest.approx((3 / 2 + 1 / 3) / 4)


def test_shadow_rejects_records_without_a_free_decision():
    with pytest.raises(yoked.YokedError, match="no free, answered decision"):
        yoked.shadow(make_offer_records([[0], [1]], [0, 1], [50, 60]), player="random")


@pytest.mark.parametrize("entries", [{}, {"mean": MEANS}], ids=["rewards", "means"])
def test_replicas_repeat_the_recorded_offers_and_misses(entries):
    records = make_offer_records(OFFERS, ACTIONS, REWARDS, **entries)
    task = parse_recorded_task("bandit", records["settings"].iloc[0])
    replicas = simulate_replicas(build_model("kalman", task), records, np.full((5, 1), 0.1), seed=0)
    columns = ["offered_0", "offered_1", "offered_2", "forced", "missed"]
    np.testing.assert_array_equal(replicas[columns], np.tile(records[columns], (5, 1)))


def test_report_has_the_chance_level_of_the_free_decisions(design_fits, tmp_path, open_report):
    comparison = yoked.compare(design_fits, out=tmp_path)
    free_count = (~design_fits.records["forced"]).sum()
    assert comparison.models["waic_chance"].item() == pytest.approx(2 * free_count * np.log(2))
    assert comparison.players["free_decisions"].sum() == free_count
    text = open_report(tmp_path / "report.html").inner_text("body")
    assert "misses and forced trials are left out" in text
    assert "refer to the arms on offer" in text


def test_regressors_of_forced_trials_have_a_prediction_error_but_no_choice(design_fits):
    table = yoked.regressors(design_fits)
    assert table["forced"].tolist() == design_fits.records["forced"].tolist()
    assert table["prediction_error"].notna().all()
    for name in ("choice_probability", "likeliest", "explore"):
        assert table[name].isna().tolist() == table["forced"].tolist()


def test_checks_predict_regret_within_the_range_of_the_offers(design_fits):
    records = design_fits.records
    offered_payoffs = records.filter(like="payoff_").where(records.filter(like="offered_").values)
    differences = offered_payoffs.max(axis=1) - offered_payoffs.min(axis=1)
    chance_regrets = differences.groupby(records["player"]).sum() / 2
    checks = yoked.check(design_fits, simulations=20, jobs=1)
    assert checks.groupby("player").size().tolist() == [5] * 3
    regrets = checks[checks["measure"] == "regret"].set_index("player")["predicted"]
    assert (regrets > 0).all()
    assert regrets.mean() < chance_regrets.mean()


def test_recovery_repeats_recorded_sessions(design_fits, tmp_path):
    sessions = design_fits.records
    settings = {"warmup": 30, "draws": 20, "retries": 0}
    options = {"model": "kalman", "yoke": sessions, "jobs": 1, "out": tmp_path}
    yoked.recover(players=4, settings=settings, **options)
    replicas = yoked.Fits(tmp_path / "recovery-fits").records
    columns = list(sessions.filter(regex="^(offered|payoff)_"))
    expected_values = pd.concat([sessions, sessions.head(60)])[columns]
    np.testing.assert_array_equal(replicas[columns], expected_values)
    with pytest.raises(yoked.YokedError, match="do not set trials"):
        yoked.recover(settings={"trials": 10}, **options)
    effect = {"effect": {"beta": 0.1}, "truth": {"beta": "uniform(0.1,0.2)"}}
    with pytest.raises(yoked.YokedError, match="other trial counts"):
        yoked.power(trials=[10], **effect, **options)


def test_activity_decodes_free_choices_among_the_arms_on_offer(design_fits):
    records = design_fits.records
    noise = np.random.default_rng(0).normal(size=(len(records), 4))
    result = yoked.activity(records, array=noise)
    free_records = records[~records["forced"]]
    assert result.trials.index.tolist() == free_records.index.tolist()
    offered = free_records.filter(like="offered_").to_numpy()
    assert offered[np.arange(len(offered)), result.trials["other_folds"]].all()
    assert (result.decoding["chance"] == 0.5).all()


def test_curve_around_reversals_ends_at_the_neighbouring_reversals():
    best_arms = np.array([0, 0, 1, 1, 1, 0, 0])
    actions = [0, 1, 0, yoked.MISS, 1, 1, 0]
    means = np.where(best_arms[:, None] == [0, 1], 0.8, 0.2)
    records = add_measures(make_records("reversal", {"trials": 7}, actions, [0] * 7, mean=means))
    curves = compute_curves(get_task_analysis(Reversal), records, trial_count=7)
    expected_means = {-3: 1, -2: 0, -1: 0.5, 0: 0, 1: 1, 2: 1}
    assert curves.set_index("x")["mean"].to_dict() == expected_means


def test_reversal_schedules_are_distinguished_although_their_means_have_one_sum(tmp_path):
    def simulate_group(group, seed):
        episode = simulate_records(tmp_path / group, "reversal", seed=seed, group=group)
        return [episode.assign(player=player, individual=player) for player in "abc"]

    groups = [*simulate_group("a", 0), *simulate_group("same", 0), *simulate_group("other", 1)]
    confounds = ScheduleConfounds(add_measures(yoked.load(groups)))
    assert confounds.has_different_schedules(("a", ""), ("other", ""))
    assert not confounds.has_different_schedules(("a", ""), ("same", ""))


def test_horizon_report_shows_the_signatures_by_horizon(tmp_path, open_report):
    records = simulate_records(tmp_path / "records", "horizon", settings={"games": 24}, episodes=3)
    comparison = yoked.compare(fit_briefly(records, tmp_path / "fits"), out=tmp_path)
    first_choices = records.query("step == 4 and play_count_0 != 2")
    is_informative = first_choices["action"] == (first_choices["play_count_1"] == 1)
    rates = is_informative.groupby([first_choices["horizon"], first_choices["player"]]).mean()
    curve = comparison.curves.query("curve == 'high_information'").set_index("x")["mean"]
    assert curve.to_dict() == pytest.approx(rates.groupby("horizon").mean().to_dict())
    means = comparison.groups.set_index("measure")["mean"]
    assert means["directed_exploration"] == pytest.approx(curve[6] - curve[1])
    assert "directed_exploration" in set(comparison.tests.query("second == '0'")["measure"])

    free_choices = records.query("step >= 4")
    regrets = free_choices[["mean_0", "mean_1"]].max(axis=1) - np.where(
        free_choices["action"], free_choices["mean_1"], free_choices["mean_0"]
    )
    assert means["regret"] == pytest.approx(regrets.mean())
    assert comparison.regret_curves["regret"].iloc[-1] == pytest.approx(regrets.sum() / 3)
    assert yoked.values(records)["given_up"].isna().tolist() == records["forced"].tolist()
    assert "A trial is one game" in open_report(tmp_path / "report.html").inner_text("body")
    assert (tmp_path / "figures/curves.svg").exists()
    header = run_command("summary", tmp_path / "records", "--csv").splitlines()[0].split(",")
    assert {"high_information_short", "low_mean_long", "free_decisions"} <= set(header)
