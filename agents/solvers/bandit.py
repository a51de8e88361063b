"""The stationary bandit: backward induction for Bernoulli payoffs, or else an index."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, reduce
from itertools import combinations, islice

import numpy as np

from yoked.agents.solvers.base import (
    ActionValues,
    Solver,
    SolverSettings,
    SolverSpec,
    StateSpaceTooLargeError,
    check_table_size,
)
from yoked.agents.solvers.counts import (
    CountTable,
    PullCounts,
    average_outcomes,
    compute_pull_values,
    compute_successor_counts,
    compute_win_probabilities,
    tabulate_win_probabilities,
)
from yoked.agents.solvers.designs import DesignSolver, compute_best_offered_values
from yoked.core.errors import YokedError
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.bandit import Bandit
lazy from yoked.agents.solvers.index import BernoulliIndexSolver, NormalIndexSolver

_BLOCK_OVERHEAD_IN_STATES = 150
"""The memory overhead of a block, in states. Its overhead in time is similar."""

type _TableSource = Callable[[Bandit, int, float], Iterable[CountTable]]


class BanditSolver(Solver):
    """The exact solver for Bernoulli payoffs. Its states hold `counts` and `trial`."""

    def __init__(self, task: Bandit, gamma: float) -> None:
        self.task = task
        self.gamma = gamma
        check_table_size(
            f"a bandit with {task.arms} arms and {task.horizon} trials",
            _estimate_table_size(task.arms, task.horizon),
            "lower horizon or arms, or set method=auto for an approximation",
        )

    def compute_values(self, state: Arrays) -> ActionValues:
        return self._compute_values(state, _get_cached_tables)

    def compute_values_once(self, state: Arrays) -> ActionValues:
        return self._compute_values(state, _iterate_tables)

    def _compute_values(self, state: Arrays, get_tables: _TableSource) -> ActionValues:
        task = self.task
        counts = state["counts"]
        win_probabilities = compute_win_probabilities(counts, task.beta_priors)
        remaining_trial_counts = task.horizon - 1 - state["trial"]
        # A miss uses a trial without adding to the counts, which shortens the effective horizon.
        effective_horizons = counts.sum(axis=(1, 2)) + 1 + remaining_trial_counts
        table_keys = effective_horizons * task.horizon + remaining_trial_counts

        future_wins = np.empty(counts.shape[:2])
        for table_key in np.unique(table_keys).tolist():
            effective_horizon, remaining_trial_count = divmod(table_key, task.horizon)
            tables = get_tables(task, effective_horizon, self.gamma)
            table = next(islice(tables, remaining_trial_count, None))
            is_selected = table_keys == table_key
            successor_values = table.get_values(compute_successor_counts(counts[is_selected]))
            future_wins[is_selected] = average_outcomes(
                win_probabilities[is_selected], successor_values
            )

        # Every trial pays `loss`, and a win adds `payoff_range`.
        discount_sums = np.cumsum(np.r_[0, self.gamma ** np.arange(1, task.horizon)])
        guaranteed_future = task.loss * discount_sums[remaining_trial_counts, None]
        payoff_range = task.win - task.loss
        return ActionValues(
            iev=task.loss + payoff_range * win_probabilities,
            fev=guaranteed_future + payoff_range * future_wins,
        )


def _estimate_table_size(arm_count: int, horizon: int) -> int:
    """Return the memory that all tables need, in states."""
    state_count = math.comb(horizon + 2 * arm_count, 2 * arm_count)
    index_size: int = (horizon + 1) ** (arm_count + 1) // (arm_count + 1)
    block_count = math.comb(horizon + arm_count, arm_count)
    return min(state_count + index_size + _BLOCK_OVERHEAD_IN_STATES * block_count, 10**300)


def _iterate_tables(task: Bandit, horizon: int, gamma: float) -> Iterator[CountTable]:
    """Yield `gamma` times the expected discounted wins, with 0, 1, ... trials remaining."""
    win_probabilities = tabulate_win_probabilities(task.beta_priors, horizon)
    table = CountTable(_list_compositions(horizon, task.arms))
    yield table
    for total_pull_count in reversed(range(1, horizon)):
        next_blocks = table.blocks
        table = CountTable(_list_compositions(total_pull_count, task.arms))
        trial = task.horizon - (horizon - total_pull_count)
        for pull_counts, block in table.blocks.items():
            q_values = []
            for arm, pull_count in enumerate(pull_counts):
                next_key = (*pull_counts[:arm], pull_count + 1, *pull_counts[arm + 1 :])
                win_probability = win_probabilities[arm][pull_count]
                q_values.append(compute_pull_values(next_blocks[next_key], arm, win_probability))
            if task.has_offers:
                block[...] = _average_offers(task, q_values, trial, pull_counts)
            else:
                np.maximum(q_values[0], reduce(np.maximum, q_values[1:]), out=block)
        if gamma != 1:
            table.values *= gamma
        yield table


def _average_offers(
    task: Bandit, q_values: list[Floats], trial: int, pull_counts: PullCounts
) -> Floats:
    """Return a block's values before the offer of `trial` is drawn, given each arm's Q."""
    stacked_values = np.stack(q_values, axis=-1)
    if trial >= task.forced_trials:
        return compute_best_offered_values(task, stacked_values)
    if task.has_subsets:
        return np.asarray(stacked_values.mean(axis=-1))
    # The initial forced trials come in rounds, so the next arm is one of the least pulled.
    return np.asarray(stacked_values[..., np.equal(pull_counts, min(pull_counts))].mean(axis=-1))


@lru_cache(4)
def _get_cached_tables(task: Bandit, horizon: int, gamma: float) -> list[CountTable]:
    return list(_iterate_tables(task, horizon, gamma))


def _list_compositions(total_pull_count: int, arm_count: int) -> list[PullCounts]:
    """Return all pull counts that sum to `total_pull_count`, by the stars-and-bars method."""
    slot_count = total_pull_count + arm_count - 1
    bar_positions = np.array(list(combinations(range(slot_count), arm_count - 1)))
    pull_counts = np.diff(bar_positions, prepend=-1, append=slot_count) - 1
    return list(map(tuple, pull_counts.tolist()))


def _make_exact_solver(task: Bandit, gamma: float) -> Solver:
    if task.payoff != "bernoulli":
        raise StateSpaceTooLargeError("normal payoffs have no exact solver; set method=auto")
    if task.offer_sets and task.has_subsets:
        raise StateSpaceTooLargeError("offer_sets has no exact solver; set method=auto")
    return BanditSolver(task, gamma)


def _make_solver(task: Bandit, settings: SolverSettings) -> Solver:
    solver = _select_solver(task, settings)
    if task.win_probabilities:
        return DesignSolver(solver, "those of a player who assumes priors, not win_probabilities")
    return DesignSolver(solver) if task.has_offers else solver


def _select_solver(task: Bandit, settings: SolverSettings) -> Solver:
    if settings.method == "spline":
        raise YokedError("splines do not suit a stationary bandit; set method=auto")
    gamma = settings.get_gamma(default=1.0)
    try:
        return _make_exact_solver(task, gamma)
    except StateSpaceTooLargeError:
        if settings.method == "exact":
            raise
    if task.payoff == "bernoulli":
        return BernoulliIndexSolver(task, gamma)
    return NormalIndexSolver(task, gamma)


SOLVER_SPEC = SolverSpec(_make_solver, setting_names={"gamma", "method"})
