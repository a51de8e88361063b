"""The payoff process of imported records and of schedule files."""

import json

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.experiment.tasks.restless import Restless

from helpers import get_shared_path, simulate_records, to_spreadsheet

DEFAULT_PROCESS = {"noise_sd": 4, "drift_sd": 2.8, "decay": 0.9836, "center": 50}
VOLATILE_PROCESS = {**DEFAULT_PROCESS, "drift_sd": 7, "decay": 0.9}


def simulate_source_table(directory, process, seed=0):
    records = simulate_records(
        directory, "restless", "model:kalman+P", episodes=12, settings=process, seed=seed
    )
    return to_spreadsheet(records).drop(columns=[f"payoff_{arm}" for arm in range(4)])


def get_process(records):
    (settings,) = map(json.loads, records["settings"].unique())
    return {name: settings[name] for name in DEFAULT_PROCESS}


def test_a_volatile_process_is_estimated_and_gives_no_spurious_exploration_bonus(tmp_path, capsys):
    table = simulate_source_table(tmp_path, VOLATILE_PROCESS)
    records = yoked.import_records(table, task="restless")
    fits = yoked.fit(records, model="kalman+EP", out=tmp_path)
    phi_medians = fits.parameters.query("parameter == 'phi'")["median"]
    assert abs(phi_medians.mean()) < 0.3
    assert get_process(records) == pytest.approx(VOLATILE_PROCESS, rel=0.15)
    assert "drift_sd, decay estimated" in capsys.readouterr().err


def test_provided_settings_are_not_estimated(tmp_path):
    table = simulate_source_table(tmp_path, VOLATILE_PROCESS)
    records = yoked.import_records(table, task="restless", settings={"preset": "daw2006"})
    assert get_process(records) == DEFAULT_PROCESS
    process = get_process(yoked.import_records(table, task="restless", settings={"decay": 0.9}))
    assert process["decay"] == 0.9
    assert process["drift_sd"] == pytest.approx(7, rel=0.1)


def test_conditions_get_separate_processes_and_share_a_hierarchical_fit(tmp_path):
    processes = {"stable": DEFAULT_PROCESS, "volatile": VOLATILE_PROCESS}
    table = pd.concat(
        simulate_source_table(tmp_path, process, seed).assign(condition=condition).head(1200)
        for seed, (condition, process) in enumerate(processes.items())
    )
    records = yoked.import_records(table, task="restless")
    drift_sds = [
        get_process(condition_records)["drift_sd"]
        for _, condition_records in records.groupby("condition")
    ]
    assert drift_sds == pytest.approx([2.8, 7], rel=0.25)
    fits = yoked.fit(
        records, model="kalman+P", hierarchical=True, settings={"beta": 0.175}, out=tmp_path
    )
    rho_medians = fits.population.query("parameter == 'rho'")["median"]
    assert rho_medians.tolist() == pytest.approx([6, 6], abs=3)


def test_published_studies_keep_the_default_process(people):
    online_records = yoked.import_records(
        get_shared_path("datasets/bahrami2020/DataAllSubjectsRewards.csv"), task="restless"
    )
    assert get_process(people) == get_process(online_records) == DEFAULT_PROCESS


def test_the_process_of_a_gaussian_bandit_is_estimated(tmp_path):
    true_settings = {"payoff": "gaussian", "noise_sd": 2, "mean_sd": 15}
    records = simulate_records(tmp_path, "bandit", episodes=60, settings=true_settings)
    imported_records = yoked.import_records(
        to_spreadsheet(records), task="bandit", settings={"payoff": "gaussian"}
    )
    settings = json.loads(imported_records["settings"].iloc[0])
    assert settings["noise_sd"] == pytest.approx(2, rel=0.15)
    assert settings["mean_sd"] == pytest.approx(15, rel=0.15)


def test_a_schedule_determines_the_process_of_its_records(walks, tmp_path):
    (payoffs,) = Restless(**VOLATILE_PROCESS).draw(np.random.default_rng(0), 1)["payoffs"]
    schedule_path = tmp_path / "walk.csv"
    np.savetxt(schedule_path, payoffs, delimiter=",")
    records = simulate_records(tmp_path, "restless", schedule=schedule_path)
    assert get_process(records) == pytest.approx(VOLATILE_PROCESS, rel=0.2)
    for walk_index, walk_path in enumerate(walks):
        records = simulate_records(tmp_path, "restless", schedule=walk_path, id=str(walk_index))
        assert get_process(records) == DEFAULT_PROCESS
