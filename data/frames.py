"""Concatenating DataFrames without losing their categorical dtypes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def concatenate_records(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate the rows of `frames`, with a new index.

    Columns whose categories differ stay categorical. `pandas.concat` alone would convert them to
    one string per row.
    """
    if len(frames) == 1:
        return frames[0].reset_index(drop=True)
    common_dtypes = {}
    for name in frames[0].select_dtypes("category").columns:
        dtypes = [frame[name].dtype if name in frame else None for frame in frames]
        is_categorical = all(dtype == "category" for dtype in dtypes)
        if is_categorical and any(dtype != dtypes[0] for dtype in dtypes):
            labels = np.concatenate([frame[name].unique() for frame in frames])
            common_dtypes[name] = pd.Categorical(labels).dtype
    converted_frames = [frame.copy(deep=False) for frame in frames]
    for frame in converted_frames:
        for name, dtype in common_dtypes.items():
            frame[name] = frame[name].astype(dtype)
    return pd.concat(converted_frames, ignore_index=True)
