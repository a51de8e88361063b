"""Metropolis steps for a player with a bimodal posterior, between whose modes Stan rarely moves.

Each draw of the player is updated conditionally on the matching draw of the population. That
preserves the posterior, and costs far less than longer chains for all players.
"""

import numpy as np

from yoked.experiment.task import Floats, Ints
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model

_SWEEP_COUNT = 150
_STEP_FACTORS = (1, 0.5, 0.15)
_MAX_LINK_VALUE = 20


def run_metropolis_sweeps(
    evaluator: LikelihoodEvaluator, draws: Floats, prior_mean: Floats, prior_sd: Floats, seed: int
) -> Floats:
    """Return `draws` after differential-evolution Metropolis updates.

    Parameters
    ----------
    draws : ndarray, shape (chain_count, draw_count, parameter_count)
    prior_mean, prior_sd : ndarray, same shape
        The player's population distribution in each draw, on the link scale.
    """
    model = evaluator.model
    rng = np.random.default_rng(seed)
    pooled_mean = np.concatenate(prior_mean)
    pooled_sd = np.concatenate(prior_sd)

    def compute_log_density(link_values: Floats, draw_indices: Ints) -> Floats:
        z_scores = (link_values - pooled_mean[draw_indices]) / pooled_sd[draw_indices]
        log_prior = -0.5 * (z_scores**2).sum(axis=1)
        log_likelihood = evaluator.compute_log_likelihood(from_link_scale(model, link_values))
        return np.asarray(log_prior + log_likelihood.sum(axis=0))

    link_draws = to_link_scale(model, np.concatenate(draws))
    log_density = compute_log_density(link_draws, np.arange(len(link_draws)))
    for _ in range(_SWEEP_COUNT):
        halves = np.array_split(rng.permutation(len(link_draws)), 2)
        for active_indices, reference_indices in (halves, halves[::-1]):
            active_count = len(active_indices)
            # The full difference between two other draws can lead from one mode to the other.
            minuends, subtrahends = link_draws[rng.choice(reference_indices, (2, active_count))]
            step_factors = rng.choice(_STEP_FACTORS, (active_count, 1))
            proposals = link_draws[active_indices] + step_factors * (minuends - subtrahends)
            with np.errstate(all="ignore"):
                proposal_log_density = compute_log_density(proposals, active_indices)
            log_ratio = proposal_log_density - log_density[active_indices]
            is_accepted = np.log(rng.random(active_count)) < log_ratio
            link_draws[active_indices[is_accepted]] = proposals[is_accepted]
            log_density[active_indices[is_accepted]] = proposal_log_density[is_accepted]
    return from_link_scale(model, link_draws).reshape(draws.shape)


def to_link_scale(model: Model, draws: Floats) -> Floats:
    """Map `draws`, shape (draw_count, parameter_count), to finite values on the link scale."""
    # Stan rounds its output, so a draw may equal its bound.
    with np.errstate(divide="ignore"):
        columns = [
            parameter.to_link(column)
            for parameter, column in zip(model.fitted_parameters, draws.T, strict=True)
        ]
    link_draws = np.column_stack(columns)
    return np.asarray(np.nan_to_num(link_draws, posinf=_MAX_LINK_VALUE, neginf=-_MAX_LINK_VALUE))


def from_link_scale(model: Model, link_draws: Floats) -> Floats:
    """Invert `to_link_scale`."""
    columns = [
        parameter.from_link(column)
        for parameter, column in zip(model.fitted_parameters, link_draws.T, strict=True)
    ]
    return np.column_stack(columns)
