"""Grids for terms that have fitted parameters but no Stan function.

The features of such a term are computed on a grid of its parameters and interpolated linearly
between the nodes, identically here and in Stan. So the term is written once, in NumPy.
"""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from itertools import product

import numpy as np
lazy from scipy.special import ndtr

from yoked.core.errors import YokedError, format_list
from yoked.experiment.kalman import Values
from yoked.experiment.task import Floats
from yoked.modeling.models.parameters import Parameter

_AXIS_LENGTH_BY_DIMENSION_COUNT = {1: 65, 2: 25, 3: 11}
_MAX_Z_SCORE = 3.5
"""The outermost nodes are the prior's quantiles at this many standard normal deviations."""


class Grid:
    """A rectangular grid over one, two or three parameters."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.names = [parameter.name for parameter in parameters]
        if len(parameters) not in _AXIS_LENGTH_BY_DIMENSION_COUNT:
            raise YokedError(f"at most three of {format_list(self.names)} can be fitted at once")
        axis_length = _AXIS_LENGTH_BY_DIMENSION_COUNT[len(parameters)]
        self.axes = [_compute_axis(parameter, axis_length) for parameter in parameters]

    @property
    def nodes(self) -> list[dict[str, float]]:
        """The parameter values at each node. The last parameter changes fastest."""
        coordinates = product(*(axis.tolist() for axis in self.axes))
        return [dict(zip(self.names, node, strict=True)) for node in coordinates]

    def compute_weights(self, values: Mapping[str, Values]) -> Floats:
        """Return interpolation weights, which extrapolate linearly beyond the outermost nodes.

        Returns
        -------
        ndarray, shape (node_count, batch_size)
        """
        axis_weights = [
            _compute_axis_weights(axis, np.atleast_1d(values[name]))
            for name, axis in zip(self.names, self.axes, strict=True)
        ]
        return reduce(_multiply_weights, axis_weights)


@cache
def _compute_axis(parameter: Parameter, node_count: int) -> Floats:
    """Return quantiles of the prior, which are closest together where it is densest."""
    positions = np.linspace(-1, 1, node_count)
    z_scores = _MAX_Z_SCORE * (positions + positions**3) / 2
    return parameter.compute_prior_quantiles(ndtr(z_scores))


def _compute_axis_weights(axis: Floats, values: Floats) -> Floats:
    """Return the weights of the nodes of one axis, shape (len(axis), len(values))."""
    lower_indices = (np.searchsorted(axis, values) - 1).clip(0, len(axis) - 2)
    upper_weights = (values - axis[lower_indices]) / np.diff(axis)[lower_indices]
    node_indices = np.arange(len(axis))[:, None]
    is_lower_node = node_indices == lower_indices
    is_upper_node = node_indices == lower_indices + 1
    return np.asarray(is_lower_node * (1 - upper_weights) + is_upper_node * upper_weights)


def _multiply_weights(outer_weights: Floats, inner_weights: Floats) -> Floats:
    """Return the weights on the product of two grids, in which the inner index changes fastest."""
    node_count = len(outer_weights) * len(inner_weights)
    return (outer_weights[:, None] * inner_weights).reshape(node_count, -1)
