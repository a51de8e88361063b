"""The beads task: draw beads from a hidden urn, then guess the urn."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator
lazy import pandas as pd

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
    Task,
    World,
    next_trial,
    now,
    read_optional_entry,
)

# The actions. The first two also encode the colours of beads and urns.
BLUE = 0
ORANGE = 1
DRAW = 2

_MAX_JUMPING_DRAWS = 2
"""A guess after at most this many beads counts as jumping to conclusions."""
_FURL_SETTINGS = {
    "q": 0.8,
    "max_draws": 10,
    "cost": -0.25,
    "reward_correct": 10,
    "reward_error": -10,
}


class Beads(Task):
    """A trial is one sequence of beads. A miss ends it, and pays `min(reward_error, 0)`."""

    name: ClassVar[str] = "beads"
    citation: ClassVar[str] = "The task and its optimal values follow Averbeck (2015)."
    seed_format: ClassVar[SeedFormat | None] = SeedFormat(
        "Beads", ("trials", "q", "max_draws", "cost", "reward_correct", "reward_error")
    )
    presets: ClassVar = {
        "averbeck2015": {},
        "furl80": _FURL_SETTINGS,
        "furl60": {**_FURL_SETTINGS, "q": 0.6},
        "furl70": {"q": 0.7, "max_draws": 10, "cost": 0},
        "classic": {"q": 0.85, "max_draws": 20, "cost": 0},
    }

    trials: int = Field(default=25, ge=1, le=5000)
    """Sequences per episode."""
    q: float = Field(default=0.6, ge=0.5, lt=1)
    """Fraction of an urn's beads that have the urn's colour."""
    max_draws: int = Field(default=12, ge=1, le=200)
    """Maximum number of beads in a sequence, including the free first one."""
    cost: float = Field(default=-0.005, ge=-1e9, le=1e9)
    """The reward for drawing another bead; negative for a cost."""
    reward_correct: float = Field(default=1.0, ge=-1e9, le=1e9)
    """The reward for guessing the correct urn."""
    reward_error: float = Field(default=0.0, ge=-1e9, le=1e9)
    """The reward for guessing the wrong urn."""

    @model_validator(mode="after")
    def _validate_reward_order(self) -> Self:
        if self.reward_correct <= self.reward_error:
            raise ValueError(
                "reward_correct must be above reward_error, but "
                f"reward_correct={self.reward_correct:g} and reward_error={self.reward_error:g}"
            )
        return self

    @property
    def actions(self) -> int:
        return 3

    @property
    def reward_scale(self) -> tuple[float, float]:
        return 0.0, self.reward_correct - self.reward_error

    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        urns = rng.integers(2, size=(episodes, self.trials), dtype=np.int8)
        is_minority = rng.random((episodes, self.trials, self.max_draws)) >= self.q
        return {"urn": urns, "beads": urns[:, :, None] ^ is_minority}

    def shown(self, world: World, state: State) -> Arrays:
        beads = now(world, state, "beads")
        step = state["step"]
        # These have shape (max_draws, episode_count), since NumPy is slow to sum short rows.
        is_drawn = np.arange(self.max_draws)[:, None] <= step
        is_blue = beads.T.copy() == BLUE
        return {
            "draws": step + 1,
            "blue": np.count_nonzero(is_drawn & is_blue, axis=0),
            "bead": beads[np.arange(len(step)), step].astype(np.int64),
        }

    def legal(self, shown: Arrays) -> Bools:
        is_legal = np.ones((len(shown["draws"]), self.actions), bool)
        is_legal[:, DRAW] = shown["draws"] < self.max_draws
        return is_legal

    def compute_rewards(self, action: Ints, urn: Ints) -> Floats:
        """Return the reward of each action, given the true urn of its sequence."""
        return np.select(
            [action == DRAW, action == MISS, action == urn],
            [self.cost, min(self.reward_error, 0.0), self.reward_correct],
            default=self.reward_error,
        )

    def step(self, world: World, state: State, action: Ints) -> tuple[State, Outcome]:
        reward = self.compute_rewards(action, now(world, state, "urn"))
        return next_trial(state, action != DRAW), Outcome(action, reward, {})

    def done(self, state: State) -> Bools:
        return state["trial"] >= self.trials

    def hidden(self, world: World, state: State) -> Arrays:
        return {"urn": now(world, state, "urn"), "sequence": now(world, state, "beads")}

    def compute_network_inputs(self, observation: Observation) -> Floats:
        draw_count = observation.shown["draws"]
        count_difference = 2 * observation.shown["blue"] - draw_count
        return np.column_stack(
            [draw_count / self.max_draws, count_difference / 2, np.abs(count_difference) / 2]
        )

    def with_training_length(self, decision_count: int) -> Self:
        return self.with_overrides(trials=max(1, decision_count // self.max_draws))

    def with_recorded_length(self, records: pd.DataFrame) -> Self:
        return self.with_overrides(trials=int(records["trial"].max()) + 1)

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        """Sample any unrecorded beads from the recorded urn of their sequence."""
        if "urn" not in records or records["urn"][~records["missed"]].isna().any():
            return None
        records = records[records["urn"].notna()]
        trial_indices = records["trial"].to_numpy()
        fallback_urns = fallback_world["urn"][0]
        urns = fallback_urns.copy()
        urns[trial_indices] = records["urn"]
        # Where the recorded urn differs from the fallback's, invert the colours of its beads.
        beads = fallback_world["beads"][0] ^ (fallback_urns ^ urns)[:, None]
        sequences = read_optional_entry(records, "sequence", self.max_draws)
        if not np.isnan(sequences).any():
            beads[trial_indices] = sequences
        beads[trial_indices, records["step"]] = records["bead"]
        return {"urn": urns[None], "beads": beads[None]}

    def measures(self, records: pd.DataFrame) -> dict[str, Floats]:
        is_guess = records["action"].isin([BLUE, ORANGE]).to_numpy()
        draw_counts = records["draws"].to_numpy()
        urns = records.reindex(columns=["urn"])["urn"]
        return {
            "draws_to_decision": np.where(is_guess, draw_counts, np.nan),
            "jumping_rate": np.where(is_guess, draw_counts <= _MAX_JUMPING_DRAWS, np.nan),
            "accuracy": np.where(is_guess & urns.notna(), records["action"] == urns, np.nan),
        }
