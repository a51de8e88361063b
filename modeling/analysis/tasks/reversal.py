"""Choices before and after the reversals."""

import numpy as np
import pandas as pd

from yoked.experiment.task import read_optional_entry
from yoked.experiment.tasks.reversal import Reversal
from yoked.modeling.analysis.tasks.base import Curve, CurveSamples, TaskAnalysis

_TRIALS_BEFORE = 5
_TRIALS_AFTER = 10


def _sample_reversals(task: Reversal, records: pd.DataFrame) -> CurveSamples:
    """Return whether each choice near a reversal was of the arm that this reversal made the best.

    A window ends at the neighbouring reversals. `x` is 0 in the first trial with the new best arm.
    """
    means = read_optional_entry(records, "mean", task.arms)
    known_best_arms = pd.Series(means.argmax(axis=1)).mask(np.isnan(means).any(axis=1))
    runs = records["run"].to_numpy()
    best_arms = known_best_arms.groupby(runs).ffill()
    previous_best_arms = best_arms.groupby(runs).shift()
    is_reversal = previous_best_arms.notna() & (best_arms != previous_best_arms)

    row_indices = np.arange(len(records))
    reversal_rows = pd.Series(row_indices).where(is_reversal)
    latest_reversals = reversal_rows.groupby(runs).ffill()
    next_reversals = reversal_rows.groupby(runs).shift(-1).groupby(runs).bfill()
    reference_rows = np.r_[next_reversals, latest_reversals]
    rows = np.tile(row_indices, 2)
    offsets = rows - reference_rows
    is_answered = ~records["missed"].to_numpy()[rows]
    is_included = is_answered & (offsets >= -_TRIALS_BEFORE) & (offsets < _TRIALS_AFTER)

    new_best_arms = best_arms.to_numpy()[reference_rows[is_included].astype(int)]
    is_new_best = records["action"].to_numpy()[rows[is_included]] == new_best_arms
    return CurveSamples(
        rows[is_included], offsets[is_included].astype(int), is_new_best.astype(float)
    )


ANALYSIS = TaskAnalysis(
    curves=[
        Curve(
            name="reversal",
            title="Choices of the arm that becomes the best",
            x_label="Trials since the reversal",
            compute_samples=_sample_reversals,
            marked_x=-0.5,
        )
    ],
    methods=(
        "Accuracy is the proportion of choices of the currently best arm. Staying after a win and "
        "after a loss compares consecutive answered trials. In the curve around reversals, trial 0 "
        "is the first with the new best arm, and each window ends at the neighbouring reversals. "
        "Accuracy and the curve need the arms' means in the records."
    ),
)
