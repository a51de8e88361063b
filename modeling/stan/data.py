"""The data that the single-player and the hierarchical Stan program have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from yoked.experiment.task import Arrays, Floats
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model
from yoked.modeling.stan.layout import (
    get_grid_input_names,
    list_regressor_components,
    list_tabulated_components,
    list_theta_names,
)

type StanData = dict[str, Any]
"""The values of a program's data block, by name."""

_ILLEGAL_ACTION_UTILITY = -1e9


def make_shared_data(model: Model, evaluators: Sequence[LikelihoodEvaluator]) -> StanData:
    """Return the data that base.stan.jinja declares, for one evaluator per player."""
    theta_names = list_theta_names(model)
    fitted_parameters = model.fitted_parameters
    data: StanData = {
        "alternative_count": model.task.actions - 1,
        "player_count": len(evaluators),
        "theta_count": len(theta_names),
        "fixed_theta": [
            [evaluator.model.parameters[name].value if name else 1.0 for name in theta_names]
            for evaluator in evaluators
        ],
        "fitted_count": len(fitted_parameters),
        "fitted_theta_index": [
            theta_names.index(parameter.name) + 1 for parameter in fitted_parameters
        ],
        "lower_bound": [parameter.lower for parameter in fitted_parameters],
        "upper_bound": [parameter.upper for parameter in fitted_parameters],
        "regressor_count": len(list_regressor_components(model)),
    }
    inputs_by_player = [_compute_player_inputs(evaluator) for evaluator in evaluators]
    for name in inputs_by_player[0]:
        arrays = [inputs[name] for inputs in inputs_by_player]
        data[name] = np.concatenate(arrays)
        data[f"{name}_ends"] = np.cumsum([0, *map(len, arrays)])
    return data


def compute_feature_differences(feature: Floats, choices: Choices) -> Floats:
    """Return the feature of each alternative minus that of the chosen action.

    Parameters
    ----------
    feature : ndarray, shape (decision_count, action_count, batch_size)

    Returns
    -------
    ndarray, shape (batch_size * alternative_count * scored_count,)
        The scored decision changes fastest, and the batch entry slowest.
    """
    action_order = choices.action_order[choices.is_answer_scored]
    ordered_feature = feature[choices.scored_indices[:, None], action_order]
    return (ordered_feature[:, 1:] - ordered_feature[:, :1]).T.ravel()


def compute_term_inputs(model: Model, choices: Choices) -> Arrays:
    """Return the inputs of the Stan functions of the recursive terms."""
    inputs: Arrays = {}
    for term_type in model.recursive_terms:
        inputs |= term_type.stan_inputs(choices)
    if model.recursive_terms:
        is_scored = np.tile(choices.is_answer_scored, choices.task.actions - 1)
        inputs["scored_index"] = (
            np.empty(0, int) if is_scored.all() else np.flatnonzero(is_scored) + 1
        )
    return inputs


def compute_choice_rule_inputs(model: Model, choices: Choices) -> Arrays:
    """Return the inputs that describe which actions were legal."""
    is_legal = choices.observation.legal
    inputs: Arrays = {"illegal_action_penalty": np.empty(0)}
    if model.task.legal(choices.observation.shown) is not None:
        penalties = _ILLEGAL_ACTION_UTILITY * ~is_legal[:, :, None]
        inputs["illegal_action_penalty"] = compute_feature_differences(penalties, choices)
    if "lapse" in model.parameters:
        inputs["uniform_probability"] = 1 / is_legal[choices.scored_indices].sum(axis=1)
    return inputs


def _compute_player_inputs(evaluator: LikelihoodEvaluator) -> Arrays:
    return {
        "regressors": _compute_regressors(evaluator),
        **compute_term_inputs(evaluator.model, evaluator.choices),
        **_compute_grid_inputs(evaluator),
        **compute_choice_rule_inputs(evaluator.model, evaluator.choices),
    }


def _compute_regressors(evaluator: LikelihoodEvaluator) -> Floats:
    """Return an array of shape (alternative_count * scored_count, regressor_count)."""
    choices = evaluator.choices
    components = list_regressor_components(evaluator.model)
    row_count = len(choices.scored_indices) * (choices.task.actions - 1)
    regressors = np.empty((row_count, len(components)))
    for column_index, component in enumerate(components):
        feature = evaluator.default_features[component.feature]
        regressors[:, column_index] = compute_feature_differences(feature, choices)
    return regressors


def _compute_grid_inputs(evaluator: LikelihoodEvaluator) -> Arrays:
    inputs = {}
    for number, component in enumerate(list_tabulated_components(evaluator.model), 1):
        nodes_name, table_name = get_grid_input_names(number)
        table = evaluator.tables[component.term][component.feature]
        inputs[nodes_name] = np.concatenate(evaluator.model.grids[component.term].axes)
        inputs[table_name] = compute_feature_differences(table, evaluator.choices)
    return inputs
