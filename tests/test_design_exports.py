"""Exports of forced trials, offered subsets, and gains and losses."""

import pandas as pd
import pytest

import yoked

from design_records import make_offer_records, make_records
from helpers import assert_valid_bids, simulate_records

DESIGNS = {
    "forced": ("restless", {"trials": 9, "forced_rate": 0.4, "decay": 1}),
    "pairs": ("bandit", {"preset": "frank2004", "horizon": 9}),
    "safe": ("bandit", {"preset": "gershman2019-safe"}),
    "drifting": ("restless", {"trials": 9, "payoff": "bernoulli"}),
    "horizon": ("horizon", {"games": 4}),
    "reversal": ("reversal", {"trials": 9}),
}


def export_hbayesdm(records, directory, **options):
    path = yoked.export(records, format="hbayesdm", out=directory / "export.txt", **options)
    return pd.read_csv(path, sep="\t")


@pytest.fixture(scope="module")
def design_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("designs")
    for name, (task_name, settings) in DESIGNS.items():
        simulate_records(directory / name, task_name, settings=settings, id=name, episodes=2)
    return directory


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
@pytest.mark.parametrize("design", [*DESIGNS, "."])
def test_designs_round_trip(design_directory, design, file_format, tmp_path):
    records = yoked.load(design_directory / design)
    path = yoked.export(records, format=file_format, out=tmp_path / f"export.{file_format}")
    imported_records = yoked.import_records(path)
    pd.testing.assert_frame_equal(
        imported_records, records, check_categorical=False, check_exact=True
    )
    pd.testing.assert_frame_equal(yoked.summary(imported_records), yoked.summary(records))


def test_bids_export_keeps_the_design(design_directory, tmp_path):
    yoked.export(design_directory, format="bids", out=tmp_path)
    assert_valid_bids(tmp_path)
    for design, pattern in [("forced", "^(forced|offered)"), ("pairs", "^(offered|side)")]:
        tables = [
            pd.read_csv(path, sep="\t") for path in sorted(tmp_path.glob(f"*{design}*/*/*.tsv"))
        ]
        pd.testing.assert_frame_equal(
            pd.concat(tables, ignore_index=True).filter(regex=pattern),
            yoked.load(design_directory / design).filter(regex=pattern),
            check_dtype=False,
        )


def test_recorded_gains_and_losses_are_exported_separately(tmp_path):
    parts = {"gain": [1, 1, 0], "loss": [0, -1, -1]}
    records = make_records("restless", {}, [2, 0, 3], [1, 0, -1], **parts)
    table = export_hbayesdm(records, tmp_path)
    assert table[["choice", "gain", "loss"]].to_dict("list") == {"choice": [3, 1, 4], **parts}


def test_bandit4arm_layout_splits_rewards_and_ignores_unrelated_columns(tmp_path):
    records = make_records("restless", {}, [2, 0], [5, -3], gain=[9, 9], loss=[0, 0])
    table = export_hbayesdm(records, tmp_path, layout="bandit4arm")
    assert table[["gain", "loss"]].to_dict("list") == {"gain": [5, 0], "loss": [0, -3]}


def test_prl_layout_codes_losses_as_minus_one_and_keeps_blocks(tmp_path):
    episode = make_records("reversal", {"trials": 3}, [0, yoked.MISS, 1], [1, 0, 0])
    table = export_hbayesdm([episode, episode.assign(episode=1)], tmp_path, layout="prl_multipleB")
    assert table.to_dict("list") == {
        "subjID": ["p"] * 4,
        "block": [1, 1, 2, 2],
        "trial": [1, 3, 1, 3],
        "choice": [1, 2, 1, 2],
        "outcome": [1, -1, 1, -1],
    }


@pytest.mark.parametrize(
    ("entries", "pair_types", "choices"),
    [
        ({}, [12, 23], [0, 1]),
        ({"position": [0, 0]}, [21, 23], [1, 1]),
        ({"side": [[0, 1, -1], [-1, 1, 0]]}, [12, 32], [0, 0]),
    ],
)
def test_pst_layout_lists_each_pair_from_left_to_right(entries, pair_types, choices, tmp_path):
    records = make_offer_records([[0, 1], [1, 2]], [1, 1], [1, 0], **entries)
    table = export_hbayesdm(records, tmp_path).drop(columns=["subjID", "trial"])
    assert table.to_dict("list") == {"type": pair_types, "choice": choices, "reward": [1, 0]}


@pytest.mark.parametrize(
    ("offers", "arm_count", "layout", "message"),
    [
        ([[0], [0, 1]], 2, None, "1 forced trials"),
        ([[0, 1], [0, 1, 2]], 4, None, "offer 2, 3 of 4 arms"),
        ([[0, 1], [0, 6]], 7, None, "at most 6"),
        ([[0, 1], [0, 2]], 3, "bandit", "every arm is on offer"),
        ([[0, 1, 2], [0, 1, 2]], 3, "prl", "have 2 arms"),
        ([[0, 1], [0, 1]], 2, "bandit4arm", "have 4 arms"),
        ([[0, 1], [0, 1]], 2, "prl", "one reward for a win"),
        ([[0, 1], [0, 1]], 2, "igt", "unknown `layout`"),
    ],
)
def test_hbayesdm_export_rejects_a_design_that_it_would_misrepresent(
    offers, arm_count, layout, message, tmp_path
):
    records = make_offer_records(offers, [0, 0], [50, 50], arm_count)
    with pytest.raises(yoked.YokedError, match=message):
        export_hbayesdm(records, tmp_path, layout=layout)
    assert not list(tmp_path.iterdir())
