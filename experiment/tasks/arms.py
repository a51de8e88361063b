"""The base class of bandits: one choice per trial, among arms with payoffs drawn in advance."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import model_validator
lazy import pandas as pd

from yoked.data.schema import MISS
from yoked.experiment.task import (
    Arrays,
    Bools,
    Floats,
    Ints,
    Observation,
    Outcome,
    State,
    Task,
    World,
    next_trial,
    now,
    read_optional_entry,
)
from yoked.experiment.tasks.offers import make_offer_entries

MAX_TRIALS = 100_000
MAX_PAYOFFS = 1_000_000

_RECORDED_ENTRIES = {"payoffs": "payoff", "means": "mean"}
"""The name under which each entry of the world is recorded."""


class PayoffProcess(NamedTuple):
    """A linear Gaussian model of the payoffs, for Kalman filters."""

    center: float
    """The prior mean of an arm's mean, and the value towards which it decays."""
    mean_sd: float
    """The prior SD of an arm's mean."""
    noise_sd: float
    """The SD of a payoff around its arm's mean, to be multiplied by `Arms.compute_noise_ratios`."""
    drift_sd: float = 0.0
    """The SD of the change in an arm's mean per trial."""
    decay: float = 1.0
    """The fraction of its distance from `center` that a mean retains per trial."""


class Arms(Task):
    """The base class of bandit tasks, in which each action is an arm.

    A subclass sets `name`, declares the settings `arms` and `trials`, and implements `draw`. It
    inherits the rules, the screen, the measures and all bandit models. `draw` returns:

    payoffs : ndarray, shape (episode_count, trial_count, arm_count)
        The reward for choosing each arm in each trial. A miss pays 0.
    means : ndarray of the same shape, optional
        The expected payoffs. If present, regret is computed from them instead of from `payoffs`.

    Both are recorded, in the columns `payoff_0`, `mean_0` and so on. If the payoffs are not between
    0 and 1, override `reward_scale`, and possibly `process`. If `has_offers`, `draw` also returns:

    offered : ndarray of bool, of the same shape
        The arms that can be chosen. It is shown, with `forced`, which is true if there is one.
    """

    has_arms: ClassVar[bool] = True
    inputs_per_arm: ClassVar[int | None] = 0
    length_setting: ClassVar[str] = "trials"
    """The name of the setting that holds the number of trials."""

    if TYPE_CHECKING:
        arms: int = 2

    @model_validator(mode="after")
    def _validate_payoff_count(self) -> Self:
        if self.arms * self.trial_count > MAX_PAYOFFS:
            raise ValueError(f"arms times trials must be at most {MAX_PAYOFFS:,}")
        return self

    @property
    def actions(self) -> int:
        return self.arms

    @property
    def trial_count(self) -> int:
        """The value of the setting that `length_setting` names."""
        return int(getattr(self, self.length_setting))

    @property
    def reward_scale(self) -> tuple[float, float]:
        return 0.5, 1.0

    @property
    def has_offers(self) -> bool:
        """Whether some trials are forced, or offer only some of the arms."""
        return False

    @property
    def max_offer_size(self) -> int:
        """The number of arms in the largest offer."""
        return self.arms

    @property
    def has_unequal_noise(self) -> bool:
        """Whether `compute_noise_ratios` can differ from 1."""
        return False

    def compute_noise_ratios(self, observation: Observation) -> Floats:
        """Return each arm's noise SD as a multiple of `process.noise_sd`; 0 for a safe arm.

        Returns
        -------
        ndarray, shape (episode_count, arm_count)
        """
        return np.ones((len(observation.trial), self.arms))

    @property
    def accepts_schedule(self) -> bool:
        # A schedule file has no columns for the entries of `shown`.
        return not self.example_observation.shown

    def add_offers(self, world: World, rng: np.random.Generator) -> World:
        """Return `world`, which has `payoffs`, with any entries that do not affect the payoffs."""
        return world

    @property
    def process(self) -> PayoffProcess:
        """The process that Kalman filters assume. The default derives from `reward_scale`."""
        center, width = self.reward_scale
        return PayoffProcess(center, mean_sd=width / 4, noise_sd=width / 2, drift_sd=width / 20)

    @property
    def process_settings(self) -> tuple[str, ...]:
        """The names of the settings behind `process` that can be estimated from payoffs."""
        return ()

    def get_process_values(self) -> dict[str, float]:
        """Return the effective value of each of `process_settings`."""
        return {name: getattr(self, name) for name in self.process_settings}

    def infer_process(self, records: pd.DataFrame) -> dict[str, float]:
        """Return the values of any `process_settings` that the recorded means reveal directly."""
        return {}

    def with_process(self, values: Mapping[str, float]) -> Self:
        """Return the task with other `values` of its `process_settings`."""
        return self.with_overrides(**values)

    def round_payoffs(self, payoffs: Floats) -> Floats:
        """Return the rewards that the player receives for `payoffs`, in the same shape."""
        return payoffs

    def check_scale(self, payoffs: Floats, source: object) -> None:
        """Raise a `YokedError` if external payoffs clearly contradict the settings.

        Parameters
        ----------
        payoffs : ndarray of any shape
            From a schedule or from imported records, with NaN where a payoff is unknown.
        source
            Identifies their file in the message.
        """

    def shown(self, world: World, state: State) -> Arrays:
        return make_offer_entries(now(world, state, "offered")) if self.has_offers else {}

    def legal(self, shown: Arrays) -> Bools | None:
        return shown["offered"] if self.has_offers else None

    def step(self, world: World, state: State, action: Ints) -> tuple[State, Outcome]:
        payoff = world["payoffs"][np.arange(len(action)), state["trial"], action]
        reward = np.where(action == MISS, 0.0, self.round_payoffs(payoff))
        return next_trial(state), Outcome(action, reward, {})

    def done(self, state: State) -> Bools:
        return state["trial"] >= self.trial_count

    def hidden(self, world: World, state: State) -> Arrays:
        return {
            recorded_name: now(world, state, world_name)
            for world_name, recorded_name in _RECORDED_ENTRIES.items()
            if world_name in world
        }

    def with_training_length(self, decision_count: int) -> Self:
        return self.with_trial_count(decision_count)

    def with_practice_length(self, trial_count: int) -> Self:
        return self.with_trial_count(trial_count)

    def with_trial_count(self, trial_count: int) -> Self:
        overrides = {self.length_setting: trial_count}
        return self.with_overrides(**overrides)

    def with_recorded_length(self, records: pd.DataFrame) -> Self:
        return self.with_trial_count(len(records))

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        is_missed = records["missed"].to_numpy()[:, None]
        is_required = self.read_offers(records) & ~is_missed
        reward_center, _ = self.reward_scale
        recorded_world = {}
        for world_name, recorded_name in _RECORDED_ENTRIES.items():
            values = read_optional_entry(records, recorded_name, self.arms)
            if world_name in fallback_world and not np.isnan(values[is_required]).any():
                # A trial that a file omits has no payoffs, and is replayed as a miss.
                is_omitted = is_missed & np.isnan(values)
                recorded_world[world_name] = np.where(is_omitted, reward_center, values)[None]
        if "payoffs" not in recorded_world:
            return None
        if "means" in fallback_world and "means" not in recorded_world:
            # Drawn means would not describe the recorded payoffs, and so would falsify the regret.
            recorded_world["means"] = np.full(fallback_world["means"].shape, np.nan)
        return {**fallback_world, **recorded_world, **self.reconstruct_design(records)}

    def reconstruct_design(self, records: pd.DataFrame) -> World:
        """Return the entries of the world that were shown in the one episode of `records`."""
        return {"offered": self.read_offers(records)[None]} if self.has_offers else {}

    def apply_recorded_design(self, records: pd.DataFrame, world: World) -> World:
        world = dict(world)
        for name, recorded_values in self.reconstruct_design(records).items():
            trial_count = min(len(records), world[name].shape[1])
            world[name] = world[name].copy()
            world[name][:, :trial_count] = recorded_values[:, :trial_count]
        return world

    def read_offers(self, records: pd.DataFrame) -> Bools:
        """Return the arms that could be chosen, shape (row_count, arm_count)."""
        if self.legal(self.example_observation.shown) is None:
            return np.ones((len(records), self.arms), bool)
        return self.read_observation(records).legal

    def read_arm_values(self, records: pd.DataFrame) -> Floats:
        """Return the values that define regret: recorded means, or else payoffs, or else NaN.

        Returns
        -------
        ndarray, shape (row_count, arm_count)
        """
        means = read_optional_entry(records, "mean", self.arms)
        payoffs = read_optional_entry(records, "payoff", self.arms)
        return np.where(np.isnan(means), payoffs, means)

    def compute_regrets(self, records: pd.DataFrame) -> Floats:
        arm_values = self.read_arm_values(records)
        offered = self.read_offers(records)
        best_values = arm_values.max(axis=1, keepdims=True, where=offered, initial=-np.inf)
        is_defined = offered & ~self.find_forced_decisions(records)[:, None]
        return np.where(is_defined, best_values - arm_values, np.nan)

    def find_previous_actions(self, records: pd.DataFrame) -> Ints:
        """Return the episode's latest free choice among the arms on offer, shape (row_count,).

        It is `MISS` where there is none, and in rows that are missed or forced. `records` are
        those of `measures`.
        """
        is_free_choice = ~records["missed"].to_numpy() & ~self.find_forced_decisions(records)
        actions = records["action"].to_numpy()
        runs = records["run"].to_numpy()
        offered = self.read_offers(records)
        previous_rows = np.full(len(records), -1)
        for arm in range(self.arms):
            choice_rows = np.where(is_free_choice & (actions == arm), np.arange(len(records)), -1)
            latest_rows = np.maximum.accumulate(np.r_[-1, choice_rows])[:-1]
            np.maximum(previous_rows, latest_rows, out=previous_rows, where=offered[:, arm])
        is_applicable = is_free_choice & (previous_rows >= 0) & (runs[previous_rows] == runs)
        return np.where(is_applicable, actions[previous_rows], MISS)

    def measures(self, records: pd.DataFrame) -> dict[str, Floats]:
        previous_actions = self.find_previous_actions(records)
        is_switch = records["action"].to_numpy() != previous_actions
        return {"switch_rate": np.where(previous_actions == MISS, np.nan, is_switch)}
