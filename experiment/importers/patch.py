"""The importer for the patch task, from one row per patch, per harvest or per decision."""

from typing import ClassVar

from yoked.data.importing.columns import RESPONSE_PATTERNS, ColumnPatterns
from yoked.experiment.importers.base import Importer, TaskRecords
from yoked.experiment.importers.blocks import BlockPolicy, map_block_column, map_condition_runs
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.patch_columns import estimate_patch_shares, fit_block_seconds
from yoked.experiment.importers.patch_decisions import (
    LEAVE_FLAG_PATTERN,
    STAY_FLAG_PATTERN,
    read_decision_rows,
)
from yoked.experiment.importers.patch_layouts import has_row_per_patch, map_patch_layout
from yoked.experiment.importers.patch_visits import read_patch_rows
from yoked.experiment.tasks.patch import Patch

_NUMBER_SUFFIX = "(number|num|nr|no|index|idx)"


class PatchImporter(Importer):
    column_patterns: ClassVar[ColumnPatterns] = {
        "trial": ("trial",),
        "kind": ("patchkind|patchtype", "patch"),
        "time": ("leavet|leavetime|leavingtime|timeinpatch|residencetime",),
        "harvests": ("n?harvests",),
        "delay": ("delay|travel|travelticks",),
        "patch": (f"(patch|tree){_NUMBER_SUFFIX}", "patchid|treeid", "patch|tree"),
        "step": (f"harvest{_NUMBER_SUFFIX}|(trial|harvest|step)(in|within)patch", "harvest|step"),
        "choice": (
            "choice|decision|action|stay(or)?leave",
            STAY_FLAG_PATTERN,
            LEAVE_FLAG_PATTERN,
            "response",
        ),
        "reward": ("reward|outcome", "payoff|points|apples"),
        "expected": ("expected(reward)?",),
        "rt": RESPONSE_PATTERNS["rt"][:1],
        "miss_if_empty": (),
    }
    has_task_per_condition: ClassVar[bool] = True

    def prepare_context(self, context: ImportContext) -> ImportContext:
        context = map_block_column(context, BlockPolicy.ALWAYS_EPISODES)
        return map_patch_layout(map_condition_runs(context))

    def read_records(self, context: ImportContext) -> TaskRecords:
        context.require_setting("start_reward")
        task = Patch.parse(context.settings)
        read_rows = read_patch_rows if has_row_per_patch(context) else read_decision_rows
        records = read_rows(context, task)
        patch_types = records["patch_kind"][records["step"] == 0].to_numpy()
        task = estimate_patch_shares(context, task, patch_types)
        return TaskRecords(fit_block_seconds(context, task, records), records)
