"""The horizon task: short games of two arms, which start with forced choices."""

import math
from itertools import product
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
lazy import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.settings import ListParser, Positive
from yoked.data.schema import MISS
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
    next_trial,
    now,
    read_optional_entry,
)
from yoked.experiment.tasks.accuracy import compute_accuracy
from yoked.experiment.tasks.arms import Arms, PayoffProcess
from yoked.experiment.tasks.offers import draw_rounds, make_offer_entries

MAX_GAME_LENGTH = 20
_NON_EMPTY = Field(min_length=1)


class Horizon(Arms):
    """An episode is a session, a trial is a game, and a step is one choice in that game.

    The shown entries are `offered` and `forced`; `horizon`, the game's number of free choices; and
    each arm's `play_count` and `payoff_sum` so far in the game. A miss uses up a step.
    """

    name: ClassVar[str] = "horizon"
    citation: ClassVar[str] = "The task follows Wilson et al. (2014)."
    seed_format: ClassVar[SeedFormat | None] = SeedFormat("Horizon", ())
    length_setting: ClassVar[str] = "games"
    inputs_per_arm: ClassVar[int | None] = 2
    presets: ClassVar = {"wilson2014": {}}

    games: int = Field(default=320, ge=1, le=5000)
    """Games per episode."""
    horizons: Annotated[tuple[PositiveInt, ...], ListParser, _NON_EMPTY] = (1, 6)
    """The numbers of free choices in a game. Each entry is equally frequent."""
    forced_counts: Annotated[
        tuple[tuple[NonNegativeInt, NonNegativeInt], ...], ListParser, _NON_EMPTY
    ] = ((2, 2), (2, 2), (1, 3), (3, 1))
    """Each arm's forced choices in a game, as [[2,2],[1,3]]. Each entry is equally frequent."""
    base_means: Annotated[tuple[float, ...], ListParser, _NON_EMPTY] = (40.0, 60.0)
    """The possible means of one arm."""
    differences: Annotated[tuple[Positive, ...], ListParser, _NON_EMPTY] = (
        4.0,
        8.0,
        12.0,
        20.0,
        30.0,
    )
    """The possible distances of the other arm's mean from it, upwards or downwards."""
    noise_sd: Positive = 8.0
    """The SD of a payoff around its arm's mean."""
    low: int = 1
    """The minimum payoff."""
    high: int = 99
    """The maximum payoff."""

    @model_validator(mode="after")
    def _validate_design(self) -> Self:
        if any(sum(counts) != self.forced_count for counts in self.forced_counts):
            raise ValueError(f"each pair in forced_counts must add up to {self.forced_count}")
        if self.max_game_length > MAX_GAME_LENGTH:
            raise ValueError(
                f"a game can have at most {MAX_GAME_LENGTH} choices, but forced_counts and "
                f"horizons add up to {self.max_game_length}"
            )
        if not self.low <= self.mean_pairs.min() < self.mean_pairs.max() <= self.high:
            raise ValueError(
                f"base_means and differences give means from {self.mean_pairs.min():g} to "
                f"{self.mean_pairs.max():g}, which exceed low={self.low} or high={self.high}"
            )
        return self

    @property  # type: ignore[misc]
    def arms(self) -> int:  # type: ignore[override]
        return 2

    @property
    def forced_count(self) -> int:
        """The number of forced choices that start each game."""
        return sum(self.forced_counts[0])

    @property
    def max_game_length(self) -> int:
        return self.forced_count + max(self.horizons)

    @property
    def mean_pairs(self) -> Floats:
        """The equally probable means of the two arms, shape (pair_count, 2)."""
        factors = product(self.base_means, self.differences, (-1, 1))
        pairs = np.array([(mean, mean + sign * distance) for mean, distance, sign in factors])
        return np.vstack([pairs, pairs[:, ::-1]])

    @property
    def has_offers(self) -> bool:
        return True

    @property
    def accepts_schedule(self) -> bool:
        return False

    @property
    def reward_scale(self) -> tuple[float, float]:
        return (self.low + self.high) / 2, float(f"{self.high - self.low:.1g}")

    @property
    def process(self) -> PayoffProcess:
        means = self.mean_pairs
        return PayoffProcess(float(means.mean()), float(means.std()), self.noise_sd)

    def round_payoffs(self, payoffs: Floats) -> Floats:
        # Adding 0.0 turns -0.0 into 0.0.
        return payoffs.round().clip(self.low, self.high) + 0.0

    def check_scale(self, payoffs: Floats, source: object) -> None:
        is_outside = (payoffs < self.low) | (payoffs > self.high)
        is_near_mean = np.abs(payoffs - self.process.center) < 3 * self.process.mean_sd
        is_known = ~np.isnan(payoffs)
        if 2 * np.count_nonzero(is_near_mean & ~is_outside) < np.count_nonzero(is_known):
            raise YokedError(
                f"the payoffs in {source} run from {np.nanmin(payoffs):g} to "
                f"{np.nanmax(payoffs):g}, but the task's lie around {self.process.center:g}; "
                "describe them with --set base_means=, differences=, noise_sd=, low= and high="
            )

    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        """Cross horizons, forced counts and means as evenly as `games` allows, and shuffle."""
        horizon_count = len(self.horizons)
        split_count = len(self.forced_counts)
        cell_count = horizon_count * split_count
        game_indices = rng.permuted(np.tile(np.arange(self.games), (episodes, 1)), axis=1)
        episode_indices = np.arange(episodes)[:, None]

        horizon_indices = game_indices % horizon_count
        splits = draw_rounds(rng, episodes, math.ceil(self.games / horizon_count), split_count)
        split_indices = splits[episode_indices, game_indices // horizon_count]
        # Each cell of each episode goes through all pairs of means before it repeats one.
        cell_indices = episode_indices * cell_count + horizon_indices * split_count + split_indices
        games_per_cell = math.ceil(self.games / cell_count)
        pairs = draw_rounds(rng, episodes * cell_count, games_per_cell, len(self.mean_pairs))
        means = self.mean_pairs[pairs[cell_indices, game_indices // cell_count]]

        first_arm_counts = np.array(self.forced_counts)[split_indices, :1]
        sorted_arms = (np.arange(self.forced_count) >= first_arm_counts).astype(np.int64)
        payoff_shape = (episodes, self.games, self.max_game_length, self.arms)
        return {
            "horizon": np.array(self.horizons)[horizon_indices],
            "forced_arms": rng.permuted(sorted_arms, axis=2),
            "means": means,
            "payoffs": rng.normal(means[:, :, None], self.noise_sd, payoff_shape),
        }

    def start(self, world: World) -> State:
        shape = (len(world["horizon"]), self.arms)
        totals = {"play_count": np.zeros(shape, np.int64), "payoff_sum": np.zeros(shape)}
        return {**super().start(world), **totals}

    def shown(self, world: World, state: State) -> Arrays:
        step = state["step"]
        offered = np.ones((len(step), self.arms), bool)
        indices = np.flatnonzero(step < self.forced_count)
        forced_arms = world["forced_arms"][indices, state["trial"][indices], step[indices]]
        offered[indices, 1 - forced_arms] = False
        return {
            **make_offer_entries(offered),
            "horizon": now(world, state, "horizon"),
            "play_count": state["play_count"],
            "payoff_sum": state["payoff_sum"],
        }

    def step(self, world: World, state: State, action: Ints) -> tuple[State, Outcome]:
        payoff = self._get_payoffs(world, state)[np.arange(len(action)), action]
        reward = np.where(action == MISS, 0.0, self.round_payoffs(payoff))
        is_chosen = action[:, None] == np.arange(self.arms)
        is_last = state["step"] + 1 >= self.forced_count + now(world, state, "horizon")
        totals = {
            "play_count": state["play_count"] + is_chosen,
            "payoff_sum": state["payoff_sum"] + is_chosen * reward[:, None],
        }
        next_totals = {name: np.where(is_last[:, None], 0, total) for name, total in totals.items()}
        return {**next_trial(state, is_last), **next_totals}, Outcome(action, reward, {})

    def hidden(self, world: World, state: State) -> Arrays:
        return {"payoff": self._get_payoffs(world, state), "mean": now(world, state, "means")}

    def _get_payoffs(self, world: World, state: State) -> Floats:
        episode_indices = np.arange(len(state["trial"]))
        return np.asarray(world["payoffs"][episode_indices, state["trial"], state["step"]])

    def count_remaining_choices(self, step: Ints, horizon: Ints) -> Ints:
        """Return the number of choices left in each game, including the current one."""
        return np.asarray(self.forced_count + horizon - step)

    def is_long_horizon(self, horizon: Ints) -> Bools:
        """Return whether each horizon exceeds the task's shortest, or 1 if it has only one."""
        short_horizon = min(self.horizons) if len(set(self.horizons)) > 1 else 1
        return np.asarray(horizon > short_horizon)

    def compute_observed_means(self, shown: Arrays) -> Floats:
        """Return each arm's mean payoff in the game, shape (row_count, 2).

        An arm that has not been played has the prior mean.
        """
        play_counts = shown["play_count"]
        observed_means = shown["payoff_sum"] / np.maximum(play_counts, 1)
        return np.asarray(np.where(play_counts > 0, observed_means, np.mean(self.base_means)))

    def find_replaced_arms(self, observation: Observation) -> Bools:
        """Both arms are new at the start of a game, which resets all learning."""
        return np.repeat(observation.step[:, None] == 0, self.arms, axis=1)

    def compute_network_inputs(self, observation: Observation) -> Floats:
        """Summarize the screen: the empty slots, and each arm's mean payoff and play count."""
        shown = observation.shown
        center, width = self.reward_scale
        remaining_counts = self.count_remaining_choices(observation.step, shown["horizon"])
        return np.column_stack(
            [
                shown["forced"],
                (remaining_counts - 1) / 4,
                (self.compute_observed_means(shown) - center) / (width / 5),
                2 / (1 + shown["play_count"]),
            ]
        )

    def with_training_length(self, decision_count: int) -> Self:
        round_length = sum(self.forced_count + horizon for horizon in self.horizons)
        round_count = max(1, decision_count // round_length)
        return self.with_trial_count(round_count * len(self.horizons))

    def with_recorded_length(self, records: pd.DataFrame) -> Self:
        return self.with_trial_count(int(records["trial"].max()) + 1)

    def apply_recorded_design(self, records: pd.DataFrame, world: World) -> World:
        """Give each game its recorded horizon and forced arms."""
        records = records[records["trial"] < self.games]
        horizons = world["horizon"].copy()
        horizons[:, records["trial"]] = records["horizon"]
        forced_rows = records[records["step"] < self.forced_count]
        forced_arms = world["forced_arms"].copy()
        recorded_arms = self.read_offers(forced_rows).argmax(axis=1)
        forced_arms[:, forced_rows["trial"], forced_rows["step"]] = recorded_arms
        return {**world, "horizon": horizons, "forced_arms": forced_arms}

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        """If only the means are recorded, keep the recorded rewards and draw the other payoffs."""
        game_means = pd.DataFrame(read_optional_entry(records, "mean", self.arms))
        games = records["trial"].to_numpy()
        steps = records["step"].to_numpy()
        recorded_means = game_means.groupby(games).first()
        if recorded_means.isna().any(axis=None):
            return None
        designed_world = self.apply_recorded_design(records, fallback_world)
        world = {name: values[0].copy() for name, values in designed_world.items()}
        world["means"][recorded_means.index] = recorded_means
        world["payoffs"] += (world["means"] - fallback_world["means"][0])[:, None]

        payoffs = read_optional_entry(records, "payoff", self.arms).copy()
        is_drawn = np.isnan(payoffs)
        actions = records["action"].to_numpy()
        is_received = is_drawn & (actions[:, None] == np.arange(self.arms))
        payoffs[is_drawn] = world["payoffs"][games, steps][is_drawn]
        payoffs[is_received] = records["reward"][is_received.any(axis=1)]
        world["payoffs"][games, steps] = payoffs
        return {name: values[None] for name, values in world.items()}

    def measures(self, records: pd.DataFrame) -> dict[str, Floats]:
        """The signatures of directed and random exploration, from each first free choice."""
        shown = self.read_observation(records).shown
        actions = records["action"].to_numpy()
        play_counts = shown["play_count"]
        observed_means = self.compute_observed_means(shown)
        is_first_choice = (records["step"].to_numpy() == self.forced_count) & (actions != MISS)
        is_equal = play_counts[:, 0] == play_counts[:, 1]
        has_lower_mean = observed_means[:, 0] != observed_means[:, 1]
        signatures = {
            "high_information": np.where(~is_equal, actions == play_counts.argmin(axis=1), np.nan),
            "low_mean": np.where(
                is_equal & has_lower_mean, actions == observed_means.argmin(axis=1), np.nan
            ),
        }
        is_long = self.is_long_horizon(shown["horizon"])
        # A switch is counted only within a game.
        game_indices = (records["step"] == 0).cumsum()
        measures = super().measures(records.assign(run=game_indices))
        for name, values in signatures.items():
            measures[f"{name}_short"] = np.where(is_first_choice & ~is_long, values, np.nan)
            measures[f"{name}_long"] = np.where(is_first_choice & is_long, values, np.nan)
        return {**measures, "accuracy": compute_accuracy(self, records)}
