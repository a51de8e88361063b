"""The models of the sampling task."""

from collections.abc import Mapping

import numpy as np

from yoked.agents.solvers.registry import get_solver
from yoked.agents.solvers.sampling import SamplingSolver
from yoked.experiment.task import Floats, Observation, Task
from yoked.experiment.tasks.sampling import REDRAW, Sampling
from yoked.modeling.models.parameters import Parameter, make_weight
from yoked.modeling.models.tasks.stopping import StoppingModels
from yoked.modeling.models.terms.base import Term, UtilityComponent
from yoked.modeling.models.terms.stopping import (
    SubjectiveValues,
    make_action_indicator,
    make_scale_factor,
    make_subjective_cost,
)


class SamplingValues(SubjectiveValues):
    """q(a) is the optimal action value, less the best one, if cost = subjective_cost and the
    utility of a prize is a power function with the exponent curvature.
    """

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        assert isinstance(task, Sampling)
        _, reward_range = task.reward_scale
        return [make_subjective_cost(task.cost, reward_range), make_scale_factor("curvature")]

    @classmethod
    def build_solver(cls, task: Task, values: Mapping[str, float]) -> SamplingSolver:
        assert isinstance(task, Sampling)
        subjective_task = task.model_copy(update={"cost": values["subjective_cost"]})
        return SamplingSolver(subjective_task, values["curvature"])


class OfferValue(Term):
    """worth(a) is the value of the offer for accepting, a gamble's mean for choosing it, and 0
    for redrawing. redraw(a) is 1 for redrawing, and otherwise 0.
    """

    memoryless = True

    def features(self, observation: Observation) -> dict[str, Floats]:
        redraw_indicator = make_action_indicator(observation, REDRAW)
        action_values = get_solver(self.task).compute_values(observation.shown).q
        legal_values = np.where(observation.legal, action_values, 0).T
        return {"worth": legal_values * (1 - redraw_indicator), "redraw": redraw_indicator}


class SamplingModels(StoppingModels):
    def build_normative_components(self) -> list[UtilityComponent]:
        return [
            UtilityComponent(SamplingValues, "q"),
            self.build_bias_component("accept_bias", fitted=False),
        ]

    def build_threshold_components(self) -> list[UtilityComponent]:
        _, reward_range = self.task.reward_scale
        default_value = 0.4 * reward_range
        threshold = make_weight(
            "threshold", default_value, prior_mean=default_value, prior_sd=0.15 * reward_range
        )
        return [
            UtilityComponent(OfferValue, "worth"),
            UtilityComponent(OfferValue, "redraw", threshold),
        ]
