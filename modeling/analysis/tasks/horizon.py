"""The signatures of directed and random exploration, by horizon."""

from functools import partial

import numpy as np
import pandas as pd

from yoked.experiment.tasks.horizon import Horizon
from yoked.modeling.analysis.measures import get_measure
from yoked.modeling.analysis.tasks.base import Curve, CurveSamples, TaskAnalysis


def _sample_signature(signature: str, task: Horizon, records: pd.DataFrame) -> CurveSamples:
    short_values = get_measure(records, f"{signature}_short")
    values = short_values.fillna(get_measure(records, f"{signature}_long"))
    return CurveSamples(
        np.arange(len(records)), records["horizon"].to_numpy(int), values.to_numpy()
    )


def _sample_accuracy(task: Horizon, records: pd.DataFrame) -> CurveSamples:
    rows = np.flatnonzero(records["horizon"] == max(task.horizons))
    choice_numbers = records["step"].to_numpy(int) - task.forced_count + 1
    return CurveSamples(
        rows, choice_numbers[rows], get_measure(records, "accuracy").to_numpy()[rows]
    )


ANALYSIS = TaskAnalysis(
    curves=[
        Curve(
            name="high_information",
            title="High-information choices",
            x_label="Horizon",
            compute_samples=partial(_sample_signature, "high_information"),
        ),
        Curve(
            name="low_mean",
            title="Low-mean choices",
            x_label="Horizon",
            compute_samples=partial(_sample_signature, "low_mean"),
        ),
        Curve(
            name="accuracy",
            title="Choices of the better arm",
            x_label="Free choice in the longest games",
            compute_samples=_sample_accuracy,
        ),
    ],
    differences={
        "directed_exploration": ("high_information_long", "high_information_short"),
        "random_exploration": ("low_mean_long", "low_mean_short"),
    },
    methods=(
        "A trial is one game. High-information and low-mean choices are proportions of first free "
        "choices: of the arm that was played less, in games with unequal information, and of the "
        "arm with the lower observed mean, in games with equal information and no tie. Directed "
        "and random exploration are their increases from the short to the long horizon. Accuracy "
        "is the proportion of free choices of the arm with the higher true mean, and switches are "
        "counted within games."
    ),
)
