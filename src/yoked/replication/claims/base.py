"""The types for claims about optimal behaviour, and functions that their checks share."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from yoked.agents.solvers.base import ActionValues
from yoked.agents.solvers.curves import Curves
from yoked.agents.solvers.descriptions.registry import build_description
from yoked.experiment.task import Ints
from yoked.modeling.report.wording import format_number

# The indices of the last axis of outcome counts.
WIN = 0
LOSS = 1


class Claim(NamedTuple):
    source: str
    """The figure or section of the paper."""
    text: str
    findings: dict[str, bool | np.bool_]
    """Maps the description of each measurement to whether it confirms the claim."""

    @property
    def verdict(self) -> str:
        if all(self.findings.values()):
            return "holds"
        if any(self.findings.values()):
            return "holds in part"
        return "does not hold"


class Section(NamedTuple):
    """The claims and the figure of one task."""

    title: str
    claims: list[Claim]
    panels: list[Curves]


def accumulate_counts(arm_count: int, pulls: list[tuple[int, int]]) -> Ints:
    """Return the outcome counts before each pull and after the last.

    Parameters
    ----------
    pulls
        Pairs of an arm and `WIN` or `LOSS`.

    Returns
    -------
    ndarray, shape (len(pulls) + 1, arm_count, 2)
    """
    counts = np.zeros((len(pulls) + 1, arm_count, 2), np.int64)
    for trial, (arm, outcome) in enumerate(pulls, 1):
        counts[trial:, arm, outcome] += 1
    return counts


def compute_bernoulli_values(task_name: str, counts: ArrayLike, **settings: Any) -> ActionValues:
    """Return the optimal values at outcome `counts`, shape (state_count, arm_count, 2)."""
    counts = np.array(counts)
    state = {"counts": counts, "trial": counts.sum(axis=(1, 2))}
    return build_description(task_name, settings).solver.compute_values(state)


def format_numbers(values: Iterable[Any]) -> str:
    return ", ".join(format_number(float(value)) for value in values)


def is_increasing(values: ArrayLike) -> bool:
    """Return whether `values` strictly increase along their last axis."""
    return bool((np.diff(values) > 0).all())
