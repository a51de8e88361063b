"""The models of the beads task."""

from collections.abc import Mapping

import numpy as np

from yoked.agents.solvers.beads import BeadsSolver
from yoked.experiment.task import Floats, Observation, Task
from yoked.experiment.tasks.beads import DRAW, Beads
from yoked.modeling.models.parameters import Parameter, make_weight
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.tasks.stopping import StoppingModels
from yoked.modeling.models.terms.base import Term, UtilityComponent
from yoked.modeling.models.terms.stopping import (
    SubjectiveValues,
    make_action_indicator,
    make_subjective_cost,
)


class BeadsValues(SubjectiveValues):
    """q(a) is the optimal action value, less the best one, under subjective task settings:
    cost = subjective_cost, q = believed_q, and reward_error lowered by error_penalty.
    """

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        assert isinstance(task, Beads)
        _, reward_range = task.reward_scale
        penalty_prior = Prior("normal", 0, reward_range / 4)
        q_prior = Prior("uniform", 0.5, 0.999)
        return [
            make_subjective_cost(task.cost, reward_range),
            Parameter("error_penalty", 0, penalty_prior, lower=-reward_range / 1.01, fitted=False),
            Parameter("believed_q", task.q, q_prior, lower=0.5, upper=0.999, fitted=False),
        ]

    @classmethod
    def build_solver(cls, task: Task, values: Mapping[str, float]) -> BeadsSolver:
        assert isinstance(task, Beads)
        subjective_settings = {
            "cost": values["subjective_cost"],
            "reward_error": task.reward_error - values["error_penalty"],
            "q": values["believed_q"],
        }
        return BeadsSolver(task.model_copy(update=subjective_settings))


class Evidence(Term):
    """For naming an urn: evidence(a) = beads of its colour - beads of the other colour.
    For drawing: draw(a) = 1, and waited(a) = 1 - beads drawn. All other entries are 0.
    """

    memoryless = True

    def features(self, observation: Observation) -> dict[str, Floats]:
        draw_count = observation.shown["draws"]
        blue_excess = 2 * observation.shown["blue"] - draw_count
        draw_indicator = make_action_indicator(observation, DRAW)
        return {
            "evidence": np.outer([1.0, -1, 0], blue_excess),
            "draw": draw_indicator,
            "waited": draw_indicator * (1 - draw_count),
        }


class BeadsModels(StoppingModels):
    def build_normative_components(self) -> list[UtilityComponent]:
        return [UtilityComponent(BeadsValues, "q")]

    def build_threshold_components(self) -> list[UtilityComponent]:
        threshold = make_weight("threshold", 2.5, prior_mean=2, prior_sd=2)
        urgency = make_weight("urgency", 0.1, prior_mean=0, prior_sd=0.5)
        return [
            UtilityComponent(Evidence, "evidence"),
            UtilityComponent(Evidence, "draw", threshold),
            UtilityComponent(Evidence, "waited", urgency),
        ]

    def get_utility_unit(self, name: str) -> float:
        # The threshold model measures utility in beads, not in reward.
        return 0.1 if name == "threshold" else super().get_utility_unit(name)
