"""The likelihood of an observed order of values, under normal latent values.

The probability of an order is a chain of one-dimensional integrals (van Doorn and colleagues
2020), so it is computed on a grid and has no Monte Carlo error.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import special

from yoked.experiment.task import Bools, Floats, Ints

_EXACT_GRID_SIZE = 600
_MAX_EXACT_STEPS = 600
"""A value costs one step, and a tie of j marked and k unmarked values j * k more."""


def compute_order_log_likelihood(
    values: Floats,
    is_marked: Bools,
    marked_fraction: float,
    latent_grid: Floats,
    cdf: Floats,
    slope: Floats,
) -> Floats:
    """Return the log probability of the order of marks for each effect, up to a constant.

    Parameters
    ----------
    values, is_marked : ndarray, shape (value_count,)
    marked_fraction : float
        A value is marked with log odds of ``logit(marked_fraction) + slope * latent_value``.
    latent_grid : ndarray, shape (point_count,)
    cdf : ndarray, shape (effect_count, point_count)
        The distribution function of all latent values together, at `latent_grid`.
    slope : ndarray, shape (effect_count, 1)
    """
    _, ranks = np.unique(values, return_inverse=True)
    marked_counts = np.bincount(ranks, is_marked).astype(int)
    unmarked_counts = np.bincount(ranks) - marked_counts
    is_exact = len(values) + marked_counts @ unmarked_counts <= _MAX_EXACT_STEPS
    grid_size = _EXACT_GRID_SIZE if is_exact else len(values)
    levels = (np.arange(grid_size) + 0.5) / grid_size
    quantiles = np.array([np.interp(levels, effect_cdf, latent_grid) for effect_cdf in cdf])
    log_odds = special.logit(marked_fraction) + slope * quantiles
    compute_log_likelihood = _integrate_orders if is_exact else _approximate_orders
    marked_density = special.expit(log_odds)
    unmarked_density = special.expit(-log_odds)
    return compute_log_likelihood(marked_counts, unmarked_counts, marked_density, unmarked_density)


def _integrate_orders(
    marked_counts: Ints, unmarked_counts: Ints, marked_density: Floats, unmarked_density: Floats
) -> Floats:
    """Integrate over the latent values.

    Parameters
    ----------
    marked_counts, unmarked_counts : ndarray, shape (rank_count,)
    marked_density, unmarked_density : ndarray, shape (effect_count, quantile_count)
    """

    def append_value(probability: Floats, density: Floats) -> Floats:
        mass = probability * density
        return np.asarray(mass.cumsum(axis=1) - mass / 2)

    probability = np.ones_like(marked_density)
    log_total = np.zeros(len(probability))
    for marked_count, unmarked_count in zip(marked_counts, unmarked_counts, strict=True):
        # Tied values may lie in any order. paths[k] sums the orders with k marked values so far.
        paths = {0: probability}
        for prefix_length in range(marked_count + unmarked_count):
            extended_paths: dict[int, Any] = defaultdict(int)
            for mark_count, path in paths.items():
                if mark_count < marked_count:
                    extended_paths[mark_count + 1] += append_value(path, marked_density)
                if prefix_length - mark_count < unmarked_count:
                    extended_paths[mark_count] += append_value(path, unmarked_density)
            normalizer = np.max([path[:, -1] for path in extended_paths.values()], axis=0) + 1e-300
            paths = {
                mark_count: path / normalizer[:, None]
                for mark_count, path in extended_paths.items()
            }
            log_total += np.log(normalizer)
        (probability,) = paths.values()
    return log_total


def _approximate_orders(
    marked_counts: Ints, unmarked_counts: Ints, marked_density: Floats, unmarked_density: Floats
) -> Floats:
    """Fix each rank's latent interval at its expected quantiles, which suits large samples.

    The densities have one column per value.
    """
    tie_sizes = marked_counts + unmarked_counts
    start_indices = tie_sizes.cumsum() - tie_sizes
    marked_mass = np.add.reduceat(marked_density, start_indices, axis=1)
    unmarked_mass = np.add.reduceat(unmarked_density, start_indices, axis=1)
    log_terms = special.xlogy(marked_counts, marked_mass)
    log_terms += special.xlogy(unmarked_counts, unmarked_mass)
    return np.asarray(log_terms.sum(axis=1))
