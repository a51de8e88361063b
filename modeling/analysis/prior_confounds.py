"""Differences between the parameter estimates of groups that their priors can cause."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from yoked.modeling.inference.contrasts import Cell
from yoked.modeling.inference.results import Fit
from yoked.modeling.models.priors import Prior

_MAX_LENGTH_RATIO = 1.5
_MAX_NEGLIGIBLE_SHRINKAGE = 0.1
"""The fraction of an estimate that may come from its prior."""


class _Posterior(NamedTuple):
    prior: str
    standard_deviation: float
    decision_count: int

    @property
    def shrinkage(self) -> float:
        """The posterior's variance as a fraction of the prior's."""
        return min(self.standard_deviation**2 / _compute_prior_variance(self.prior), 1.0)


@cache
def _compute_prior_variance(prior_text: str) -> float:
    prior = Prior.parse(prior_text)
    return np.inf if prior.family in ("flat", "cauchy") else float(prior.to_scipy().var())


class PriorConfounds:
    """The priors and posterior widths of `fits`, by model, parameter and cell."""

    def __init__(self, fits: Iterable[Fit]) -> None:
        self._posteriors: dict[tuple[str, str, Cell], list[_Posterior]] = defaultdict(list)
        for fit in fits:
            if fit.scores is None:
                continue
            cell = (fit.player_key.group, fit.player_key.condition)
            for estimate in fit.parameters:
                prior = str(fit.settings[estimate.name])
                posterior = _Posterior(prior, estimate.sd, fit.scores.decision_count)
                self._posteriors[fit.model, estimate.name, cell].append(posterior)

    def has_different_priors(self, model: str, parameter: str, cells: Iterable[Cell]) -> bool:
        prior_sets = {
            frozenset(posterior.prior for posterior in self._posteriors[model, parameter, cell])
            for cell in cells
        }
        return len(prior_sets) > 1

    def has_different_shrinkage(self, model: str, parameter: str, cells: Iterable[Cell]) -> bool:
        """Return whether shrinkage is substantial, and unequal because session lengths differ."""
        posteriors_by_cell = [self._posteriors[model, parameter, cell] for cell in cells]
        mean_lengths = [
            np.mean([posterior.decision_count for posterior in posteriors])
            for posteriors in posteriors_by_cell
        ]
        if max(mean_lengths) <= _MAX_LENGTH_RATIO * min(mean_lengths):
            return False
        mean_shrinkages = [
            np.mean([posterior.shrinkage for posterior in posteriors])
            for posteriors in posteriors_by_cell
        ]
        return bool(max(mean_shrinkages) > _MAX_NEGLIGIBLE_SHRINKAGE)
