"""Probabilistic reversal learning: one arm is the best, and which one changes without a cue."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator
lazy import pandas as pd

from yoked.core.settings import ListParser, Probability, make_optional_field
from yoked.experiment.task import Bools, Floats, Ints, SeedFormat, World, read_optional_entry
from yoked.experiment.tasks.accuracy import compute_accuracy
from yoked.experiment.tasks.arms import MAX_TRIALS, Arms
from yoked.experiment.tasks.bernoulli import check_binary_payoffs


class Reversal(Arms):
    """Its default dump, its draws and its seeds equal those of examples/reversal_task.py."""

    name: ClassVar[str] = "reversal"
    citation: ClassVar[str] = "Reversals are probabilistic, as in FitzGerald et al. (2017)."
    seed_format: ClassVar[SeedFormat | None] = SeedFormat(
        "Reversal", ("arms", "trials", "chance", "hazard")
    )
    presets: ClassVar = {
        "fitzgerald2017": {"trials": 128, "chance": 0.85, "hazard": 0.056},
        "bartolo": {
            "trials": 80,
            "chance": 0.7,
            "hazard": 0.0125,
            "run_lengths": (30, 50),
            "max_reversals": 1,
        },
    }

    arms: int = Field(default=2, ge=2, le=10)
    """Number of arms."""
    trials: int = Field(default=200, ge=1, le=MAX_TRIALS)
    """Trials per episode."""
    chance: float = Field(default=0.8, ge=0.5, le=1)
    """The probability that the best arm wins, and that each other arm loses."""
    hazard: Probability = 0.05
    """The probability per trial that the next arm becomes the best."""
    run_lengths: Annotated[tuple[PositiveInt, PositiveInt] | None, ListParser] = (
        make_optional_field(None)
    )
    """The minimum and maximum trials before each reversal, as 18,22. It replaces hazard."""
    max_reversals: int | None = make_optional_field(None, ge=0)
    """The maximum number of reversals in an episode."""
    win: float = make_optional_field(1.0)
    """The payoff of a win."""
    loss: float = make_optional_field(0.0)
    """The payoff of a loss."""

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.win <= self.loss:
            raise ValueError(f"win must be above loss, but win={self.win:g} and loss={self.loss:g}")
        if self.run_lengths and self.run_lengths[0] > self.run_lengths[1]:
            raise ValueError(f"run_lengths must be a minimum and a maximum, not {self.run_lengths}")
        return self

    @property
    def has_constant_hazard(self) -> bool:
        """Whether `hazard` describes the reversals exactly, as beliefs and solvers assume."""
        return self.run_lengths is None and self.max_reversals is None

    @property
    def reward_scale(self) -> tuple[float, float]:
        return (self.win + self.loss) / 2, self.win - self.loss

    def check_scale(self, payoffs: Floats, source: object) -> None:
        hint = "describe them with --set win= and loss=, or use the task restless"
        check_binary_payoffs(payoffs, self.loss, self.win, source, hint)

    def compute_win_probabilities(self, best_arms: Ints) -> Floats:
        """Return each arm's win probability, shape (*best_arms.shape, arm_count)."""
        is_best = best_arms[..., None] == np.arange(self.arms)
        return np.where(is_best, self.chance, 1 - self.chance)

    def compute_means(self, win_probabilities: Floats) -> Floats:
        """Return the expected payoffs, in the shape of `win_probabilities`."""
        return self.loss + (self.win - self.loss) * win_probabilities

    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        reversal_counts = self._draw_reversals(rng, episodes).cumsum(axis=1)
        reversal_counts = reversal_counts.clip(0, self.max_reversals)
        best_arms = (rng.integers(self.arms, size=(episodes, 1)) + reversal_counts) % self.arms
        means = self.compute_means(self.compute_win_probabilities(best_arms))
        return self._draw_payoffs(means, rng)

    def _draw_reversals(self, rng: np.random.Generator, episode_count: int) -> Bools:
        """Return whether a reversal precedes each trial, shape (episode_count, trial_count)."""
        shape = (episode_count, self.trials)
        if self.run_lengths is None:
            return rng.random(shape) < self.hazard
        minimum, maximum = self.run_lengths
        reversal_trials = rng.integers(minimum, maximum, shape, endpoint=True).cumsum(axis=1)
        # The additional last column receives the reversals beyond the end.
        is_reversal = np.zeros((episode_count, self.trials + 1), bool)
        np.put_along_axis(is_reversal, reversal_trials.clip(max=self.trials), True, axis=1)
        return is_reversal[:, :-1]

    def _draw_payoffs(self, means: Floats, rng: np.random.Generator) -> World:
        is_win = self.compute_means(rng.random(means.shape)) < means
        return {"means": means, "payoffs": np.where(is_win, self.win, self.loss)}

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        """If only the means are recorded, keep the recorded rewards and draw the other payoffs."""
        if world := super().reconstruct_world(records, fallback_world):
            return world
        is_answered = ~records["missed"].to_numpy()
        means = read_optional_entry(records, "mean", self.arms)
        if not is_answered.any() or np.isnan(means[is_answered]).any():
            return None
        filled_means = pd.DataFrame(means).ffill().bfill().to_numpy()
        entropy = np.frombuffer(fallback_world["payoffs"].tobytes(), np.uint32)
        world = self._draw_payoffs(filled_means[None], np.random.default_rng(entropy))
        answered_rows = records[is_answered]
        world["payoffs"][0, is_answered, answered_rows["action"]] = answered_rows["reward"]
        return world

    def measures(self, records: pd.DataFrame) -> dict[str, Floats]:
        """`win_stay` and `lose_stay` compare consecutive trials that were both answered."""
        measures = super().measures(records)
        previous_rows = records[["missed", "reward"]].astype(float).shift()
        stays = np.where(previous_rows["missed"] == 0, 1 - measures["switch_rate"], np.nan)
        follows_win = previous_rows["reward"] == self.win
        return {
            **measures,
            "accuracy": compute_accuracy(self, records),
            "win_stay": np.where(follows_win, stays, np.nan),
            "lose_stay": np.where(follows_win, np.nan, stays),
        }
