"""Round trips through export and import, and the equivalence of input formats."""

import shlex

import pandas as pd
import pytest

import yoked
from yoked.data import datasets

from helpers import TASK_NAMES, get_shared_path, run_command, simulate_records

PLAYER_COUNTS = {
    "tuzsus2024/data_chakroun_wiehler.csv": 54,
    "bahrami2020/DataAllSubjectsRewards.csv": 965,
    "gershman2016/choices.csv": 166,
    "gershman2019/data.csv": 46,
    "wilson2014/exp1.csv": 31,
    "fitzgerald2017/reversal.csv": 79,
    "furl_beads/draws.csv": 136,
    "leheron2020/leheron_trialbytrial.csv": 39,
}
TASK_COMBINATIONS = [[task_name] for task_name in TASK_NAMES] + [TASK_NAMES]


def assert_lossless_round_trip(records, output_directory):
    for file_format in ("csv", "parquet"):
        output_path = output_directory / f"export.{file_format}"
        imported_records = yoked.import_records(
            yoked.export(records, format=file_format, out=output_path)
        )
        pd.testing.assert_frame_equal(
            imported_records, records, check_categorical=False, check_exact=True
        )


@pytest.mark.parametrize(("relative_path", "player_count"), PLAYER_COUNTS.items())
def test_public_datasets_import_with_their_options_and_round_trip(
    relative_path, player_count, tmp_path
):
    dataset_name = relative_path.partition("/")[0]
    options = shlex.split(datasets.DATASETS[dataset_name].options)
    source_path = get_shared_path(f"datasets/{relative_path}")
    run_command("import", source_path, *options, "--out", tmp_path / "records")
    records = yoked.load(tmp_path / "records")
    assert len(records.groupby(["group", "player"])) == player_count
    assert_lossless_round_trip(records, tmp_path)


@pytest.mark.parametrize("task_names", TASK_COMBINATIONS, ids="+".join)
def test_simulated_records_round_trip(task_names, tmp_path):
    record_directory = tmp_path / "records"
    for task_name in task_names:
        simulate_records(record_directory, task_name, id="=007", group='\'+Zoë; "a"', episodes=2)
    assert_lossless_round_trip(yoked.load(record_directory), tmp_path)
    assert "\n'=007-1," in (tmp_path / "export.csv").read_text()
    with pytest.raises(yoked.YokedError, match="never overwritten"):
        yoked.export(record_directory, format="csv", out=tmp_path / "export.csv")


@pytest.mark.parametrize(
    ("example_name", "task_name", "settings"),
    [("4arm2", "restless", {}), ("2arm", "bandit", {"loss": -1})],
)
def test_hbayesdm_files_round_trip(example_name, task_name, settings, tmp_path):
    source_path = get_shared_path(f"datasets/hbayesdm/bandit{example_name}_exampleData.txt")
    records = yoked.import_records(source_path, task=task_name, settings=settings)
    output_path = yoked.export(records, format="hbayesdm", out=tmp_path / "export.txt")
    expected_table = pd.read_csv(source_path, sep="\t")
    actual_table = pd.read_csv(output_path, sep="\t")
    pd.testing.assert_frame_equal(actual_table[expected_table.columns], expected_table)


def test_a_workbook_a_dataframe_and_a_directory_give_the_same_records(tmp_path):
    trials = pd.DataFrame({"trial": [1, 2, 3], "choice": [1, 4, 2], "reward": [40, 60.5, 55]})
    frame = pd.concat([trials.assign(participant=player_id) for player_id in ("007", "Zoë")])
    workbook_path = tmp_path / "study.xlsx"
    frame.to_excel(workbook_path, index=False, startrow=2)
    directory = tmp_path / "players"
    directory.mkdir()
    trials.to_csv(directory / "007.csv", index=False)
    trials.to_csv(directory / "Zoë.tsv", index=False, sep="\t")

    expected_records = yoked.import_records(frame, task="restless", group="g")
    assert expected_records["player"].tolist() == ["007"] * 3 + ["Zoë"] * 3
    for source_path in (workbook_path, directory):
        records = yoked.import_records(source_path, task="restless", group="g")
        pd.testing.assert_frame_equal(records, expected_records)


def test_hbayesdm_export_rejects_a_task_without_arms(tmp_path):
    records = simulate_records(tmp_path, "beads", settings={"max_draws": 1})
    with pytest.raises(yoked.YokedError, match="one bandit"):
        yoked.export(records, format="hbayesdm", out=tmp_path / "export.txt")
