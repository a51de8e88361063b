"""The Kalman filter as a term, and its variants, which can be combined by inheritance."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from yoked.agents.beliefs import reset_replaced_arms
from yoked.experiment.kalman import KalmanFilter, Values
from yoked.experiment.task import Arrays, Bools, Floats, Observation, Task
from yoked.experiment.tasks.arms import Arms
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.parameters import Parameter
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.terms.base import Term, read_stan_functions
from yoked.modeling.models.terms.history import compute_history, split_stan_input
from yoked.modeling.models.terms.learners import FORGETTING, make_location_parameter


class Kalman(Term):
    """Kalman filter, whose settings default to those of the task's payoff process.
    value(a) = mean(a) starts at initial_mean; uncertainty(a) = sqrt(variance(a)) at initial_sd.
    For the chosen arm c, with gain = variance(c) / (variance(c) + noise(c)^2):
      mean(c) <- mean(c) + gain * (reward - mean(c))
      variance(c) <- (1 - gain) * variance(c)
    Then for every arm a, also after a miss:
      mean(a) <- decay * mean(a) + (1 - decay) * center
      variance(a) <- decay^2 * variance(a) + drift_sd^2
    noise(a) is noise_sd, times the arm's share of it if the arms' noise differs: 0 for a safe arm.
    """

    task: Arms

    stan_functions = read_stan_functions("kalman.stan")
    stan_call = (
        "compute_kalman_differences({value}, {uncertainty}, {scaled_value},\n"
        "    initial_mean, initial_sd, noise_sd, drift_sd, decay, center,\n"
        "    {forgetting}, {min_total_sd}, reward, noise_ratio, alternative_is_offered,\n"
        "    chosen_state_index, alternative_state_index,\n"
        "    chosen_drift_index, alternative_drift_index)"
    )

    def __init__(self, task: Task, values: Mapping[str, Values]) -> None:
        super().__init__(task, values)
        ones = np.ones((task.actions, 1))
        self._noise_ratios: Values = 1.0
        self.belief = KalmanFilter(
            mean=ones * values["initial_mean"],
            variance=ones * values["initial_sd"] ** 2,
            noise_sd=values["noise_sd"],
            drift_sd=values["drift_sd"],
            decay=values["decay"],
            center=values["center"],
        )

    @classmethod
    def get_initial_sd(cls, task: Arms) -> float:
        return task.process.mean_sd

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        assert isinstance(task, Arms)
        process = task.process
        return [
            make_location_parameter("initial_mean", task),
            _make_sd_parameter("initial_sd", cls.get_initial_sd(task), task),
            _make_sd_parameter("noise_sd", process.noise_sd, task),
            _make_sd_parameter("drift_sd", process.drift_sd, task),
            Parameter("decay", process.decay, Prior("beta", 5, 1), lower=0, upper=1, fitted=False),
            make_location_parameter("center", task),
        ]

    def features(self, observation: Observation) -> dict[str, Floats]:
        belief = self.belief
        initial_mean = self.values["initial_mean"]
        initial_variance = self.values["initial_sd"] ** 2
        belief.mean = reset_replaced_arms(self.task, observation, belief.mean, initial_mean)
        belief.variance = reset_replaced_arms(
            self.task, observation, belief.variance, initial_variance
        )
        if self.task.has_unequal_noise:
            self._noise_ratios = self.task.compute_noise_ratios(observation).T
        return {"value": belief.mean, "uncertainty": np.sqrt(belief.variance)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        self.belief.update(chosen, reward, self._noise_ratios)

    @classmethod
    def stan_inputs(cls, choices: Choices) -> Arrays:
        assert isinstance(choices.task, Arms)
        history = compute_history(choices)
        answered_indices = choices.answered_indices
        noise_ratios = choices.task.compute_noise_ratios(choices.observation)
        return {
            "reward": choices.reward[answered_indices],
            "noise_ratio": noise_ratios[answered_indices, choices.action[answered_indices]],
            "alternative_is_offered": np.empty(0),
            **split_stan_input("state_index", history.state_index),
            **split_stan_input("drift_index", history.elapsed_trial_count + 1),
        }


class FreeKalman(Kalman):
    """All settings but noise_sd are fitted, because only ratios of the SDs affect the means."""

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        return [
            replace(parameter, fitted=parameter.name != "noise_sd")
            for parameter in super().parameters(task)
        ]


class ForgettingKalman(Kalman):
    """Then every arm's belief moves towards the initial one. With r = 1 - forgetting:
    mean(a) <- r * mean(a) + (1 - r) * initial_mean
    variance(a) <- r^2 * variance(a) + (1 - r^2) * initial_sd^2
    """

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        return [*super().parameters(task), FORGETTING]

    def update(self, chosen: Bools, reward: Floats) -> None:
        super().update(chosen, reward)
        belief = self.belief
        retention = 1 - self.values["forgetting"]
        initial_variance = self.values["initial_sd"] ** 2
        belief.mean = retention * belief.mean + (1 - retention) * self.values["initial_mean"]
        belief.variance = retention**2 * belief.variance + (1 - retention**2) * initial_variance


class ThompsonKalman(Kalman):
    """Random exploration (Gershman 2018): scaled_value(a) = mean(a) / total_sd, where
    total_sd = sqrt(sum of variance(b) over the arms b on offer), but at least min_total_sd.
    """

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        # Once all arms on offer are safe and have been chosen, the total SD is 0.
        _, reward_range = task.reward_scale
        min_total_sd = _make_sd_parameter("min_total_sd", reward_range / 100, task)
        return [*super().parameters(task), replace(min_total_sd, lower=reward_range / 1e9)]

    def features(self, observation: Observation) -> dict[str, Floats]:
        features = super().features(observation)
        total_variance = (self.belief.variance * observation.legal.T).sum(axis=0)
        total_sd = np.maximum(np.sqrt(total_variance), self.values["min_total_sd"])
        return {**features, "scaled_value": self.belief.mean / total_sd}

    @classmethod
    def stan_inputs(cls, choices: Choices) -> Arrays:
        is_legal = choices.observation.legal[choices.answered_indices]
        is_offered = np.take_along_axis(is_legal, choices.action_order[:, 1:], axis=1)
        return {
            **super().stan_inputs(choices),
            "alternative_is_offered": is_offered.T.ravel().astype(float),
        }


def _make_sd_parameter(name: str, value: float, task: Task) -> Parameter:
    _, reward_range = task.reward_scale
    return Parameter(name, value, Prior("gamma", 2, 25 / reward_range), lower=0, fitted=False)
