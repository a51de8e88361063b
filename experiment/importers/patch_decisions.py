"""Reading a patch table with one row per harvest or per decision, in chronological order."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.data.grouping import Groups
from yoked.data.importing.choices import (
    FALSE_LABELS,
    TRUE_LABELS,
    normalize_label,
    read_normalized_labels,
)
from yoked.data.importing.columns import is_name_match
from yoked.data.importing.trials import RENUMBER_HINT
from yoked.data.schema import MISS, UNIT_COLUMNS
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.patch_columns import read_delays, read_patch_types
from yoked.experiment.importers.patch_layouts import LEAVE_LABELS, STAY_LABELS, find_episode_starts
from yoked.experiment.importers.report import format_topic
from yoked.experiment.task import Bools, Floats, Ints
from yoked.experiment.tasks.patch import LEAVE, STAY, Patch

STAY_FLAG_PATTERN = "(choose|chose|is|did)?stay(ed)?(choice|decision)?|(choose|chose|is)harvest"
LEAVE_FLAG_PATTERN = "(choose|chose|is|did)?(leave|exit|switch)(choice|decision|patch)?|leftpatch"

_EPISODE_KEYS = [*UNIT_COLUMNS, "episode"]
_MIN_HARVEST_FRACTION = 0.1
"""A harvest that is expected to pay this fraction of the reward scale cannot round to 0."""
_MAX_SCALE_RATIO = 2


def read_decision_rows(context: ImportContext, task: Patch) -> pd.DataFrame:
    """Return one record per decision. A table of harvests gets a decision to leave each patch."""
    mapping = context.mapping
    _reject_unused_travel_times(context)
    _map_patch_numbers(context, task)
    rewards = _read_optional_numbers(context, "reward")
    type_labels = context.options.choices
    if mapping.get_column("choice"):
        choice_labels = _find_choice_labels(context, rewards)
        if choice_labels == context.options.choices:
            type_labels = ()
        actions: Ints = context.read_choices(task.actions, choice_labels).actions
        is_patch_start = _find_starts_after_leaving(context, actions)
    else:
        is_patch_start = _find_starts_from_numbers(context)
        actions = _infer_actions(context, task, rewards, is_patch_start)

    patches = Groups(pd.DataFrame({"patch": is_patch_start.cumsum()}), ["patch"])
    episodes = context.identifiers.episodes
    trials = context.identifiers.labels.assign(
        trial=episodes.count_cumulatively(is_patch_start, episodes.compute_order()) - 1,
        step=patches.compute_positions(patches.compute_order()),
    )
    is_stay = actions == STAY
    harvest_counts = patches.count_cumulatively(is_stay, patches.compute_order()) - is_stay
    _validate_actions(context, task, actions, rewards, harvest_counts)
    patch_types = read_patch_types(context, task, type_labels)[patches.first_rows]
    task_columns = {
        "action": actions,
        "reward": np.where(is_stay, rewards, 0.0),
        "patch_kind": patches.broadcast(patch_types),
        "harvests": harvest_counts,
        "expected": _read_optional_numbers(context, "expected"),
        "delay": read_delays(context, task, patches.group_indices),
    }
    records = context.build_records(trials, task_columns, retained_keys=["patch", "step", "trial"])
    records["is_added"] = False
    if not mapping.get_column("choice"):
        records = _append_leaves(records)
    records = _complete_rewards(context, task, records)
    records["task_time"] = _compute_task_times(task, records)
    # The last patch of a block was not left if the time ran out in it.
    is_last = ~records.duplicated(_EPISODE_KEYS, keep="last")
    is_timeout = is_last & records["is_added"] & (records["task_time"] >= task.block_seconds)
    context.notes[format_topic("layout", context.condition)] = (
        "one row per decision"
        if mapping.get_column("choice")
        else f"one row per harvest; {(records['is_added'] & ~is_timeout).sum()} leaves were added"
    )
    return records[~is_timeout].drop(columns="is_added").reset_index(drop=True)


def _read_optional_numbers(context: ImportContext, key: str) -> Floats:
    column = context.mapping.get_column(key)
    return context.table.read_numbers(column) if column else np.full(len(context.table), np.nan)


def _reject_unused_travel_times(context: ImportContext) -> None:
    if context.is_specified("delay") or context.mapping.get_column("delay"):
        return
    for column in context.mapping.find_unmapped_columns("travel(time|duration|delay|seconds)"):
        if len(set(read_normalized_labels(context.table, column)) - {"", "0"}) > 1:
            raise YokedError(
                f"column {column!r} of {context.table.source_name} has several travel times; pass "
                f"--column condition={column} with --set CONDITION:travel_ticks= if they differ "
                f"by block, --column delay={column} if by patch, or else --column delay=none"
            )


def _map_patch_numbers(context: ImportContext, task: Patch) -> None:
    """With a single patch type, a column called `patch` holds the patches' numbers."""
    mapping = context.mapping
    column = mapping.get_column("kind")
    is_available = not mapping.get_column("patch") and not context.is_specified("patch")
    if is_available and column and len(task.start_reward) == 1 and is_name_match(column, "patch"):
        mapping.columns_by_key["patch"] = mapping.columns_by_key.pop("kind")


def _find_choice_labels(context: ImportContext, rewards: Floats) -> Sequence[str]:
    """Return the labels of staying and of leaving."""
    column = context.mapping.require_column("choice")
    choices = read_normalized_labels(context.choice_table, column)
    values = {str(value) for value in np.unique(choices)}
    values -= {"", *map(normalize_label, context.options.misses)}
    # `choices` can also list the patch types.
    provided_labels = context.options.choices
    is_listed = values <= set(map(normalize_label, provided_labels))
    if provided_labels and (is_listed or not context.mapping.get_column("kind")):
        return provided_labels

    label_sets: tuple[Sequence[str], Sequence[str]] = (STAY_LABELS, LEAVE_LABELS)
    if values <= {*TRUE_LABELS, *FALSE_LABELS}:
        if is_name_match(column, STAY_FLAG_PATTERN):
            label_sets = (TRUE_LABELS, FALSE_LABELS)
        elif is_name_match(column, LEAVE_FLAG_PATTERN):
            label_sets = (FALSE_LABELS, TRUE_LABELS)
    if any(values.intersection(labels) for labels in label_sets):
        return [min(values.intersection(labels), default=labels[0]) for labels in label_sets]
    rewarded_values = values.intersection(choices[rewards > 0])
    if len(values) == 2 and len(rewarded_values) == 1:
        return [*rewarded_values, *(values - rewarded_values)]
    raise YokedError(
        f"column {column!r} of {context.table.source_name} holds {format_list(sorted(values), 8)}; "
        "list the codes for staying and for leaving, in that order, in `choices`",
        parameter="choices",
    )


def _find_number_changes(context: ImportContext, column: str) -> Bools:
    """Return the rows whose patch number differs from the previous one in their episode."""
    table = context.table
    is_continuation = ~find_episode_starts(context)
    if table.has_numbers(column):
        changes = pd.Series(table.read_numbers(column)).ffill().diff().to_numpy()
        reason = (
            "is below the previous patch's number; name the blocks with --column episode=, or "
            "pass --column patch=none"
        )
        table.raise_if_invalid(is_continuation & (changes < 0), column, reason)
        if not context.options.renumber:
            reason = f"skips some patches; {RENUMBER_HINT}"
            table.raise_if_invalid(is_continuation & (changes > 1), column, reason, "renumber")
    labels = pd.Series(read_normalized_labels(table, column)).replace("", None).ffill()
    return np.asarray(is_continuation & (labels != labels.shift()))


def _find_starts_after_leaving(context: ImportContext, actions: Ints) -> Bools:
    is_leave = actions == LEAVE
    is_patch_start = find_episode_starts(context) | np.r_[False, is_leave[:-1]]
    if column := context.mapping.get_column("patch"):
        # A row that leaves may already have the next patch's number.
        is_unexplained = _find_number_changes(context, column) & ~is_patch_start & ~is_leave
        reason = (
            "is a new patch, but no decision to leave precedes it; name the blocks with --column "
            "episode=, or pass --column choice=none if each row is a harvest"
        )
        context.table.raise_if_invalid(is_unexplained, column, reason)
    return np.asarray(is_patch_start)


def _find_starts_from_numbers(context: ImportContext) -> Bools:
    """Return the first row of each patch, from the patch numbers or else the harvest numbers."""
    table = context.table
    is_patch_start = find_episode_starts(context)
    patch_column = context.mapping.get_column("patch")
    step_column = context.mapping.get_column("step")
    if patch_column:
        is_patch_start |= _find_number_changes(context, patch_column)
    if not step_column:
        hint = ", which numbers the patches, or use --column step= or choice=, or time= per patch"
        context.mapping.require_column("patch", hint)
        if is_patch_start.all() and not context.is_specified("step"):
            hint = " in seconds, or --column harvests=, as each row is another patch"
            context.mapping.require_column("time", hint)
        return is_patch_start

    numbers = table.read_numbers(step_column)
    first_number = min(np.nanmin(numbers, initial=np.inf), 1)
    if not patch_column:
        is_patch_start |= numbers == first_number
    expected_numbers = np.where(is_patch_start, first_number, np.r_[np.nan, numbers[:-1]] + 1)
    is_unnumbered_end = np.isnan(numbers) & np.r_[is_patch_start[1:], True]
    reason = (
        f"does not count its patch's harvests; pass --column choice={step_column} if it holds "
        "decisions, or else --column step=none"
    )
    table.raise_if_invalid((numbers != expected_numbers) & ~is_unnumbered_end, step_column, reason)
    return is_patch_start


def _infer_actions(
    context: ImportContext, task: Patch, rewards: Floats, is_patch_start: Bools
) -> Ints:
    """A row without a harvest is the decision to leave if it ends its patch, or else a miss."""
    if not context.mapping.get_column("reward"):
        return np.full(len(rewards), STAY)
    previous_rewards = pd.Series(rewards).where(rewards > 0).ffill().shift().to_numpy()
    _, reward_width = task.reward_scale
    is_depleted = task.compute_reward_after(previous_rewards) < _MIN_HARVEST_FRACTION * reward_width
    is_patch_end = np.r_[is_patch_start[1:], True]
    is_zero = rewards == 0
    # If all patches that were left end in a 0, so do those that were nearly depleted.
    is_left = is_patch_end & ~np.r_[find_episode_starts(context)[1:], True]
    is_zero_leave = is_patch_end & is_zero & is_zero[is_left].all() & (is_zero & ~is_depleted).any()
    is_empty = np.isnan(rewards) | is_zero_leave | (is_zero & (is_patch_start | ~is_depleted))
    return np.select([~is_empty, is_patch_end], [STAY, LEAVE], MISS)


def _validate_actions(
    context: ImportContext, task: Patch, actions: Ints, rewards: Floats, harvest_counts: Ints
) -> None:
    table = context.table
    reward_column = context.mapping.get_column("reward")
    if reward_column:
        reason = "is not a reward, though the decision is to stay"
        table.raise_if_invalid((actions == STAY) & ~(rewards >= 0), reward_column, reason)
        reason = (
            "is a reward for leaving; check --choices, or pass --column expected= if this is the "
            "reward on offer, or --column choice=none if each row is a harvest"
        )
        table.raise_if_invalid((actions == LEAVE) & (rewards > 0), reward_column, reason)
    elif task.depletion == "random":
        hint = ", which random depletion needs, or the reward on offer with --column expected="
        mapping = context.mapping
        expected_column = mapping.get_column("expected") or mapping.require_column("reward", hint)
        reason = "is not a reward, which random depletion needs in each row"
        is_unknown = table.find_blanks(expected_column) & (actions == STAY)
        table.raise_if_invalid(is_unknown, expected_column, reason)
    column = context.mapping.get_column("choice") or reward_column
    if column and task.first_forced:
        reason = "leaves a patch before its first harvest; pass --set first_forced=false"
        table.raise_if_invalid((actions == LEAVE) & (harvest_counts == 0), column, reason)


def _append_leaves(records: pd.DataFrame) -> pd.DataFrame:
    """Add a decision to leave, marked in `is_added`, to each patch that does not end with one."""
    is_patch_end = ~records.duplicated([*_EPISODE_KEYS, "trial"], keep="last")
    last_rows = records[is_patch_end & (records["action"] != LEAVE)]
    leaves = last_rows.assign(
        step=last_rows["step"] + 1,
        harvests=last_rows["harvests"] + 1,
        action=LEAVE,
        reward=0.0,
        expected=np.nan,
        response_time=np.nan,
        is_added=True,
    )
    return pd.concat([records, leaves]).sort_index(kind="stable").reset_index(drop=True)


def _complete_rewards(context: ImportContext, task: Patch, records: pd.DataFrame) -> pd.DataFrame:
    """Fill in `expected` from the previous harvest, and absent rewards from `expected`."""
    is_stay = records["action"] == STAY
    first_harvests = task.mean_first_harvests[records["patch_kind"]]
    if not context.mapping.get_column("reward"):
        mean_rewards = task.compute_reward_after(first_harvests, records["harvests"].to_numpy())
        rewards = records["expected"].fillna(pd.Series(mean_rewards))
        records = records.assign(reward=rewards.where(is_stay, 0.0))
        context.notes["harvests"] = "the file has no rewards, so each pays its expected reward"

    is_first_harvest = is_stay & (records["harvests"] == 0)
    scale_ratio = (records["reward"] / first_harvests)[is_first_harvest].median()
    if scale_ratio > _MAX_SCALE_RATIO or scale_ratio < 1 / _MAX_SCALE_RATIO:
        raise YokedError(
            f"the first harvests in {context.table.source_name} are about "
            f"{records['reward'][is_first_harvest].median():g}, but the task's are "
            f"{format_list(f'{mean:g}' for mean in task.mean_first_harvests)}; "
            "correct --set start_reward="
        )
    patch_indices = (records["step"] == 0).cumsum()
    latest_harvests = records["reward"].where(is_stay).groupby(patch_indices).ffill()
    previous_harvests = latest_harvests.groupby(patch_indices).shift().to_numpy()
    expected_rewards = np.where(
        records["harvests"] == 0, first_harvests, task.compute_reward_after(previous_harvests)
    )
    return records.assign(expected=records["expected"].fillna(pd.Series(expected_rewards)))


def _compute_task_times(task: Patch, records: pd.DataFrame) -> Floats:
    """Return the seconds from the start of its episode to each decision, shape (row_count,)."""
    is_leave = records["action"].to_numpy() == LEAVE
    tick_counts = pd.Series(task.count_ticks(records["delay"].to_numpy(), is_leave))
    end_ticks = tick_counts.groupby(Groups(records, _EPISODE_KEYS).group_indices).cumsum()
    return np.asarray((end_ticks - tick_counts) * task.tick_seconds).round(9)
