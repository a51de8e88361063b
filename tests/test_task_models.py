"""The models of the tasks other than `restless`, on simulated and on published data."""

import numpy as np
import pytest

import yoked
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.registry import build_model
from yoked.modeling.stan.pointwise import sample_log_likelihood

from helpers import get_shared_path, simulate_records

TASK_AND_MODEL_NAMES = [
    ("bandit", "normative+P"),
    ("bandit", "kalman+EDP"),
    ("novelty", "normative"),
    ("novelty", "delta+TP"),
    ("novelty", "kalman+TDP"),
    pytest.param("novelty", "delta+TDP", marks=pytest.mark.slow),
    ("beads", "normative"),
    ("beads", "threshold"),
    ("patch", "normative"),
    ("patch", "threshold"),
    ("sampling", "normative"),
    ("sampling", "threshold"),
    ("reversal", "bayes+P"),
]


class RandomAgentWithMisses(yoked.Agent):
    def policy(self, observation):
        return observation.legal.astype(float)

    def act(self, observation):
        is_missed = self.random.uniform(1)[:, 0] < 0.1
        return np.where(is_missed, yoked.MISS, super().act(observation))


@pytest.mark.parametrize(("task_name", "model_name"), TASK_AND_MODEL_NAMES)
def test_stan_numpy_and_simulation_agree(task_name, model_name, tmp_path):
    records = simulate_records(tmp_path, task_name, RandomAgentWithMisses())
    ((_, choices),) = split_choices_by_player(records)
    model = build_model(model_name, choices.task)
    draws, stan_log_likelihood = sample_log_likelihood(model, choices)
    numpy_log_likelihood = LikelihoodEvaluator(model, choices).compute_log_likelihood(draws)
    np.testing.assert_allclose(stan_log_likelihood, numpy_log_likelihood, rtol=0, atol=1e-8)
    yoked.check_term(model_name, task_name)


def test_normative_beads_model_matches_the_closed_form(tmp_path):
    path = tmp_path / "beads.csv"
    path.write_text(
        "id,sequence,urn,bead,response\na,1,blue,blue,draw\na,1,blue,blue,blue\na,2,green,green,\n"
    )
    task_settings = {"q": 0.8, "max_draws": 2, "cost": -0.1}
    records = yoked.import_records(path, task="beads", settings=task_settings)
    decisions = yoked.shadow(records, player="model:normative", settings={"beta": 2}).decisions
    # After one bead: 0.8, 0.2, and 0.68 * 16/17 + 0.32 * 0.5 - 0.1 for a draw.
    odds = np.exp(2 * np.array([0.8, 0.2, 0.7]))
    expected_probabilities = [odds[2] / odds.sum(), 1 / (1 + np.exp(-2 * 15 / 17))]
    assert decisions["probability"][:2].tolist() == pytest.approx(expected_probabilities)


def test_subjective_cost_of_beads_is_recovered(tmp_path):
    truth = {"beta": "uniform(10,25)", "subjective_cost": "uniform(-0.1,0)"}
    result = yoked.recover(
        "beads", model="normative", players=12, truth=truth, settings={"trials": 80}, out=tmp_path
    )
    assert result.recovery.set_index("parameter")["correlation"]["subjective_cost"] > 0.85
    assert result.recovery["left_out"].sum() == 0


def test_furl_beads_data_yield_single_and_hierarchical_reports(tmp_path, open_report):
    records = yoked.import_records(
        get_shared_path("datasets/furl_beads/draws.csv"),
        task="beads",
        settings={"preset": "furl70"},
    )
    urn_choices = records[records["action"].isin([0, 1])]
    assert records["player"].nunique() == 136
    assert records["missed"].sum() == 270
    assert urn_choices["draws"].mean() == pytest.approx(2.633, abs=5e-4)
    assert (urn_choices["action"] == urn_choices["urn"]).mean() == pytest.approx(0.7409, abs=5e-5)

    player_ids = [str(number) for number in range(1, 9)]
    for model_name, is_hierarchical in [("all", False), ("normative", True)]:
        output_directory = tmp_path / model_name
        fits = yoked.fit(
            records,
            model=model_name,
            players=player_ids,
            hierarchical=is_hierarchical,
            out=output_directory,
        )
        assert fits.scores["converged"].all()
        yoked.compare(fits, out=output_directory)
        page = open_report(output_directory / "report.html")
        assert "Mean draws to decision" in page.inner_text("body")


def test_le_heron_data_yield_the_expected_times_in_patch():
    records = yoked.import_records(
        get_shared_path("datasets/leheron2020/leheron_trialbytrial.csv"),
        task="patch",
        columns={"condition": "env"},
        settings={"1:preset": "leheron-rich", "2:preset": "leheron-poor"},
    )
    mean_times = [
        yoked.summary(patch_records)["time_in_patch"].mean()
        for _, patch_records in records.groupby(["condition", "patch_kind"])
    ]
    assert mean_times == pytest.approx([11.96, 16.54, 21.16, 15.43, 20.08, 25.03], abs=0.005)
