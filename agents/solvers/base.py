"""The interface of solvers, their settings and their results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field
lazy import pandas as pd

from yoked.agents.beliefs import Belief
from yoked.core.errors import YokedError
from yoked.core.settings import Settings
from yoked.experiment.task import Arrays, Floats, Ints, Observation

TIE_TOLERANCE = 1e-12
_BYTES_PER_GIB = 2**30
_BYTES_PER_STATE = 8
MAX_TABLE_BYTES = 2 * _BYTES_PER_GIB


class SolverSettings(Settings):
    gamma: float | None = Field(default=None, ge=0, le=1)
    """Bandits: the discount factor per trial. By default 1; for novelty 0.95, and for two
    restless arms 0.99."""
    gamma_per_tick: float = Field(default=1.0, gt=0, le=1)
    """Patch: the discount factor per tick. 1 maximises the reward rate."""
    count_cap: int = Field(default=20, ge=1)
    """Novelty: the maximum number of outcomes per option that the exact solver counts."""
    method: Literal["auto", "exact", "spline"] = "auto"
    """Bandits: auto is exact where that fits in memory, and otherwise approximate."""

    def get_gamma(self, default: float) -> float:
        return default if self.gamma is None else self.gamma


class ActionValues(NamedTuple):
    """The values of all actions. Every array has shape (state_count, action_count)."""

    iev: Floats
    """The immediate expected value: the action's own reward, including any cost."""
    fev: Floats
    """The future expected value, discounted. It is minus infinity for an illegal action."""

    @property
    def q(self) -> Floats:
        return self.iev + self.fev

    @property
    def bonus(self) -> Floats:
        """Each action's `fev`, minus that of the legal alternative with the highest `iev`."""
        is_other_action = ~np.eye(self.fev.shape[1], dtype=bool)
        # Shape (state_count, action_count, action_count); the last axis is the alternative.
        is_alternative = np.isfinite(self.fev)[:, None] & is_other_action
        best_alternatives = np.where(is_alternative, self.iev[:, None], -np.inf).argmax(axis=2)
        # The only legal action is its own alternative, so that its bonus is 0.
        is_only_action = np.isfinite(self.fev) & ~is_alternative.any(axis=2)
        best_alternatives = np.where(
            is_only_action, np.arange(len(is_other_action)), best_alternatives
        )
        with np.errstate(invalid="ignore"):
            return np.asarray(self.fev - np.take_along_axis(self.fev, best_alternatives, axis=1))


class Solver(ABC):
    """Computes action values in the states of one task. Only `compute_values` is required."""

    continue_action: int | None = None
    """In a stopping problem, the action that continues. It loses ties with the other actions."""

    @property
    def approximation(self) -> str:
        """A description of the approximation in the values; empty if they are exact."""
        return ""

    @abstractmethod
    def compute_values(self, state: Arrays) -> ActionValues:
        """Return the values of all actions in a batch of states.

        Parameters
        ----------
        state
            Arrays whose first axis has length `state_count`; see `make_solver_state`.
        """

    def compute_values_once(self, state: Arrays) -> ActionValues:
        """Like `compute_values`, but the solver need not keep its tables for further calls."""
        return self.compute_values(state)

    def find_optimal_actions(self, state: Arrays) -> Floats:
        """Return 1 for each optimal action and otherwise 0, shape (state_count, action_count)."""
        q_values = np.asfortranarray(self.compute_values(state).q)
        maximum = q_values.max(axis=1, keepdims=True)
        is_optimal = q_values >= maximum - TIE_TOLERANCE * np.maximum(np.abs(maximum), 1)
        if self.continue_action is not None:
            is_optimal[:, self.continue_action] &= is_optimal.sum(axis=1) == 1
        return np.asarray(is_optimal, float)


@dataclass(frozen=True)
class SolverSpec:
    """The registration of a task type's solver; `register_solver` describes the fields."""

    make_solver: Callable[[Any, SolverSettings], Solver]
    setting_names: Collection[str] = ()
    fixed_settings: Mapping[str, object] = field(default_factory=dict)
    compute_measures: Callable[[Any, pd.DataFrame], dict[str, Floats]] | None = None


def make_solver_state(observation: Observation, belief: Belief | None = None) -> Arrays:
    """Return the `trial`, the `step`, what the task shows, and the state of any `belief`."""
    state = {"trial": observation.trial, "step": observation.step, **observation.shown}
    return state if belief is None else state | belief.state


class StateSpaceTooLargeError(YokedError):
    """An exact solution would not fit in memory."""


def check_table_size(description: str, state_count: float, hint: str) -> None:
    """Raise `StateSpaceTooLargeError` if one float per state exceeds `MAX_TABLE_BYTES`."""
    if _BYTES_PER_STATE * state_count <= MAX_TABLE_BYTES:
        return
    state_count = min(state_count, 1e300)
    size_in_gib = _BYTES_PER_STATE * state_count / _BYTES_PER_GIB
    raise StateSpaceTooLargeError(
        f"{description} has {state_count:.3g} states, which would take {size_in_gib:.3g} GiB, over "
        f"the limit of {MAX_TABLE_BYTES // _BYTES_PER_GIB}; {hint}"
    )


def sum_geometric_series(ratio: float, term_count: Floats | Ints) -> Floats:
    """Return ``1 + ratio + ... + ratio**(term_count - 1)``, in the shape of `term_count`."""
    if ratio == 1:
        return term_count.astype(float)
    return (1 - ratio**term_count) / (1 - ratio)
