"""The files, columns and values that analyses derive from records and fits of release 0.1.0."""

import json

import pandas as pd
import pytest

import yoked

from pinned.snapshots import RELEASED_DIRECTORY, SINGLE_TOLERANCE, Snapshots

SNAPSHOTS = Snapshots("analysis")
FITS_DIRECTORY = RELEASED_DIRECTORY / "fits"
FIT_NAMES = [
    "single",
    "hierarchical",
    "restless",
    "bandit",
    "novelty",
    "beads",
    "patch",
    "sampling",
]
SHORT_CHAINS = {"warmup": 30, "draws": 20, "retries": 0}
# Draws are stored in single precision.
FIT_TOLERANCE = 1e-5


@pytest.mark.parametrize("name", ["single", "hierarchical", "beads"])
def test_compare_tables(name, tmp_path):
    yoked.compare(FITS_DIRECTORY / name, out=tmp_path)
    assert (tmp_path / "report.html").is_file()
    SNAPSHOTS.assert_csv_files(f"compare/{name}", tmp_path, FIT_TOLERANCE)


@pytest.mark.parametrize("name", FIT_NAMES)
def test_posterior_predictive_simulations(name):
    """The simulations' seed is derived from the player's labels and the model's name."""
    checks = yoked.check(FITS_DIRECTORY / name, simulations=10, seed=4, jobs=1)
    SNAPSHOTS.assert_table(f"check/{name}", checks, FIT_TOLERANCE)


def test_check_tables(tmp_path):
    yoked.check(FITS_DIRECTORY / "restless", simulations=10, seed=5, jobs=1, out=tmp_path)
    assert (tmp_path / "checks.html").is_file()
    SNAPSHOTS.assert_csv_files("check-files", tmp_path, FIT_TOLERANCE)


@pytest.mark.parametrize("name", FIT_NAMES)
def test_regressors(name, tmp_path):
    yoked.regressors(FITS_DIRECTORY / name, out=tmp_path / "regressors.csv")
    table = pd.read_csv(tmp_path / "regressors.csv")
    SNAPSHOTS.assert_table(f"regressors/{name}", table.head(80), FIT_TOLERANCE)


def test_model_player_draws_from_stored_fits(tmp_path):
    settings = {"trials": 12, "fits": str(FITS_DIRECTORY / "single")}
    options = {"settings": settings, "episodes": 3, "seed": 6}
    path = yoked.run("restless", player="model:kalman+P", out=tmp_path, **options)
    SNAPSHOTS.assert_table("run/posterior", yoked.load(path))


@pytest.mark.parametrize("export_format", ["csv", "hbayesdm"])
def test_exported_table(export_format, tmp_path):
    path = tmp_path / "export.txt"
    records = RELEASED_DIRECTORY / "study/unbroken.parquet"
    task = "restless" if export_format == "hbayesdm" else None
    yoked.export(records, format=export_format, task=task, out=path)
    table = pd.read_csv(path, sep="," if export_format == "csv" else "\t")
    SNAPSHOTS.assert_table(f"export/{export_format}", table)


def test_exported_bids_dataset(tmp_path):
    yoked.export(RELEASED_DIRECTORY / "study/unbroken.parquet", format="bids", out=tmp_path)
    paths = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.tsv"))
    SNAPSHOTS.assert_value("export/bids", paths)
    for path in paths:
        SNAPSHOTS.assert_table(f"export/bids/{path}", pd.read_csv(tmp_path / path, sep="\t"))
        sidecar = json.loads((tmp_path / path).with_suffix(".json").read_text(encoding="utf-8"))
        SNAPSHOTS.assert_value(f"export/bids/{path}/sidecar", dict.fromkeys(sidecar))


def test_stored_activity_opens_whole(tmp_path):
    directory = RELEASED_DIRECTORY / "activity"
    SNAPSHOTS.assert_table("load/activity", yoked.load(directory))
    yoked.activity(directory, out=tmp_path)
    SNAPSHOTS.assert_csv_files("activity", tmp_path, 10 * SINGLE_TOLERANCE)


def test_recover_columns(tmp_path):
    settings = {"trials": 20, **SHORT_CHAINS}
    yoked.recover(model="kalman,kalman+P", players=3, settings=settings, jobs=1, out=tmp_path)
    SNAPSHOTS.assert_csv_files("recover", tmp_path, values=False)


def test_power_columns(tmp_path):
    yoked.power(
        "restless",
        model="kalman",
        effect={"beta": 0.05},
        truth={"beta": "uniform(0.05,0.1)"},
        people=[5],
        trials=[60],
        pool=20,
        simulations=100,
        jobs=1,
        out=tmp_path,
    )
    SNAPSHOTS.assert_csv_files("power", tmp_path, values=False)
