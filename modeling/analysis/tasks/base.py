"""What a task adds to the comparison report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from yoked.experiment.task import Floats, Ints


class CurveSamples(NamedTuple):
    """The decisions that a curve averages. Each field has shape (sample_count,)."""

    row_indices: Ints
    x: Ints
    values: Floats
    """NaN for a sample to omit."""


@dataclass(frozen=True, kw_only=True)
class Curve:
    """A proportion of choices as a function of an integer variable."""

    name: str
    """The label in `curves.csv`."""
    title: str
    x_label: str
    compute_samples: Callable[[Any, pd.DataFrame], CurveSamples]
    """Called as ``compute_samples(task, records)``, with records that include their measures."""
    marked_x: float | None = None
    """The position of a vertical line."""


@dataclass(frozen=True, kw_only=True)
class TaskAnalysis:
    curves: Sequence[Curve] = ()
    differences: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Further measures of each player by name: one of the task's measures minus another."""
    methods: str = ""
    """Sentences that define the task's measures and curves."""
