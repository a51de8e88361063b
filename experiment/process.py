"""Estimating the payoff process of imported records and schedule files.

The estimate maximises the Kalman filter's innovation likelihood, pooled over arms and episodes.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
lazy from scipy import optimize

from yoked.core.errors import YokedError
from yoked.experiment.kalman import KalmanFilter
from yoked.experiment.task import Floats
from yoked.experiment.tasks.arms import Arms

MAX_ESTIMATION_TRIALS = 1000
MAX_ESTIMATION_PAYOFFS = 10_000
_MIN_PAYOFF_COUNT = 100
_MIN_GAIN_PER_PAYOFF = 0.03
"""In nats. Data from the default process gain under 0.01, and from a clearly different one over
0.09."""
_MIN_TOTAL_GAIN = 12.0
"""Half the 99.99% quantile of a chi-square with four degrees of freedom."""
_FINITE_DIFFERENCE_STEP = 1e-5
_ROUNDING_SD = 0.003
"""The noise of a safe arm as a fraction of the reward scale: about its rounding error."""


class PayoffSeries(NamedTuple):
    """One series per arm and episode."""

    payoffs: Floats
    """Shape (series_count, trial_count), with NaN where the payoff is unknown."""
    noise_ratios: Floats
    """Shape (series_count,), from `Arms.compute_noise_ratios`."""


class _ProcessFit(NamedTuple):
    settings: dict[str, float]
    loss: float
    """The mean negative log-likelihood of a payoff."""


def select_process(task: Arms, series: PayoffSeries, fixed_settings: Collection[str]) -> Arms:
    """Return `task`, with an estimated process if `series` clearly contradict `task.process`.

    Parameters
    ----------
    fixed_settings
        The names of the settings that the user provided, which are never estimated.
    """
    free_names = [name for name in task.process_settings if name not in fixed_settings]
    series = series._replace(payoffs=series.payoffs[:, :MAX_ESTIMATION_TRIALS])
    payoff_count = _count_distinct_payoffs(series.payoffs)
    if not free_names or payoff_count < _MIN_PAYOFF_COUNT:
        return task
    min_gain = max(_MIN_GAIN_PER_PAYOFF, _MIN_TOTAL_GAIN / payoff_count)

    # Most data suit the default. One pass over neighbouring processes then saves the optimisation.
    candidates = [{}, *_iterate_neighbours(task, free_names)]
    current_loss, *neighbour_losses = _compute_losses(task, series, candidates)
    if current_loss - min(neighbour_losses) < min_gain / 10:
        return task
    best_fit = _fit_process(task, series, free_names)
    if current_loss - best_fit.loss < min_gain:
        return task
    if "center" in free_names and len(free_names) > 1:
        # Priors and networks depend on the center, so it changes only if the likelihood needs it.
        other_names = [name for name in free_names if name != "center"]
        fixed_center_fit = _fit_process(task, series, other_names)
        if fixed_center_fit.loss - best_fit.loss < min_gain:
            best_fit = fixed_center_fit
    estimates = {name: float(f"{value:.4g}") for name, value in best_fit.settings.items()}
    try:
        return task.with_process(estimates)
    except YokedError:
        # No valid settings describe these payoffs, for example because they are constant.
        return task


def describe_process(task: Arms, original_task: Arms) -> str:
    """List the process settings of `task`, and name those that differ in `original_task`."""
    settings = task.get_process_values()
    original_settings = original_task.get_process_values()
    text = " ".join(f"{name}={value:g}" for name, value in settings.items())
    estimated_names = [name for name in settings if settings[name] != original_settings[name]]
    if not estimated_names:
        return text
    return f"{text} ({', '.join(estimated_names)} estimated, as the payoffs contradict the default)"


def _count_distinct_payoffs(payoffs: Floats) -> int:
    """Count the distinct (trial, payoff) pairs, since a schedule's repeats add no evidence."""
    series_indices, trial_indices = np.nonzero(~np.isnan(payoffs))
    # A complex number encodes each pair.
    return len(np.unique(trial_indices + 1j * payoffs[series_indices, trial_indices]))


def _iterate_neighbours(task: Arms, setting_names: Sequence[str]) -> Iterator[dict[str, float]]:
    """Yield the overrides that move one setting one step down or up."""
    _, reward_width = task.reward_scale
    for name, direction in product(setting_names, (-1, 1)):
        value = task.get_process_values()[name]
        if name == "center":
            yield {name: value + direction * reward_width / 20}
        elif name == "decay":
            yield {name: 1 - (1 - value) * 1.5**direction}
        else:
            yield {name: value * 1.15**direction}


def _fit_process(task: Arms, series: PayoffSeries, setting_names: Sequence[str]) -> _ProcessFit:
    """Minimise the loss over coordinates from -1 to 1, which span each setting's range."""
    _, reward_width = task.reward_scale
    payoffs = series.payoffs
    min_center, max_center = np.quantile(payoffs[~np.isnan(payoffs)], [0.05, 0.95])

    def decode_point(point: Floats) -> dict[str, float]:
        settings = {}
        for name, coordinate in zip(setting_names, point, strict=True):
            if name == "center":
                settings[name] = min_center + (max_center - min_center) * (coordinate + 1) / 2
            elif name == "decay":
                settings[name] = 1 - 10 ** (-2 - 1.999 * coordinate)
            else:
                settings[name] = reward_width * 10 ** (1.5 * coordinate - 1.5)
        return settings

    def compute_loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        shifted_points = point + _FINITE_DIFFERENCE_STEP * np.eye(len(setting_names))
        candidates = [decode_point(point), *map(decode_point, shifted_points)]
        losses = _compute_losses(task, series, candidates)
        return losses[0], (losses[1:] - losses[0]) / _FINITE_DIFFERENCE_STEP

    result = optimize.minimize(
        compute_loss_and_gradient,
        np.zeros(len(setting_names)),
        jac=True,
        bounds=[(-1, 1)] * len(setting_names),
        method="SLSQP",
        tol=1e-5,
    )
    return _ProcessFit(decode_point(result.x), float(result.fun))


def _compute_losses(
    task: Arms, series: PayoffSeries, candidates: Sequence[Mapping[str, float]]
) -> Floats:
    """Return the mean negative log-likelihood of a payoff, shape (candidate_count,).

    Each candidate overrides some settings of `task`.
    """
    processes = np.array([task.model_copy(update=overrides).process for overrides in candidates])
    center, mean_sd, noise_sd, drift_sd, decay = processes.T[:, :, None]
    payoffs = series.payoffs
    _, reward_width = task.reward_scale
    is_safe = series.noise_ratios == 0
    noise_sd = np.where(is_safe, _ROUNDING_SD * reward_width, noise_sd * series.noise_ratios)
    is_observed = ~np.isnan(payoffs.T)
    filled_payoffs = np.nan_to_num(payoffs.T)
    # The filter's mean and variance have shape (candidate_count, series_count).
    zeros = np.zeros(len(payoffs))
    belief = KalmanFilter(center + zeros, mean_sd**2 + zeros, noise_sd, drift_sd, decay, center)
    total_deviances = np.zeros(len(candidates))
    for is_trial_observed, trial_payoffs in zip(is_observed, filled_payoffs, strict=True):
        variance = belief.variance + noise_sd**2 + 1e-12
        deviances = np.log(variance) + (trial_payoffs - belief.mean) ** 2 / variance
        total_deviances += deviances @ is_trial_observed
        belief.update(is_trial_observed, trial_payoffs)
    return np.asarray(total_deviances / (2 * is_observed.sum()))
