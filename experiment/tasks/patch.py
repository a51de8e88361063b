"""Patch leaving: harvest a depleting patch, or travel to a new one."""

import math
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator
lazy import pandas as pd
lazy from scipy import special

from yoked.core.settings import ListParser, Positive
from yoked.experiment.task import (
    Arrays,
    Bools,
    Floats,
    Ints,
    Observation,
    Outcome,
    SeedFormat,
    State,
    World,
    count_episodes,
    make_initial_state,
)
from yoked.experiment.tasks.keyed import KeyedTask, compute_uniform

STAY = 0
LEAVE = 1
MAX_DECISIONS = 100_000

# The indices of a trial's random numbers, for `compute_uniform`.
_PATCH_TYPE_INDEX = 0
_DELAY_INDEX = 1
_FIRST_HARVEST_INDEX = 2

_TickCount = Annotated[int, Field(ge=0, le=100_000)]
_ONE_SECOND_TICKS = {"tick_seconds": 1, "iti_ticks": 0, "choice_ticks": 0, "travel_ticks": 6}
_CONSTANTINO_SETTINGS = {
    **_ONE_SECOND_TICKS,
    "depletion": "random",
    "start_reward": 10,
    "handling_ticks": 3,
    "block_seconds": 420,
    "first_forced": True,
}
_LE_HERON_SETTINGS = {
    **_ONE_SECOND_TICKS,
    "depletion": "exponential",
    "start_reward": (32.5, 45, 57.5),
    "handling_ticks": 1,
    "block_seconds": 600,
}


class Patch(KeyedTask):
    """A trial is one patch. A miss takes as long as a harvest, and does not deplete the patch."""

    name: ClassVar[str] = "patch"
    citation: ClassVar[str] = "The task and its optimal values follow Averbeck (2015)."
    seed_format: ClassVar[SeedFormat | None] = SeedFormat(
        "Patch",
        (
            "depletion",
            "start_reward",
            "patch_shares",
            "decrement",
            "start_sd",
            "depletion_beta",
            "decay_rate",
            "travel_ticks",
            "handling_ticks",
            "iti_ticks",
            "choice_ticks",
            "tick_seconds",
            "block_seconds",
            "first_forced",
        ),
    )
    is_timed: ClassVar[bool] = True
    presets: ClassVar = {
        "averbeck2015": {},
        "constantino-short": _CONSTANTINO_SETTINGS,
        "constantino-long": {**_CONSTANTINO_SETTINGS, "travel_ticks": 12},
        "leheron": _LE_HERON_SETTINGS,
        "leheron-rich": {**_LE_HERON_SETTINGS, "patch_shares": (0.2, 0.3, 0.5)},
        "leheron-poor": {**_LE_HERON_SETTINGS, "patch_shares": (0.5, 0.3, 0.2)},
    }

    depletion: Literal["fixed", "random", "exponential"] = "fixed"
    """How harvests decline: by a fixed amount, by a random factor, or by exponential decay."""
    start_reward: Annotated[tuple[Positive, ...], ListParser, Field(min_length=1)] = (300.0,)
    """The first harvest of each patch type; with exponential decay, the initial rate per second."""
    patch_shares: Annotated[tuple[Positive, ...], ListParser] | None = None
    """The relative frequency of each patch type. By default they are equal."""
    decrement: Positive = 20.0
    """Fixed: the decrease from one harvest to the next, down to 0."""
    start_sd: float = Field(default=1.0, ge=0)
    """Random: the SD of the first harvest."""
    depletion_beta: Annotated[tuple[Positive, Positive], ListParser] = (14.909, 2.033)
    """Random: the Beta distribution of the factor from one harvest to the next."""
    decay_rate: Positive = 0.075
    """Exponential: the decay rate per second."""
    travel_ticks: Annotated[tuple[_TickCount, ...], ListParser, Field(min_length=1)] = tuple(
        range(5, 106, 10)
    )
    """The equally likely travel times. Each patch shows the travel time to the next."""
    handling_ticks: int = Field(default=4, ge=1, le=100_000)
    """The duration of a harvest. The reward arrives in its last tick."""
    iti_ticks: _TickCount = 15
    """The interval after a harvest or after travel."""
    choice_ticks: _TickCount = 1
    """The task time charged for a choice, regardless of the response time."""
    tick_seconds: Positive = 0.1
    """The duration of a tick."""
    block_seconds: Positive = 300.0
    """The task time after which an episode ends."""
    first_forced: bool = False
    """Whether a patch must be harvested once before it can be left."""

    @model_validator(mode="after")
    def _validate_patch_settings(self) -> Self:
        if len(self.type_probabilities) != len(self.start_reward):
            raise ValueError("patch_shares must hold one share for each start_reward")
        if self.depletion == "random" and self.start_sd > min(self.start_reward) / 4:
            raise ValueError("start_sd must be at most a quarter of start_reward")
        min_decision_ticks = min(self.harvest_ticks, min(self.travel_ticks) + self.pause_ticks)
        if self.block_seconds > MAX_DECISIONS * min_decision_ticks * self.tick_seconds:
            raise ValueError(f"a block must end within {MAX_DECISIONS:,} decisions")
        return self

    @property
    def actions(self) -> int:
        return 2

    @property
    def pause_ticks(self) -> int:
        """The duration of any decision, excluding handling and travel."""
        return self.choice_ticks + self.iti_ticks

    @property
    def harvest_ticks(self) -> int:
        """The total duration of a decision to stay."""
        return self.pause_ticks + self.handling_ticks

    @property
    def type_probabilities(self) -> Floats:
        """The probability of each patch type, shape (type_count,)."""
        weights = np.array(self.patch_shares or [1.0] * len(self.start_reward))
        return np.asarray(weights / weights.sum())

    @property
    def retention_rate(self) -> float:
        """The mean ratio of a harvest to the previous one. Unused with fixed depletion."""
        if self.depletion == "random":
            return self.depletion_beta[0] / sum(self.depletion_beta)
        return math.exp(-self.decay_rate * self.harvest_ticks * self.tick_seconds)

    @property
    def mean_first_harvests(self) -> Floats:
        """The mean first harvest of each patch type, shape (type_count,)."""
        start_rewards = np.array(self.start_reward)
        if self.depletion == "exponential":
            # Integrate the decaying rate over one harvest.
            return np.asarray(start_rewards * ((1 - self.retention_rate) / self.decay_rate))
        return start_rewards

    @property
    def reward_scale(self) -> tuple[float, float]:
        return 0.0, float(self.mean_first_harvests.max())

    def compute_reward_after(self, reward: Floats, harvest_count: Ints | int = 1) -> Floats:
        """Return the mean reward `harvest_count` harvests after one that paid `reward`."""
        if self.depletion == "fixed":
            return np.maximum(reward - self.decrement * harvest_count, 0)
        return np.asarray(reward * self.retention_rate**harvest_count)

    def start(self, world: World) -> State:
        state = make_initial_state(count_episodes(world))
        ticks = np.zeros_like(state["trial"])
        return {**state, "ticks": ticks, **self._make_patch(world, state["trial"])}

    def _make_patch(self, world: World, trial: Ints) -> Arrays:
        """Return the state entries of the patch of `trial`, before its first harvest."""
        type_quantile = compute_uniform(world["key"], trial, _PATCH_TYPE_INDEX)
        patch_type = self.type_probabilities.cumsum()[:-1].searchsorted(type_quantile)
        delay_quantile = compute_uniform(world["key"], trial, _DELAY_INDEX)
        delay_index = (delay_quantile * len(self.travel_ticks)).astype(int)
        return {
            "patch_kind": patch_type,
            "harvests": np.zeros_like(trial),
            "expected": self.mean_first_harvests[patch_type],
            "delay": np.array(self.travel_ticks)[delay_index],
        }

    def shown(self, world: World, state: State) -> Arrays:
        return {name: state[name] for name in ("patch_kind", "harvests", "expected", "delay")}

    def legal(self, shown: Arrays) -> Bools:
        is_legal = np.ones((len(shown["harvests"]), self.actions), bool)
        if self.first_forced:
            is_legal[:, LEAVE] = shown["harvests"] >= 1
        return is_legal

    def _compute_harvest(self, world: World, state: State) -> Floats:
        """Return the reward for staying, shape (episode_count,)."""
        if self.depletion != "random":
            return state["expected"]
        harvest_count = state["harvests"]
        mean = state["expected"]
        number_index = _FIRST_HARVEST_INDEX + harvest_count
        quantile = compute_uniform(world["key"], state["trial"], number_index)
        first_harvest = np.maximum(mean + self.start_sd * special.ndtri(quantile), 0)
        previous_harvest = mean / self.retention_rate
        later_harvest = previous_harvest * special.betaincinv(*self.depletion_beta, quantile)
        # Rounding keeps a resumed session's rewards the same under another release of SciPy.
        return np.asarray(np.where(harvest_count == 0, first_harvest, later_harvest)).round(9)

    def step(self, world: World, state: State, action: Ints) -> tuple[State, Outcome]:
        is_stay = action == STAY
        is_leave = action == LEAVE
        harvest = self._compute_harvest(world, state)
        ticks = state["ticks"] + self.count_ticks(state["delay"], is_leave)
        next_state = {
            **state,
            "trial": state["trial"] + is_leave,
            "step": np.where(is_leave, 0, state["step"] + 1),
            "ticks": ticks,
            "task_time": (ticks * self.tick_seconds).round(9),
            "harvests": state["harvests"] + is_stay,
            "expected": np.where(is_stay, self.compute_reward_after(harvest), state["expected"]),
        }
        if is_leave.any():
            for name, values in self._make_patch(world, state["trial"] + 1).items():
                next_state[name] = np.where(is_leave, values, next_state[name])
        return next_state, Outcome(action, harvest * is_stay, {})

    def count_ticks(self, delay: Ints, is_leave: Bools) -> Ints:
        """Return each decision's duration in ticks, given the patch's travel time `delay`."""
        return np.asarray(self.pause_ticks + np.where(is_leave, delay, self.handling_ticks))

    def compute_duration(self, observation: Observation, action: Ints) -> Floats:
        return self.count_ticks(observation.shown["delay"], action == LEAVE) * self.tick_seconds

    def done(self, state: State) -> Bools:
        return state["task_time"] >= self.block_seconds

    def compute_network_inputs(self, observation: Observation) -> Floats:
        _, max_reward = self.reward_scale
        scaled_reward = 4 * observation.shown["expected"] / max_reward - 2
        scaled_delay = observation.shown["delay"] / max(*self.travel_ticks, 1)
        return np.column_stack([scaled_reward, scaled_delay])

    def with_training_length(self, decision_count: int) -> Self:
        block_seconds = decision_count * self.harvest_ticks * self.tick_seconds
        return self.with_overrides(block_seconds=block_seconds)

    def with_recorded_length(self, records: pd.DataFrame) -> Self:
        last_row = records.iloc[-1:]
        end_time = last_row["task_time"].item() + self._read_durations(last_row).item()
        return self.with_overrides(block_seconds=min(self.block_seconds, round(end_time, 9)))

    def measures(self, records: pd.DataFrame) -> dict[str, Floats]:
        """Exclude the duration of misses from the time in a patch."""
        miss_durations = records["missed"] * self._read_durations(records)
        answered_time = records["task_time"] - miss_durations.cumsum().shift(fill_value=0)
        arrival_time = answered_time.where(records["step"] == 0).ffill()
        time_in_patch = (answered_time - arrival_time).round(9)
        return {"time_in_patch": np.where(records["action"] == LEAVE, time_in_patch, np.nan)}

    def _read_durations(self, records: pd.DataFrame) -> Floats:
        return self.compute_duration(self.read_observation(records), records["action"].to_numpy())
