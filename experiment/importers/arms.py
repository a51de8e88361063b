"""The importer for any bandit task, from a table with one row per trial."""

from collections.abc import Collection
from typing import ClassVar

import numpy as np

from yoked.core.errors import YokedError
from yoked.data.importing.choices import ChoiceCoding
from yoked.data.importing.columns import RESPONSE_PATTERNS, ColumnPatterns
from yoked.data.importing.response_times import read_raw_times
from yoked.data.schema import MISS
from yoked.experiment.importers.arm_designs import (
    has_column_per_side,
    read_arm_choices,
    read_arm_columns,
    read_design,
    read_positions,
)
from yoked.experiment.importers.base import Importer, TaskRecords
from yoked.experiment.importers.blocks import BlockPolicy, map_block_column
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.design_columns import map_design_columns
from yoked.experiment.importers.forced_trials import FORCED_PATTERNS
from yoked.experiment.importers.offered_options import count_arms, read_option_labels
from yoked.experiment.importers.processes import assign_processes
from yoked.experiment.importers.rewards import RewardParts, map_loss_column, read_reward_parts
from yoked.experiment.loop import flatten_columns
from yoked.experiment.task import Arrays, Bools, Floats, Ints
from yoked.experiment.tasks.arms import Arms

_TOLERANCE_DIVISOR = 95
"""A reward may differ from the chosen payoff by the width of the reward scale divided by this."""


class ArmsImporter(Importer):
    """Reads choices and rewards, and optionally the design and each arm's payoff and mean."""

    column_patterns: ClassVar[ColumnPatterns] = {
        **RESPONSE_PATTERNS,
        "reward": ("reward|outcome", "payoff|points|feedback"),
        "loss": (),
        "payoffs": (),
        "means": (),
        "forced": FORCED_PATTERNS,
        "offered": (),
        "position": (),
        "pair": (),
        "safe": (),
    }
    multi_column_keys: ClassVar[Collection[str]] = ("reward", "payoffs", "means", "offered", "safe")
    block_policy: ClassVar[BlockPolicy] = BlockPolicy.USUALLY_BREAKS

    def prepare_context(self, context: ImportContext) -> ImportContext:
        context = map_block_column(context, self.block_policy)
        return map_loss_column(map_design_columns(context))

    def read_records(self, context: ImportContext) -> TaskRecords:
        trials = context.read_trials()
        task = _build_task(context, trial_count=int(trials["trial"].max()) + 1)
        reward_parts = read_reward_parts(context)
        choices = read_arm_choices(context, task.arms, _find_answered_rows(context, reward_parts))
        is_answered = choices.actions != MISS
        payoffs = read_arm_columns(context, "payoffs", task.arms)
        if reward_parts:
            task = self.adapt_task(context, task, reward_parts.total[is_answered])
        elif payoffs is not None:
            task = self.adapt_task(context, task, payoffs[~np.isnan(payoffs)])

        if payoffs is not None:
            task.check_scale(payoffs, context.table.source_name)
        rewards = _read_rewards(context, task, choices.actions, payoffs, reward_parts)
        task_columns: Arrays = {
            "action": choices.actions,
            "reward": np.where(is_answered, rewards, 0.0),
        }
        if payoffs is not None:
            task_columns["payoff"] = payoffs
        if (means := self.read_means(context, task)) is not None:
            task_columns["mean"] = means
        task, design = read_design(context, task, trials["trial"].to_numpy(), choices, task_columns)
        part_columns = reward_parts.split_gains_and_losses() if reward_parts else {}
        task_columns |= design | part_columns | read_positions(context, choices)
        task_columns |= self.read_shown(context, task, choices.coding)

        retained_keys = ["offered", "pair", "safe"]
        if reward_parts and len(reward_parts.values_by_column) > 1 and not part_columns:
            retained_keys += ["reward", "loss"]
        records = context.build_records(
            trials, flatten_columns(task_columns), retained_keys=retained_keys
        )
        # A trial that the file omits is a miss, and takes the design of the next trial.
        for name in flatten_columns(design):
            records[name] = records[name].bfill()
        for name in part_columns:
            records[name] = records[name].where(records["action"] != MISS, 0.0)

        if not task.process_settings:
            return TaskRecords(task, records)
        assignment = assign_processes(records, task, context.settings, context.condition)
        return TaskRecords(task, records.assign(settings=assignment.settings), assignment.notes)

    def adapt_task(self, context: ImportContext, task: Arms, rewards: Floats) -> Arms:
        """Return the task that suits the answered trials' `rewards`, keeping provided settings."""
        return task

    def read_means(self, context: ImportContext, task: Arms) -> Floats | None:
        """Return the mean payoffs, shape (row_count, arm_count), or None if they are not mapped."""
        return read_arm_columns(context, "means", task.arms)

    def read_shown(self, context: ImportContext, task: Arms, coding: ChoiceCoding) -> Arrays:
        """Return further entries of `Task.shown` for each row, given the choices' `coding`."""
        return {}


def _build_task(context: ImportContext, trial_count: int) -> Arms:
    """Build the task from the user's settings, by default with the file's trial and arm counts."""
    task_type = context.task_type
    assert issubclass(task_type, Arms)
    inferred_settings = {task_type.length_setting: trial_count}
    if arm_count := _infer_arm_count(context):
        inferred_settings["arms"] = arm_count
    default_settings = {
        name: value for name, value in inferred_settings.items() if name in task_type.model_fields
    }
    task = task_type.parse(default_settings | context.settings)
    if trial_count > task.trial_count:
        raise YokedError(
            f"{context.table.source_name} has episodes of {trial_count} trials, not "
            f"{task.trial_count}; split them with --column episode=, or leave out "
            f"--set {task_type.length_setting}"
        )
    return task


def _infer_arm_count(context: ImportContext) -> int:
    """Return the number of arms that the columns or `choices` imply, or 0 if they imply none."""
    columns_by_key = context.mapping.columns_by_key
    arm_columns = columns_by_key.get("payoffs") or columns_by_key.get("means") or []
    labels = read_option_labels(context)
    if labels is None:
        return len(arm_columns or context.options.choices)
    option_count = count_arms(context, labels)
    if not arm_columns or has_column_per_side(arm_columns, labels, option_count):
        return option_count
    return len(arm_columns)


def _find_answered_rows(context: ImportContext, reward_parts: RewardParts | None) -> Bools | None:
    """Return the rows with a nonzero reward, or without a reward column, response time."""
    if reward_parts:
        return np.abs(reward_parts.total) > 0
    if time_column := context.mapping.get_column("rt"):
        return np.abs(read_raw_times(context.table, time_column)) > 0
    return None


def _read_rewards(
    context: ImportContext,
    task: Arms,
    actions: Ints,
    payoffs: Floats | None,
    reward_parts: RewardParts | None,
) -> Floats:
    """Return the file's rewards, or else the chosen payoffs. If both exist, they must agree.

    Parameters
    ----------
    actions : ndarray, shape (row_count,)
    payoffs : ndarray, shape (row_count, arm_count), or None

    Returns
    -------
    ndarray, shape (row_count,)
        Undefined for misses.
    """
    table = context.table
    is_answered = actions != MISS
    chosen_payoffs = np.full(len(actions), np.nan)
    if payoffs is not None:
        chosen_payoffs = task.round_payoffs(payoffs[np.arange(len(actions)), actions])
        if not reward_parts:
            choice_column = context.mapping.require_column("choice")
            is_missing = is_answered & np.isnan(chosen_payoffs)
            table.raise_if_invalid(is_missing, choice_column, "has no payoff")
            return chosen_payoffs

    hint = ", or all arms' payoffs with --column payoffs=A,B,C,D"
    column = context.mapping.require_column("reward", hint)
    assert reward_parts
    rewards = reward_parts.total
    table.raise_if_invalid(
        is_answered & np.isnan(rewards), column, "is not a reward, though the trial has a choice"
    )
    task.check_scale(rewards[is_answered], table.source_name)
    tolerance = task.reward_scale[1] / _TOLERANCE_DIVISOR
    table.raise_if_invalid(
        is_answered & (np.abs(task.round_payoffs(rewards) - chosen_payoffs) > tolerance),
        column,
        "is not the chosen arm's payoff; check --choices and the order of --column payoffs",
    )
    return rewards
