"""The design settings of `bandit` and `restless`: forced trials, offers, sides and safe arms."""

from collections.abc import Collection
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator
lazy import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.core.settings import ListParser, Probability, make_optional_field
from yoked.experiment.task import Arrays, Bools, Floats, Ints, Observation, State, World, now
from yoked.experiment.tasks.arms import MAX_TRIALS, Arms
from yoked.experiment.tasks.offers import (
    OfferSets,
    draw_rounds,
    draw_sides,
    draw_single_arms,
    draw_subsets,
    encode_offer_sets,
    infer_offer_settings,
)

_NOISE_SD_LIST: TypeAdapter[tuple[float, ...]] = TypeAdapter(
    Annotated[tuple[Annotated[float, Field(ge=0, le=1e9)], ...], ListParser, Field(min_length=1)],
    config=ConfigDict(allow_inf_nan=False, defer_build=True),
)


def _parse_noise_sd(value: object) -> float | tuple[float, ...]:
    """Validate one SD or a list, and return a number if all are equal."""
    noise_sds = _NOISE_SD_LIST.validate_python([value] if isinstance(value, Real) else value)
    return noise_sds[0] if len(set(noise_sds)) == 1 else noise_sds


NoiseSd = Annotated[float | tuple[float, ...], BeforeValidator(_parse_noise_sd)]
"""The SD of the payoff noise of all arms, or of each arm."""


class DesignedArms(Arms):
    """A bandit whose settings can force trials, limit the offers, swap sides and make arms safe.

    `draw` of a subclass passes its world through `add_safe_arms` and `add_offers`. In addition to
    `offered` and `forced`, a design can show:

    side : ndarray of int, shape (episode_count, arm_count)
        With `swap_sides`, each arm's position from the left, or -1 if it is not on the screen.
    safe : ndarray of bool, shape (episode_count, arm_count)
        With `safe_rate`, whether each arm pays its mean without noise.
    """

    if TYPE_CHECKING:
        payoff: str = "gaussian"
        noise_sd: float | tuple[float, ...] = 0.0

    forced_trials: int = make_optional_field(0, ge=0, le=MAX_TRIALS)
    """Number of trials at the start of each episode in which only one arm can be chosen."""
    forced_rate: Probability = make_optional_field(0.0)
    """The probability that any later trial is forced."""
    offer_size: int | None = make_optional_field(None, ge=2)
    """Number of arms on offer in a trial, drawn at random. By default all are."""
    offer_sets: Annotated[OfferSets, ListParser] = make_optional_field(())
    """Sets of arms, numbered from 0, that are on offer in turn, as [[0,1],[2,3]]."""
    swap_sides: bool = make_optional_field(False)
    """Whether the arms take new random positions in each trial."""
    safe_rate: Probability = make_optional_field(0.0)
    """Gaussian: the probability that an arm has no noise in an episode, which the player sees."""

    @model_validator(mode="after")
    def _validate_offers(self) -> Self:
        if self.offer_size is not None and self.offer_sets:
            raise ValueError("set either offer_size or offer_sets, not both")
        if self.offer_size is not None and self.offer_size > self.arms:
            raise ValueError(f"offer_size={self.offer_size} must be at most arms={self.arms}")
        for offer_set in self.offer_sets:
            is_in_range = all(0 <= arm < self.arms for arm in offer_set)
            if not is_in_range or len(set(offer_set)) < max(len(offer_set), 2):
                raise ValueError(
                    f"each of offer_sets must hold two or more different arms from 0 to "
                    f"{self.arms - 1}, as arms={self.arms}, but one is {list(offer_set)}"
                )
        if self.forced_trials > self.trial_count:
            raise ValueError(
                f"forced_trials={self.forced_trials} must be at most "
                f"{self.length_setting}={self.trial_count}"
            )
        return self

    @model_validator(mode="after")
    def _validate_noise(self) -> Self:
        is_per_arm = isinstance(self.noise_sd, tuple)
        if self.payoff != "gaussian" and (is_per_arm or self.safe_rate):
            raise ValueError("safe_rate and a noise_sd per arm need payoff=gaussian")
        if isinstance(self.noise_sd, tuple) and len(self.noise_sd) != self.arms:
            raise ValueError(f"noise_sd must hold one SD, or one for each of {self.arms} arms")
        return self

    # Offers

    @property
    def has_forced_trials(self) -> bool:
        return bool(self.forced_trials or self.forced_rate)

    @property
    def has_subsets(self) -> bool:
        """Whether a free choice can be among fewer than all arms."""
        sizes = [len(offer_set) for offer_set in self.offer_sets]
        return min(sizes, default=self.offer_size or self.arms) < self.arms

    @property
    def has_offers(self) -> bool:
        return self.has_forced_trials or self.has_subsets

    @property
    def max_offer_size(self) -> int:
        return max(map(len, self.offer_sets), default=self.offer_size or self.arms)

    def add_offers(self, world: World, rng: np.random.Generator) -> World:
        """Return `world` with the entries `offered` and `side`, if the design has them."""
        if not self.has_offers and not self.swap_sides:
            return world
        offered = self._draw_free_offers(rng, len(world["payoffs"]))
        entries: World = {}
        if self.has_offers:
            entries["offered"] = self._force_trials(rng, offered)
        if self.swap_sides:
            entries["side"] = draw_sides(rng, offered)
        return {**world, **entries}

    def _draw_free_offers(self, rng: np.random.Generator, episode_count: int) -> Bools:
        if not self.offer_sets:
            shape = (episode_count, self.trial_count, self.arms)
            return draw_subsets(rng, shape, self.max_offer_size)
        set_indices = draw_rounds(rng, episode_count, self.trial_count, len(self.offer_sets))
        return encode_offer_sets(self.offer_sets, self.arms)[set_indices]

    def _force_trials(self, rng: np.random.Generator, offered: Bools) -> Bools:
        """Return `offered` with a single arm in each forced trial."""
        episode_count = len(offered)
        is_forced = rng.random((episode_count, self.trial_count, 1)) < self.forced_rate
        is_forced[:, : self.forced_trials] = True
        single_arms = draw_single_arms(rng, offered)
        if self.forced_trials and not self.has_subsets:
            initial_arms = draw_rounds(rng, episode_count, self.forced_trials, self.arms)
            single_arms[:, : self.forced_trials] = initial_arms[..., None] == np.arange(self.arms)
        return np.where(is_forced, single_arms, offered)

    def with_recorded_design(
        self, shown: Arrays, trials: Ints, fixed_settings: Collection[str] = ()
    ) -> Self:
        """Return the task whose `shown` has these entries, and whose draws resemble them.

        Records are always analysed with their own pattern of offers. The settings determine only
        the episodes that are newly drawn.

        Parameters
        ----------
        shown : dict of ndarray, each of shape (row_count, arm_count)
            Any of `offered`, `side` and `safe`. Of these, store the entries that are in
            `example_observation.shown` of the result.
        trials : ndarray of int, shape (row_count,)
        fixed_settings
            The names of the settings that the user provided, which are kept.
        """
        settings = infer_offer_settings(shown["offered"], trials) if "offered" in shown else {}
        if "side" in shown:
            settings["swap_sides"] = True
        if "safe" in shown and shown["safe"].any():
            settings["safe_rate"] = float(f"{shown['safe'].mean():.2g}")
        if self.has_subsets:
            fixed_settings = [*fixed_settings, "offer_size", "offer_sets"]
        overrides = {name: settings[name] for name in settings if name not in fixed_settings}
        task = self.with_overrides(**overrides) if overrides else self
        if "offered" in shown and not shown["offered"].all() and not task.has_offers:
            raise YokedError(
                "the data have forced trials or offer only some arms, but the settings exclude "
                f"that; leave out --set {format_list(sorted(settings))}"
            )
        if "offered" in shown and shown["offered"].sum(axis=1).max() > task.max_offer_size:
            raise YokedError(
                f"the data offer up to {shown['offered'].sum(axis=1).max()} arms in a trial, but "
                f"the settings at most {task.max_offer_size}; leave out offer_size and offer_sets"
            )
        return task

    # Noise

    @property
    def max_noise_sd(self) -> float:
        """The noise of the noisiest arm, which `process` reports."""
        return float(np.max(self.noise_sd))

    @property
    def has_unequal_noise(self) -> bool:
        return isinstance(self.noise_sd, tuple) or self.safe_rate > 0

    def compute_noise_ratios(self, observation: Observation) -> Floats:
        ratios = super().compute_noise_ratios(observation)
        if isinstance(self.noise_sd, tuple):
            ratios = ratios * self.noise_sd / self.max_noise_sd
        return ratios * ~observation.shown["safe"] if self.safe_rate else ratios

    def add_safe_arms(self, world: World, means: Floats, rng: np.random.Generator) -> World:
        """Return `world` with any entry `safe`, and with `means` as the payoffs of those arms."""
        if not self.safe_rate:
            return world
        is_safe = rng.random((len(means), 1, self.arms)) < self.safe_rate
        entries = {
            "safe": is_safe.repeat(self.trial_count, axis=1),
            "safe_payoffs": means,
            "risky_payoffs": world["payoffs"],
        }
        return _select_payoffs(world | entries)

    def _filter_process_settings(self, *names: str) -> tuple[str, ...]:
        """Omit a `noise_sd` per arm, which is never estimated."""
        return tuple(name for name in names if not isinstance(getattr(self, name), tuple))

    # The rules

    def _list_design_entries(self) -> list[str]:
        is_shown = {"side": self.swap_sides, "safe": self.safe_rate > 0}
        return [name for name in is_shown if is_shown[name]]

    def shown(self, world: World, state: State) -> Arrays:
        entries = {name: now(world, state, name) for name in self._list_design_entries()}
        return {**super().shown(world, state), **entries}

    @property
    def accepts_schedule(self) -> bool:
        # Offers and sides are drawn for a schedule, whereas safe arms would change its payoffs.
        return set(self.example_observation.shown) <= {"offered", "forced", "side"}

    def compute_network_inputs(self, observation: Observation) -> Floats:
        """Show which arms are on offer and how safe each is, but not their sides."""
        design_names = self._list_design_entries()
        if self.has_offers:
            design_names += ["offered", "forced"]
        shown = {name: x for name, x in observation.shown.items() if name not in design_names}
        inputs = super().compute_network_inputs(observation._replace(shown=shown))
        return np.hstack([inputs, *self._list_design_inputs(observation)])

    def _list_design_inputs(self, observation: Observation) -> list[Floats]:
        """Return network inputs, each of shape (episode_count, arm_count)."""
        inputs = [observation.legal.astype(float)] if self.has_offers else []
        if self.has_unequal_noise:
            inputs.append(1 - self.compute_noise_ratios(observation))
        return inputs

    def count_inputs_per_arm(self) -> int | None:
        if self.inputs_per_arm is None:
            return None
        return self.inputs_per_arm + self.has_offers + self.has_unequal_noise

    def without_offers(self) -> Self:
        """Return the task in which all arms are on offer in every trial, at fixed positions."""
        if not self.has_offers and not self.swap_sides:
            return self
        return self.with_overrides(
            forced_trials=0, forced_rate=0, offer_size=None, offer_sets=(), swap_sides=False
        )

    def with_practice_length(self, trial_count: int) -> Self:
        """Leave at least half of the practice trials to free choices."""
        task = self.with_trial_count(trial_count)
        return task.with_overrides(forced_trials=min(self.forced_trials, trial_count // 2))

    def with_trial_count(self, trial_count: int) -> Self:
        forced_trials = min(self.forced_trials, trial_count)
        overrides = {self.length_setting: trial_count, "forced_trials": forced_trials}
        return self.with_overrides(**overrides)

    def reconstruct_design(self, records: pd.DataFrame) -> World:
        world = super().reconstruct_design(records)
        if names := self._list_design_entries():
            shown = self.read_observation(records).shown
            world |= {name: shown[name][None] for name in names}
        return world

    def apply_recorded_design(self, records: pd.DataFrame, world: World) -> World:
        world = super().apply_recorded_design(records, world)
        return _select_payoffs(world) if self.safe_rate else world


def _select_payoffs(world: World) -> World:
    """Return `world` with the `payoffs` that its entry `safe` implies."""
    payoffs = np.where(world["safe"], world["safe_payoffs"], world["risky_payoffs"])
    return world | {"payoffs": payoffs}
