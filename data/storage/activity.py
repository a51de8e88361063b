"""Hidden-unit activity, stored next to its records or supplied as a NumPy file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.core.errors import YokedError, format_list
from yoked.data.storage import tensors


def get_activity_path(records_path: Path) -> Path:
    return records_path.with_suffix(f".activity{tensors.SUFFIX}")


def write_activity(records_path: Path, activity: NDArray[Any]) -> None:
    """Store `activity`, shape (decision_count, unit_count), next to the file of its records."""
    tensors.write_arrays(get_activity_path(records_path), "activity", {"activity": activity}, {})


def read_activity(path: Path) -> NDArray[Any]:
    """Return the array in a file of `write_activity`, a .npy file or a single-array .npz file."""
    if path.suffix == tensors.SUFFIX:
        return tensors.read_arrays(path, "activity").arrays["activity"]
    try:
        contents = np.load(path)
        arrays = {"": contents} if isinstance(contents, np.ndarray) else dict(contents)
    except ValueError, EOFError:
        raise YokedError(f"{path} is not a .npy or .npz file of numbers") from None
    if len(arrays) != 1:
        raise YokedError(f"{path} must hold one array, not {format_list(arrays)}")
    return next(iter(arrays.values()))


def flatten_activity(activity: NDArray[Any], decision_count: int) -> NDArray[np.float64]:
    """Validate `activity`, and merge its leading axes into one.

    Parameters
    ----------
    activity : ndarray, shape (..., unit_count)
        The product of the leading axes must be `decision_count`.

    Returns
    -------
    ndarray, shape (decision_count, unit_count)
    """
    if activity.ndim < 2 or np.prod(activity.shape[:-1]) != decision_count:
        raise YokedError(
            f"the activity has the shape {activity.shape}, but its axes before the last must "
            f"hold the {decision_count:,} decisions of the records, in their order"
        )
    if activity.dtype.kind not in "fiu" or not np.isfinite(activity).all():
        raise YokedError("the activity must hold finite numbers only")
    return activity.reshape(decision_count, -1).astype(float)
