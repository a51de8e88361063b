"""Reading a bandit's choices together with its design: offers, sides, forced trials, safe arms."""

from typing import NamedTuple

import numpy as np

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.choices import ChoiceCoding
from yoked.data.importing.columns import is_name_match
from yoked.data.schema import MISS
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.forced_trials import read_forced_trials
from yoked.experiment.importers.offered_choices import read_chosen_positions
from yoked.experiment.importers.offered_options import (
    NO_ARM,
    OptionLabels,
    assign_arms,
    has_availability_flags,
    list_arm_labels,
    read_option_labels,
)
from yoked.experiment.importers.report import format_topic
from yoked.experiment.importers.safe_arms import read_safe_arms
from yoked.experiment.task import Arrays, Bools, Floats, Ints
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.designs import DesignedArms
from yoked.experiment.tasks.offers import NO_SIDE, make_offer_entries

_SIDE_COLUMN_PATTERN = ".*left.*"


class ArmChoices(NamedTuple):
    actions: Ints
    """The chosen arm, or `MISS`; shape (row_count,)."""
    coding: ChoiceCoding
    sides: Ints | None = None
    """Each arm's index in its offer, or `NO_SIDE`; shape (row_count, arm_count)."""


class RecordedDesign(NamedTuple):
    task: Arms
    shown: Arrays
    """The entries of `Task.shown` that belong to the design."""


def read_arm_choices(
    context: ImportContext, arm_count: int, is_answered: Bools | None
) -> ArmChoices:
    """Return the chosen arms, which are the options' identities if the table names the offers."""
    labels = read_option_labels(context)
    if labels is None:
        return ArmChoices(*context.read_choices(arm_count, context.options.choices, is_answered))
    arms = assign_arms(context, labels, arm_count)
    positions = read_chosen_positions(context, labels, is_answered)
    actions = np.where(positions == MISS, MISS, arms[np.arange(len(arms)), positions])
    arm_labels = list_arm_labels(context, labels, arm_count)
    context.notes[format_topic("arms", context.condition)] = (
        format_list(arm_labels) if arm_labels else "the options of each episode, in sorted order"
    )
    coding = ChoiceCoding(arm_labels or [], miss_values=[])
    return ArmChoices(actions, coding, _find_sides(arms, arm_count))


def read_arm_columns(context: ImportContext, key: str, arm_count: int) -> Floats | None:
    """Return the columns of `key`, shape (row_count, arm_count), or None if it is not mapped.

    If there is one column per side, an arm that is not on offer has NaN.
    """
    columns = context.mapping.columns_by_key.get(key)
    if not columns:
        return None
    values = np.column_stack([context.table.read_numbers(column) for column in columns])
    labels = read_option_labels(context)
    if labels is not None and has_column_per_side(columns, labels, arm_count):
        sides = _find_sides(assign_arms(context, labels, arm_count), arm_count)
        return np.where(sides == NO_SIDE, np.nan, np.take_along_axis(values, sides, axis=1))
    if len(columns) != arm_count:
        raise YokedError(f"--column {key} names {len(columns)} columns, for {arm_count} arms")
    return values


def has_column_per_side(columns: list[str], labels: OptionLabels, arm_count: int) -> bool:
    """Return whether `columns` follow the positions of `labels`, and not the arms."""
    if len(columns) != labels.shape[1]:
        return False
    return len(columns) < arm_count or is_name_match(columns[0], _SIDE_COLUMN_PATTERN)


def read_design(
    context: ImportContext, task: Arms, trials: Ints, choices: ArmChoices, task_columns: Arrays
) -> RecordedDesign:
    """Return `task` with the design that the table shows, and that design's shown entries."""
    offered = _read_offers(context, task, trials, choices)
    design: Arrays = {"offered": offered}
    if choices.sides is not None and _is_order_varied(choices.sides):
        design["side"] = _fill_empty_offers(choices.sides)
    if context.mapping.get_column("safe") or "safe" in task.example_observation.shown:
        design["safe"] = read_safe_arms(context, task_columns, task.arms)
    if isinstance(task, DesignedArms):
        task = task.with_recorded_design(design, trials, context.settings)

    shown_names = task.example_observation.shown.keys()
    if not offered.all() and "offered" not in shown_names:
        raise YokedError(
            f"{context.table.source_name} has trials in which not all arms could be chosen, but "
            f"{task.name} with these settings has none; import it as bandit or restless, or "
            "ignore them with --column forced=none and --column offered=none"
        )
    if "safe" in design and design["safe"].any() and "safe" not in shown_names:
        raise YokedError(f"{task.name} with these settings has no safe arms for --column safe=")
    if "side" in shown_names and "side" not in design:
        design["side"] = np.where(offered, offered.cumsum(axis=1) - 1, NO_SIDE)
    entries = design | make_offer_entries(offered)
    return RecordedDesign(task, {name: entries[name] for name in shown_names if name in entries})


def read_positions(context: ImportContext, choices: ArmChoices) -> Arrays:
    """Return the record column `position`, if the table gives the options from left to right."""
    is_ordered = context.mapping.get_column("offered") and not has_availability_flags(context)
    if choices.sides is None or not is_ordered:
        return {}
    positions = choices.sides[np.arange(len(choices.sides)), choices.actions]
    return {"position": np.where(choices.actions == MISS, np.nan, positions)}


def _read_offers(context: ImportContext, task: Arms, trials: Ints, choices: ArmChoices) -> Bools:
    """Return the arms that could be chosen, shape (row_count, arm_count)."""
    offered = np.ones((len(trials), task.arms), bool)
    if choices.sides is not None:
        offered = _fill_empty_offers(choices.sides) != NO_SIDE
    elif isinstance(task, DesignedArms) and task.has_subsets:
        context.mapping.require_column("offered", ", as the task offers only some arms")

    is_forced = np.zeros(len(trials), bool)
    if context.mapping.get_column("forced"):
        is_forced = read_forced_trials(context, choices.actions)
    elif isinstance(task, DesignedArms):
        if task.forced_rate and choices.sides is None:
            context.mapping.require_column("forced", ", as forced_rate is above 0")
        is_forced = trials < task.forced_trials
    # The arm of a missed forced trial is unknown, and affects no result.
    forced_arms = np.where(choices.actions == MISS, offered.argmax(axis=1), choices.actions)
    return np.where(is_forced[:, None], forced_arms[:, None] == np.arange(task.arms), offered)


def _find_sides(arms: Ints, arm_count: int) -> Ints:
    """Invert `arms`, shape (row_count, position_count), to shape (row_count, arm_count)."""
    sides = np.full((len(arms), arm_count), NO_SIDE)
    is_shown = arms != NO_ARM
    row_indices, _ = np.nonzero(is_shown)
    sides[row_indices, arms[is_shown]] = (is_shown.cumsum(axis=1) - 1)[is_shown]
    return sides


def _fill_empty_offers(sides: Ints) -> Ints:
    """Give the first offer of the table to each row without one, which can only be a miss."""
    is_empty = (sides == NO_SIDE).all(axis=1)
    return np.where(is_empty[:, None], sides[is_empty.argmin()], sides)


def _is_order_varied(sides: Ints) -> bool:
    """Return whether some offer does not show its arms in ascending order."""
    is_shown = sides != NO_SIDE
    return bool((sides != is_shown.cumsum(axis=1) - 1)[is_shown].any())
