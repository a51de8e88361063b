"""The novelty bandit: options are replaced by new ones at random."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
lazy import pandas as pd

from yoked.core.settings import ListParser, Positive, Probability
from yoked.experiment.task import Arrays, Bools, Floats, Observation, SeedFormat, State, World, now
from yoked.experiment.tasks.arms import MAX_TRIALS, Arms, PayoffProcess
from yoked.experiment.tasks.bernoulli import approximate_beta_process, check_binary_payoffs


class Novelty(Arms):
    """Options that pay 1 or 0. The shown entry `new` marks one that has just been replaced."""

    name: ClassVar[str] = "novelty"
    citation: ClassVar[str] = "The task and its optimal values follow Averbeck (2015)."
    seed_format: ClassVar[SeedFormat | None] = SeedFormat(
        "Novelty", ("arms", "trials", "replace_prob", "prior")
    )
    replaces_arms: ClassVar[bool] = True
    inputs_per_arm: ClassVar[int | None] = 1
    presets: ClassVar = {"averbeck2015": {}}
    win: ClassVar[float] = 1.0
    loss: ClassVar[float] = 0.0

    arms: int = Field(default=3, ge=2, le=100)
    """Number of options available at a time."""
    trials: int = Field(default=200, ge=1, le=MAX_TRIALS)
    """Trials per episode."""
    replace_prob: Probability = 0.05
    """The probability that one option is replaced after a trial."""
    prior: Annotated[tuple[Positive, Positive], ListParser] = (1.0, 1.0)
    """The Beta distribution of a new option's win probability."""

    @property
    def beta_priors(self) -> Floats:
        """The Beta parameters of each arm's win probability, shape (arm_count, 2)."""
        return np.broadcast_to(self.prior, (self.arms, 2))

    @property
    def process(self) -> PayoffProcess:
        return approximate_beta_process(self.beta_priors, self.loss, self.win)

    def check_scale(self, payoffs: Floats, source: object) -> None:
        check_binary_payoffs(payoffs, self.loss, self.win, source, "recode them")

    def draw(self, rng: np.random.Generator, episodes: int) -> World:
        trial_shape = (episodes, self.trials, 1)
        arm_shape = (episodes, self.trials, self.arms)
        is_candidate = rng.integers(self.arms, size=trial_shape) == np.arange(self.arms)
        is_new = is_candidate & (rng.random(trial_shape) < self.replace_prob)
        is_new[:, 0] = False
        # An option keeps the mean that was drawn for the trial in which it appeared.
        first_trials = np.maximum.accumulate(is_new * np.arange(self.trials)[:, None], axis=1)
        means = np.take_along_axis(rng.beta(*self.prior, arm_shape), first_trials, axis=1)
        payoffs = (rng.random(arm_shape) < means).astype(float)
        return {"payoffs": payoffs, "means": means, "new": is_new}

    def shown(self, world: World, state: State) -> Arrays:
        return {"new": now(world, state, "new")}

    def find_replaced_arms(self, observation: Observation) -> Bools:
        return observation.shown["new"]

    def compute_network_inputs(self, observation: Observation) -> Floats:
        return 3.0 * observation.shown["new"]

    def reconstruct_world(self, records: pd.DataFrame, fallback_world: World) -> World | None:
        world = super().reconstruct_world(records, fallback_world)
        if world is None:
            return None
        return {**world, "new": self.read_observation(records).shown["new"][None]}

    def measures(self, records: pd.DataFrame) -> dict[str, Floats]:
        is_new = self.read_observation(records).shown["new"]
        is_novel_choice = is_new[np.arange(len(records)), records["action"]]
        is_applicable = is_new.any(axis=1) & ~records["missed"].to_numpy()
        novel_choices = np.where(is_applicable, is_novel_choice, np.nan)
        return {**super().measures(records), "novel_rate": novel_choices}
