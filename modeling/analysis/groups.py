"""Group statistics, with the individual as the unit of analysis.

Several runs of one network, or sessions of one person, are averaged before any test.
"""

import numpy as np
import pandas as pd
from scipy import special

from yoked.modeling.inference.contrasts import format_cell_label

MIN_TESTED_INDIVIDUALS = 3
SIGNED_PARAMETERS = (
    "phi",
    "rho",
    "novelty_bonus",
    "stay_bias",
    "accept_bias",
    "thompson",
    "win_stay",
    "lose_shift",
    "information_bonus_short",
    "information_bonus_long",
)
"""The parameters that are also tested against 0."""
_SIGNED_MEASURES = ("directed_exploration", "random_exploration")


def is_signed_measure(model: str, measure: str) -> bool:
    """Return whether `measure` is tested against 0. For behaviour, `model` is empty."""
    return measure in (SIGNED_PARAMETERS if model else _SIGNED_MEASURES)


def add_cell_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with a column `label` that names each row's group and condition."""
    cells = table.groupby(["group", "condition"], sort=False)
    labels = np.array([format_cell_label(*cell) for cell in cells.size().index], object)
    return table.assign(label=labels[cells.ngroup()])


def average_by_individual(values: pd.DataFrame) -> pd.DataFrame:
    """Average each measure over the players of each individual and condition.

    Parameters
    ----------
    values
        One row per player, condition, `model` and `measure`. Rows whose `value` is NaN are ignored.
    """
    key_columns = ["model", "measure", "label", "group", "individual"]
    valid_values = add_cell_labels(values.dropna(subset="value"))
    return valid_values.groupby(key_columns, sort=False, as_index=False).agg(
        value=("value", "mean"),
        condition=("condition", "first"),
        unfinished=("unfinished", "any"),
    )


def summarize_groups(individuals: pd.DataFrame) -> pd.DataFrame:
    """Return the median of each measure and cell, and its mean with a 95% confidence interval."""
    samples = individuals.groupby(["model", "measure", "label"], sort=False)["value"]
    table = samples.agg(individuals="size", median="median", mean="mean", sem="sem").reset_index()
    margin = table.pop("sem") * special.stdtrit(table["individuals"] - 1, 0.975)
    table = table.assign(mean_low=table["mean"] - margin, mean_high=table["mean"] + margin)
    return table.rename(columns={"label": "group"})
