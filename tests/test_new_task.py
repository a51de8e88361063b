"""A new task with its solver, importer and models needs one file and no change to yoked."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import yoked

from helpers import EXAMPLES_DIRECTORY, run_command

BIASES = {"cautious": -0.5, "eager": 0.5}


def run_with_plugin(*arguments):
    return run_command(*arguments, "--plugin", EXAMPLES_DIRECTORY / "offer_task.py")


@pytest.fixture
def choices():
    """Choices of two players, drawn without yoked from the example's model with beta = 4."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"participant": np.repeat(list(BIASES), 400)})
    table["offer"] = rng.normal(size=len(table)).round(2)
    accept_probabilities = expit(4 * (table["offer"] + table["participant"].map(BIASES)))
    table["choice"] = np.where(rng.random(len(table)) < accept_probabilities, "accept", "reject")
    return table


def test_solver_plays_and_solves_from_the_command_line(tmp_path):
    run_with_plugin("run", "offer", "--player=optimal", "--seed=0", "--out", tmp_path)
    records = yoked.load(tmp_path).query("amount != 0")
    assert records["action"].tolist() == (records["amount"] > 0).tolist()
    solution = json.loads(run_with_plugin("solve", "offer", '--state={"amount": 2}', "--json"))
    assert solution["q"] == [0, 2]


def test_imported_choices_are_scored_fitted_and_reported(choices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    choices.to_csv("choices.csv", index=False)
    run_with_plugin("import", "choices.csv", "--task=offer", "--out=records")

    run_with_plugin("values", "records", "--out=values.csv")
    is_mistake = (choices["choice"] == "accept") != (choices["offer"] > 0)
    expected_losses = choices["offer"].abs() * is_mistake
    np.testing.assert_allclose(pd.read_csv("values.csv")["given_up"], expected_losses, atol=1e-9)

    run_with_plugin("fit", "records", "--model=all", "--jobs=2", "--out=fits")
    estimates = pd.read_csv("fits/parameters.csv").query("parameter == 'bias'")
    assert estimates.set_index("player")["median"].to_dict() == pytest.approx(BIASES, abs=0.2)

    run_with_plugin("compare", "fits", "--out=report")
    assert set(pd.read_csv("report/models.csv")["model"]) == {"biased"}
