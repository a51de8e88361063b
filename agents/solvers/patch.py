"""Patch leaving, with discounting or for the maximum reward rate.

Harvests only decrease, so staying is optimal exactly while the next one exceeds a threshold, the
opportunity cost of its time. A patch's value is then that of leaving plus a sum of surpluses over
the threshold, and only one number needs iteration. Without discounting, this is the marginal value
theorem.
"""

import math
from functools import cache

import numpy as np
lazy import pandas as pd
lazy from scipy.special import betainc

from yoked.agents.solvers.base import (
    TIE_TOLERANCE,
    ActionValues,
    Solver,
    SolverSettings,
    SolverSpec,
    check_table_size,
)
from yoked.experiment.task import Arrays, Bools, Floats
from yoked.experiment.tasks.patch import LEAVE, STAY, Patch

_HERMITE_NODES, _HERMITE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_LOG_GRID_SPACING = 0.002
_LOG_GRID_RANGE = 12.0
_MAX_NEWTON_STEP_COUNT = 100


class PatchSolver(Solver):
    """Its states hold `expected`, `harvests` and `delay`.

    Without discounting, values are relative: each tick is charged the maximum reward rate.

    Parameters
    ----------
    gamma
        The discount factor per tick.
    travel_scale
        The factor on all travel times.

    Attributes
    ----------
    fixed_point : float
        The fixed point: the value of a new patch or, without discounting, the reward per tick.
    delays : ndarray, shape (delay_count,)
        The task's travel times, in ticks.
    """

    continue_action = STAY

    def __init__(self, task: Patch, gamma: float, travel_scale: float = 1.0) -> None:
        self.task = task
        self.gamma = gamma
        self.delays = np.array(task.travel_ticks, float)
        self._travel_scale = travel_scale
        # The discounts from a decision to stay until its reward, and until the next decision.
        self._reward_discount = gamma ** (task.choice_ticks + task.handling_ticks - 1)
        self._harvest_discount = gamma**task.harvest_ticks
        # Both have shape (patch_type_count, 1), and broadcast against `delays`.
        self._start_probabilities = task.type_probabilities[:, None] / len(self.delays)
        self._first_harvests = task.mean_first_harvests[:, None]
        if task.depletion == "fixed":
            max_harvest_count = max(task.start_reward) / task.decrement
            check_table_size("this patch", 8 * max_harvest_count, "raise decrement")
        else:
            fractions, weights = _compute_depletion_weights(task, self._harvest_discount)
            self._reward_fractions = fractions
            self._cumulative_fractions = np.cumsum(np.r_[0, weights * fractions])
            self._cumulative_weights = np.cumsum(np.r_[0, weights])
        self.fixed_point = self._find_fixed_point()

    def compute_values(self, state: Arrays) -> ActionValues:
        reward = state["expected"]
        stay_q, leave_q = self._compute_q(
            self.fixed_point, reward, state["delay"], is_first_harvest=state["harvests"] == 0
        )
        iev = np.column_stack([self._reward_discount * reward, np.zeros_like(reward)])
        fev = np.column_stack([stay_q - iev[:, STAY], leave_q])
        return ActionValues(iev, np.where(self.task.legal(state), fev, -np.inf))

    def compute_stay_advantage(
        self, reward: Floats, delay: Floats, *, is_first_harvest: bool
    ) -> Floats:
        """Return the Q of staying minus that of leaving; `reward` and `delay` are broadcast."""
        stay_q, leave_q = self._compute_q(self.fixed_point, reward, delay, is_first_harvest)
        return stay_q - leave_q

    def compute_thresholds(self, delay: Floats) -> Floats:
        """Return the reward above which one more harvest is optimal, in the shape of `delay`."""
        _, thresholds = self._compute_leave_terms(self.fixed_point, delay)
        return thresholds

    def count_optimal_harvests(self, reward: Floats, delay: Floats) -> Floats:
        """Return how many harvests from `reward` on exceed the threshold, if each pays its mean."""
        threshold = self.compute_thresholds(delay) * (1 + TIE_TOLERANCE) + 1e-300
        if self.task.depletion == "fixed":
            harvest_count = (reward - threshold) / self.task.decrement
        else:
            log_ratio = np.log(threshold / reward.clip(1e-300))
            harvest_count = log_ratio / np.log(self.task.retention_rate)
        return np.asarray(np.ceil(harvest_count).clip(0))

    def _compute_leave_terms(self, fixed_point: float, delay: Floats) -> tuple[Floats, Floats]:
        """Return the Q of leaving, and the reward at which one more harvest breaks even."""
        tick_count = self.task.pause_ticks + self._travel_scale * delay
        if self.gamma == 1:
            threshold = np.full(tick_count.shape, fixed_point * self.task.harvest_ticks)
            return -fixed_point * tick_count, threshold
        leave_q = self.gamma**tick_count * fixed_point
        threshold = leave_q * (1 - self._harvest_discount) / max(self._reward_discount, 1e-300)
        return leave_q, threshold

    def _compute_q(
        self, fixed_point: float, reward: Floats, delay: Floats, is_first_harvest: Bools | bool
    ) -> tuple[Floats, Floats]:
        """Return the Q of staying and of leaving, given an estimate of the fixed point."""
        leave_q, threshold = self._compute_leave_terms(fixed_point, delay)
        future_surplus = self._compute_future_surplus(reward, threshold)
        if self.task.depletion == "random" and np.any(is_first_harvest):
            initial_surplus = self._integrate_first_harvest(reward, threshold)
            future_surplus = np.where(is_first_harvest, initial_surplus, future_surplus)
        stay_q = leave_q + self._reward_discount * (reward - threshold + future_surplus)
        return stay_q, leave_q

    def _integrate_first_harvest(self, reward: Floats, threshold: Floats) -> Floats:
        """Return the future surplus of a new patch with random depletion.

        The first harvest has normal noise, which sets the mean of the second. The last axis of the
        intermediate arrays holds the quadrature nodes of that noise.
        """
        first_rewards = (reward[..., None] + self.task.start_sd * _HERMITE_NODES).clip(0)
        second_rewards = self.task.compute_reward_after(first_rewards)
        threshold = threshold[..., None]
        second_surplus = (second_rewards - threshold).clip(0)
        future_surplus = self._compute_future_surplus(second_rewards, threshold)
        surpluses = self._harvest_discount * (second_surplus + future_surplus)
        return np.asarray(surpluses @ _HERMITE_WEIGHTS / _HERMITE_WEIGHTS.sum())

    def _compute_future_surplus(self, reward: Floats, threshold: Floats) -> Floats:
        """Return the expected discounted sum of ``max(harvest - threshold, 0)`` after this one."""
        if self.task.depletion == "fixed":
            decrement = self.task.decrement
            harvest_counts = np.floor((reward - threshold) / decrement).clip(0).astype(int)
            lags = np.arange(harvest_counts.max() + 1)
            discounts = self._harvest_discount**lags * (lags > 0)
            discount_sums = discounts.cumsum()[harvest_counts]
            lag_sums = (discounts * lags).cumsum()[harvest_counts]
            return np.asarray((reward - threshold) * discount_sums - decrement * lag_sums)
        threshold_fractions = threshold / np.maximum(reward, 1e-300)
        cutoff_indices = np.searchsorted(-self._reward_fractions, -threshold_fractions)
        return np.asarray(
            reward * self._cumulative_fractions[cutoff_indices]
            - threshold * self._cumulative_weights[cutoff_indices]
        )

    def _compute_bellman_residual(self, fixed_point: float) -> float:
        """Return a new patch's value minus its target: `fixed_point`, or 0 without discounting."""
        stay_q, leave_q = self._compute_q(
            fixed_point, self._first_harvests, self.delays, is_first_harvest=True
        )
        start_values = stay_q if self.task.first_forced else np.maximum(stay_q, leave_q)
        new_patch_value = float((self._start_probabilities * start_values).sum())
        return new_patch_value - fixed_point if self.gamma < 1 else new_patch_value

    def _find_fixed_point(self) -> float:
        """Apply Newton's method to the residual, which is convex. This is policy iteration."""
        _, max_reward = self.task.reward_scale
        scale = max_reward / self.task.harvest_ticks / (1 - self.gamma or 1)
        estimate = 0.0
        for _ in range(_MAX_NEWTON_STEP_COUNT):
            residual = self._compute_bellman_residual(estimate)
            finite_difference = residual - self._compute_bellman_residual(estimate + 1e-7 * scale)
            step = residual * 1e-7 * scale / (finite_difference or math.inf)
            estimate += step
            if abs(step) < 1e-12 * scale:
                break
        return estimate


def _compute_depletion_weights(task: Patch, harvest_discount: float) -> tuple[Floats, Floats]:
    """Return the distribution of later harvests under exponential or random depletion.

    Returns
    -------
    fractions : ndarray, shape (grid_size,)
        Fractions of the current harvest's mean, in descending order.
    weights : ndarray, shape (grid_size,)
        The expected discounted number of later harvests whose mean is each fraction.
    """
    if task.depletion == "exponential":
        retention_rate = task.retention_rate
        # Enough harvests for the reward to decay by a factor of exp(30).
        harvest_count = 30 / max(-math.log(retention_rate), 1e-300) if retention_rate else 1
        check_table_size("this patch", 8 * harvest_count, "raise decay_rate")
        lags = np.arange(1, math.ceil(harvest_count) + 1)
        return retention_rate**lags, harvest_discount**lags
    fractions, probabilities = _discretize_depletion_factor(task.depletion_beta)
    grid_size = len(probabilities)
    # The weights are the sum of all discounted convolution powers, which is a geometric series in
    # the Fourier domain. Damping keeps that sum from wrapping around.
    damping = np.exp(-12 * np.arange(grid_size) / grid_size)
    spectrum = harvest_discount * np.fft.rfft(probabilities * damping, 2 * grid_size)
    return fractions, np.fft.irfft(spectrum / (1 - spectrum))[:grid_size] / damping


@cache
def _discretize_depletion_factor(shape_parameters: tuple[float, float]) -> tuple[Floats, Floats]:
    """Return a descending, log-uniform grid of factors, and their Beta probabilities."""
    alpha, beta = shape_parameters
    factors = np.exp(-np.arange(0, _LOG_GRID_RANGE, _LOG_GRID_SPACING))
    masses = -np.diff(betainc(alpha, beta, factors))
    first_moments = -np.diff(betainc(alpha + 1, beta, factors)) * alpha / (alpha + beta)
    # Each interval's mass is divided between its endpoints so as to preserve its mean.
    upper_masses = (first_moments - masses * factors[1:]) / -np.diff(factors)
    return factors, np.r_[upper_masses, 0] + np.r_[0, masses - upper_masses]


def _compute_measures(solver: PatchSolver, records: pd.DataFrame) -> dict[str, Floats]:
    """Return `overstay` at each departure: harvests below the threshold, minus forgone ones."""
    remaining_counts = solver.count_optimal_harvests(
        records["expected"].to_numpy(), records["delay"].to_numpy()
    )
    is_forced = records["harvests"].to_numpy() < solver.task.first_forced
    is_excess = (records["action"] == STAY) & (remaining_counts == 0) & ~is_forced
    patch_ids = (records["step"] == 0).cumsum()
    excess_counts = is_excess.groupby(patch_ids).cumsum()
    is_departure = records["action"] == LEAVE
    return {"overstay": np.where(is_departure, excess_counts - remaining_counts, np.nan)}


def _make_solver(task: Patch, settings: SolverSettings) -> Solver:
    return PatchSolver(task, settings.gamma_per_tick)


SOLVER_SPEC = SolverSpec(
    _make_solver, setting_names={"gamma_per_tick"}, compute_measures=_compute_measures
)
