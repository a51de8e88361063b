"""The importer for reversal learning."""

from typing import ClassVar

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.importing.choices import ChoiceCoding, decode_choices
from yoked.data.importing.columns import ColumnPatterns
from yoked.data.schema import MISS, UNIT_COLUMNS
from yoked.experiment.importers.arms import ArmsImporter
from yoked.experiment.importers.base import TaskRecords
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.report import format_topic
from yoked.experiment.loop import flatten_columns
from yoked.experiment.task import Arrays, Floats
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.reversal import Reversal

_BEST_ARM_COLUMN = "best_arm"
_PROCESS_SETTINGS = ("chance", "hazard")


class ReversalImporter(ArmsImporter):
    """Also reads the column `best`, which names the best arm with the labels of the choices."""

    column_patterns: ClassVar[ColumnPatterns] = {
        **ArmsImporter.column_patterns,
        "best": ("(best|good)(arm|option)?",),
    }

    def adapt_task(self, context: ImportContext, task: Arms, rewards: Floats) -> Arms:
        """Take `win` and `loss` from a file with two distinct rewards, such as 1 and -1."""
        distinct_rewards = np.unique(rewards).tolist()
        if len(distinct_rewards) != 2 or context.settings.keys() & {"win", "loss"}:
            return task
        loss, win = distinct_rewards
        return task.with_overrides(loss=loss, win=win)

    def read_means(self, context: ImportContext, task: Arms) -> Floats | None:
        assert isinstance(task, Reversal)
        probabilities = super().read_means(context, task)
        if probabilities is None:
            return None
        columns = context.mapping.columns_by_key["means"]
        for column, values in zip(columns, probabilities.T, strict=True):
            is_invalid = (values < 0) | (values > 1)
            context.table.raise_if_invalid(is_invalid, column, "is not a probability from 0 to 1")
        return task.compute_means(probabilities)

    def read_shown(self, context: ImportContext, task: Arms, coding: ChoiceCoding) -> Arrays:
        column = context.mapping.get_column("best")
        if not column:
            return {}
        best_arms = decode_choices(context.table, column, task.arms, coding.labels).actions
        return {_BEST_ARM_COLUMN: np.where(best_arms == MISS, np.nan, best_arms)}

    def read_records(self, context: ImportContext) -> TaskRecords:
        result = super().read_records(context)
        task = result.task
        records = result.records
        assert isinstance(task, Reversal)
        unset_names = [name for name in _PROCESS_SETTINGS if name not in context.settings]
        origin = "by default; give the study's with --set, or its best arms with --column best="
        if context.mapping.get_column("best"):
            estimates = _estimate_process(context, records, task)
            task = task.with_overrides(**{name: estimates[name] for name in unset_names})
            records = _add_means(records, task)
            origin = "estimated from the best arms"
        notes = dict(result.notes)
        if unset_names:
            values = " ".join(f"{name}={getattr(task, name):g}" for name in unset_names)
            notes[format_topic("reversals", context.condition)] = f"{values}, {origin}"
        return TaskRecords(task, records, notes)


def _estimate_process(
    context: ImportContext, records: pd.DataFrame, task: Reversal
) -> dict[str, float]:
    """Return `chance` and `hazard` as observed frequencies, or the task's if there are no data."""
    best_arms = records[_BEST_ARM_COLUMN]
    is_known = best_arms.notna() & (records["action"] != MISS)
    is_expected_outcome = (records["action"] == best_arms) == (records["reward"] == task.win)
    chance = is_expected_outcome[is_known].mean() if is_known.any() else task.chance
    if chance < 0.5:
        raise YokedError(
            f"the arm in column {context.mapping.get_column('best')!r} wins less often than the "
            "others; --column best= must name the best arm with the labels of the choices",
            parameter="columns",
        )
    changes = records.groupby([*UNIT_COLUMNS, "episode"])[_BEST_ARM_COLUMN].diff().dropna()
    hazard = (changes != 0).mean() if len(changes) else task.hazard
    return {"chance": float(f"{chance:.3g}"), "hazard": float(f"{hazard:.3g}")}


def _add_means(records: pd.DataFrame, task: Reversal) -> pd.DataFrame:
    """Add the means that the best arms imply, unless the file has its own."""
    if "mean_0" in records:
        return records
    best_arms = records[_BEST_ARM_COLUMN].to_numpy()
    means = task.compute_means(task.compute_win_probabilities(best_arms))
    means[np.isnan(best_arms)] = np.nan
    return records.assign(**flatten_columns({"mean": means}))
