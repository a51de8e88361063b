"""Registering model families and terms, and the printed program of a model."""

from copy import deepcopy
from typing import ClassVar

import numpy as np
import pytest

import yoked
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.restless import Restless
from yoked.modeling.models import registry
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.registry import build_model, list_standard_models
from yoked.modeling.stan.pointwise import sample_log_likelihood


class BeadsVariant(Beads):
    name: ClassVar[str] = "beads_variant"


class RestlessVariant(Restless):
    name: ClassVar[str] = "restless_variant"


class ActionIndex(yoked.Term):
    """index(a) = a"""

    memoryless = True

    def features(self, observation):
        return {"index": np.arange(self.task.actions, dtype=float)[:, None]}


class LinearModels(yoked.ModelFamily):
    def list_standard_models(self):
        return ["linear"]

    def build_components(self, name):
        if name != "linear":
            return []
        slope = yoked.Parameter("slope", 0.1, yoked.Prior("normal", 0, 1))
        return [yoked.UtilityComponent(ActionIndex, "index", slope)]


@pytest.fixture(autouse=True)
def isolate_registries(monkeypatch):
    for name in ("_TERMS", "_MODEL_FAMILIES"):
        monkeypatch.setattr(registry, name, deepcopy(getattr(registry, name)))


def test_registered_family_defines_the_models_of_its_task():
    task = BeadsVariant()
    with pytest.raises(yoked.YokedError, match="unknown model 'normative'"):
        build_model("normative", task)
    yoked.register_models(BeadsVariant, LinearModels)
    assert list_standard_models(task) == ["linear"]
    assert list(build_model("linear+lapse", task).parameters) == ["beta", "slope", "lapse"]
    assert list_standard_models(Beads()) == ["normative", "threshold"]

    draws, log_likelihood = sample_log_likelihood(
        build_model("linear", task), Choices.from_example(task)
    )
    beta, slope = draws.T
    total_odds = np.exp(np.outer(np.arange(3), beta * slope)).sum(axis=0)
    np.testing.assert_allclose(log_likelihood[0], -np.log(total_odds), atol=1e-8)


def test_task_subclass_inherits_the_family_of_its_base():
    expected_settings = build_model("kalman+EDP", Restless()).settings
    assert build_model("kalman+EDP", RestlessVariant()).settings == expected_settings


def test_registered_term_takes_precedence_over_a_built_in_name():
    yoked.register_term("threshold")(ActionIndex)
    yoked.register_term("loss")(ActionIndex)
    assert build_model("threshold", Beads()).terms == [ActionIndex]
    parameters = build_model("delta+loss", Restless()).parameters
    assert "index" in parameters
    assert "alpha_loss" not in parameters


@pytest.mark.parametrize(
    ("term_name", "model_name", "expected_names"),
    [
        ("wsls", "wsls", ["beta", "index"]),
        ("forgetting", "delta+forgetting", ["beta", "index", "alpha"]),
        ("thompson", "kalman+E+thompson", ["beta", "phi", "index"]),
    ],
)
def test_registered_term_replaces_a_newer_built_in_one(term_name, model_name, expected_names):
    yoked.register_term(term_name)(ActionIndex)
    assert list(build_model(model_name, Restless()).priors) == expected_names
    with pytest.raises(yoked.YokedError, match=rf"\+{term_name} \(a plugin's term"):
        build_model("unknown", Restless())


@pytest.mark.parametrize("name", ["lapse", "delta", "kalman", "normative"])
def test_lapse_and_learner_names_are_reserved(name):
    with pytest.raises(yoked.YokedError, match="reserved"):
        yoked.register_term(name)(ActionIndex)


def test_printed_program_states_the_equations_and_priors():
    program = yoked.program("kalman+EDP")
    assert "U(a) = value(a) + phi * uncertainty(a) + rho * habit(a)" in program
    assert "variance(a) <- decay^2 * variance(a) + drift_sd^2" in program
    assert "alpha_h ~ beta(2, 2)" in program
