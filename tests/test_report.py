"""The comparison's tables, and its report in a browser."""

import pandas as pd
import pytest

import yoked

from helpers import simulate_records

MARKUP_LABEL = "<img src=x onerror=alert(1)>$_{&"
"""A label with HTML and Matplotlib markup, which the report must show as text."""
MODEL_NAMES = "kalman,kalman+P"


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    """A directory with the `records` and `fits` of two groups of five players."""
    directory = tmp_path_factory.mktemp("comparison")
    for group, rho in ((MARKUP_LABEL, 12), ("flexible", 0)):
        yoked.run(
            "restless",
            player="model:kalman+P",
            id=group,
            group=group,
            episodes=5,
            seed=rho,
            settings={"rho": rho},
            out=directory / "records",
        )
    yoked.fit(directory / "records", model=MODEL_NAMES, out=directory / "fits")
    return directory


def test_report_is_self_contained_and_escapes_labels(study_directory, open_report):
    output_directory = study_directory / "report"
    yoked.compare(study_directory / "fits", out=output_directory)
    page = open_report(output_directory / "report.html")
    assert page.locator("img").count() == len(list(output_directory.glob("figures/*.svg"))) == 5
    assert f"For {MARKUP_LABEL}, kalman+P fits best" in page.inner_text("body")
    assert "not known to have played the same schedules" in page.inner_text("body")
    page.get_by_text("each with a page").click()
    page.get_by_role("link", name=f"{MARKUP_LABEL}-2").click()
    assert page.locator("h1:visible").all_inner_texts() == [f"Player {MARKUP_LABEL}-2"]
    assert pd.read_csv(output_directory / "models.csv")["players"].tolist() == [5] * 4


def test_tables_match_the_fits_and_the_records(study_directory):
    comparison = yoked.compare(study_directory / "fits")
    scores = yoked.Fits(study_directory / "fits").scores
    waic_sums = scores.groupby(["group", "model"])["waic"].sum()
    ranking = comparison.models.set_index(["group", "model"])
    pd.testing.assert_series_equal(ranking["waic"].sort_index(), waic_sums)
    expected_difference = waic_sums[MARKUP_LABEL, "kalman"] - waic_sums[MARKUP_LABEL, "kalman+P"]
    waic_difference = ranking.loc[(MARKUP_LABEL, "kalman"), "waic_difference"]
    assert waic_difference == pytest.approx(expected_difference)
    mean_regrets = yoked.summary(study_directory / "records").groupby("group")["regret"].mean()
    final_regrets = comparison.regret_curves.groupby("group")["regret"].last()
    assert final_regrets.to_dict() == pytest.approx(mean_regrets.to_dict())


def test_runs_of_one_individual_count_once(study_directory, tmp_path):
    records = yoked.load(study_directory / "records").assign(individual="one network")
    fits = yoked.fit(records, model=MODEL_NAMES, jobs=1, out=tmp_path / "fits")
    groups = yoked.compare(fits, out=tmp_path).groups
    assert set(groups["individuals"]) == {1}
    assert groups["mean_low"].isna().all()


def test_fit_directories_are_merged_unless_they_conflict(study_directory, tmp_path):
    additional_fits = yoked.fit(
        study_directory / "records",
        model="kalman+E",
        groups="flexible",
        jobs=1,
        out=tmp_path / "additional",
    )
    comparison = yoked.compare([study_directory / "fits", additional_fits])
    assert comparison.models.groupby("group").size().to_dict() == {MARKUP_LABEL: 2, "flexible": 3}
    assert len(comparison.players) == 10
    conflicting_fits = yoked.fit(
        additional_fits.records,
        model="kalman+E",
        priors="paper",
        jobs=1,
        out=tmp_path / "conflicting",
    )
    with pytest.raises(yoked.YokedError, match="different fits"):
        yoked.compare([additional_fits, conflicting_fits])


def test_unconverged_fits_are_marked_and_excluded_from_statistics(study_directory, tmp_path):
    settings = {"draws": 10, "retries": 0}
    fits = yoked.fit(
        study_directory / "records", model=MODEL_NAMES, settings=settings, jobs=1, out=tmp_path
    )
    comparison = yoked.compare(fits, out=tmp_path)
    assert set(comparison.groups["model"]) == {""}
    assert (comparison.models["unconverged"] == 5).all()
    assert "† 5 unconverged" in (tmp_path / "report.html").read_text()


def test_yoked_partners_are_compared_in_pairs(study_directory, tmp_path, open_report):
    records = yoked.load(study_directory / "records").query("group == 'flexible'")
    partner_path = yoked.run(player="thompson", yoke=records, episodes=2, seed=0, out=tmp_path)
    fits = yoked.fit([records, partner_path], model="kalman", jobs=1, out=tmp_path / "fits")
    comparison = yoked.compare(fits, out=tmp_path)
    player_regrets = yoked.summary(records)["regret_rate"].to_numpy()
    partner_regrets = yoked.summary(partner_path)["regret_rate"].to_numpy()
    differences = partner_regrets.reshape(5, 2).mean(axis=1) - player_regrets
    row = comparison.pair_statistics.query("measure == 'regret'").iloc[0]
    assert row["individuals"] == 5
    assert row["mean"] == pytest.approx(differences.mean())
    assert row["bf10"] == pytest.approx(yoked.t_test(differences).bf10)
    text = open_report(tmp_path / "report.html").inner_text("body")
    assert "within yoked pairs: thompson minus flexible" in text
    assert "same schedules" not in text


def test_different_task_settings_are_reported(study_directory, tmp_path):
    short_records = simulate_records(tmp_path, "restless", settings={"trials": 40})
    fits = yoked.fit(short_records, model="kalman", out=tmp_path / "fits")
    yoked.compare([study_directory / "fits", fits], out=tmp_path)
    assert "different task settings (trials: 300, 40)" in (tmp_path / "report.html").read_text()
