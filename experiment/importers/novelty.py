"""The importer for the novelty bandit."""

from typing import ClassVar

import numpy as np

from yoked.data.importing.choices import ChoiceCoding, decode_choices
from yoked.data.importing.columns import ColumnPatterns
from yoked.experiment.importers.arms import ArmsImporter
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.task import Arrays
from yoked.experiment.tasks.arms import Arms


class NoveltyImporter(ArmsImporter):
    """Also reads the column `new`, which names the replaced arm with the labels of the choices."""

    column_patterns: ClassVar[ColumnPatterns] = {**ArmsImporter.column_patterns, "new": ()}

    def read_shown(self, context: ImportContext, task: Arms, coding: ChoiceCoding) -> Arrays:
        hint = ", which holds the option that is new on a trial, if any"
        column = context.mapping.require_column("new", hint)
        # Unless it labels an arm, 0 means that no arm is new.
        new_arms = decode_choices(
            context.table, column, task.arms, coding.labels, miss_labels=["0"]
        )
        return {"new": new_arms.actions[:, None] == np.arange(task.arms)}
