"""Trial-wise quantities of a fitted model, for fMRI and EEG analyses."""

from collections import defaultdict

import numpy as np
import pandas as pd

from yoked.experiment.task import Arrays, Floats
from yoked.modeling.analysis.measures import (
    compute_agreement,
    find_forced_trials,
    select_chosen_values,
)
from yoked.modeling.inference.results import Fit
from yoked.modeling.models.choices import Choices, split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator

_THINNED_DRAW_COUNT = 500
_VALUE_TOLERANCE = 1e-9
_CHOICE_REGRESSORS = ("choice_probability", "likeliest", "explore")
"""Undefined in a forced trial, which still has values and a prediction error."""
_COPIED_COLUMNS = [
    "task",
    "episode",
    "trial",
    "step",
    "onset",
    "response_time",
    "action",
    "missed",
    "reward",
]


def compute_regressors(fit: Fit, records: pd.DataFrame) -> pd.DataFrame:
    """Return the posterior means for the chosen action just before each decision.

    Parameters
    ----------
    records
        The records of the fit's player. The result has one row for each.
    """
    ((_, choices),) = split_choices_by_player(records)
    means = _compute_posterior_means(fit, choices)
    regressors: Arrays = {
        name: select_chosen_values(values, records) for name, values in means.items()
    }
    regressors["likeliest"] = compute_agreement(means["choice_probability"], records)
    if "value" in means:
        best_values = np.where(choices.observation.legal, means["value"], -np.inf).max(axis=1)
        is_exploratory = regressors["value"] < best_values - _VALUE_TOLERANCE
        regressors["best_value"] = best_values
        regressors["prediction_error"] = choices.reward - regressors["value"]
        regressors["explore"] = np.where(records["missed"], np.nan, is_exploratory)
    is_forced = find_forced_trials(choices.task, records)
    if is_forced.any():
        for name in regressors.keys() & _CHOICE_REGRESSORS:
            regressors[name] = np.where(is_forced, np.nan, regressors[name])
        regressors["forced"] = is_forced
    labels = {**fit.player_key.to_columns(), "model": fit.model, "converged": fit.is_converged}
    record_columns = {name: records[name].to_numpy() for name in _COPIED_COLUMNS}
    return pd.DataFrame({**labels, **record_columns, **regressors, "unfinished": fit.is_unfinished})


def _compute_posterior_means(fit: Fit, choices: Choices) -> dict[str, Floats]:
    """Return each feature and `choice_probability`, shape (decision_count, action_count)."""
    draws = np.concatenate(fit.draws)
    thinned_draws = draws[:: max(1, len(draws) // _THINNED_DRAW_COUNT)]
    evaluator = LikelihoodEvaluator(fit.rebuild_model(choices.task), choices)
    blocks_by_name: dict[str, list[Floats]] = defaultdict(list)
    for _, features, log_policy in evaluator.iterate_blocks(thinned_draws):
        quantities = {**features, "choice_probability": np.exp(log_policy)}
        for name, values in quantities.items():
            blocks_by_name[name].append(values.mean(axis=2))
    return {name: np.vstack(blocks) for name, blocks in blocks_by_name.items()}
