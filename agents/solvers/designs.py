"""What the solvers of `bandit` and `restless` share for forced trials and offered subsets."""

import math

import numpy as np

from yoked.agents.solvers.base import ActionValues, Solver
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.designs import DesignedArms
from yoked.experiment.tasks.offers import encode_offer_sets


class DesignSolver(Solver):
    """Makes the arms that are not on offer illegal, and declares any simplification of the task.

    Parameters
    ----------
    caveat
        How the task that `solver` solves differs from the requested one; empty if it does not.
    """

    def __init__(self, solver: Solver, caveat: str = "") -> None:
        self._solver = solver
        self._caveat = caveat

    @property
    def approximation(self) -> str:
        return ", and ".join(filter(None, [self._solver.approximation, self._caveat]))

    def compute_values(self, state: Arrays) -> ActionValues:
        return _mask_values(self._solver.compute_values(state), state)

    def compute_values_once(self, state: Arrays) -> ActionValues:
        return _mask_values(self._solver.compute_values_once(state), state)


def _mask_values(values: ActionValues, state: Arrays) -> ActionValues:
    if "offered" not in state:
        return values
    return values._replace(fev=np.where(state["offered"], values.fev, -np.inf))


def _compute_rank_probabilities(task: DesignedArms) -> Floats:
    """Return the probability that the best arm of a random offer has each rank among all arms.

    Returns
    -------
    ndarray, shape (arm_count,)
        From the worst arm to the best, for trials after the initial `forced_trials`.
    """
    size = task.max_offer_size
    offer_counts = np.array([float(math.comb(rank, size - 1)) for rank in range(task.arms)])
    free_probabilities = offer_counts / offer_counts.sum()
    return np.asarray((1 - task.forced_rate) * free_probabilities + task.forced_rate / task.arms)


def compute_choice_rates(task: DesignedArms) -> Floats:
    """Return the fraction of later trials that offer each arm freely, shape (arm_count,)."""
    offer_rates = np.full(task.arms, task.max_offer_size / task.arms)
    if task.offer_sets:
        offer_rates = encode_offer_sets(task.offer_sets, task.arms).mean(axis=0)
    return (1 - task.forced_rate) * offer_rates


def compute_best_offered_values(task: DesignedArms, values: Floats) -> Floats:
    """Return the expected maximum of `values`, shape (..., arm_count), over a random offer.

    A forced trial counts as an offer of one arm. The result has shape (...).
    """
    if not task.offer_sets:
        return np.asarray(np.sort(values, axis=-1) @ _compute_rank_probabilities(task))
    set_values = [values[..., offer_set] for offer_set in task.offer_sets]
    free_values = np.mean([offer.max(axis=-1) for offer in set_values], axis=0)
    forced_values = np.mean([offer.mean(axis=-1) for offer in set_values], axis=0)
    return np.asarray((1 - task.forced_rate) * free_values + task.forced_rate * forced_values)
