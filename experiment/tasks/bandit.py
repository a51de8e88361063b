"""The stationary bandit: each arm's mean is drawn once per episode."""

import math
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator
lazy import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.settings import ListParser, Positive, Probability, make_optional_field
from yoked.experiment.task import Floats, Observation, SeedFormat, World, read_optional_entry
from yoked.experiment.tasks.arms import MAX_TRIALS, PayoffProcess
from yoked.experiment.tasks.bernoulli import (
    approximate_beta_process,
    check_binary_payoffs,
    draw_binary_payoffs,
)
from yoked.experiment.tasks.designs import DesignedArms, NoiseSd
from yoked.experiment.tasks.reconstruction import reconstruct_from_means

_GERSHMAN_SETTINGS = {
    "horizon": 10,
    "payoff": "gaussian",
    "center": 0,
    "mean_sd": 10,
    "noise_sd": 6,
}


class Bandit(DesignedArms):
    """Arms with fixed win probabilities, or with normal payoffs around fixed means."""

    name: ClassVar[str] = "bandit"
    citation: ClassVar[str] = "The task and its optimal values follow Averbeck (2015)."
    seed_format: ClassVar[SeedFormat | None] = SeedFormat(
        "Bandit",
        ("arms", "horizon", "payoff", "priors", "win", "loss", "center", "mean_sd", "noise_sd"),
    )
    length_setting: ClassVar[str] = "horizon"
    presets: ClassVar = {
        "averbeck2015": {},
        "gershman2016": {"horizon": 25},
        "gershman2019": _GERSHMAN_SETTINGS,
        "gershman2019-safe": {**_GERSHMAN_SETTINGS, "safe_rate": 0.5},
        "frank2004": {
            "arms": 6,
            "horizon": 120,
            "offer_sets": ((0, 1), (2, 3), (4, 5)),
            "win_probabilities": (0.8, 0.2, 0.7, 0.3, 0.6, 0.4),
            "swap_sides": True,
        },
    }

    arms: int = Field(default=2, ge=2, le=100)
    """Number of arms."""
    horizon: int = Field(default=50, ge=1, le=MAX_TRIALS)
    """Trials per episode, known to the player."""
    payoff: Literal["bernoulli", "gaussian"] = "bernoulli"
    """The payoff distribution: bernoulli or gaussian."""
    priors: Annotated[tuple[tuple[Positive, Positive], ...], ListParser] = ((1.0, 1.0),)
    """Bernoulli: the Beta prior of each arm's win probability, or one for all, as [[1,1],[2,2]]."""
    win: float = 1.0
    """Bernoulli: the payoff of a win."""
    loss: float = 0.0
    """Bernoulli: the payoff of a loss."""
    center: float = Field(default=50.0, ge=-1e9, le=1e9)
    """Gaussian: the mean of the arms' means."""
    mean_sd: Positive = 10.0
    """Gaussian: the SD of the arms' means."""
    noise_sd: NoiseSd = 10.0
    """Gaussian: the SD of a payoff around its arm's mean, or one for each arm, as 0,10."""
    win_probabilities: Annotated[tuple[Probability, ...], ListParser] = make_optional_field(())
    """Bernoulli: each arm's win probability in all episodes. Players still assume `priors`."""

    @model_validator(mode="after")
    def _validate_bernoulli_settings(self) -> Self:
        if len(self.priors) not in (1, self.arms):
            raise ValueError(f"priors must hold one pair, or one for each of {self.arms} arms")
        if self.win_probabilities and self.payoff != "bernoulli":
            raise ValueError("win_probabilities needs payoff=bernoulli")
        if len(self.win_probabilities) not in (0, self.arms):
            raise ValueError(f"win_probabilities must hold one for each of {self.arms} arms")
        if self.win <= self.loss:
            raise ValueError(f"win must be above loss, but win={self.win:g} and loss={self.loss:g}")
        return self

    @property
    def beta_priors(self) -> Floats:
        """The Beta parameters of each arm's win probability, shape (arm_count, 2)."""
        return np.broadcast_to(self.priors, (self.arms, 2))

    @property
    def process(self) -> PayoffProcess:
        if self.payoff == "gaussian":
            return PayoffProcess(self.center, self.mean_sd, self.max_noise_sd)
        return approximate_beta_process(self.beta_priors, self.loss, self.win)

    @property
    def process_settings(self) -> tuple[str, ...]:
        if self.payoff == "bernoulli":
            return ()
        return self._filter_process_settings("noise_sd", "mean_sd", "center")

    @property
    def reward_scale(self) -> tuple[float, float]:
        if self.payoff == "gaussian":
            width = 6 * math.hypot(self.mean_sd, self.max_noise_sd)
            return self.center, float(f"{width:.1g}")
        return (self.win + self.loss) / 2, self.win - self.loss

    def round_payoffs(self, payoffs: Floats) -> Floats:
        if self.payoff == "bernoulli":
            return payoffs
        _, width = self.reward_scale
        decimal_count = max(0, round(2 - math.log10(width)))
        # Adding 0.0 turns -0.0 into 0.0.
        return payoffs.round(decimal_count) + 0.0

    def check_scale(self, payoffs: Floats, source: object) -> None:
        if self.payoff == "bernoulli":
            hint = "describe them with --set win= and loss=, or with --set payoff=gaussian"
            check_binary_payoffs(payoffs, self.loss, self.win, source, hint)
            return
        center, width = self.reward_scale
        distances = np.abs(payoffs - center)
        inside_count = np.count_nonzero(distances < width / 2)
        outside_count = np.count_nonzero(distances >= width / 2)
        if inside_count + outside_count == 0:
            return
        is_too_narrow = not (distances > width / 30).any()
        if outside_count >= inside_count or is_too_narrow:
            raise YokedError(
                f"the payoffs in {source} run from {np.nanmin(payoffs):g} to "
                f"{np.nanmax(payoffs):g}, but the task's lie within {width / 2:g} of {center:g}; "
                "describe them with --set center=, mean_sd= and noise_sd="
            )

    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        shape = (episodes, 1, self.arms)
        means: Floats
        if self.payoff == "gaussian":
            means = rng.normal(self.center, self.mean_sd, shape)
        else:
            means = self.loss + (self.win - self.loss) * self._draw_win_probabilities(rng, shape)
        means = np.broadcast_to(means, (episodes, self.horizon, self.arms))
        payoffs = self._draw_payoffs(np.asarray(self.noise_sd), means, rng)
        world = self.add_safe_arms({"payoffs": payoffs, "means": means}, means, rng)
        return self.add_offers(world, rng)

    def _draw_win_probabilities(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        if self.win_probabilities:
            return np.broadcast_to(self.win_probabilities, shape)
        return rng.beta(self.beta_priors[:, 0], self.beta_priors[:, 1], shape)

    def _draw_payoffs(self, noise_sds: Floats, means: Floats, rng: np.random.Generator) -> Floats:
        """Return payoffs in the shape of `means`, to which `noise_sds` must broadcast."""
        if self.payoff == "gaussian":
            return rng.normal(means, noise_sds)
        return draw_binary_payoffs(self.loss, self.win, means, rng)

    def compute_network_inputs(self, observation: Observation) -> Floats:
        remaining_fractions = 1 - observation.trial[:, None] / self.horizon
        return np.hstack([remaining_fractions, *self._list_design_inputs(observation)])

    def with_training_length(self, decision_count: int) -> Self:
        return self

    def with_practice_length(self, trial_count: int) -> Self:
        """Draw other win probabilities, so that the practice does not reveal the fixed ones."""
        return super().with_practice_length(trial_count).with_overrides(win_probabilities=())

    def _read_means(self, records: pd.DataFrame) -> Floats:
        """Return the recorded means, or else those of `win_probabilities`, or else NaN."""
        means = read_optional_entry(records, "mean", self.arms)
        if not self.win_probabilities:
            return means
        fixed_means = self.loss + (self.win - self.loss) * np.array(self.win_probabilities)
        return np.where(np.isnan(means), fixed_means, means)

    def read_arm_values(self, records: pd.DataFrame) -> Floats:
        if self.win_probabilities:
            return self._read_means(records)
        return super().read_arm_values(records)

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        """If only the means are recorded, keep the recorded rewards and draw the other payoffs."""
        if world := super().reconstruct_world(records, fallback_world):
            return world
        noise_sds = self.max_noise_sd * self.compute_noise_ratios(self.read_observation(records))
        draw_payoffs = partial(self._draw_payoffs, noise_sds)
        means = self._read_means(records)
        return reconstruct_from_means(self, records, means, fallback_world, draw_payoffs)
