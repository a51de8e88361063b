"""The probability of detecting a difference between two groups, from a pool of fitted players.

Each simulated individual plays twice with the same random numbers, once without the effect and
once with it. Studies draw their two groups independently from these two sets of fits. So the sets
differ by the effect and hardly by sampling error, and without an effect they are identical.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.experiment.randomness import TRUE_PARAMETER_STREAM, make_generator, resolve_seed
from yoked.experiment.session.worlds import make_world_factory
from yoked.experiment.task import Floats, Task
from yoked.modeling.analysis.detection_rates import compute_detection_rate
from yoked.modeling.analysis.recovery import Recovery
from yoked.modeling.analysis.simulated_players import (
    RecordedDesign,
    SimulatedPlayers,
    draw_true_values,
    simulate_players,
    simulate_yoked_players,
)
from yoked.modeling.inference.results import Fits
from yoked.modeling.models.model import Model

_MAX_CLIPPED_FRACTION = 0.05


class Effect(NamedTuple):
    """The amount that the second group adds to one parameter."""

    parameter: str
    size: float
    size_text: str
    """`size` as the user wrote it."""


@dataclass(frozen=True, kw_only=True)
class PowerDesign:
    """The planned studies, and the sizes of their simulation."""

    task: Task
    schedules: Sequence[str]
    episode_count: int
    recorded_design: RecordedDesign | None = None
    """The sessions to repeat, instead of `episode_count` new episodes."""
    model: Model
    effect: Effect
    distributions: Mapping[str, object]
    """The parameters that vary between individuals, as `draw_true_values` takes them."""
    group_sizes: Sequence[int]
    trial_counts: Sequence[int]
    """The episode lengths to simulate. If there are none, `task` keeps its length."""
    pool_size: int
    study_count: int
    alpha: float
    seed: int

    @property
    def true_distributions(self) -> dict[str, object]:
        """`distributions`, and the typical value of every other fitted parameter."""
        defaults = {parameter.name: parameter.value for parameter in self.model.fitted_parameters}
        return {**defaults, **self.distributions}


@dataclass(frozen=True)
class Power:
    """The result of `power`."""

    power: pd.DataFrame
    """One row per trial count and group size."""
    recovery: pd.DataFrame
    """One row per trial count and parameter."""


def estimate_power(
    design: PowerDesign, fit_pool: Callable[[list[pd.DataFrame], int], Fits]
) -> Power:
    """Simulate and fit a pool of players for each episode length, and draw studies from it.

    Parameters
    ----------
    fit_pool
        Takes the records of both groups and their trial count, and returns their fits of
        `design.model`.
    """
    values_by_group = _draw_pool_values(design)
    trial_counts: Sequence[int | None] = design.trial_counts or [None]
    rate_tables = []
    recovery_tables = []
    for requested_trial_count in trial_counts:
        groups = _simulate_pool(design, values_by_group, requested_trial_count)
        trial_count = requested_trial_count or round(groups[0].records["trial"].max() + 1)
        fits = fit_pool([group.records for group in groups], trial_count)
        recovery = Recovery.from_fits(pd.concat([group.true_values for group in groups]), fits)
        rate_tables.append(_tabulate_detection_rates(design, recovery, trial_count))
        accuracy = recovery.recovery.drop(columns="model")
        accuracy.insert(0, "trials", trial_count)
        recovery_tables.append(accuracy)
    return Power(
        power=pd.concat(rate_tables, ignore_index=True),
        recovery=pd.concat(recovery_tables, ignore_index=True),
    )


def _draw_pool_values(design: PowerDesign) -> dict[str, Floats]:
    """Return the true parameters of each group, shape (pool_size, parameter_count)."""
    model = design.model
    rng = make_generator(resolve_seed(design.seed), TRUE_PARAMETER_STREAM)
    baseline_values = draw_true_values(model, design.true_distributions, design.pool_size, rng)

    parameter_names = [parameter.name for parameter in model.fitted_parameters]
    parameter_index = parameter_names.index(design.effect.parameter)
    parameter = model.fitted_parameters[parameter_index]
    shifted_column = baseline_values[:, parameter_index] + design.effect.size
    clipped_column = shifted_column.clip(parameter.lower, parameter.upper)
    if np.mean(clipped_column != shifted_column) > _MAX_CLIPPED_FRACTION:
        raise YokedError(
            f"this effect takes {parameter.name} out of its range; limit it in `truth`",
            parameter="truth",
        )
    effect_values = baseline_values.copy()
    effect_values[:, parameter_index] = clipped_column
    return {"baseline": baseline_values, "changed": effect_values}


def _simulate_pool(
    design: PowerDesign, values_by_group: Mapping[str, Floats], trial_count: int | None
) -> list[SimulatedPlayers]:
    if design.recorded_design is not None:
        return [
            simulate_yoked_players(design.model, design.recorded_design, values, design.seed, group)
            for group, values in values_by_group.items()
        ]
    task = design.task if trial_count is None else design.task.with_trial_count(trial_count)
    task, world_factory = make_world_factory(task, design.schedules, design.seed)
    return [
        simulate_players(
            design.model, task, world_factory, values, design.seed, group, design.episode_count
        )
        for group, values in values_by_group.items()
    ]


def _tabulate_detection_rates(
    design: PowerDesign, recovery: Recovery, trial_count: int
) -> pd.DataFrame:
    estimates = recovery.estimates[recovery.estimates["parameter"] == design.effect.parameter]
    # All rows of the baseline group precede those of the other, in the same order of individuals.
    medians = estimates["median"].where(estimates["converged"]).to_numpy().reshape(2, -1).T
    rng = make_generator(design.seed, TRUE_PARAMETER_STREAM, 1)
    rows = []
    for group_size in design.group_sizes:
        rate = compute_detection_rate(medians, group_size, design.study_count, design.alpha, rng)
        rows.append(
            {
                "trials": trial_count,
                "people": group_size,
                "power": rate.power,
                "power_low": rate.lower_bound,
                "power_high": rate.upper_bound,
                "power_bf10": rate.bayesian_power,
            }
        )
    return pd.DataFrame(rows)
