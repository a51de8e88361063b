"""A model's parameters: their bounds, priors and default values."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from yoked.core.errors import YokedError
from yoked.experiment.task import Floats
from yoked.modeling.models.priors import Prior

_PRIOR_GRID_SIZE = 2000


@dataclass(frozen=True)
class Parameter:
    """A scalar parameter, which is either fitted under `prior` or fixed at `value`."""

    name: str
    value: float
    """For a fitted parameter, a typical value: the sampler's start, and the default in play."""
    prior: Prior
    lower: float = -math.inf
    upper: float = math.inf
    fitted: bool = True
    paper_prior: Prior | None = None
    """The prior under `priors="paper"`, if it differs from `prior`."""

    def with_override(self, setting: object) -> Self:
        """Apply a user's setting: a number fixes the value, and a prior or `fit` frees it."""
        text = str(setting).strip()
        if text.lower() == "fit":
            return replace(self, fitted=True)
        try:
            value = float(text)
        except ValueError:
            return self.with_prior(Prior.parse(text))
        if not (math.isfinite(value) and self.lower <= value <= self.upper):
            raise YokedError(
                f"{self.name} must be from {self.lower:g} to {self.upper:g}, not {text}"
            )
        return replace(self, value=value, fitted=False)

    def with_prior(self, prior: Prior) -> Self:
        """Return the parameter as fitted under `prior`, with its bounds cut to that support."""
        support_lower, support_upper = prior.support
        lower = max(self.lower, support_lower)
        upper = min(self.upper, support_upper)
        if lower >= upper:
            raise YokedError(f"{prior} lies outside the range of {self.name}")
        return replace(self, prior=prior, lower=lower, upper=upper, fitted=True)

    @property
    def initial_value(self) -> float:
        """A point strictly inside the bounds, at which the sampler starts."""
        if self.lower < self.value < self.upper:
            return self.value
        return float(self.from_link(np.zeros(1))[0])

    @property
    def bound_count(self) -> int:
        """The number of finite bounds: 0, 1 or 2."""
        return math.isfinite(self.lower) + math.isfinite(self.upper)

    @property
    def has_improper_prior(self) -> bool:
        return self.prior.family == "flat" and self.bound_count < 2

    def to_link(self, values: Floats) -> Floats:
        """Map monotonically onto the real line: by a logit with two bounds, by a log with one."""
        if self.bound_count == 2:
            return np.asarray(np.log((values - self.lower) / (self.upper - values)))
        if math.isfinite(self.upper):
            return np.asarray(-np.log(self.upper - values))
        return np.asarray(np.log(values - self.lower) if math.isfinite(self.lower) else values)

    def from_link(self, values: Floats) -> Floats:
        """Invert `to_link`."""
        if self.bound_count == 2:
            return np.asarray(
                self.lower + (self.upper - self.lower) * (1 + np.tanh(values / 2)) / 2
            )
        if math.isfinite(self.upper):
            return self.upper - np.exp(-values)
        return self.lower + np.exp(values) if math.isfinite(self.lower) else values

    def compute_prior_quantiles(self, probabilities: Floats) -> Floats:
        """Return quantiles of the prior, truncated to the bounds."""
        prior = self.prior
        if prior.family == "flat" and self.bound_count == 2:
            prior = Prior("uniform", self.lower, self.upper)
        distribution = prior.to_scipy()
        lower_cdf, upper_cdf = distribution.cdf([self.lower, self.upper])
        return np.asarray(distribution.ppf(lower_cdf + (upper_cdf - lower_cdf) * probabilities))


@cache
def compute_prior_grid(parameter: Parameter) -> Floats:
    """Return quantiles at evenly spaced probabilities, whose moments approximate the prior's."""
    probabilities = (np.arange(_PRIOR_GRID_SIZE) + 0.5) / _PRIOR_GRID_SIZE
    return parameter.compute_prior_quantiles(probabilities)


def rate(name: str, value: float, *, fitted: bool = True) -> Parameter:
    """Return a parameter from 0 to 1, such as a learning rate, with a beta(2, 2) prior."""
    return Parameter(
        name,
        value,
        Prior("beta", 2, 2),
        lower=0,
        upper=1,
        fitted=fitted,
        paper_prior=Prior("uniform", 0, 1),
    )


def make_weight(
    name: str, value: float, *, prior_mean: float, prior_sd: float, fitted: bool = True
) -> Parameter:
    """Return an unbounded parameter with a normal prior, such as the weight of a feature."""
    return Parameter(name, value, Prior("normal", prior_mean, prior_sd), fitted=fitted)
