"""Parameter and model recovery: fit simulated players, and compare with their true values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from yoked.experiment.randomness import (
    TRUE_PARAMETER_STREAM,
    derive_seed,
    draw_episodes,
    make_generator,
)
from yoked.experiment.task import Task
from yoked.modeling.analysis.simulated_players import (
    RecordedDesign,
    draw_true_values,
    simulate_players,
    simulate_yoked_players,
)
from yoked.modeling.inference.hierarchical.priors import with_proper_priors
from yoked.modeling.inference.results import Fits
from yoked.modeling.models.model import Model


@dataclass(frozen=True)
class Recovery:
    """The result of `recover`."""

    estimates: pd.DataFrame
    """One row per player and parameter of the model that generated the player."""
    recovery: pd.DataFrame
    """One row per model and parameter, over the converged fits."""
    confusion: pd.DataFrame
    """For each simulated model, the fraction of its players that each model fits best by WAIC."""

    @classmethod
    def from_fits(cls, true_values: pd.DataFrame, fits: Fits) -> Self:
        """Compare `fits` with `true_values`, a table like `SimulatedPlayers.true_values`."""
        estimates = true_values.merge(fits.parameters, how="left")
        estimates["converged"] = estimates["converged"].eq(True)
        accuracy = pd.DataFrame(
            {"model": model, "parameter": parameter, **_compute_accuracy(rows)}
            for (model, parameter), rows in estimates.groupby(["model", "parameter"], sort=False)
        )
        confusion = _compute_confusion_matrix(fits.scores, list(true_values["model"].unique()))
        return cls(estimates, accuracy, confusion)


def estimate_recovery(
    models: Sequence[Model],
    task: Task,
    distributions: Mapping[str, object],
    player_count: int,
    seed: int,
    fit_models: Callable[[list[pd.DataFrame]], Fits],
    *,
    episode_count: int = 1,
    recorded_design: RecordedDesign | None = None,
) -> Recovery:
    """Simulate `player_count` players from each of `models`, and fit every model to all of them.

    Parameters
    ----------
    distributions
        Replacements for the priors as the source of true values; see `draw_true_values`.
    fit_models
        Takes the records of each group, and returns their fits of all `models`.
    recorded_design
        The sessions to repeat. Without it, each player plays `episode_count` episodes of `task`.
    """
    groups = []
    for model in map(with_proper_priors, models):
        model_seed = derive_seed(seed, model.name)
        rng = make_generator(model_seed, TRUE_PARAMETER_STREAM)
        values = draw_true_values(model, distributions, player_count, rng)
        if recorded_design is None:
            world_factory = partial(draw_episodes, task, model_seed)
            group = simulate_players(
                model, task, world_factory, values, model_seed, model.name, episode_count
            )
        else:
            group = simulate_yoked_players(model, recorded_design, values, model_seed, model.name)
        groups.append(group)
    fits = fit_models([group.records for group in groups])
    true_values = pd.concat([group.true_values for group in groups], ignore_index=True)
    return Recovery.from_fits(true_values, fits)


def _compute_accuracy(estimates: pd.DataFrame) -> dict[str, float]:
    """Return the statistics in `recovery.csv` for one parameter of one model."""
    converged_estimates = estimates[estimates["converged"]]
    player_count = len(converged_estimates)
    medians = converged_estimates["median"]
    true_values = converged_estimates["true"]
    errors = medians - true_values
    is_covered = true_values.between(converged_estimates["q05"], converged_estimates["q95"])

    has_correlation = player_count > 3 and true_values.nunique() > 1
    correlation = medians.corr(true_values) if has_correlation else np.nan
    # The 95% interval comes from Fisher's z-transformation.
    margin = 1.96 / np.sqrt(max(player_count - 3, 1))
    lower_bound, upper_bound = np.tanh(np.arctanh(correlation) + np.array([-margin, margin]))
    return {
        "players": player_count,
        "left_out": len(estimates) - player_count,
        "correlation": correlation,
        "correlation_low": lower_bound,
        "correlation_high": upper_bound,
        "bias": errors.mean(),
        "rmse": np.sqrt((errors**2).mean()),
        "coverage_90": is_covered.mean(),
    }


def _compute_confusion_matrix(scores: pd.DataFrame, model_names: list[str]) -> pd.DataFrame:
    """Tabulate the best models of the players whose fits all converged.

    The `group` of a player is the name of the model that generated them.
    """
    is_complete = scores.groupby(["group", "player"])["converged"].transform("all")
    complete_scores = scores[is_complete]
    best_indices = complete_scores.groupby(["group", "player"])["waic"].idxmin()
    best_fits = complete_scores.loc[best_indices]
    counts = pd.crosstab(best_fits["group"], best_fits["model"])
    counts = counts.reindex(index=model_names, columns=model_names, fill_value=0)
    player_counts = counts.sum(axis=1)
    confusion = counts.div(player_counts, axis=0).assign(players=player_counts)
    return confusion.rename_axis(index="simulated", columns=None).reset_index()
