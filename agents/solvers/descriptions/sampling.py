"""The description of the sampling task's solution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from yoked.agents.solvers.base import TIE_TOLERANCE
from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.base import DefaultDescription, Description, parse_settings
from yoked.agents.solvers.registry import get_solver
from yoked.agents.solvers.sampling import SamplingSolver
from yoked.core.errors import YokedError, format_list
from yoked.core.settings import Positive, Probability, Settings
from yoked.experiment.task import Arrays
from yoked.experiment.tasks.sampling import Sampling

_OFFER_ACTIONS = slice(0, 2)
_GAMBLE_ACTIONS = slice(2, 4)


class _State(Settings):
    magnitudes: tuple[Positive, ...] | None = None
    """The bout's magnitudes. By default they are evenly spaced among the task's."""
    offer: tuple[Positive, Positive] | None = None
    """The two magnitudes on offer. By default the first two."""
    offers: int = Field(default=1, ge=1)
    """The number of this offer."""
    chances: tuple[Probability, Probability] | None = None
    """The win probabilities of the two gambles, once the offer has been accepted."""


class SamplingDescription(Description):
    solver: SamplingSolver

    def __init__(self, solver: SamplingSolver) -> None:
        self.solver = solver
        self.task = solver.task

    def describe_state(self, state: Mapping[str, Any]) -> dict[str, Any]:
        request = _State.parse(state)
        task = self.task
        bout_index = self._find_bout_index(request.magnitudes)
        if request.offers > task.max_offers:
            raise YokedError(f"offers must be at most {task.max_offers}")
        magnitudes = task.bout_magnitudes[bout_index]
        solver_state: Arrays = {
            "bout_kind": np.array([bout_index]),
            "offer": np.array([request.offer or magnitudes[:2]]),
            "offers": np.array([request.offers]),
            "accepted": np.array([request.chances is not None]),
            "chance": np.array([request.chances or (0.0, 0.0)]),
        }
        action_values = self._describe_action_values(solver_state)
        actions = _GAMBLE_ACTIONS if request.chances else _OFFER_ACTIONS
        report = {name: values[actions] for name, values in action_values.items()}

        next_offer_values = self.solver.next_offer_values[:, bout_index]
        redraw_values = task.cost + next_offer_values
        pair_values = self.solver.pair_values[bout_index]
        is_accepted = pair_values >= redraw_values[1] - TIE_TOLERANCE * abs(pair_values)
        return report | {
            "magnitudes": magnitudes,
            "pair_values": pair_values,
            "q_sample_first_offer": redraw_values[1],
            "q_sample_penultimate_offer": redraw_values[-2],
            "q_sample_by_offer": redraw_values[1:],
            "n_accepted": int(is_accepted.sum()),
            "bout_value": next_offer_values[0],
        }

    def compute_curves(self) -> Curves:
        bout_index = self._find_bout_index(None)
        offer_numbers = np.arange(1.0, self.task.max_offers + 1)
        pair_values = self.solver.pair_values[bout_index]
        labels = [f"{magnitude:g}" for magnitude in self.task.bout_magnitudes[bout_index]]
        return Curves(
            title=f"Magnitudes {format_list(labels)}",
            x_label="Offer",
            x=offer_numbers,
            y_label="Q",
            lines={
                "Redraw": self.task.cost + self.solver.next_offer_values[1:, bout_index],
                "Accept the best pair": np.full_like(offer_numbers, np.max(pair_values)),
                "Accept the median pair": np.full_like(offer_numbers, np.median(pair_values)),
            },
        )

    def _find_bout_index(self, magnitudes: tuple[float, ...] | None) -> int:
        """Return the row of `Sampling.bout_magnitudes` that holds `magnitudes`, in any order."""
        task = self.task
        prize_count = task.shown_prize_count
        default_indices = np.linspace(0, len(task.magnitudes) - 1, prize_count).astype(int)
        sorted_magnitudes = np.sort(magnitudes or np.array(task.magnitudes)[default_indices])
        if len(sorted_magnitudes) == prize_count:
            is_match = (np.sort(task.bout_magnitudes) == sorted_magnitudes).all(axis=1)
            if is_match.any():
                return int(is_match.argmax())
        raise YokedError(
            f"a bout's magnitudes must be {prize_count} of {format_list(task.magnitudes)}"
        )


def build_description(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Description:
    task, solver_settings = parse_settings(Sampling, settings)
    solver = get_solver(task, solver_settings)
    if isinstance(solver, SamplingSolver):
        return SamplingDescription(solver)
    return DefaultDescription(task, solver)
