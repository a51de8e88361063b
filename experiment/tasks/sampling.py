"""Foraging by sampling: accept a pair of gambles, or pay for another offer."""

import math
from functools import cache
from itertools import combinations
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
lazy import pandas as pd

from yoked.core.settings import ListParser, Positive, Probability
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
    count_episodes,
    make_initial_state,
    next_trial,
    select_episodes,
)
from yoked.experiment.tasks.keyed import KeyedTask, compute_uniform

# The actions. The last two select one gamble of the accepted offer.
ACCEPT = 0
REDRAW = 1
FIRST = 2
SECOND = 3

MAX_BOUT_TYPES = 20_000

# The indices of a trial's random numbers, for `compute_uniform`. Each gamble has its own
# probability and outcome, and each offer its own number.
_BOUT_TYPE_INDEX = 0
_PROBABILITY_OFFSET = 1
_OUTCOME_OFFSET = 3
_OFFER_OFFSET = 5

_DEFAULT_MAGNITUDES = tuple(float(magnitude) for magnitude in range(20, 131, 10))
_Probabilities = Annotated[tuple[Probability, ...], ListParser, Field(min_length=1)]


@cache
def list_subsets(item_count: int, size: int) -> Ints:
    """Return all subsets of `size` indices in lexicographic order, shape (subset_count, size)."""
    return np.array(list(combinations(range(item_count), size)))


@cache
def _list_bout_magnitudes(magnitudes: tuple[float, ...], size: int) -> Floats:
    return np.asarray(np.array(magnitudes, float)[list_subsets(len(magnitudes), size)])


class Sampling(KeyedTask):
    """A trial is one bout. Accepting reveals the win probabilities; a miss ends it with 0."""

    name: ClassVar[str] = "sampling"
    citation: ClassVar[str] = "The task and its optimal values follow Averbeck (2015)."
    seed_format: ClassVar[SeedFormat | None] = SeedFormat(
        "Sampling", ("trials", "magnitudes", "per_bout", "cost", "max_offers", "win_probability")
    )
    presets: ClassVar = {"averbeck2015": {}}

    trials: int = Field(default=40, ge=1, le=5000)
    """Bouts per episode."""
    magnitudes: Annotated[tuple[Positive, ...], ListParser, Field(min_length=2)] = (
        _DEFAULT_MAGNITUDES
    )
    """The prizes from which each bout draws a subset."""
    per_bout: int = Field(default=6, ge=2, le=20)
    """Number of magnitudes that a bout shows, or all if there are fewer."""
    cost: float = Field(default=-7.0, ge=-1e9, le=1e9)
    """The reward for drawing another offer; negative for a cost."""
    max_offers: int = Field(default=60, ge=1, le=1000)
    """Maximum number of offers in a bout. The last must be accepted."""
    win_probability: _Probabilities | None = None
    """The equally likely win probabilities of a gamble. By default uniform(0,1)."""

    @field_validator("win_probability", mode="before")
    @classmethod
    def _parse_uniform(cls, value: Any) -> Any:
        return None if str(value).replace(" ", "") in ("uniform", "uniform(0,1)") else value

    @model_validator(mode="after")
    def _validate_bout_type_count(self) -> Self:
        if math.comb(len(self.magnitudes), self.shown_prize_count) > MAX_BOUT_TYPES:
            raise ValueError(
                f"magnitudes and per_bout must allow at most {MAX_BOUT_TYPES:,} types of bout"
            )
        return self

    @property
    def actions(self) -> int:
        return 4

    @property
    def shown_prize_count(self) -> int:
        return min(self.per_bout, len(self.magnitudes))

    @property
    def reward_scale(self) -> tuple[float, float]:
        return 0.0, max(self.magnitudes)

    @property
    def bout_magnitudes(self) -> Floats:
        """The magnitudes of each bout type, shape (type_count, shown_prize_count)."""
        return _list_bout_magnitudes(self.magnitudes, self.shown_prize_count)

    def start(self, world: World) -> State:
        episode_count = count_episodes(world)
        return {**make_initial_state(episode_count), "accepted": np.zeros(episode_count, bool)}

    def shown(self, world: World, state: State) -> Arrays:
        key = world["key"]
        trial = state["trial"]
        is_accepted = state["accepted"]
        offer_count = state["step"] + 1 - is_accepted

        bout_magnitudes = self.bout_magnitudes
        bout_quantile = compute_uniform(key, trial, _BOUT_TYPE_INDEX)
        bout_type = (bout_quantile * len(bout_magnitudes)).astype(int)

        pairs = list_subsets(self.shown_prize_count, 2)
        offer_quantile = compute_uniform(key, trial, _OFFER_OFFSET + offer_count)
        pair = pairs.take((offer_quantile * len(pairs)).astype(int), axis=0)
        offer = bout_magnitudes.take(bout_type * self.shown_prize_count + pair.T).T

        return {
            "bout_kind": bout_type,
            "magnitude": bout_magnitudes.take(bout_type, axis=0),
            "offer": offer,
            "offers": offer_count,
            "accepted": is_accepted,
            "chance": (self._compute_win_probabilities(key, trial) * is_accepted).T,
        }

    def _compute_win_probabilities(self, key: Ints, trial: Ints) -> Floats:
        """Return the win probabilities of both gambles, shape (2, episode_count)."""
        quantiles = compute_uniform(key, trial, _PROBABILITY_OFFSET + np.arange(2)[:, None])
        if not self.win_probability:
            return quantiles
        indices = (quantiles * len(self.win_probability)).astype(int)
        return np.asarray(np.array(self.win_probability)[indices])

    def legal(self, shown: Arrays) -> Bools:
        is_accepted = shown["accepted"]
        has_more_offers = shown["offers"] < self.max_offers
        return np.column_stack(
            [~is_accepted, ~is_accepted & has_more_offers, is_accepted, is_accepted]
        )

    def step(self, world: World, state: State, action: Ints) -> tuple[State, Outcome]:
        is_gamble = action >= FIRST
        gamble_indices = np.flatnonzero(is_gamble)
        reward = np.where(action == REDRAW, self.cost, 0.0)
        reward[gamble_indices] = self._resolve_gambles(
            select_episodes(world, gamble_indices),
            select_episodes(state, gamble_indices),
            action[gamble_indices] - FIRST,
        )
        next_state = next_trial(state, is_gamble | (action == MISS))
        next_state["accepted"] = action == ACCEPT
        return next_state, Outcome(action, reward, {})

    def _resolve_gambles(self, world: World, state: State, side: Ints) -> Floats:
        """Return the reward of the gamble on `side`, 0 or 1, shape (episode_count,)."""
        shown = self.shown(world, state)
        episode_indices = np.arange(len(side))
        quantile = compute_uniform(world["key"], state["trial"], _OUTCOME_OFFSET + side)
        is_win = quantile < shown["chance"][episode_indices, side]
        return np.where(is_win, shown["offer"][episode_indices, side], 0.0)

    def done(self, state: State) -> Bools:
        return state["trial"] >= self.trials

    def compute_network_inputs(self, observation: Observation) -> Floats:
        shown = observation.shown
        _, max_prize = self.reward_scale
        unit = max_prize / 4
        prizes = np.hstack([shown["magnitude"], shown["offer"]]) / unit - 2
        expected_values = shown["offer"] * shown["chance"] / unit
        offer_fraction = shown["offers"] / self.max_offers
        return np.column_stack([prizes, expected_values, shown["accepted"], offer_fraction])

    def with_training_length(self, decision_count: int) -> Self:
        return self.with_overrides(trials=max(1, decision_count // 5))

    def with_recorded_length(self, records: pd.DataFrame) -> Self:
        return self.with_overrides(trials=int(records["trial"].max()) + 1)

    def measures(self, records: pd.DataFrame) -> dict[str, Floats]:
        return {"offers_sampled": np.where(records["action"] == ACCEPT, records["offers"], np.nan)}
