"""The restless bandit of Daw et al. (2006)."""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator
lazy import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.settings import make_optional_field
from yoked.experiment.task import Floats, SeedFormat, World, read_optional_entry
from yoked.experiment.tasks.arms import MAX_TRIALS, PayoffProcess
from yoked.experiment.tasks.bernoulli import (
    approximate_beta_process,
    check_binary_payoffs,
    draw_binary_payoffs,
)
from yoked.experiment.tasks.designs import DesignedArms, NoiseSd
from yoked.experiment.tasks.reconstruction import reconstruct_from_means

_DAW_PROCESS = {"noise_sd": 4.0, "drift_sd": 2.8, "decay": 0.9836, "center": 50.0}
_BERNOULLI_PROCESS = {"noise_sd": 0.0, "drift_sd": 0.1, "decay": 1.0, "center": 0.5}
_MIN_STEP_COUNT = 10
_START_SD_PER_DRIFT_SD = 5
"""For a pure random walk. It is close to the ratio of the stationary SD in Daw's process."""


class Restless(DesignedArms):
    """Arms whose mean payoffs drift on every trial, whether or not they are chosen."""

    name: ClassVar[str] = "restless"
    citation: ClassVar[str] = (
        "The task follows Daw et al. (2006), and its models Tuzsus et al. (2024)."
    )
    seed_format: ClassVar[SeedFormat | None] = SeedFormat(
        "Restless", ("arms", "trials", "noise_sd", "drift_sd", "decay", "center", "low", "high")
    )
    presets: ClassVar = {
        "daw2006": _DAW_PROCESS,
        "averbeck2015": {**_DAW_PROCESS, "arms": 2, "trials": 200},
    }

    arms: int = Field(default=4, ge=2, le=100)
    """Number of arms."""
    trials: int = Field(default=300, ge=1, le=MAX_TRIALS)
    """Trials per episode."""
    noise_sd: NoiseSd = _DAW_PROCESS["noise_sd"]
    """Gaussian: SD of a payoff around its arm's mean, or one for each arm, as 0,4,4,4."""
    drift_sd: float = Field(default=_DAW_PROCESS["drift_sd"], ge=0, le=1e9)
    """SD of the change in each mean per trial; for win probabilities 0.1 by default."""
    decay: float = Field(default=_DAW_PROCESS["decay"], ge=0, le=1)
    """Fraction of its distance from the center that a mean retains per trial; 1 for a pure walk."""
    center: float = Field(default=_DAW_PROCESS["center"], ge=-1e9, le=1e9)
    """The value that the means drift around."""
    low: float | None = None
    """Minimum displayed payoff; 1 for the standard walk, lower for a wider one."""
    high: float | None = None
    """Maximum displayed payoff; 100 for the standard walk, higher for a wider one."""
    start_sd: Annotated[float, Field(ge=0, le=1e9)] | None = make_optional_field(None)
    """Gaussian: SD of the first means; the stationary SD by default, or 5 drift_sd if decay=1."""
    payoff: Literal["gaussian", "bernoulli"] = make_optional_field("gaussian")
    """The payoff distribution: gaussian, or bernoulli for win probabilities that drift."""
    win: float = make_optional_field(1.0)
    """Bernoulli: the payoff of a win."""
    loss: float = make_optional_field(0.0)
    """Bernoulli: the payoff of a loss."""

    @model_validator(mode="before")
    @classmethod
    def _apply_bernoulli_defaults(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and values.get("payoff") == "bernoulli":
            return {**_BERNOULLI_PROCESS, **values}
        return values

    @model_validator(mode="after")
    def _validate_bernoulli_settings(self) -> Self:
        if self.payoff == "gaussian":
            if (self.win, self.loss) != (1, 0):
                raise ValueError("win and loss need payoff=bernoulli")
            return self
        if self.noise_sd or (self.low, self.high, self.start_sd) != (None, None, None):
            raise ValueError("noise_sd, low, high and start_sd need payoff=gaussian")
        if self.drift_sd > 1 or not 0 <= self.center <= 1:
            raise ValueError(
                f"with payoff=bernoulli, drift_sd={self.drift_sd:g} and center={self.center:g} "
                "describe win probabilities, and must be from 0 to 1"
            )
        if self.win <= self.loss:
            raise ValueError(f"win must be above loss, but win={self.win:g} and loss={self.loss:g}")
        return self

    @model_validator(mode="after")
    def _validate_payoff_range(self) -> Self:
        if self.payoff == "bernoulli":
            return self
        low, high = self.payoff_range
        if not low < self.center < high:
            raise ValueError(
                f"center={self.center:g} must lie between low={low:g} and high={high:g}"
            )
        if 0 < math.hypot(self.max_mean_sd, self.max_noise_sd) < 10**-self.decimal_count:
            raise ValueError(
                f"payoffs would vary too little to show on a scale from {low:g} to {high:g}; "
                "set low and high to suit them"
            )
        return self

    @property
    def process(self) -> PayoffProcess:
        if self.payoff == "bernoulli":
            return self._approximate_bernoulli_process()
        return PayoffProcess(
            self.center, self.initial_sd, self.max_noise_sd, self.drift_sd, self.decay
        )

    def _approximate_bernoulli_process(self) -> PayoffProcess:
        """Replace the limits of 0 and 1 by a decay that keeps the initial variance."""
        process = approximate_beta_process(np.ones((1, 2)), self.loss, self.win)
        width = self.win - self.loss
        drift_sd = min(width * self.drift_sd, process.mean_sd)
        decay = min(self.decay, math.sqrt(1 - (drift_sd / process.mean_sd) ** 2))
        center = process.center if self.decay == 1 else self.loss + width * self.center
        return process._replace(center=center, drift_sd=drift_sd, decay=decay)

    @property
    def process_settings(self) -> tuple[str, ...]:
        if self.payoff == "bernoulli":
            return ("drift_sd",)
        names = self._filter_process_settings(*_DAW_PROCESS)
        return (*names, "start_sd") if self.decay == 1 else names

    def get_process_values(self) -> dict[str, float]:
        values = super().get_process_values()
        if "start_sd" in values:
            values["start_sd"] = self.initial_sd
        return values

    def infer_process(self, records: pd.DataFrame) -> dict[str, float]:
        """Estimate `drift_sd` from the steps of recorded win probabilities."""
        if self.payoff != "bernoulli":
            return {}
        means = read_optional_entry(records, "mean", self.arms)
        probabilities = (means - self.loss) / (self.win - self.loss)
        steps = np.diff(probabilities, axis=0)
        is_consecutive = np.diff(records["trial"])[:, None] == 1
        # Steps that start near 0 or 1 are shortened by the limits.
        is_interior = np.abs(probabilities[:-1] - 0.5) <= 0.25
        steps = steps[is_consecutive & is_interior & ~np.isnan(steps)]
        if len(steps) < _MIN_STEP_COUNT:
            return {}
        return {"drift_sd": float(f"{np.sqrt(np.mean(steps**2)):.2g}")}

    def with_process(self, values: Mapping[str, float]) -> Self:
        """Keep the payoff range, which would otherwise be derived from the new process."""
        if self.payoff == "bernoulli":
            return super().with_process(values)
        low, high = self.payoff_range
        return self.with_overrides(low=low, high=high, **values)

    def with_trial_count(self, trial_count: int) -> Self:
        """A shorter part of a pure random walk keeps the payoff range of the whole."""
        task = super().with_trial_count(trial_count)
        if self.payoff == "gaussian" and self.decay == 1 and trial_count < self.trials:
            low, high = self.payoff_range
            return task.with_overrides(low=low, high=high)
        return task

    @property
    def stationary_sd(self) -> float:
        """The SD of the stationary distribution of an arm's mean; infinite if `decay` is 1."""
        return self.drift_sd / math.sqrt(1 - self.decay**2) if self.decay < 1 else math.inf

    @property
    def initial_sd(self) -> float:
        """The SD of an arm's mean in the first trial."""
        if self.start_sd is not None:
            return self.start_sd
        return self.stationary_sd if self.decay < 1 else _START_SD_PER_DRIFT_SD * self.drift_sd

    @property
    def max_mean_sd(self) -> float:
        """The largest SD that an arm's mean has in any trial."""
        if self.decay < 1:
            return max(self.initial_sd, self.stationary_sd)
        return math.hypot(self.initial_sd, self.drift_sd * math.sqrt(self.trials - 1))

    @cached_property
    def payoff_range(self) -> tuple[float, float]:
        """`low` and `high`. The defaults cover 3 SDs of the payoffs, in multiples of 50."""
        if self.payoff == "bernoulli":
            return self.loss, self.win
        payoff_sd = math.hypot(self.max_mean_sd, self.max_noise_sd)
        half_width = 50 * max(math.ceil(3 * payoff_sd / 50), 1)
        low = self.center - half_width + 1 if self.low is None else self.low
        high = self.center + half_width if self.high is None else self.high
        return low, high

    @cached_property
    def payoff_scale(self) -> float:
        """The width of `payoff_range`, to one significant digit: 100 for the standard walk."""
        low, high = self.payoff_range
        return float(f"{high - low:.1g}")

    @property
    def reward_scale(self) -> tuple[float, float]:
        if self.payoff == "bernoulli":
            return (self.win + self.loss) / 2, self.win - self.loss
        return self.center, self.payoff_scale

    @cached_property
    def decimal_count(self) -> int:
        """The decimals of a reward: 0, unless the range spans fewer than about 100 integers."""
        return max(0, round(2 - math.log10(self.payoff_scale)))

    def round_payoffs(self, payoffs: Floats) -> Floats:
        if self.payoff == "bernoulli":
            return payoffs
        low, high = self.payoff_range
        rewards = np.asarray(payoffs.round(self.decimal_count))
        np.maximum(rewards, low, out=rewards)
        np.minimum(rewards, high, out=rewards)
        return rewards

    def check_scale(self, payoffs: Floats, source: object) -> None:
        if self.payoff == "bernoulli":
            hint = "describe them with --set win= and loss=, or with --set payoff=gaussian"
            check_binary_payoffs(payoffs, self.loss, self.win, source, hint)
            return
        low, high = self.payoff_range
        # If all payoffs are unknown these are NaN, and every comparison below is false.
        minimum = np.fmin.reduce(payoffs, None, initial=np.nan)
        maximum = np.fmax.reduce(payoffs, None, initial=np.nan)
        margin = self.payoff_scale / 2
        is_far_outside = minimum < low - margin or maximum > high + margin
        is_often_outside = False
        if minimum < low or maximum > high:
            outside_count = np.count_nonzero((payoffs < low) | (payoffs > high))
            is_often_outside = bool(outside_count > 0.1 * np.count_nonzero(~np.isnan(payoffs)))
        is_too_small = max(abs(minimum), abs(maximum)) <= self.payoff_scale / 10
        if is_far_outside or is_often_outside or is_too_small:
            raise YokedError(
                f"the payoffs in {source} run from {minimum:g} to {maximum:g}, but the task's "
                f"scale is {low:g} to {high:g}; describe them with --set low=, high=, center=, "
                "noise_sd= and drift_sd=, or for wins and losses with --set payoff=bernoulli"
            )

    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        if self.payoff == "bernoulli":
            return self.add_offers(self._draw_bernoulli_payoffs(rng, episodes), rng)
        return self.add_offers(self._draw_gaussian_payoffs(rng, episodes), rng)

    def _draw_gaussian_payoffs(self, rng: np.random.Generator, episodes: int) -> World:
        deviations, noise = rng.standard_normal((2, self.trials, episodes, self.arms))
        deviations[0] *= self.initial_sd
        deviations[1:] *= self.drift_sd
        for trial in range(1, self.trials):
            deviations[trial] += self.decay * deviations[trial - 1]
        means = self.center + deviations
        payoffs = means + np.asarray(self.noise_sd) * noise
        return self.add_safe_arms({"payoffs": payoffs.swapaxes(0, 1)}, means.swapaxes(0, 1), rng)

    def _draw_bernoulli_payoffs(self, rng: np.random.Generator, episodes: int) -> World:
        probabilities = np.empty((episodes, self.trials, self.arms))
        probabilities[:, 0] = rng.random((episodes, self.arms))
        steps = rng.normal(0, self.drift_sd, probabilities.shape)
        for trial in range(1, self.trials):
            retained = self.center + self.decay * (probabilities[:, trial - 1] - self.center)
            probabilities[:, trial] = (retained + steps[:, trial]).clip(0, 1)
        means = self.loss + (self.win - self.loss) * probabilities
        return {"payoffs": draw_binary_payoffs(self.loss, self.win, means, rng), "means": means}

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        world = super().reconstruct_world(records, fallback_world)
        if world or self.payoff != "bernoulli":
            return world
        means = read_optional_entry(records, "mean", self.arms)
        draw_payoffs = partial(draw_binary_payoffs, self.loss, self.win)
        return reconstruct_from_means(self, records, means, fallback_world, draw_payoffs)

    def read_arm_values(self, records: pd.DataFrame) -> Floats:
        if self.payoff == "bernoulli":
            return super().read_arm_values(records)
        return read_optional_entry(records, "payoff", self.arms)
