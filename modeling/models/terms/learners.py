"""The delta rule and the ideal observer, which learn the value of each arm of a bandit."""

from collections.abc import Mapping

import numpy as np

from yoked.agents.beliefs import Belief, make_initial_belief
from yoked.agents.solvers.registry import get_solver
from yoked.experiment.kalman import Values
from yoked.experiment.task import Arrays, Bools, Floats, Observation, Task
from yoked.experiment.tasks.arms import Arms
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.parameters import Parameter, rate
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.terms.bandit import PerArmTerm
from yoked.modeling.models.terms.base import Term, read_stan_functions
from yoked.modeling.models.terms.history import compute_history, split_stan_input

FORGETTING = Parameter(
    "forgetting", 0.1, Prior("beta", 1, 3), lower=0, upper=1, paper_prior=Prior("uniform", 0, 1)
)


class Delta(PerArmTerm):
    """Delta rule. value(a) starts at initial_mean, and for the chosen arm c:
    value(c) <- value(c) + alpha * (reward - value(c))
    """

    stan_functions = read_stan_functions("delta.stan")
    stan_call = (
        "compute_delta_differences({value}, alpha, alpha, initial_mean, reward,\n"
        "    chosen_state_index, alternative_state_index)"
    )

    def __init__(self, task: Task, values: Mapping[str, Values]) -> None:
        super().__init__(task, values)
        self.reset_value = values["initial_mean"]
        self.memory = self.memory + self.reset_value

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        return [rate("alpha", 0.75), make_location_parameter("initial_mean", task)]

    def features(self, observation: Observation) -> dict[str, Floats]:
        return {"value": self.refresh_memory(observation)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        prediction_error = chosen * (reward - self.memory)
        self.memory = self.memory + self.get_learning_rate(prediction_error) * prediction_error

    def get_learning_rate(self, prediction_error: Floats) -> Values:
        return self.values["alpha"]

    @classmethod
    def stan_inputs(cls, choices: Choices) -> Arrays:
        return {
            "reward": choices.reward[choices.answered_indices],
            **split_stan_input("state_index", compute_history(choices).state_index),
        }


class TwoRateDelta(Delta):
    """If reward < value(c), alpha_loss replaces alpha."""

    stan_call = (
        "compute_delta_differences({value}, alpha, alpha_loss, initial_mean, reward,\n"
        "    chosen_state_index, alternative_state_index)"
    )

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        return [*super().parameters(task), rate("alpha_loss", 0.75)]

    def get_learning_rate(self, prediction_error: Floats) -> Values:
        return np.where(prediction_error < 0, self.values["alpha_loss"], self.values["alpha"])


class ForgettingDelta(Delta):
    """Then for every arm a, also after a miss:
    value(a) <- (1 - forgetting) * value(a) + forgetting * initial_mean
    """

    stan_functions = read_stan_functions("forgetting.stan")
    stan_call = (
        "compute_forgetting_differences({value}, alpha, alpha, forgetting, initial_mean,\n"
        "    reward, chosen_state_index, alternative_state_index,\n"
        "    chosen_drift_index, alternative_drift_index)"
    )

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        return [*super().parameters(task), FORGETTING]

    def update(self, chosen: Bools, reward: Floats) -> None:
        super().update(chosen, reward)
        self.memory = self.memory + self.values["forgetting"] * (self.reset_value - self.memory)

    @classmethod
    def stan_inputs(cls, choices: Choices) -> Arrays:
        drift_index = compute_history(choices).elapsed_trial_count + 1
        return {**super().stan_inputs(choices), **split_stan_input("drift_index", drift_index)}


class ForgettingTwoRateDelta(ForgettingDelta, TwoRateDelta):
    stan_call = ForgettingDelta.stan_call.replace("alpha, alpha,", "alpha, alpha_loss,")


class IdealObserver(Term):
    """value(a) is an ideal observer's immediate expected value of arm a. future(a) is the optimal
    expected value of the later trials after choosing it, less its mean over the arms on offer.
    """

    _belief: Belief | None = None

    def features(self, observation: Observation) -> dict[str, Floats]:
        self._belief = self._belief or make_initial_belief(self.task, len(observation.trial))
        self._belief.update_from_observation(observation)
        state = {**self._belief.state, "trial": observation.trial}
        immediate_values, future_values = get_solver(self.task).compute_values(state)
        mean_future_values = future_values.mean(axis=1, where=observation.legal, keepdims=True)
        relative_values = np.where(observation.legal, future_values - mean_future_values, 0)
        return {"value": immediate_values.T, "future": relative_values.T}

    def update(self, chosen: Bools, reward: Floats) -> None:
        assert self._belief
        self._belief.update(chosen, reward)


def make_location_parameter(name: str, task: Task) -> Parameter:
    assert isinstance(task, Arms)
    _, reward_range = task.reward_scale
    center = task.process.center
    return Parameter(name, center, Prior("normal", center, reward_range / 4), fitted=False)
