"""The measure `accuracy` of bandit tasks that have a best arm."""

import numpy as np
lazy import pandas as pd

from yoked.experiment.task import Floats
from yoked.experiment.tasks.arms import Arms


def compute_accuracy(task: Arms, records: pd.DataFrame) -> Floats:
    """Return whether each free choice was of an arm with the highest mean, shape (row_count,).

    It is NaN for a miss, for a forced choice, and where the means are not recorded.
    """
    if "mean_0" not in records:
        return np.full(len(records), np.nan)
    regrets = task.compute_regrets(records)[np.arange(len(records)), records["action"]]
    is_applicable = ~records["missed"].to_numpy() & records["mean_0"].notna().to_numpy()
    return np.where(is_applicable & ~np.isnan(regrets), regrets == 0, np.nan)
