"""The report's findings on contrasts, interactions, overlapping samples and chance level."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import yoked
from yoked.modeling.report.findings import list_findings

from helpers import fit_briefly, simulate_records

TRIAL_COUNT = 100
RHO_BY_CELL = {
    ("patients", "drug"): 24,
    ("patients", "placebo"): 4,
    ("controls", "drug"): 4,
    ("controls", "placebo"): 4,
}


def format_findings(comparison):
    return [str(finding) for finding in list_findings(comparison)]


def simulate_cell(directory, group, condition, player_ids, player="model:kalman+P", **settings):
    """Return the records of one group in one condition. Each call in `directory` has a new seed."""
    records = simulate_records(
        directory,
        "restless",
        player,
        episodes=len(player_ids),
        seed=len(list(directory.glob("*.parquet"))),
        settings={"trials": TRIAL_COUNT, **settings},
    )
    labels = np.repeat([str(player_id) for player_id in player_ids], TRIAL_COUNT)
    return records.assign(group=group, condition=condition, player=labels, individual=labels)


@pytest.fixture(scope="module")
def factorial_records(tmp_path_factory):
    directory = tmp_path_factory.mktemp("factorial")
    return [
        simulate_cell(directory, group, condition, range(5), rho=rho)
        for (group, condition), rho in RHO_BY_CELL.items()
    ]


def test_finding_lists_the_interaction_before_contrasts_and_means(factorial_records, tmp_path):
    fits = yoked.fit(factorial_records, model="kalman+P", out=tmp_path)
    comparison = yoked.compare(fits)
    estimates = fits.parameters.query("parameter == 'rho'")
    medians = estimates.pivot(index=["group", "player"], columns="condition", values="median")
    changes = medians["drug"] - medians["placebo"]
    welch_result = stats.ttest_ind(changes["patients"], changes["controls"], equal_var=False)
    row = comparison.tests.query("measure == 'rho'").iloc[0]
    assert row["first"] == "patients (drug minus placebo)"
    interval = (row["difference_low"], row["difference_high"])
    assert interval == pytest.approx(welch_result.confidence_interval())
    assert row["bf10"] == pytest.approx(yoked.t_test(changes["patients"], changes["controls"]).bf10)

    texts = format_findings(comparison)
    (lines,) = [text.split("\n  ") for text in texts if text.startswith("Perseveration")]
    assert re.search(
        r"Interaction, patients .* minus controls .*\[.*\] \(BF10 .*n = 5 and 5", lines[0]
    )
    assert [line.split(",")[0] for line in lines[1:5]] == ["Difference"] * 4
    assert lines[5].startswith("Means: ")
    assert any(text.startswith(f"{len(comparison.tests)} tests were made") for text in texts)


def test_hierarchical_fit_estimates_the_interaction(factorial_records, tmp_path):
    fits = yoked.fit(
        factorial_records,
        model="kalman+P",
        hierarchical=True,
        settings={"beta": 0.175},
        out=tmp_path,
    )
    row = fits.population.set_index("parameter").loc["rho_interaction"]
    assert row["median"] == pytest.approx(20, abs=3 * row["sd"])
    assert row["p_positive"] > 0.99
    texts = format_findings(yoked.compare(fits))
    population_texts = [text for text in texts if "Population" in text]
    assert population_texts[0].startswith("Population rho interaction")


@pytest.mark.parametrize("shared_count", [1, 3, 5])
def test_overlapping_conditions_are_tested_on_all_individuals(shared_count, tmp_path):
    records = [
        simulate_cell(tmp_path, "people", "a", range(7), "random"),
        simulate_cell(tmp_path, "people", "b", range(7 - shared_count, 14 - shared_count), "ucb"),
    ]
    comparison = yoked.compare(fit_briefly(records, tmp_path / "fits"))
    tests = comparison.tests.query("measure == 'regret'")
    assert tests["n"].tolist() == [f"7 + 7 ({shared_count} in both)"]
    assert tests["bf10"].item() > 10


def test_random_players_have_no_best_model(tmp_path):
    records = simulate_cell(tmp_path, "guessers", "", range(6), "random")
    comparison = yoked.compare(yoked.fit(records, model="kalman,kalman+P", out=tmp_path))
    text = " ".join(format_findings(comparison))
    assert "For guessers, no model is clearly better than chance" in text
    assert "leads" not in text
    assert set(comparison.groups.query("model != ''")["measure"]) == {"beta"}
    assert comparison.models["waic_chance"].tolist() == pytest.approx([2 * 600 * np.log(4)] * 2)


def test_waic_difference_of_three_individuals_has_a_t_interval(tmp_path):
    records = simulate_cell(tmp_path, "small", "", range(3), rho=12)
    fits = yoked.fit(records, model="kalman,kalman+P", out=tmp_path)
    comparison = yoked.compare(fits)
    waic = fits.scores.pivot(index="player", columns="model", values="waic")
    mean_interval = stats.ttest_rel(waic["kalman"], waic["kalman+P"]).confidence_interval()
    expected_interval = 3 * np.array(mean_interval)
    error_bars = comparison.figures["models"].axes[0].collections[0].get_segments()
    assert error_bars[1][:, 0] == pytest.approx(expected_interval)
    row = comparison.models.iloc[1]
    interval = (row["waic_difference_low"], row["waic_difference_high"])
    assert interval == pytest.approx(expected_interval)


def test_single_model_has_no_exceedance_probability(tmp_path):
    records = simulate_cell(tmp_path, "small", "", range(3))
    fits = yoked.fit(records, model="kalman", out=tmp_path / "fits")
    assert pd.isna(yoked.compare(fits, out=tmp_path).models["protected_exceedance"].item())
    html = (tmp_path / "report.html").read_text()
    models_section = html.split("<h2>Models")[1].split("<h2>")[0]
    assert "0.999" not in models_section


def test_parameters_under_different_priors_are_not_tested(tmp_path):
    sources = []
    for priors in ("default", "paper"):
        records = simulate_cell(tmp_path, priors, "", range(3))
        sources.append(yoked.fit(records, model="kalman+P", priors=priors, out=tmp_path / priors))
    comparison = yoked.compare(sources)
    assert set(comparison.tests.query("measure == 'rho'")["second"]) == {"0"}
    assert "different priors" in comparison.untested.query("measure == 'rho'")["reason"].item()


def test_parameters_with_unequal_shrinkage_are_not_tested(tmp_path):
    long_records = simulate_cell(tmp_path, "long", "", range(4), beta=0.4)
    short_records = long_records.query("trial < 20").assign(group="short")
    fits = yoked.fit([long_records, short_records], model="kalman", out=tmp_path)
    skip_reason = yoked.compare(fits).untested.query("measure == 'beta'")["reason"].item()
    assert "depend more on the prior" in skip_reason
