"""The importers of individual task types, and registering a new one."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import yoked
from yoked.experiment.tasks import TASKS


class CoinTask(yoked.Task):
    name: ClassVar[str] = "coin"

    @property
    def actions(self):
        return 2

    def draw(self, rng, episodes):
        return {"cues": rng.integers(10, size=(episodes, 3))}

    def shown(self, world, state):
        return {"cue": yoked.now(world, state, "cues")}

    def step(self, world, state, action):
        return yoked.next_trial(state), yoked.Outcome(action, (action == 0) * 1.0, {})

    def done(self, state):
        return state["trial"] >= 3


class CoinImporter(yoked.Importer):
    column_patterns: ClassVar = {**yoked.Importer.column_patterns, "cue": ("cue",)}

    def read_records(self, context):
        trials = context.read_trials()
        task = context.task_type.parse(context.settings)
        actions = context.read_choices(task.actions, ["heads", "tails"]).actions
        task_columns = {
            "action": actions,
            "reward": np.where(actions == 0, 1.0, 0.0),
            "cue": context.table.read_numbers(context.mapping.require_column("cue")),
        }
        return yoked.TaskRecords(
            task, context.build_records(trials, task_columns), {"coin": "fair"}
        )


def test_a_new_task_needs_only_an_importer_and_its_registration(monkeypatch, capsys):
    monkeypatch.setitem(TASKS.built_in, CoinTask.name, CoinTask)
    frame = pd.DataFrame({"id": "a", "trial": [1, 3], "choice": ["heads", "tails"], "cue": [5, 7]})
    with pytest.raises(yoked.YokedError, match="coin has no importer"):
        yoked.import_records(frame, task="coin")

    yoked.register_importer(CoinTask, CoinImporter())
    records = yoked.import_records(frame, task="coin")
    assert records["action"].tolist() == [0, yoked.MISS, 1]
    assert records["cue"].tolist() == [5, 0, 7]
    report = capsys.readouterr().err
    assert "choices: heads, tails" in report
    assert "coin: fair" in report


@pytest.mark.parametrize(("choices", "new_arms"), [([1, 2, 3], [0, 1, 3]), ([0, 1, 2], ["", 0, 2])])
def test_novelty_decodes_new_arms_like_choices_and_allows_gaps(choices, new_arms):
    frame = pd.DataFrame(
        {"id": "a", "trial": [1, 2, 4], "choice": choices, "reward": 1, "replaced": new_arms}
    )
    records = yoked.import_records(frame, task="novelty", columns={"new": "replaced"})
    assert records["action"].tolist() == [0, 1, yoked.MISS, 2]
    is_new = records[["new_0", "new_1", "new_2"]].to_numpy()
    assert is_new.dtype == bool
    assert np.argwhere(is_new).tolist() == [[1, 0], [3, 2]]
