"""Prior distributions, written as in Stan: `normal(0, 10)`."""

import math
import re
from dataclasses import dataclass
from typing import Any, Self

lazy from scipy import stats

from yoked.core.errors import YokedError, make_unknown_name_error

FAMILIES = ("flat", "uniform", "normal", "cauchy", "lognormal", "gamma", "beta")
"""A family's index here is its code in the Stan programs."""


@dataclass(frozen=True)
class Prior:
    """A distribution of one of `FAMILIES`, with its two arguments in Stan's order."""

    family: str
    first_argument: float = 0.0
    second_argument: float = 0.0

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.replace(" ", "").lower()
        if text == "flat":
            return cls("flat")
        try:
            family, first_text, second_text = re.findall(r"^(\w+)\((.+),(.+)\)$", text)[0]
            prior = cls(family, float(first_text), float(second_text))
        except IndexError, ValueError:
            raise YokedError(
                f"{text!r} is not a number, `fit` or a prior like normal(0,10)"
            ) from None
        if family not in FAMILIES:
            raise make_unknown_name_error("prior", family, FAMILIES)
        if not prior._has_valid_arguments():
            raise YokedError(f"{text} is no distribution: its scale and shapes must be above 0")
        return prior

    def __str__(self) -> str:
        if self.family == "flat":
            return "flat"
        return f"{self.family}({self.first_argument:.12g}, {self.second_argument:.12g})"

    @property
    def support(self) -> tuple[float, float]:
        """The lower and the upper bound."""
        match self.family:
            case "uniform":
                return self.first_argument, self.second_argument
            case "beta":
                return 0.0, 1.0
            case "gamma" | "lognormal":
                return 0.0, math.inf
        return -math.inf, math.inf

    def to_scipy(self) -> Any:
        """Return the frozen SciPy distribution of a proper prior."""
        match self.family:
            case "uniform":
                width = self.second_argument - self.first_argument
                return stats.uniform(self.first_argument, width)
            case "normal":
                return stats.norm(self.first_argument, self.second_argument)
            case "cauchy":
                return stats.cauchy(self.first_argument, self.second_argument)
            case "lognormal":
                return stats.lognorm(self.second_argument, scale=math.exp(self.first_argument))
            case "gamma":
                return stats.gamma(self.first_argument, scale=1 / self.second_argument)
            case "beta":
                return stats.beta(self.first_argument, self.second_argument)
        raise YokedError("a flat prior has no scale, which is needed here; use the default priors")

    def _has_valid_arguments(self) -> bool:
        if not math.isfinite(self.first_argument + self.second_argument):
            return False
        if self.family == "uniform":
            return self.first_argument < self.second_argument
        if self.family in ("gamma", "beta"):
            return min(self.first_argument, self.second_argument) > 0
        return self.second_argument > 0
