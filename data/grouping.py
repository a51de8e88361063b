"""Grouping and sorting rows whose keys mostly come in long runs, far faster than `groupby`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class Groups:
    """The rows of `frame`, grouped by the columns `keys`.

    Groups are numbered in order of first appearance. A run is a maximal sequence of consecutive
    rows of one group, and only the first row of each run is hashed.

    Attributes
    ----------
    group_indices : ndarray, shape (row_count,)
        The group of each row.
    first_rows : ndarray, shape (group_count,)
        The index of the first row of each group.
    run_starts : ndarray, shape (run_count,)
        The index of the first row of each run.
    """

    def __init__(self, frame: pd.DataFrame, keys: Sequence[str]) -> None:
        key_codes = [_encode_column(frame[key]) for key in keys]
        is_run_start = np.zeros(len(frame), bool)
        is_run_start[:1] = True
        for codes in key_codes:
            is_run_start[1:] |= codes[1:] != codes[:-1]
        self.run_starts = np.flatnonzero(is_run_start)

        run_groups = np.zeros(len(self.run_starts), np.intp)
        for codes in key_codes:
            run_codes, unique_codes = pd.factorize(codes[self.run_starts])
            run_groups, _ = pd.factorize(run_groups * len(unique_codes) + run_codes)
        run_lengths = np.diff(self.run_starts, append=len(frame))
        self.group_indices: NDArray[np.int32] = run_groups.astype(np.int32).repeat(run_lengths)
        self.first_rows: NDArray[np.intp] = self.run_starts[~pd.Index(run_groups).duplicated()]

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """The row count of each group, shape (group_count,)."""
        return np.bincount(self.group_indices)

    def broadcast(self, group_values: NDArray[np.integer]) -> NDArray[np.int32]:
        """Expand integers of shape (group_count,) to shape (row_count,)."""
        return group_values.astype(np.int32)[self.group_indices]

    def reduce(self, ufunc: np.ufunc, values: NDArray[np.int32]) -> NDArray[np.int32]:
        """Reduce `values` of shape (row_count,) to shape (group_count,).

        `ufunc` must be idempotent, such as `np.minimum` or `np.maximum`.
        """
        group_values = values[self.first_rows]
        ufunc.at(group_values, self.group_indices, values)
        return group_values

    def compute_order(self, sort_key: NDArray[np.integer] | None = None) -> NDArray[np.intp]:
        """Return the row indices, stably sorted by group and then by `sort_key`, if any."""
        if sort_key is None:
            return np.argsort(self.group_indices, kind="stable")
        return np.lexsort([sort_key, self.group_indices])

    def count_cumulatively(
        self, mask: NDArray[np.bool_], order: NDArray[np.intp]
    ) -> NDArray[np.int32]:
        """Return the inclusive cumulative sum of `mask` within each group.

        Parameters
        ----------
        mask : ndarray, shape (row_count,)
        order : ndarray, shape (row_count,)
            A result of `compute_order`, which gives the order of summation.

        Returns
        -------
        ndarray, shape (row_count,)
        """
        sorted_mask = mask[order]
        totals = sorted_mask.cumsum()
        group_starts = self.sizes.cumsum() - self.sizes
        totals_before_group = totals[group_starts] - sorted_mask[group_starts]
        counts = np.empty(len(mask), np.int32)
        counts[order] = totals - totals_before_group.repeat(self.sizes)
        return counts

    def compute_positions(self, order: NDArray[np.intp]) -> NDArray[np.int32]:
        """Return each row's zero-based position in its group, given a result of `compute_order`."""
        return self.count_cumulatively(np.ones(len(order), bool), order) - 1


def _encode_column(column: pd.Series[Any]) -> NDArray[np.integer]:
    """Return integers that are equal exactly where the values of `column` are."""
    values = column.values
    if isinstance(values, pd.Categorical):
        return values.codes
    if column.dtype == np.int32:
        return np.asarray(values)
    codes, _ = pd.factorize(column)
    return codes


class SortOrder(NamedTuple):
    order: NDArray[np.intp]
    """The row indices in sorted order, shape (row_count,)."""
    duplicates: NDArray[np.intp]
    """The indices of an earlier and a later row with equal keys, shape (pair_count, 2)."""


def compute_sort_order(keys: Sequence[NDArray[np.integer]]) -> SortOrder | None:
    """Sort rows lexicographically by `keys`, or return None if they strictly ascend already.

    Parameters
    ----------
    keys : sequence of ndarray, each of shape (row_count,)
        The most significant key first.
    """
    if _is_strictly_ascending(keys):
        return None
    # NumPy sorts integers of up to 16 bits in linear time.
    order = np.lexsort([pd.to_numeric(key, downcast="integer") for key in reversed(keys)])
    is_duplicate = np.logical_and.reduce([np.diff(key[order]) == 0 for key in keys])
    duplicates = np.column_stack([order[:-1][is_duplicate], order[1:][is_duplicate]])
    return SortOrder(order, duplicates)


def _is_strictly_ascending(keys: Sequence[NDArray[np.integer]]) -> bool:
    *leading_keys, last_key = keys
    is_ascending = last_key[1:] > last_key[:-1]
    for key in reversed(leading_keys):
        is_ascending = (key[1:] > key[:-1]) | (is_ascending & (key[1:] == key[:-1]))
    return bool(is_ascending.all())
