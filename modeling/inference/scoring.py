"""Summaries of parameters and predictive scores, from draws and pointwise log-likelihoods."""

import math
from dataclasses import dataclass

import numpy as np
lazy from arviz_stats.base import array_stats

from yoked.experiment.task import Arrays, Floats
from yoked.modeling.inference.sampling import Posterior
from yoked.modeling.inference.summaries import ParameterSummary, Scores
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.parameters import Parameter, compute_prior_grid

MAX_PARETO_K = 0.7
_MAX_IDENTIFIED_SD_RATIO = 0.7
_SCORED_DRAW_COUNT = 2000
"""Longer chains are thinned to about this many draws."""
_MIN_SMOOTHED_LOG_WEIGHT_RANGE = 0.5


@dataclass(frozen=True)
class PointwiseScores:
    """One entry per scored decision: held out for `elpd_heldout`, and fitted for the others."""

    lppd: Floats
    """The log pointwise predictive density."""
    elpd_waic: Floats
    elpd_loo: Floats
    pareto_k: Floats
    """NaN where the importance weights needed no smoothing."""
    elpd_heldout: Floats

    def to_arrays(self) -> Arrays:
        """Return the arrays under their stored names."""
        return {
            "lppd": self.lppd,
            "elpd_waic": self.elpd_waic,
            "elpd_loo": self.elpd_loo,
            "pareto_k": self.pareto_k,
            "elpd_heldout": self.elpd_heldout,
        }

    def compute_totals(self) -> Scores:
        return Scores(
            waic=float(-2 * self.elpd_waic.sum()),
            elpd_loo=float(self.elpd_loo.sum()),
            decision_count=len(self.lppd),
            mean_probability=float(np.exp(self.lppd).mean()),
            max_pareto_k=float(np.fmax.reduce(self.pareto_k)),
            high_pareto_k_count=int((self.pareto_k > MAX_PARETO_K).sum()),
            elpd_heldout=float(self.elpd_heldout.sum()) if self.elpd_heldout.size else math.nan,
        )


def summarize_parameters(names: list[str], posterior: Posterior) -> list[ParameterSummary]:
    """Summarize the marginal posteriors, whose `names` are in the order of the draws."""
    draws = posterior.draws.reshape(-1, len(names))
    q05, median, q95 = np.quantile(draws, [0.05, 0.5, 0.95], axis=0)
    sd = draws.std(axis=0, ddof=1)
    return [
        ParameterSummary(
            name=name,
            median=float(median[index]),
            sd=float(sd[index]),
            ess_bulk=float(posterior.ess_bulk[index]),
            r_hat=float(posterior.r_hat[index]),
            q05=float(q05[index]),
            q95=float(q95[index]),
        )
        for index, name in enumerate(names)
    ]


def is_identified(parameter: Parameter, posterior_sd: float) -> bool:
    """Return whether the posterior is markedly narrower than the prior."""
    if parameter.has_improper_prior:
        return True
    return bool(posterior_sd <= _MAX_IDENTIFIED_SD_RATIO * compute_prior_grid(parameter).std())


def compute_pointwise_scores(
    evaluator: LikelihoodEvaluator, draws: Floats, fitted_decision_count: int
) -> PointwiseScores:
    """Score each free, answered decision of the evaluator's choices.

    Parameters
    ----------
    draws : ndarray, shape (chain_count, draw_count, parameter_count)
    fitted_decision_count
        Of these decisions, those after this many are held out.
    """
    pooled_draws = draws.reshape(-1, draws.shape[-1])
    stride = max(1, len(pooled_draws) // _SCORED_DRAW_COUNT)
    log_likelihood = evaluator.compute_log_likelihood(pooled_draws[::stride])
    lppd = _compute_log_mean_exp(log_likelihood)
    fitted_log_likelihood = log_likelihood[:fitted_decision_count]
    fitted_lppd = lppd[:fitted_decision_count]
    elpd_loo, pareto_k = _compute_psis_loo(fitted_log_likelihood)
    return PointwiseScores(
        lppd=fitted_lppd,
        elpd_waic=fitted_lppd - fitted_log_likelihood.var(axis=1, ddof=1),
        elpd_loo=elpd_loo,
        pareto_k=pareto_k,
        elpd_heldout=lppd[fitted_decision_count:],
    )


def _compute_psis_loo(log_likelihood: Floats) -> tuple[Floats, Floats]:
    """Return the leave-one-out log predictive density and the Pareto k of each decision.

    Importance weights that are nearly uniform have no tail to smooth, and get no Pareto k.

    Parameters
    ----------
    log_likelihood : ndarray, shape (decision_count, draw_count)
    """
    elpd = -_compute_log_mean_exp(-log_likelihood)
    pareto_k = np.full(len(log_likelihood), np.nan)
    needs_smoothing = np.ptp(log_likelihood, axis=1) > _MIN_SMOOTHED_LOG_WEIGHT_RANGE
    for index in np.flatnonzero(needs_smoothing):
        try:
            log_weights, pareto_k[index] = array_stats.psislw(log_likelihood[index])
        except ValueError:
            # There are too few distinct draws to fit a tail to.
            pareto_k[index] = np.inf
        else:
            elpd[index] = np.log(np.exp(log_likelihood[index] + log_weights).sum())
    return elpd, pareto_k


def _compute_log_mean_exp(values: Floats) -> Floats:
    """Return ``log(mean(exp(values), axis=1))`` without overflow."""
    maximum = values.max(axis=1)
    return np.asarray(maximum + np.log(np.exp(values - maximum[:, None]).mean(axis=1)))
