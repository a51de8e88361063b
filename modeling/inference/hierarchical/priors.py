"""Priors on a population, on each parameter's link scale."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from yoked.core.errors import YokedError, make_unknown_name_error
from yoked.experiment.task import Floats
from yoked.modeling.models.model import Model
from yoked.modeling.models.parameters import compute_prior_grid
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.registry import build_model

POPULATION_SUFFIXES = (".mean", ".sd", ".slope")
"""A parameter's name with one of these is the setting for one of its population priors."""


class PopulationPriors(NamedTuple):
    """The arguments of normal priors, each of shape (fitted_count,).

    The priors on slopes are centered on 0, and those on standard deviations are half-normal.
    """

    mean_location: Floats
    mean_scale: Floats
    sd_scale: Floats
    slope_scale: Floats

    def format_settings(self, model: Model) -> dict[str, str]:
        """Return each prior as text, under the name of its setting."""
        settings = {}
        for index, parameter in enumerate(model.fitted_parameters):
            mean_arguments = f"{self.mean_location[index]:.3g}, {self.mean_scale[index]:.3g}"
            settings[f"{parameter.name}.mean"] = f"normal({mean_arguments})"
            settings[f"{parameter.name}.sd"] = f"normal(0, {self.sd_scale[index]:.3g})"
            settings[f"{parameter.name}.slope"] = f"normal(0, {self.slope_scale[index]:.3g})"
        return settings


def check_population_settings(keys: Iterable[str], models: Iterable[Model]) -> None:
    """Raise if one of `keys` is not a population prior of a fitted parameter of `models`."""
    valid_keys = dict.fromkeys(
        parameter.name + suffix
        for model in models
        for parameter in model.fitted_parameters
        for suffix in POPULATION_SUFFIXES
    )
    for key in keys:
        if key not in valid_keys:
            raise make_unknown_name_error("setting", key, valid_keys)


def with_proper_priors(model: Model) -> Model:
    """Replace each improper prior, which has no scale to derive others from, by the default."""
    default_parameters = build_model(model.name, model.task).parameters
    default_priors = {
        parameter.name: default_parameters[parameter.name].prior
        for parameter in model.fitted_parameters
        if parameter.has_improper_prior
    }
    return model.with_overrides(default_priors)


def compute_link_moments(model: Model) -> tuple[Floats, Floats]:
    """Return the mean and the SD of each single-player prior on the link scale."""
    quantiles = np.array(
        [parameter.to_link(compute_prior_grid(parameter)) for parameter in model.fitted_parameters]
    )
    return quantiles.mean(axis=1).round(9), quantiles.std(axis=1)


def build_population_priors(model: Model, settings: Mapping[str, object]) -> PopulationPriors:
    """Return priors as wide as the single-player ones, except for `settings` such as `phi.sd`."""
    link_mean, link_sd = compute_link_moments(model)
    priors = PopulationPriors(link_mean, link_sd.copy(), link_sd.copy(), link_sd / 2)
    for index, parameter in enumerate(model.fitted_parameters):
        if prior := _parse_normal_prior(settings, f"{parameter.name}.mean", is_centered=False):
            priors.mean_location[index] = prior.first_argument
            priors.mean_scale[index] = prior.second_argument
        if prior := _parse_normal_prior(settings, f"{parameter.name}.sd", is_centered=True):
            priors.sd_scale[index] = prior.second_argument
        if prior := _parse_normal_prior(settings, f"{parameter.name}.slope", is_centered=True):
            priors.slope_scale[index] = prior.second_argument
    return priors


def _parse_normal_prior(
    settings: Mapping[str, object], key: str, *, is_centered: bool
) -> Prior | None:
    """Return the prior `settings[key]`, if any. With `is_centered`, its mean must be 0."""
    if key not in settings:
        return None
    prior = Prior.parse(str(settings[key]))
    if prior.family != "normal" or (is_centered and prior.first_argument):
        expected_form = "normal(0,SD)" if is_centered else "normal(MEAN,SD)"
        raise YokedError(f"{key} takes a prior of the form {expected_form}, not {prior}")
    return prior
