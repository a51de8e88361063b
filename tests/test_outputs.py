"""Commands replace only the files that they wrote, and a directory of results stays consistent."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import yoked

from helpers import fit_briefly, simulate_records


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    directory = tmp_path_factory.mktemp("records")
    for seed, group in enumerate("ab"):
        simulate_records(
            directory,
            "restless",
            "thompson",
            group=group,
            episodes=3,
            seed=seed,
            settings={"trials": 30},
        )
    return yoked.load(directory)


@pytest.fixture(scope="module")
def fits(records, tmp_path_factory):
    return fit_briefly(records, tmp_path_factory.mktemp("fits"), "kalman,kalman+P")


COMMANDS = {
    "raw.csv": lambda fits, directory: yoked.values(fits.records, out=directory / "raw.csv"),
    "records.parquet": lambda fits, directory: yoked.regressors(
        fits, out=directory / "records.parquet"
    ),
    "players.csv": lambda fits, directory: yoked.compare(fits, out=directory),
    "figures/regret.svg": lambda fits, directory: yoked.compare(fits, out=directory),
    "checks.csv": lambda fits, directory: yoked.check(fits, simulations=10, out=directory),
    "shadow.html": lambda fits, directory: yoked.shadow(fits.records, player="ucb", out=directory),
    "scores.csv": lambda fits, directory: fit_briefly(fits.records, directory),
    "plot.svg": lambda fits, directory: yoked.solve("beads", plot=directory / "plot.svg"),
}
"""By file name, a command that writes the file to a directory."""


def list_files(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("[!.]*.*"))


@pytest.mark.parametrize("file_name", COMMANDS)
def test_user_file_is_never_replaced(file_name, fits, tmp_path):
    path = tmp_path / file_name
    path.parent.mkdir(exist_ok=True)
    path.write_text("player,group\n1,a\n")
    with pytest.raises(yoked.YokedError, match=f"{file_name} already exists"):
        COMMANDS[file_name](fits, tmp_path)
    assert path.read_text() == "player,group\n1,a\n"
    assert list_files(tmp_path) == [file_name]


@pytest.mark.parametrize("file_name", ["raw.csv", "players.csv", "scores.csv"])
def test_output_is_replaced_until_it_is_edited(file_name, fits, tmp_path):
    for _ in range(2):
        COMMANDS[file_name](fits, tmp_path)
    with (tmp_path / file_name).open("a") as file:
        file.write("a note\n")
    with pytest.raises(yoked.YokedError, match="was changed after"):
        COMMANDS[file_name](fits, tmp_path)


@pytest.mark.parametrize("has_manifest", [True, False])
def test_reused_report_directory_holds_only_the_new_study(has_manifest, fits, records, tmp_path):
    report_directory = tmp_path / "report"
    yoked.compare(fits, out=report_directory)
    assert {"tests.csv", "figures/models.svg"} <= set(list_files(report_directory))
    if not has_manifest:
        for manifest_path in report_directory.glob(".*"):
            manifest_path.unlink()
        # A report of release 0.1.0 has no generator tag.
        report_path = report_directory / "report.html"
        report_path.write_text(report_path.read_text().replace('name="generator"', ""))
    (report_directory / "figures/user.svg").write_text("<svg>user</svg>")
    one_group_fits = fit_briefly(records, tmp_path / "fits", groups="a")
    for directory in (report_directory, tmp_path / "new"):
        yoked.compare(one_group_fits, out=directory)
    assert list_files(report_directory) == sorted(
        [*list_files(tmp_path / "new"), "figures/user.svg"]
    )


def test_without_a_manifest_only_unchanged_files_are_replaced(fits, records, tmp_path):
    yoked.values(records).head(3).to_csv(tmp_path / "user.csv", index=False)
    with pytest.raises(yoked.YokedError, match="already exists"):
        yoked.values(records, out=tmp_path / "user.csv")
    copy_directory = tmp_path / "copy"
    shutil.copytree(fits.directory, copy_directory, ignore=shutil.ignore_patterns(".*"))
    assert len(fit_briefly(records, copy_directory, "kalman+E").scores) == 18


def count_fits(directory):
    scores = pd.read_csv(directory / "scores.csv")
    return scores.groupby(["group", "model"]).size().to_dict()


def test_new_fits_are_merged_with_existing_fits(records, tmp_path, capsys):
    fit_briefly(records, tmp_path, groups="a")
    fit_briefly(records, tmp_path, "kalman+P", groups="a", priors="paper")
    fit_briefly(records, tmp_path, groups="b")
    assert count_fits(tmp_path) == {("a", "kalman"): 3, ("a", "kalman+P"): 3, ("b", "kalman"): 3}
    assert "Kept 6 earlier fits" in capsys.readouterr().err
    assert len(yoked.compare(tmp_path, out=tmp_path / "report").players) == 6
    report_html = (tmp_path / "report/report.html").read_text()
    assert report_html.count("Priors (default)") == 2
    assert report_html.count("Priors (paper)") == 1


def test_fits_of_changed_records_are_removed_from_the_tables(records, tmp_path, capsys):
    fit_briefly(records, tmp_path, "kalman,kalman+P")
    fit_briefly(records.query("group == 'a' and trial < 20"), tmp_path)
    assert count_fits(tmp_path) == {("a", "kalman"): 3, ("b", "kalman"): 3, ("b", "kalman+P"): 3}
    assert "Replaced 6 earlier fits" in capsys.readouterr().err


@pytest.mark.parametrize("options", [{"hierarchical": True}, {"settings": {"holdout": 0.2}}])
def test_incomparable_fits_never_share_a_directory(options, fits):
    with pytest.raises(yoked.YokedError, match="give another --out"):
        fit_briefly(fits.records, fits.directory, **options)


def test_fits_of_format_1_are_kept_when_more_are_added(records, tmp_path):
    shutil.copytree(Path(__file__).parent / "formats/fits", tmp_path, dirs_exist_ok=True)
    stored_parameters = yoked.Fits(tmp_path).parameters
    merged_parameters = fit_briefly(records, tmp_path).parameters
    pd.testing.assert_frame_equal(merged_parameters.head(len(stored_parameters)), stored_parameters)
    assert len(merged_parameters) == len(stored_parameters) + 6
