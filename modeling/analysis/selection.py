"""Random-effects model selection (Stephan and colleagues 2009; Rigoux and colleagues 2014)."""

from typing import NamedTuple

import numpy as np
import scipy  # Loads its slow `stats` only on first use.
from scipy import special

from yoked.experiment.task import Floats

_MAX_ITERATIONS = 10_000
_TOLERANCE = 1e-9
_QUANTILE_COUNT = 1000


class Selection(NamedTuple):
    """The posterior of the model frequencies. Each field has shape (model_count,)."""

    frequency: Floats
    """The expected fraction of the population that each model describes."""
    exceedance: Floats
    """The probability that each model is the most frequent."""
    protected_exceedance: Floats
    """`exceedance`, corrected for the probability that all models are equally frequent."""


def select_models(log_evidence: Floats) -> Selection:
    """Infer the model frequencies by variational Bayes, under a uniform Dirichlet prior.

    Parameters
    ----------
    log_evidence : ndarray, shape (individual_count, model_count)
    """
    model_count = log_evidence.shape[1]
    concentrations = np.ones(model_count)
    for _ in range(_MAX_ITERATIONS):
        log_frequencies = special.digamma(concentrations) - special.digamma(concentrations.sum())
        responsibilities = special.softmax(log_evidence + log_frequencies, axis=1)
        previous_concentrations = concentrations
        concentrations = 1 + responsibilities.sum(axis=0)
        if np.abs(concentrations - previous_concentrations).max() < _TOLERANCE:
            break
    free_energy = special.logsumexp(log_evidence + log_frequencies, axis=1).sum()
    free_energy += special.gammaln(model_count) + scipy.stats.dirichlet.entropy(concentrations)
    null_log_evidence = special.logsumexp(log_evidence, axis=1, b=1 / model_count).sum()
    omnibus_risk = special.expit(null_log_evidence - free_energy)
    exceedance = _compute_exceedance(concentrations)
    return Selection(
        frequency=concentrations / concentrations.sum(),
        exceedance=exceedance,
        protected_exceedance=(1 - omnibus_risk) * exceedance + omnibus_risk / model_count,
    )


def _compute_exceedance(concentrations: Floats) -> Floats:
    """Return the probability that each component of a Dirichlet variable is the largest.

    The components are proportional to independent gamma variables, so each probability is a
    one-dimensional integral.
    """
    levels = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
    quantiles_by_model = scipy.stats.gamma.ppf(levels, concentrations[:, None])
    probabilities = np.empty(len(concentrations))
    for model_index, quantiles in enumerate(quantiles_by_model):
        other_concentrations = np.delete(concentrations, model_index)
        other_cdfs = special.gammainc(other_concentrations[:, None], quantiles)
        probabilities[model_index] = other_cdfs.prod(axis=0).mean()
    return np.asarray(probabilities / probabilities.sum())
