"""The ranking of models within each group, on the players that all of them were fitted to."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from yoked.data.schema import UNIT_COLUMNS
from yoked.experiment.task import Floats, Ints
from yoked.modeling.analysis.measures import compute_chance_probabilities, find_scored_decisions
from yoked.modeling.analysis.selection import select_models
from yoked.modeling.inference.contrasts import format_cell_label
from yoked.modeling.inference.results import Fit, make_score_table
from yoked.modeling.models.choices import PlayerKey

_MIN_GAIN_PER_PLAYER = 2
"""The WAIC penalty of one parameter."""
_COLUMNS = [
    "group",
    "model",
    "players",
    "waic",
    "waic_difference",
    "waic_difference_se",
    "waic_difference_se_individuals",
    "elpd_loo",
    "elpd_loo_difference",
    "elpd_loo_difference_se",
    "high_pareto_k",
    "elpd_heldout",
    "mean_probability",
    "unconverged",
    "frequency",
    "exceedance",
    "protected_exceedance",
    "waic_difference_low",
    "waic_difference_high",
    "waic_chance",
    "waic_gain",
    "waic_gain_low",
    "waic_gain_high",
]

type _FitsByModel = dict[str, dict[PlayerKey, Fit]]


class _PointwiseScores(NamedTuple):
    """The scores of one model, shape (decision_count,)."""

    waic: Floats
    """On the deviance scale."""
    elpd_loo: Floats


class _Total(NamedTuple):
    """A sum over decisions, with its standard errors and the wider of their 95% intervals."""

    value: float
    se_over_decisions: float
    se_over_individuals: float
    lower_bound: float
    upper_bound: float


def rank_models(fits: list[Fit], records: pd.DataFrame) -> pd.DataFrame:
    """Return one row per group and model, with the best model of each group first.

    `waic_difference` is relative to the group's best model. `waic_gain` is how far the model lies
    below `waic_chance`, the score of choosing uniformly among the legal actions of each free
    decision.
    """
    scored_records = records[find_scored_decisions(records)]
    random_waic = -2 * np.log(compute_chance_probabilities(scored_records))
    row_indices: dict[Any, Any] = scored_records.groupby(UNIT_COLUMNS).indices
    random_waic_by_unit = {unit: random_waic[indices] for unit, indices in row_indices.items()}

    fits_by_label: dict[str, _FitsByModel] = defaultdict(lambda: defaultdict(dict))
    for fit in fits:
        if fit.path:
            label = format_cell_label(fit.player_key.group, fit.player_key.condition)
            fits_by_label[label][fit.model][fit.player_key] = fit
    tables = [pd.DataFrame()]
    for label, fits_by_model in fits_by_label.items():
        if common_fits := _select_common_players(fits_by_model):
            tables.append(_rank_group(common_fits, random_waic_by_unit).assign(group=label))
    return pd.concat(tables, ignore_index=True).reindex(columns=_COLUMNS)


def select_chance_level(ranking: pd.DataFrame) -> pd.DataFrame:
    """Return the `group` and `model` of each row whose gain over random choice is negligible.

    Only β is then informed by the data. The other estimates follow from their priors.
    """
    is_at_chance_level = ranking["waic_gain"] < _MIN_GAIN_PER_PLAYER * ranking["players"]
    return ranking.loc[is_at_chance_level, ["group", "model"]]


def _select_common_players(fits_by_model: _FitsByModel) -> dict[str, list[Fit]]:
    """Return each model's fits of the players that have a fit of every model, in one order."""
    player_keys = [
        player_key
        for player_key in next(iter(fits_by_model.values()))
        if all(player_key in fits for fits in fits_by_model.values())
    ]
    if not player_keys:
        return {}
    return {
        model: [fits[player_key] for player_key in player_keys]
        for model, fits in fits_by_model.items()
    }


def _rank_group(
    fits_by_model: Mapping[str, list[Fit]],
    random_waic_by_unit: Mapping[tuple[str, str, str], Floats],
) -> pd.DataFrame:
    score_tables = {model: make_score_table(fits) for model, fits in fits_by_model.items()}
    models = sorted(score_tables, key=lambda model: score_tables[model]["waic"].sum())
    best_fits = fits_by_model[models[0]]
    best_table = score_tables[models[0]]

    # Held-out decisions come last, and have no WAIC.
    decision_counts = [len(fit.read_arrays("elpd_waic")["elpd_waic"]) for fit in best_fits]
    random_waic = np.concatenate(
        [
            random_waic_by_unit[fit.player_key.unit][:decision_count]
            for fit, decision_count in zip(best_fits, decision_counts, strict=True)
        ]
    )
    individual_indices = pd.factorize(best_table["individual"])[0].repeat(decision_counts)
    best_scores = _read_pointwise_scores(best_fits)
    rows = []
    for model in models:
        scores = _read_pointwise_scores(fits_by_model[model])
        totals = _sum_player_scores(score_tables[model])
        differences = _compare_scores(scores, best_scores, random_waic, individual_indices)
        rows.append({"model": model} | totals | differences)
    ranking = pd.DataFrame(rows)

    if len(models) < 2 or not ranking["waic_gain_low"].iloc[0] > 0:
        # Model frequencies are meaningless without an alternative, or at chance level.
        return ranking
    log_evidence = [score_tables[model].groupby("individual")["elpd_loo"].sum() for model in models]
    selection = select_models(np.column_stack(log_evidence))
    return ranking.assign(
        frequency=selection.frequency,
        exceedance=selection.exceedance,
        protected_exceedance=selection.protected_exceedance,
    )


def _sum_player_scores(score_table: pd.DataFrame) -> dict[str, Any]:
    return {
        "players": len(score_table),
        "waic": score_table["waic"].sum(),
        "elpd_loo": score_table["elpd_loo"].sum(),
        "high_pareto_k": int(score_table["high_pareto_k"].sum()),
        "elpd_heldout": score_table["elpd_heldout"].sum(skipna=False),
        "mean_probability": score_table["mean_probability"].median(),
        "unconverged": int((~score_table["converged"]).sum()),
    }


def _compare_scores(
    scores: _PointwiseScores,
    best_scores: _PointwiseScores,
    random_waic: Floats,
    individual_indices: Ints,
) -> dict[str, Any]:
    """Return the columns that compare one model with the best one, and with random choice."""
    waic_difference = _sum_decisions(scores.waic - best_scores.waic, individual_indices)
    waic_gain = _sum_decisions(random_waic - scores.waic, individual_indices)
    loo_differences = scores.elpd_loo - best_scores.elpd_loo
    return {
        "waic_difference": waic_difference.value,
        "waic_difference_se": waic_difference.se_over_decisions,
        "waic_difference_se_individuals": waic_difference.se_over_individuals,
        "waic_difference_low": waic_difference.lower_bound,
        "waic_difference_high": waic_difference.upper_bound,
        "waic_chance": random_waic.sum(),
        "waic_gain": waic_gain.value,
        "waic_gain_low": waic_gain.lower_bound,
        "waic_gain_high": waic_gain.upper_bound,
        "elpd_loo_difference": loo_differences.sum(),
        "elpd_loo_difference_se": _compute_se_of_sum(loo_differences),
    }


def _read_pointwise_scores(fits: list[Fit]) -> _PointwiseScores:
    arrays_by_fit = [fit.read_arrays("elpd_waic", "elpd_loo") for fit in fits]
    elpd_waic = np.concatenate([arrays["elpd_waic"] for arrays in arrays_by_fit])
    elpd_loo = np.concatenate([arrays["elpd_loo"] for arrays in arrays_by_fit])
    return _PointwiseScores(-2 * elpd_waic, elpd_loo)


def _sum_decisions(values: Floats, individual_indices: Ints) -> _Total:
    individual_sums = np.bincount(individual_indices, values)
    se_over_decisions = _compute_se_of_sum(values)
    se_over_individuals = _compute_se_of_sum(individual_sums)
    margin = np.fmax(
        se_over_decisions * special.stdtrit(len(values) - 1, 0.975),
        se_over_individuals * special.stdtrit(len(individual_sums) - 1, 0.975),
    )
    total = float(values.sum())
    return _Total(total, se_over_decisions, se_over_individuals, total - margin, total + margin)


def _compute_se_of_sum(values: Floats) -> float:
    return float(np.sqrt(len(values) * values.var(ddof=1))) if len(values) > 1 else np.nan
