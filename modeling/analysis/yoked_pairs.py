"""Differences between individuals and the partners that played their schedules."""

import numpy as np
import pandas as pd

from yoked.data.schema import UNIT_COLUMNS
from yoked.modeling.analysis.bayes_factors import compute_t_bayes_factor
from yoked.modeling.analysis.estimates import Sample, estimate_mean
from yoked.modeling.analysis.groups import MIN_TESTED_INDIVIDUALS, add_cell_labels, summarize_groups

_LINK_COLUMNS = [*UNIT_COLUMNS, "yoked_group", "yoked_player"]
_PARTNER_COLUMN_NAMES = {
    "group": "partners",
    "value": "partner_value",
    "yoked_group": "group",
    "yoked_player": "player",
}
"""Relabels a partner's row with the player to whom the partner was yoked."""


def match_partners(records: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Return each individual's values, with the mean of their yoked partners in each group.

    Parameters
    ----------
    values
        One row per player, condition, model and measure.
    """
    links = records.reindex(columns=_LINK_COLUMNS).dropna().drop_duplicates().astype(str)
    valid_values = values.dropna(subset="value")
    partner_values = (
        valid_values.merge(links)
        .drop(columns=["player", "individual", "unfinished"])
        .rename(columns=_PARTNER_COLUMN_NAMES)
    )
    pairs = add_cell_labels(valid_values.merge(partner_values))
    key_columns = ["model", "measure", "label", "partners", "individual"]
    means = pairs.groupby(key_columns, sort=False)[["value", "partner_value"]].mean().reset_index()
    return means.assign(difference=means["partner_value"] - means["value"])


def compute_pair_statistics(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the mean difference within pairs, with its interval and its Bayes factor."""
    labels = pairs["partners"].astype(str) + " minus " + pairs["label"].astype(str)
    differences = pairs.assign(label=labels, value=pairs["difference"])
    samples = differences.groupby(["model", "measure", "label"], sort=False)["value"]
    bayes_factors = [_compute_bf10(sample) for _, sample in samples]
    return summarize_groups(differences).assign(bf10=bayes_factors)


def _compute_bf10(differences: Sample) -> float:
    if len(differences) < MIN_TESTED_INDIVIDUALS:
        return np.nan
    estimate = estimate_mean(differences.to_numpy())
    return compute_t_bayes_factor(estimate).bf10 if estimate.standard_error else np.nan
