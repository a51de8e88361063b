"""The models of the horizon task: Wilson's logistic model, and the bandit models within a game."""

import math
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from yoked.agents.solvers.base import make_solver_state
from yoked.agents.solvers.registry import get_solver, has_solver
from yoked.experiment.task import Arrays, Bools, Floats, Ints, Observation, Task
from yoked.experiment.tasks.horizon import Horizon
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.parameters import Parameter, make_weight
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.tasks.arms import ArmsModels
from yoked.modeling.models.terms.base import Term, UtilityComponent, read_stan_functions
from yoked.modeling.models.terms.learners import IdealObserver

_LOGISTIC = "logistic"
_LOG_ODDS_UNIT = 0.1

# The parameter of each cell: the four kinds of first free choice, and then all other choices.
_FIRST_CHOICE_CELLS = ("short_equal", "short_unequal", "long_equal", "long_unequal")
_BONUS_NAMES = (None, "information_bonus_short", None, "information_bonus_long", None)
_BIAS_NAMES = (*(f"bias_{cell}" for cell in _FIRST_CHOICE_CELLS), None)
_NOISE_NAMES = (*(f"noise_{cell}" for cell in _FIRST_CHOICE_CELLS), "noise_later")


class _Predictors(NamedTuple):
    """Arrays of shape (decision_count,). The differences are arm 1 minus arm 0."""

    cell_index: Ints
    mean_difference: Floats
    information_difference: Floats


def _format_stan_vector(names: tuple[str | None, ...]) -> str:
    return f"[{', '.join(name or '0' for name in names)}]'"


class Logistic(Term):
    """Wilson et al. (2014). log_odds is 0 for arm 0, and at the first free choice for arm 1:
      (mean payoff of arm 1 - that of arm 0 + information_bonus * I + bias) / (noise * sqrt(2))
    I is 1 if arm 1 was played less often than arm 0, -1 if more often, and otherwise 0.
    Later choices have neither bonus nor bias, and share only noise_later, so they do not affect
    the estimates of the other parameters.
    """

    stan_functions = read_stan_functions("horizon.stan")
    stan_call = (
        "compute_logistic_differences({log_odds},\n"
        f"    {_format_stan_vector(_BONUS_NAMES)},\n"
        f"    {_format_stan_vector(_BIAS_NAMES)},\n"
        f"    {_format_stan_vector(_NOISE_NAMES)},\n"
        "    cell_index, mean_difference, information_difference, arm_difference)"
    )

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        _, reward_range = task.reward_scale
        prior_scale = reward_range / 5
        weights = [
            make_weight(name, 0, prior_mean=0, prior_sd=prior_scale)
            for name in filter(None, _BONUS_NAMES + _BIAS_NAMES)
        ]
        noise_prior = Prior("gamma", 1, 1 / prior_scale)
        noises = [Parameter(name, prior_scale / 3, noise_prior, lower=0) for name in _NOISE_NAMES]
        return weights + noises

    def features(self, observation: Observation) -> dict[str, Floats]:
        predictors = _compute_predictors(self.task, observation)
        bonus, bias, noise = (
            np.choose(predictors.cell_index, [self.values[name] if name else 0 for name in names])
            for names in (_BONUS_NAMES, _BIAS_NAMES, _NOISE_NAMES)
        )
        advantage = predictors.mean_difference + bonus * predictors.information_difference + bias
        return {"log_odds": np.outer([0, 1], advantage / (noise * math.sqrt(2)))}

    @classmethod
    def stan_inputs(cls, choices: Choices) -> Arrays:
        observation = choices.observation.select(choices.answered_indices)
        predictors = _compute_predictors(choices.task, observation)
        arm_difference = 1.0 - 2 * choices.action[choices.answered_indices]
        return {
            "cell_index": predictors.cell_index + 1,
            "mean_difference": arm_difference * predictors.mean_difference,
            "information_difference": arm_difference * predictors.information_difference,
            "arm_difference": arm_difference,
        }


def _compute_predictors(task: Task, observation: Observation) -> _Predictors:
    assert isinstance(task, Horizon)
    shown = observation.shown
    means = task.compute_observed_means(shown)
    information_difference = np.sign(shown["play_count"][:, 0] - shown["play_count"][:, 1])
    first_choice_cells = 2 * task.is_long_horizon(shown["horizon"]) + np.abs(information_difference)
    is_first_choice = observation.step == task.forced_count
    return _Predictors(
        cell_index=np.where(is_first_choice, first_choice_cells, len(_FIRST_CHOICE_CELLS)),
        mean_difference=means[:, 1] - means[:, 0],
        information_difference=information_difference.astype(float),
    )


class HorizonIdealObserver(IdealObserver):
    """The later trials are those of the current game, and future is 0 in a forced choice."""

    memoryless = True

    def features(self, observation: Observation) -> dict[str, Floats]:
        values = get_solver(self.task).compute_values(make_solver_state(observation))
        future_values = np.where(observation.shown["forced"], 0, values.fev.T)
        return {"value": values.iev.T, "future": future_values - future_values.mean(axis=0)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        """Do nothing, as the observation holds the whole state."""


class HorizonModels(ArmsModels):
    learner_types: ClassVar = {**ArmsModels.learner_types, "normative": HorizonIdealObserver}

    def list_standard_models(self) -> list[str]:
        names = [_LOGISTIC, "delta", "delta+P", "kalman", "kalman+E", "kalman+EP"]
        return [*names, "normative"] if has_solver(self.task) else names

    def describe_terms(self) -> dict[str, str]:
        return {_LOGISTIC: "Wilson's model, which takes only +lapse", **super().describe_terms()}

    def get_utility_unit(self, name: str) -> float:
        return _LOG_ODDS_UNIT if name == _LOGISTIC else super().get_utility_unit(name)

    def make_beta(self, name: str) -> Parameter:
        beta = super().make_beta(name)
        return replace(beta, value=1.0, fitted=False) if name == _LOGISTIC else beta

    def build_components(self, name: str) -> list[UtilityComponent]:
        if name == _LOGISTIC:
            return [UtilityComponent(Logistic, "log_odds")]
        return super().build_components(name)
