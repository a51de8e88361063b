"""The data of a line plot of a solution."""

from collections.abc import Mapping
from typing import NamedTuple

from yoked.experiment.task import Floats, Ints


class Curves(NamedTuple):
    """One panel. `lines` maps each line's label to its y values, which have the shape of `x`."""

    title: str
    x_label: str
    x: Floats | Ints
    y_label: str
    lines: Mapping[str, Floats]
