"""Posterior draws as the DataTree that ArviZ reads."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
lazy from arviz_base import from_dict

from yoked.core.errors import YokedError
from yoked.experiment.task import Floats, Task
from yoked.modeling.inference.contrasts import format_cell_label
from yoked.modeling.inference.summaries import Population
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model


def make_player_tree(
    draws: Floats,
    records: pd.DataFrame,
    build_model: Callable[[Task], Model],
    decision_count: int,
) -> Any:
    """Return one player's posterior, pointwise log-likelihood and observed actions.

    Parameters
    ----------
    draws : ndarray, shape (chain_count, draw_count, parameter_count)
    records
        The records of that player.
    build_model
        Returns the fitted model, given the task of `records`.
    decision_count
        The number of scored decisions that were fitted. Later ones were held out.
    """
    ((_, choices),) = split_choices_by_player(records)
    model = build_model(choices.task)
    evaluator = LikelihoodEvaluator(model, choices)
    log_likelihood = evaluator.compute_log_likelihood(np.concatenate(draws))[:decision_count]
    names = [parameter.name for parameter in model.fitted_parameters]
    groups = {
        "posterior": _split_draws(draws, names),
        "log_likelihood": {"action": log_likelihood.T.reshape(*draws.shape[:2], -1)},
        "observed_data": {"action": choices.action[choices.scored_indices][:decision_count]},
    }
    return _make_tree(groups, dims={"action": ["decision"]})


def make_population_tree(draws: Floats, population: Population) -> Any:
    """Return the posterior of the group-level quantities.

    Parameters
    ----------
    draws : ndarray, shape (chain_count, draw_count, quantity_count)
    """
    names = []
    for estimate in population.parameters:
        # A DataTree reads a slash in a name as a path separator.
        label = format_cell_label(estimate.group, estimate.condition).replace("/", "|")
        names.append(f"{estimate.name}[{label}]")
    return _make_tree({"posterior": _split_draws(draws, names)})


def _split_draws(draws: Floats, names: list[str]) -> dict[str, Floats]:
    return dict(zip(names, np.moveaxis(draws, 2, 0), strict=True))


def _make_tree(groups: dict[str, Any], **options: Any) -> Any:
    try:
        return from_dict(groups, **options)
    except ModuleNotFoundError:
        raise YokedError("opening draws in ArviZ needs ArviZ: pip install arviz") from None
