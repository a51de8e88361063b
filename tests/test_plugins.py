"""Plugin tasks and terms that use features which no built-in one does."""

from typing import ClassVar

import numpy as np
import pytest
from scipy import stats

import yoked
from yoked.experiment.tasks.restless import Restless
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.registry import build_model

from helpers import simulate_records


@yoked.register_task
class MaskedRestless(Restless):
    """One arm is illegal in each trial, in rotation."""

    name: ClassVar[str] = "masked"

    def shown(self, world, state):
        trial = state["trial"]
        return {"closed": trial % self.arms, "activity_level": trial * 2, "value": trial * 3}

    def legal(self, shown):
        return shown["closed"][:, None] != np.arange(self.arms)


@pytest.mark.parametrize(
    ("model_name", "fixed_values"),
    [("delta", {"beta": 0.175}), ("kalman+DP", {"beta": 0.175, "rho": 9.87})],
)
def test_illegal_arm_keeps_its_state_in_stan(model_name, fixed_values, tmp_path):
    records = simulate_records(tmp_path, "masked", f"model:{model_name}")
    fit = yoked.fit(records, model=model_name, settings=fixed_values, out=tmp_path).fits[0]

    ((_, choices),) = split_choices_by_player(records)
    evaluator = LikelihoodEvaluator(fit.rebuild_model(choices.task), choices)
    grid = np.linspace(0.001, 0.999, 500)
    likelihood = np.exp(evaluator.compute_log_likelihood(grid[:, None]).sum(axis=0))
    posterior_mean = np.average(grid, weights=likelihood * stats.beta(2, 2).pdf(grid))
    assert fit.draws.mean() == pytest.approx(posterior_mean, abs=0.02)
    yoked.check_term(model_name, MaskedRestless)


def test_parameter_with_only_an_upper_bound_is_fitted(tmp_path):
    @yoked.register_term("capped")
    class NegativeBias(yoked.Term):
        memoryless = True

        @classmethod
        def parameters(cls, task):
            return [yoked.Parameter("bias", -3, yoked.Prior("normal", 0, 10), upper=0)]

        def features(self, observation):
            return {"value": self.values["bias"] * np.eye(self.task.actions)[:, :1]}

    records = simulate_records(tmp_path, "restless", "model:capped", settings={"trials": 60})
    settings = {"beta": 0.175, "draws": 4000}
    fit = yoked.fit(records, model="capped", settings=settings, out=tmp_path).fits[0]

    grid = np.linspace(-60, 0, 2000)
    odds = np.exp(0.175 * grid)
    likelihood = odds ** (records["action"] == 0).sum() / (odds + 3) ** 60
    posterior_mean = np.average(grid, weights=likelihood * stats.norm(0, 10).pdf(grid))
    assert fit.draws.mean() == pytest.approx(posterior_mean, abs=0.2)
    bias = build_model("capped", Restless()).parameters["bias"]
    assert bias.from_link(bias.to_link(grid[:-1])) == pytest.approx(grid[:-1])


def test_task_columns_are_kept_when_their_names_match_player_columns(tmp_path):
    class ValueRecordingPlayer(yoked.Player):
        def act(self, observation):
            return observation.legal.argmax(axis=1)

        def get_record_columns(self):
            return {"value": np.array([0.5])}

    records = simulate_records(tmp_path, "masked", ValueRecordingPlayer(), settings={"trials": 3})
    assert records["activity_level"].tolist() == [0, 2, 4]
    assert records["value"].tolist() == [0, 3, 6]
    assert records["player_value"].tolist() == [0.5] * 3
