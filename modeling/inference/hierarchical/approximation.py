"""A normal approximation of a hierarchical posterior, from short pilot fits of each player.

The Stan program samples deviations from this approximation. A poor one slows sampling, but does
not change the posterior. All values are on the link scale.
"""

from typing import NamedTuple

import numpy as np

from yoked.experiment.task import Floats
from yoked.modeling.inference.hierarchical.design import Design, Level
from yoked.modeling.inference.hierarchical.priors import PopulationPriors, compute_link_moments
from yoked.modeling.models.model import Model
from yoked.modeling.stan.data import StanData


class _NormalLikelihoods(NamedTuple):
    """For each unit, the likelihood ``exp(x @ information - x @ precision @ x / 2)``."""

    precision: Floats
    """Shape (unit_count, parameter_count, parameter_count)."""
    information: Floats
    """Shape (unit_count, parameter_count, 1)."""


class _SdEstimates(NamedTuple):
    """Estimates of the population SDs, each of shape (level_count, parameter_count)."""

    value: Floats
    standard_error: Floats


def make_hierarchy_data(
    model: Model, design: Design, priors: PopulationPriors, pilot_draws: list[Floats]
) -> StanData:
    """Return the data that hierarchical.stan.jinja adds to the shared data.

    Parameters
    ----------
    pilot_draws : list of ndarray, shape (draw_count, parameter_count)
        The draws of each player's pilot fit.
    """
    is_cell_mean = np.arange(len(design.matrix)) < len(design.cells)
    prior_mean = np.outer(priors.mean_location, is_cell_mean)
    prior_sd = np.where(is_cell_mean, priors.mean_scale[:, None], priors.slope_scale[:, None])

    means = np.array([draws.mean(axis=0) for draws in pilot_draws])
    covariances = np.array([np.atleast_2d(np.cov(draws.T)) for draws in pilot_draws])
    likelihoods = _approximate_likelihoods(means, covariances, *compute_link_moments(model))
    variances = covariances.diagonal(axis1=1, axis2=2)
    sd_estimates = _estimate_population_sds(means, variances, design, priors.sd_scale)
    return {
        "effect_count": len(design.matrix),
        "design": design.matrix,
        "effect_prior_mean": prior_mean,
        "effect_prior_sd": prior_sd,
        "population_sd_prior_scale": priors.sd_scale,
        "individual_count": len(design.individuals),
        "individual_index": design.individual_indices + 1,
        "level_count": len(design.levels),
        "player_level": design.player_level_indices + 1,
        "individual_level": design.individual_level_indices + 1,
        "player_precision": _symmetrize_matrices(likelihoods.precision),
        "player_information": likelihoods.information[..., 0],
        "population_sd_center": (sd_estimates.value / sd_estimates.standard_error).T,
        "population_sd_scale": sd_estimates.standard_error.T,
        **_make_upper_level_data(likelihoods, sd_estimates.value, design, prior_mean, prior_sd),
    }


def _approximate_likelihoods(
    means: Floats, covariances: Floats, prior_mean: Floats, prior_sd: Floats
) -> _NormalLikelihoods:
    """Divide the pilot's prior out of each player's posterior.

    Parameters
    ----------
    means : ndarray, shape (player_count, parameter_count)
    covariances : ndarray, shape (player_count, parameter_count, parameter_count)
    prior_mean, prior_sd : ndarray, shape (parameter_count,)
    """
    prior_scales = np.outer(prior_sd, prior_sd)
    eigenvalues, eigenvectors = np.linalg.eigh(covariances / prior_scales)
    # The prior's precision is 1 on this scale, so the upper limit keeps the likelihood's positive.
    posterior_eigenvalues = 1 / eigenvalues.clip(1e-8, 0.9)[:, None, :]

    def compose_precision(precision_eigenvalues: Floats) -> Floats:
        scaled_precision = (eigenvectors * precision_eigenvalues) @ eigenvectors.swapaxes(1, 2)
        return np.asarray(scaled_precision / prior_scales)

    posterior_information = compose_precision(posterior_eigenvalues) @ means[..., None]
    prior_information = (prior_mean / prior_sd**2)[:, None]
    return _NormalLikelihoods(
        precision=compose_precision(posterior_eigenvalues - 1),
        information=posterior_information - prior_information,
    )


def _estimate_population_sds(
    means: Floats, variances: Floats, design: Design, prior_scale: Floats
) -> _SdEstimates:
    """Estimate the SDs of each level by the method of moments.

    Parameters
    ----------
    means, variances : ndarray, shape (player_count, parameter_count)
        The moments of each player's pilot posterior.
    prior_scale : ndarray, shape (parameter_count,)
    """
    player_residuals, individual_offsets = _decompose_residuals(means, design)
    sds: list[Floats] = []
    standard_errors = []
    for level_index, (group, unit_type) in enumerate(design.levels):
        player_level_index = design.levels.index(Level(group, "players"))
        is_in_group = design.player_level_indices == player_level_index
        noise_variance = np.median(variances[is_in_group], axis=0)
        if unit_type == "players":
            deviations = player_residuals[is_in_group]
        else:
            deviations = individual_offsets[design.individual_level_indices == level_index]
            player_variance = noise_variance + sds[player_level_index] ** 2
            noise_variance = player_variance * len(deviations) / is_in_group.sum()
        unit_count = len(deviations)
        # One pseudo-observation keeps the estimate for a tiny group away from 0.
        total_variance = ((deviations**2).sum(axis=0) + prior_scale**2 / 4) / (unit_count + 1)
        min_variance = noise_variance / np.sqrt(unit_count)
        sd = np.sqrt(np.maximum(total_variance - noise_variance / 2, min_variance))
        sds.append(sd)
        standard_errors.append((sd + noise_variance / sd) / np.sqrt(2 * unit_count))
    return _SdEstimates(np.array(sds), np.array(standard_errors))


def _decompose_residuals(means: Floats, design: Design) -> tuple[Floats, Floats]:
    """Regress `means` on the design, and split the residuals into within and between individuals.

    Returns
    -------
    player_residuals : ndarray, shape (player_count, parameter_count)
    individual_offsets : ndarray, shape (individual_count, parameter_count)
    """
    residuals = means - design.matrix.T @ np.linalg.lstsq(design.matrix.T, means)[0]
    offsets = np.empty((len(design.individuals), means.shape[1]))
    for index in range(len(design.individuals)):
        is_member = design.individual_indices == index
        member_count = int(is_member.sum())
        offsets[index] = residuals[is_member].mean(axis=0)
        bessel_factor = np.sqrt(member_count / max(member_count - 1, 1))
        residuals[is_member] = (residuals[is_member] - offsets[index]) * bessel_factor
    return residuals, offsets


def _make_upper_level_data(
    likelihoods: _NormalLikelihoods,
    population_sds: Floats,
    design: Design,
    prior_mean: Floats,
    prior_sd: Floats,
) -> StanData:
    """Return the likelihood of each individual's offset, and the posterior of the effects.

    Parameters
    ----------
    population_sds : ndarray, shape (level_count, parameter_count)
    prior_mean, prior_sd : ndarray, shape (parameter_count, effect_count)
    """
    # For each player, the matrix that maps the flattened effects to the player's mean.
    identity = np.eye(population_sds.shape[1])
    player_designs = np.array([np.kron(column, identity) for column in design.matrix.T])

    # Integrating out a player's parameters leaves a likelihood of the player's mean.
    player_sds = population_sds[design.player_level_indices]
    attenuation = _compute_attenuation(likelihoods.precision, player_sds)
    marginal_precision = attenuation @ likelihoods.precision
    marginal_information = attenuation @ likelihoods.information

    # The likelihood of an individual's offset is the product of those of the individual's players.
    is_member = design.individual_indices == np.arange(len(design.individuals))[:, None]
    membership = is_member.astype(float)
    individual_precision = np.tensordot(membership, marginal_precision, 1)
    individual_information = np.tensordot(membership, marginal_information, 1)
    information_per_effect = np.tensordot(membership, marginal_precision @ player_designs, 1)
    individual_sds = population_sds[design.individual_level_indices]
    individual_attenuation = _compute_attenuation(individual_precision, individual_sds)
    offset_covariance = individual_sds[..., None] ** 2 * individual_attenuation

    # Integrating out the offsets (a Schur complement) leaves a likelihood of the effects.
    transposed_designs = player_designs.swapaxes(1, 2)
    offset_gain = information_per_effect.swapaxes(1, 2) @ offset_covariance
    effects_precision = (transposed_designs @ marginal_precision @ player_designs).sum(axis=0)
    effects_precision -= (offset_gain @ information_per_effect).sum(axis=0)
    effects_information = (transposed_designs @ marginal_information).sum(axis=0)
    effects_information -= (offset_gain @ individual_information).sum(axis=0)

    prior_precision = np.diag(prior_sd.T.ravel() ** -2)
    prior_information = (prior_mean / prior_sd**2).T.ravel()
    effects_covariance = np.linalg.inv(effects_precision + prior_precision)
    return {
        "individual_precision": _symmetrize_matrices(individual_precision),
        "individual_information": individual_information[..., 0],
        "individual_information_per_effect": information_per_effect,
        "effects_center": effects_covariance @ (effects_information[:, 0] + prior_information),
        "effects_cholesky_factor": np.linalg.cholesky(_symmetrize_matrices(effects_covariance)),
    }


def _compute_attenuation(precision: Floats, noise_sd: Floats) -> Floats:
    """Return ``inv(I + precision @ diag(noise_sd**2))`` for each unit.

    Adding normal noise to a variable multiplies its likelihood's precision and information by it.

    Parameters
    ----------
    precision : ndarray, shape (unit_count, parameter_count, parameter_count)
    noise_sd : ndarray, shape (unit_count, parameter_count)
    """
    return np.linalg.inv(np.eye(noise_sd.shape[1]) + precision * noise_sd[:, None, :] ** 2)


def _symmetrize_matrices(matrices: Floats) -> Floats:
    return (matrices + matrices.swapaxes(-1, -2)) / 2
