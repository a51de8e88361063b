"""Measures of behaviour in sessions that differ in length, misses and schedules."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.agents.optimal import OptimalPlayer
from yoked.agents.solvers.base import SolverSettings
from yoked.modeling.analysis.behaviour import Behaviour
from yoked.modeling.analysis.measures import add_measures

from helpers import fit_briefly, run_command, simulate_records, to_spreadsheet

PAYOFF_COLUMNS = {"payoffs": "payoff_0,payoff_1,payoff_2,payoff_3"}


@pytest.fixture(scope="module")
def source_table(tmp_path_factory):
    directory = tmp_path_factory.mktemp("behaviour")
    return to_spreadsheet(simulate_records(directory, "restless", "model:kalman+EP", episodes=12))


def import_group(source_table, group):
    return yoked.import_records(
        source_table, task="restless", group=group, columns=PAYOFF_COLUMNS, choices=[1, 2, 3, 4]
    )


def compare_tables(original_table, modified_table, directory):
    records = [import_group(original_table, "original"), import_group(modified_table, "modified")]
    return yoked.compare(fit_briefly(records, directory / "fits"), out=directory / "report")


def get_group_means(comparison, measure):
    rows = comparison.groups[comparison.groups["measure"] == measure]
    return rows.set_index("group")["mean"].to_dict()


def compute_mean_regret(source_table):
    answered_rows = source_table.dropna()
    payoffs = answered_rows.filter(like="payoff_").to_numpy()
    chosen_payoffs = payoffs[np.arange(len(payoffs)), answered_rows["choice"].astype(int) - 1]
    regrets = pd.Series(payoffs.max(axis=1) - chosen_payoffs, answered_rows["participant"])
    return regrets.groupby(level=0).mean().mean()


def write_schedules(directory):
    """Write two constant schedules, in which a wrong choice costs 2 and 40 points."""
    paths = {}
    for name, best_payoff in (("easy", 52), ("hard", 90)):
        paths[name] = directory / f"{name}.csv"
        paths[name].write_text("a,b\n" + f"50,{best_payoff}\n" * 30)
    return paths


def test_truncated_copy_is_compared_over_the_shared_trials(source_table, tmp_path):
    first_half = source_table.query("trial <= 150")
    comparison = compare_tables(source_table, first_half, tmp_path)
    expected_regret = compute_mean_regret(first_half)
    assert get_group_means(comparison, "regret") == pytest.approx(
        {"original": expected_regret, "modified": expected_regret}
    )
    assert comparison.tests["bf10"].max() < 0.5
    final_points = comparison.regret_curves.groupby("group").last()
    assert final_points["trial"].tolist() == [149, 149]
    assert final_points["regret"].tolist() == pytest.approx([150 * expected_regret] * 2)
    html = (tmp_path / "report/report.html").read_text()
    assert "Regret per answered decision" in html
    assert "the first 150 trials" in html


def test_misses_bias_neither_regret_nor_switch_rate(source_table, tmp_path):
    is_sampled = np.random.default_rng(0).random(len(source_table)) < 0.4
    is_missed = is_sampled & (source_table["trial"] < 300)
    masked_table = source_table.assign(
        choice=source_table["choice"].mask(is_missed), reward=source_table["reward"].mask(is_missed)
    )
    comparison = compare_tables(source_table, masked_table, tmp_path)
    regrets = get_group_means(comparison, "regret")
    assert regrets["modified"] == pytest.approx(compute_mean_regret(masked_table))
    switch_rates = get_group_means(comparison, "switch_rate")
    assert switch_rates["modified"] == pytest.approx(switch_rates["original"], abs=0.03)
    assert comparison.tests["bf10"].max() < 1


def test_dropouts_are_adjusted_for_the_learning_curve_and_marked(tmp_path, capsys):
    """Each player has a regret of 40 on each of the first ten trials, and of 0 afterwards."""
    trial_numbers = np.tile(np.arange(1, 41), 5)
    complete_table = pd.DataFrame(
        {
            "participant": np.repeat(list("abcde"), 40),
            "trial": trial_numbers,
            "choice": np.where(trial_numbers <= 10, 1, 2),
            "payoff_0": 30,
            "payoff_1": 70,
            "payoff_2": 20,
            "payoff_3": 20,
        }
    )
    dropout_table = complete_table.query("participant != 'e' or trial <= 20")
    comparison = compare_tables(complete_table, dropout_table, tmp_path)
    regrets = comparison.individuals.query("measure == 'regret'")["value"]
    assert regrets.tolist() == pytest.approx([10] * 10)

    # The import and the fit each warn once.
    assert capsys.readouterr().err.count("Unfinished sessions (1 of") == 2
    for file_stem in ("fits/scores", "fits/parameters", "report/players"):
        unfinished_rows = pd.read_csv(tmp_path / f"{file_stem}.csv").query("unfinished")
        assert unfinished_rows[["group", "player"]].to_numpy().tolist() == [["modified", "e"]]
    html = (tmp_path / "report/report.html").read_text()
    assert "Unfinished sessions (1 of 10): modified/e." in html
    assert "e</a> (unfinished)" in html


def test_interrupted_journal_is_unfinished(tmp_path):
    shutil.copy(Path(__file__).parent / "formats/restless-session.jsonl", tmp_path)
    assert yoked.summary(tmp_path)["unfinished"].tolist() == [True]
    assert "session (unfinished)" in run_command("summary", tmp_path)


@pytest.mark.parametrize("task_name", ["restless", "novelty", "beads", "patch", "sampling"])
def test_only_a_truncated_episode_is_unfinished(task_name, tmp_path):
    records = simulate_records(tmp_path, task_name, episodes=3)
    assert yoked.summary(records)["unfinished"].tolist() == [False, False, False]
    last_episode_length = (records["player"] == records["player"].iloc[-1]).sum()
    truncated_records = records.iloc[: -last_episode_length // 2]
    assert yoked.summary(truncated_records)["unfinished"].tolist() == [False, False, True]
    partner_records = simulate_records(tmp_path, task_name, yoke=truncated_records, id="partner")
    assert yoked.summary(partner_records)["unfinished"].tolist() == [False, False, True]


def test_reward_rate_in_beads_is_per_trial(tmp_path):
    summary = yoked.summary(simulate_records(tmp_path, "beads", "optimal", settings={"trials": 20}))
    assert summary["reward_rate"].item() == pytest.approx(summary["reward"].item() / 20)


def test_summary_has_one_row_per_condition(tmp_path):
    expected_rewards = {}
    for condition, player in (("drug", "random"), ("placebo", "ucb")):
        records = simulate_records(
            tmp_path, "restless", player, id="01", group="people", condition=condition
        )
        expected_rewards[condition] = records["reward"].sum()
    assert yoked.summary(tmp_path).set_index("condition")["reward"].to_dict() == expected_rewards
    assert "placebo" in run_command("summary", tmp_path)


def test_groups_with_one_distinct_schedule_each_are_not_tested(tmp_path):
    for group, path in write_schedules(tmp_path).items():
        simulate_records(
            tmp_path / "records", "restless", schedule=path, id=group, group=group, episodes=4
        )
    comparison = yoked.compare(fit_briefly(tmp_path / "records", tmp_path / "fits"))
    assert comparison.tests.query("model == ''").empty
    skip_reason = comparison.untested.query("measure == 'regret'")["reason"].item()
    assert "different schedules" in skip_reason


def test_schedules_in_unequal_proportions_are_regressed_out(tmp_path):
    paths = write_schedules(tmp_path)
    for seed, (group, other_group) in enumerate([("easy", "hard"), ("hard", "easy")]):
        schedule = [paths[group]] * 4 + [paths[other_group]]
        simulate_records(
            tmp_path / "records", "restless", schedule=schedule, group=group, episodes=10, seed=seed
        )
    tests = yoked.compare(fit_briefly(tmp_path / "records", tmp_path / "fits")).tests
    summary = yoked.summary(tmp_path / "records")
    has_hard_schedule = summary["regret_rate"] > 2
    design_matrix = np.column_stack([np.ones(20), summary["group"] == "easy", has_hard_schedule])
    coefficients = np.linalg.lstsq(design_matrix.astype(float), summary["regret_rate"])[0]
    row = tests.query("measure == 'regret'").iloc[0]
    assert row["design"] == "within schedules"
    assert row["difference"] == pytest.approx(coefficients[1])


@pytest.mark.parametrize(
    ("task_name", "measure"),
    [("beads", "draws_to_decision"), ("sampling", "offers_sampled"), ("patch", "time_in_patch")],
)
def test_misses_within_trials_do_not_bias_task_measures(task_name, measure, tmp_path):
    class InattentivePlayer(OptimalPlayer):
        def act(self, observation):
            is_missed = self.random.uniform(1)[:, 0] < 0.15
            return np.where(is_missed, yoked.MISS, super().act(observation))

    players = {"attentive": "optimal", "inattentive": InattentivePlayer(SolverSettings())}
    for group, player in players.items():
        simulate_records(tmp_path, task_name, player, group=group, episodes=200)
    values = Behaviour.from_records(add_measures(yoked.load(tmp_path))).values
    means = values[values["measure"] == measure].groupby("group")["value"].mean()
    assert means["inattentive"] == pytest.approx(means["attentive"], rel=0.04)


def test_one_aborted_session_does_not_shorten_the_span(source_table):
    records = [
        import_group(source_table, "a"),
        import_group(source_table, "b"),
        import_group(source_table.head(3), "retest"),
    ]
    assert Behaviour.from_records(add_measures(yoked.load(records))).span.length == 300
