"""Foraging by sampling, by backward induction over the offers."""

import numpy as np

from yoked.agents.solvers.base import ActionValues, Solver, SolverSettings, SolverSpec
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.sampling import REDRAW, Sampling, list_subsets


class SamplingSolver(Solver):
    """Its states are what the task shows.

    Parameters
    ----------
    curvature
        The exponent of the utility function, which is scaled to keep the largest prize's value.

    Attributes
    ----------
    pair_values : ndarray, shape (bout_type_count, pair_count)
        The value of accepting each pair of prizes.
    next_offer_values : ndarray, shape (max_offers + 1, bout_type_count)
        The expected value of the next offer, by the number of offers so far.
    """

    continue_action = REDRAW

    def __init__(self, task: Sampling, curvature: float = 1.0) -> None:
        self.task = task
        self._curvature = curvature
        pairs = task.bout_magnitudes[:, list_subsets(task.shown_prize_count, 2)]
        self.pair_values = self.compute_accept_value(pairs)
        self.next_offer_values = np.full((task.max_offers + 1, len(pairs)), -np.inf)
        for offer_count in reversed(range(task.max_offers)):
            redraw_values = task.cost + self.next_offer_values[offer_count + 1, :, None]
            offer_values = np.maximum(self.pair_values, redraw_values)
            self.next_offer_values[offer_count] = offer_values.mean(axis=1)

    def compute_accept_value(self, offer: Floats) -> Floats:
        """Return the expected value of the better gamble, before the probabilities are shown.

        `offer` holds two prizes, shape (..., 2), and the result has shape (...).
        """
        first_utility, second_utility = np.moveaxis(self._compute_utility(offer), -1, 0)
        high_utility = np.maximum(first_utility, second_utility)
        low_utility = np.minimum(first_utility, second_utility)
        probabilities = self.task.win_probability
        if probabilities is None:
            # E[max(U * high, V * low)] for independent U and V that are uniform on (0, 1).
            return np.asarray(high_utility / 2 + low_utility**2 / (6 * high_utility))
        total = sum(
            np.maximum(high_probability * high_utility, low_probability * low_utility)
            for high_probability in probabilities
            for low_probability in probabilities
        )
        return np.asarray(total / len(probabilities) ** 2)

    def _compute_utility(self, prizes: Floats) -> Floats:
        _, max_prize = self.task.reward_scale
        return np.asarray(max_prize * (prizes / max_prize) ** self._curvature)

    def compute_values(self, state: Arrays) -> ActionValues:
        zeros = np.zeros(len(state["offers"]))
        gamble_values = state["chance"] * self._compute_utility(state["offer"])
        accept_values = self.compute_accept_value(state["offer"])
        next_offer_values = self.next_offer_values[state["offers"], state["bout_kind"]]
        # The actions are to accept, to redraw, and to choose either gamble.
        iev = np.column_stack([zeros, zeros + self.task.cost, gamble_values])
        fev = np.column_stack([accept_values, next_offer_values, zeros, zeros])
        return ActionValues(iev, np.where(self.task.legal(state), fev, -np.inf))


def _make_solver(task: Sampling, settings: SolverSettings) -> Solver:
    return SamplingSolver(task)


SOLVER_SPEC = SolverSpec(_make_solver, fixed_settings={"gamma": 1})
