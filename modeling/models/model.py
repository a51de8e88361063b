"""A model: the components of each action's utility, and their parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from yoked.experiment.kalman import Values
from yoked.experiment.task import Bools, Floats, Task
from yoked.modeling.models.parameters import Parameter
from yoked.modeling.models.tabulation import Grid
from yoked.modeling.models.terms.base import Term, UtilityComponent


@dataclass(frozen=True)
class Model:
    """P(action) is proportional to exp(beta * sum of weight * feature), mixed with any lapse."""

    name: str
    task: Task
    components: tuple[UtilityComponent, ...]
    parameters: Mapping[str, Parameter]
    """By name, `beta` first."""

    @property
    def terms(self) -> list[type[Term]]:
        return list(dict.fromkeys(component.term for component in self.components))

    @property
    def fitted_parameters(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters.values() if parameter.fitted]

    @cached_property
    def recursive_terms(self) -> list[type[Term]]:
        """The terms that depend on a fitted parameter and have a Stan function."""
        return [
            term_type
            for term_type in self.terms
            if term_type.stan_call and self._list_fitted_parameters(term_type)
        ]

    @cached_property
    def grids(self) -> dict[type[Term], Grid]:
        """The grid of each term that depends on a fitted parameter and has no Stan function."""
        grids = {}
        for term_type in self.terms:
            if not term_type.stan_call and (parameters := self._list_fitted_parameters(term_type)):
                grids[term_type] = Grid(parameters)
        return grids

    @property
    def settings(self) -> dict[str, str | float]:
        """The priors and fixed values, in the form that `with_overrides` takes."""
        return {
            name: str(parameter.prior) if parameter.fitted else parameter.value
            for name, parameter in self.parameters.items()
        }

    @property
    def priors(self) -> dict[str, str]:
        """The prior of each fitted parameter."""
        return {parameter.name: str(parameter.prior) for parameter in self.fitted_parameters}

    def make_parameter_values(self, fitted_values: Floats | None = None) -> dict[str, Values]:
        """Return the value of every parameter, by name.

        Parameters
        ----------
        fitted_values : ndarray, shape (batch_size, fitted_count), optional
            By default, fitted parameters take their scalar `value`, as fixed ones do.
        """
        values: dict[str, Values] = {
            name: parameter.value for name, parameter in self.parameters.items()
        }
        if fitted_values is not None:
            columns = np.ascontiguousarray(fitted_values.T)
            for parameter, column in zip(self.fitted_parameters, columns, strict=True):
                values[parameter.name] = column
        return values

    def with_overrides(self, settings: Mapping[str, object]) -> Self:
        """Apply the `settings` that name a parameter of this model, and ignore the others."""
        parameters = {
            name: parameter.with_override(settings[name]) if name in settings else parameter
            for name, parameter in self.parameters.items()
        }
        return replace(self, parameters=parameters)

    def with_paper_priors(self) -> Self:
        """Give each fitted parameter its `paper_prior`, if it has one."""
        parameters = dict(self.parameters)
        for parameter in self.fitted_parameters:
            if parameter.paper_prior:
                parameters[parameter.name] = parameter.with_prior(parameter.paper_prior)
        return replace(self, parameters=parameters)

    def compute_log_policy(
        self, values: Mapping[str, Values], features: Mapping[str, Floats], is_legal: Bools
    ) -> Floats:
        """Return the log probability of each action.

        The result, `is_legal` and each feature have shape (..., action_count, batch_size), or
        broadcast to it.
        """
        utility = np.where(is_legal, 0, -np.inf)
        for _, feature_name, weight in self.components:
            coefficient = values["beta"] * (values[weight.name] if weight else 1)
            utility = utility + coefficient * features[feature_name]
        utility -= utility.max(axis=-2, keepdims=True)
        odds = np.exp(utility)
        total_odds = odds.sum(axis=-2, keepdims=True)
        if "lapse" not in values:
            utility -= np.log(total_odds)
            return utility
        lapse = values["lapse"]
        uniform_policy = is_legal / is_legal.sum(axis=-2, keepdims=True)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log((1 - lapse) * odds / total_odds + lapse * uniform_policy))

    def _list_fitted_parameters(self, term_type: type[Term]) -> list[Parameter]:
        names = [parameter.name for parameter in term_type.parameters(self.task)]
        return [parameter for parameter in self.fitted_parameters if parameter.name in names]
