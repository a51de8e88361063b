"""Computing the curves and the differences of measures that a `TaskAnalysis` declares."""

import pandas as pd

from yoked.data.schema import UNIT_COLUMNS
from yoked.experiment.replay import group_by_task
from yoked.modeling.analysis.groups import add_cell_labels
from yoked.modeling.analysis.tasks.base import TaskAnalysis

_PLAYER_COLUMNS = [*UNIT_COLUMNS, "individual"]
_CURVE_COLUMNS = ["curve", "group", "x", "mean", "se", "individuals"]


def compute_curves(analysis: TaskAnalysis, records: pd.DataFrame, trial_count: int) -> pd.DataFrame:
    """Return each curve's mean and standard error over individuals, by group and `x`.

    Parameters
    ----------
    records
        Records that include their measures.
    trial_count
        Only this many trials of each episode are used.
    """
    tables = []
    for curve in analysis.curves:
        for task, _, task_records in group_by_task(records):
            samples = curve.compute_samples(task, task_records)
            labels = task_records[[*_PLAYER_COLUMNS, "trial"]].take(samples.row_indices)
            table = labels.assign(curve=curve.name, x=samples.x, value=samples.values)
            tables.append(table[table["value"].notna() & (table["trial"] < trial_count)])
    if all(table.empty for table in tables):
        return pd.DataFrame(columns=_CURVE_COLUMNS)
    players = pd.concat(tables).groupby([*_PLAYER_COLUMNS, "curve", "x"])["value"].mean()
    individuals = players.groupby(["group", "condition", "individual", "curve", "x"]).mean()
    cells = add_cell_labels(individuals.reset_index()).groupby(["curve", "label", "x"])["value"]
    curves = cells.agg(mean="mean", se="sem", individuals="size").reset_index()
    return curves.rename(columns={"label": "group"})


def add_differences(analysis: TaskAnalysis, values: pd.DataFrame) -> pd.DataFrame:
    """Prepend the task's differences to `values`, which has one row per player and measure."""
    indexed_values = values.set_index(["measure", *_PLAYER_COLUMNS])["value"]
    tables = []
    for name, (minuend, subtrahend) in analysis.differences.items():
        differences = indexed_values.xs(minuend) - indexed_values.xs(subtrahend)
        tables.append(differences.reset_index(name="value").assign(measure=name, model=""))
    return pd.concat([*tables, values], ignore_index=True)
