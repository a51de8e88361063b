"""The data of the single-player Stan program: priors, and the reparameterization."""

import math
from typing import NamedTuple

import numpy as np

from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model
from yoked.modeling.models.parameters import Parameter
from yoked.modeling.models.priors import FAMILIES
from yoked.modeling.models.registry import get_model_family
from yoked.modeling.stan.data import StanData, compute_feature_differences, make_shared_data

_BETA_OFFSETS = (0.6, 0.6, 60.0, 60.0)
"""By retry level, in multiples of the initial `beta`. The large ones, which follow repeated
divergences, nearly cancel the reparameterization of the weights."""


class _NormalApproximation(NamedTuple):
    """A heuristic estimate of one parameter's posterior, on the scale that Stan samples."""

    mean: float
    sd: float


def make_single_data(evaluator: LikelihoodEvaluator, retry_level: int = 0) -> StanData:
    """Return the data that single.stan.jinja declares.

    Parameters
    ----------
    retry_level
        The number of earlier attempts that had divergences.
    """
    model = evaluator.model
    parameters = model.fitted_parameters
    priors = [parameter.prior for parameter in parameters]
    beta_offset = _BETA_OFFSETS[retry_level] * model.parameters["beta"].initial_value
    approximations = [
        _approximate_posterior(parameter, evaluator, beta_offset) for parameter in parameters
    ]
    is_weight = [_find_weighted_feature(parameter, model) is not None for parameter in parameters]
    return {
        **make_shared_data(model, [evaluator]),
        "prior_family": [FAMILIES.index(prior.family) for prior in priors],
        "prior_first_argument": [prior.first_argument for prior in priors],
        "prior_second_argument": [prior.second_argument for prior in priors],
        "save_pointwise": 0,
        "approximate_mean": np.array([mean for mean, _ in approximations], float),
        "approximate_sd": [sd for _, sd in approximations],
        "is_weight": np.array(is_weight, int),
        "beta_offset": beta_offset,
        **_make_ridge_data(evaluator),
    }


def _find_weighted_feature(parameter: Parameter, model: Model) -> str | None:
    """Return the name of the feature that `parameter` multiplies, if it is an unbounded weight."""
    if parameter.bound_count:
        return None
    for _, feature_name, weight in model.components:
        if weight and weight.name == parameter.name:
            return feature_name
    return None


def _approximate_posterior(
    parameter: Parameter, evaluator: LikelihoodEvaluator, beta_offset: float
) -> _NormalApproximation:
    model = evaluator.model
    root_sample_size = math.sqrt(len(evaluator.choices.scored_indices) + 10)
    feature_name = _find_weighted_feature(parameter, model)
    if feature_name is not None:
        feature = evaluator.default_features[feature_name]
        feature_sd = float(compute_feature_differences(feature, evaluator.choices).std())
        beta = model.parameters["beta"].initial_value
        weight_scale = beta + beta_offset
        return _NormalApproximation(
            mean=parameter.prior.first_argument * weight_scale,
            sd=5 / root_sample_size / (feature_sd or 1) * weight_scale / beta,
        )
    mean = float(parameter.to_link(np.array(parameter.initial_value)))
    sd = (2 if parameter.name == "beta" else 10) / root_sample_size
    if not parameter.bound_count:
        sd *= _get_prior_scale(parameter, model) / 2.5
    return _NormalApproximation(mean, sd)


def _get_prior_scale(parameter: Parameter, model: Model) -> float:
    """Return the scale of a normal or Cauchy prior, or else a quarter of the range of rewards."""
    if parameter.prior.family in ("normal", "cauchy"):
        return parameter.prior.second_argument
    _, reward_range = model.task.reward_scale
    return reward_range / 4


def _make_ridge_data(evaluator: LikelihoodEvaluator) -> StanData:
    ridge = get_model_family(evaluator.model.task).find_ridge(evaluator)
    if ridge is None:
        return {"ridge_bias_index": 0, "ridge_parameter_index": 0, "ridge_bias_values": []}
    fitted_names = [parameter.name for parameter in evaluator.model.fitted_parameters]
    return {
        "ridge_bias_index": fitted_names.index(ridge.bias_name) + 1,
        "ridge_parameter_index": fitted_names.index(ridge.parameter_name) + 1,
        "ridge_bias_values": ridge.bias_values,
    }
