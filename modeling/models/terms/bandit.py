"""Exploration bonuses, perseveration and win-stay, lose-shift for bandit tasks."""

from collections.abc import Mapping

import numpy as np

from yoked.agents.beliefs import reset_replaced_arms
from yoked.experiment.kalman import Values
from yoked.experiment.task import Arrays, Bools, Floats, Observation, Task
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.parameters import Parameter, rate
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.terms.base import Term, read_stan_functions
from yoked.modeling.models.terms.history import (
    compute_history,
    find_involved_arms,
    split_stan_input,
)


class PerArmTerm(Term):
    """A term whose state, `memory`, is one number per arm."""

    reset_value: Values = 0.0
    """The memory of an arm that has just replaced another."""

    def __init__(self, task: Task, values: Mapping[str, Values]) -> None:
        super().__init__(task, values)
        self.memory: Floats = np.zeros((task.actions, 1))

    def refresh_memory(self, observation: Observation) -> Floats:
        """Reset the arms that `observation` shows as replaced, and return `memory`."""
        self.memory = reset_replaced_arms(self.task, observation, self.memory, self.reset_value)
        return self.memory


class TrialsSince(PerArmTerm):
    """trials_since(a) counts the trials since arm a was chosen, or since the episode began."""

    def features(self, observation: Observation) -> dict[str, Floats]:
        return {"trials_since": self.refresh_memory(observation)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        self.memory = self.memory * ~chosen + 1


class ArmsSince(PerArmTerm):
    """arms_since(a) counts the distinct arms chosen since arm a was, or since the episode began."""

    def features(self, observation: Observation) -> dict[str, Floats]:
        # An arm that was chosen later has a higher timestamp.
        timestamps = self.refresh_memory(observation)
        return {"arms_since": (timestamps[None] > timestamps[:, None]).sum(axis=1, dtype=float)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        self.memory = np.where(chosen, self.memory.max(axis=0) + 1, self.memory)


class NovelArm(PerArmTerm):
    """novel(a) is 1 from when arm a replaces another until it is first chosen, and otherwise 0."""

    reset_value = 1.0

    def features(self, observation: Observation) -> dict[str, Floats]:
        return {"novel": self.refresh_memory(observation)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        self.memory = self.memory * ~chosen


class PreviousTrialTerm(PerArmTerm):
    """A term that depends on the previous trial: the latest that offered an arm now on offer.

    Where pairs take turns, that is the latest trial of the same pair. It can be a forced trial.
    """

    def __init__(self, task: Task, values: Mapping[str, Values]) -> None:
        super().__init__(task, values)
        self._is_offered: Bools = np.ones((task.actions, 1), bool)
        self._offer_timestamps: Floats = np.zeros((task.actions, 1))

    def read_previous_trial(self, observation: Observation) -> Floats:
        """Return what `record_trial` received in the previous trial, for the arms on offer."""
        self._is_offered = observation.legal.T
        timestamps = self._offer_timestamps * self._is_offered
        was_offered = self._is_offered & (timestamps == timestamps.max(axis=0))
        return np.where(was_offered, self.refresh_memory(observation), 0.0)

    def record_trial(self, arm_values: Floats) -> None:
        """Store `arm_values`, shape (action_count, batch_size), for the arms on offer."""
        timestamp = self._offer_timestamps.max(axis=0) + 1
        self._offer_timestamps = np.where(self._is_offered, timestamp, self._offer_timestamps)
        self.memory = np.where(self._is_offered, arm_values, self.memory)


class LastChoice(PreviousTrialTerm):
    """last_choice(a) is 1 if arm a was chosen on the previous trial, and otherwise 0.
    The previous trial is the latest, free or forced, that offered any arm that is now on offer.
    """

    def features(self, observation: Observation) -> dict[str, Floats]:
        return {"last_choice": self.read_previous_trial(observation)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        self.record_trial(chosen.astype(float))


class WinStayLoseShift(PreviousTrialTerm):
    """For the arm chosen on the previous trial, which won if its reward exceeded win_threshold:
    stay_after_win = 1 if it won, shift_after_loss = -1 if it did not, and
    stay_offset = log(arms on offer - 1). All other entries are 0. So with beta = 1,
    P(stay | win) = inv_logit(win_stay) and P(shift | loss) = inv_logit(lose_shift).
    The previous trial is the latest, free or forced, that offered any arm that is now on offer.
    """

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        center, reward_range = task.reward_scale
        prior = Prior("normal", center, reward_range / 4)
        return [Parameter("win_threshold", center, prior, fitted=False)]

    def features(self, observation: Observation) -> dict[str, Floats]:
        outcome_signs = self.read_previous_trial(observation)
        alternative_count = np.maximum(observation.legal.sum(axis=1) - 1, 1)
        return {
            "stay_after_win": np.maximum(outcome_signs, 0),
            "shift_after_loss": np.minimum(outcome_signs, 0),
            "stay_offset": np.abs(outcome_signs) * np.log(alternative_count),
        }

    def update(self, chosen: Bools, reward: Floats) -> None:
        outcome_sign = np.where(reward > self.values["win_threshold"], 1.0, -1.0)
        self.record_trial(np.where(chosen, outcome_sign, 0.0))


class Habit(PerArmTerm):
    """Habit trace. It starts at 0, and after each answered trial, for every arm a:
    habit(a) <- habit(a) + alpha_h * ([a was chosen] - habit(a))
    A free trial that offers only some arms changes only their traces.
    """

    stan_functions = read_stan_functions("habit.stan")
    stan_call = (
        "compute_habit_differences({habit}, alpha_h,\n"
        "    chosen_state_index, alternative_state_index,\n"
        "    chosen_answer_lag, alternative_answer_lag)"
    )

    @classmethod
    def parameters(cls, task: Task) -> list[Parameter]:
        return [rate("alpha_h", 0.58)]

    def features(self, observation: Observation) -> dict[str, Floats]:
        self._is_involved = find_involved_arms(observation).T
        return {"habit": self.refresh_memory(observation)}

    def update(self, chosen: Bools, reward: Floats) -> None:
        step_size = self.values["alpha_h"] * chosen.any(axis=0) * self._is_involved
        self.memory = self.memory + step_size * (chosen - self.memory)

    @classmethod
    def stan_inputs(cls, choices: Choices) -> Arrays:
        history = compute_history(choices)
        return {
            **split_stan_input("state_index", history.state_index),
            **split_stan_input("answer_lag", history.answer_lag),
        }
