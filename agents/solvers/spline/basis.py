"""The spline features of a state."""

import numpy as np
from scipy.interpolate import BSpline

from yoked.experiment.task import Floats

_DEGREE = 3
_GRID_SIZE = 8193


def _tabulate_splines(knot_count: int) -> Floats:
    """Return clamped B-splines on a uniform grid over [0, 1], shape (grid_size, spline_count)."""
    knots = np.pad(np.linspace(0, 1, knot_count), _DEGREE, mode="edge")
    design_matrix = BSpline.design_matrix(np.linspace(0, 1, _GRID_SIZE), knots, _DEGREE)
    return np.asarray(design_matrix.toarray(), np.float32)


_MEAN_SPLINES = _tabulate_splines(knot_count=5)
_SD_SPLINES = _tabulate_splines(knot_count=3)


def _evaluate_splines(table: Floats, points: Floats) -> Floats:
    """Return splines of shape (*points.shape, spline_count), which are constant outside [0, 1]."""
    return table.take((points * (_GRID_SIZE - 1)).astype(np.intp), axis=0, mode="clip")


class SplineBasis:
    """The basis functions, and their pairwise products, which are the features of the fit.

    Parameters
    ----------
    has_leading_mean
        Whether the basis includes splines of the leading arm's mean.
    """

    def __init__(self, arm_count: int, *, has_leading_mean: bool) -> None:
        self._arm_count = arm_count
        self._has_leading_mean = has_leading_mean
        example_basis, _ = self.compute_basis(np.zeros(arm_count), np.zeros(arm_count))
        # This selects each product of two basis functions once.
        self._is_feature = np.tri(example_basis.size, dtype=bool)

    def compute_basis(self, means: Floats, sds: Floats) -> tuple[Floats, Floats]:
        """Evaluate the basis functions.

        Parameters
        ----------
        means, sds : ndarray, shape (..., arm_count)

        Returns
        -------
        basis : ndarray, shape (..., basis_size)
        leading_means : ndarray, shape (...)
        """
        batch_shape = means.shape[:-1]
        arm_count = self._arm_count
        means = means.reshape(-1, arm_count)
        # Rotate the arms so that the leading one comes first.
        arm_order = (means.argmax(axis=1)[:, None] + np.arange(arm_count)) % arm_count
        means = np.take_along_axis(means, arm_order, axis=1)
        sds = np.take_along_axis(sds.reshape(-1, arm_count), arm_order, axis=1)

        gaps = means[:, :1] - means[:, 1:]
        gap_splines = _evaluate_splines(_MEAN_SPLINES, 4 / 3 * gaps / (gaps + 2))
        sd_splines = _evaluate_splines(_SD_SPLINES, sds)
        # The outer product of an arm's gap and SD splines, summed over the non-leading arms.
        tensor_splines = gap_splines.swapaxes(1, 2) @ sd_splines[:, 1:]
        columns = [tensor_splines.reshape(len(means), -1), sd_splines[:, 0]]
        if self._has_leading_mean:
            columns.append(_evaluate_splines(_MEAN_SPLINES, 0.5 + means[:, 0] / 4))
        return np.hstack(columns).reshape(*batch_shape, -1), means[:, 0].reshape(batch_shape)

    def compute_expected_features(
        self, means: Floats, sds: Floats, probabilities: Floats
    ) -> tuple[Floats, Floats]:
        """Average the features and the leading mean over outcomes.

        Parameters
        ----------
        means, sds : ndarray, shape (..., outcome_count, arm_count)
        probabilities : ndarray, broadcastable to (..., outcome_count)

        Returns
        -------
        features : ndarray, shape (..., feature_count)
        leading_means : ndarray, shape (...)
        """
        basis, leading_means = self.compute_basis(means, sds)
        weighted_basis = basis * probabilities[..., None].astype(np.float32)
        products = weighted_basis.swapaxes(-1, -2) @ basis
        return products[..., self._is_feature], (probabilities * leading_means).sum(axis=-1)

    def make_quadratic_form(self, coefficients: Floats) -> Floats:
        """Return `coefficients`, shape (feature_count,), as a lower triangular matrix."""
        matrix = np.zeros(self._is_feature.shape, np.float32)
        matrix[self._is_feature] = coefficients
        return matrix
