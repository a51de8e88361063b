"""Deciding whether the blocks of an imported table are episodes."""

from enum import Enum, auto

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.data.grouping import Groups
from yoked.data.importing.identifiers import read_labels
from yoked.data.schema import PLAYER_COLUMNS
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.design_columns import find_offer_columns

_NUMBER_SUFFIX = "(id|n|no|nr|num|number|idx|index|count|counter)?"
_BLOCK_PATTERNS = ("block", f"(block|blk){_NUMBER_SUFFIX}", "blocksthisn")
_GAME_PATTERN = f"game{_NUMBER_SUFFIX}"
_SECTION_PATTERN = f"(run|round|session){_NUMBER_SUFFIX}"
_LOOP_COUNTER_PATTERN = ".+thisn"
_TRIAL_ID_PATTERN = "trial(id|idx|index|count|counter)|trial(in|within)block|blocktrial"
_BEST_ARM_PATTERN = "(correct|best|better|good)(arm|option|choice|side|stim(ulus)?)?|reversals?"
_MIN_REVERSAL_COUNT = 4
"""With fewer block boundaries, the best arm can change at all of them by chance."""
_RUN_COLUMN = "run of one condition"


class BlockPolicy(Enum):
    """What a block means in a task. Blocks that restart the trial numbers are always episodes."""

    ALWAYS_EPISODES = auto()
    USUALLY_EPISODES = auto()
    """Blocks are episodes if there is no trial column. A continuing trial count is ambiguous."""
    USUALLY_BREAKS = auto()
    """Blocks are not episodes if the trial count continues. No trial column is ambiguous."""


def map_block_column(context: ImportContext, policy: BlockPolicy) -> ImportContext:
    """Map a column such as `block` to `episode` if the table supports that.

    Raises
    ------
    YokedError
        If the table does not determine whether learning continues from block to block.
    """
    mapping = context.mapping
    if context.is_specified("episode") or mapping.get_column("episode"):
        return context
    column = _find_block_column(context)
    if not column:
        if policy is BlockPolicy.USUALLY_EPISODES and not mapping.get_column("trial"):
            _reject_section_counters(context)
        return context
    is_constant = not context.varies_within_episodes(column)
    if is_constant and policy is BlockPolicy.USUALLY_BREAKS:
        return context
    if is_constant or policy is BlockPolicy.ALWAYS_EPISODES:
        return context.remap({"episode": column})

    keys = _encode_columns(context, [column]).assign(unit=context.episode_indices)
    blocks = Groups(keys, list(keys.columns))
    trial_column = mapping.get_column("trial") or _find_trial_id_column(context, column)
    if trial_column and _repeats_across_blocks(context, blocks, trial_column):
        if policy is BlockPolicy.USUALLY_BREAKS:
            context.notes["blocks"] = (
                f"each {column} is an episode, as {trial_column} restarts; if learning continues, "
                "pass --column episode=none --column trial=none"
            )
        episode_context = context.remap({"episode": column})
        if _is_trial_count(episode_context, trial_column):
            return episode_context.remap({"trial": trial_column})
        return episode_context
    if policy is BlockPolicy.USUALLY_EPISODES and _has_new_arms(context, blocks):
        return context.remap({"episode": column})

    has_reversals = _has_reversals(context, blocks)
    if trial_column and (has_reversals or policy is BlockPolicy.USUALLY_BREAKS):
        context.notes["blocks"] = (
            f"{column} does not make episodes, as {trial_column} runs on through it; "
            f"--column episode={column} restarts learning in each block"
        )
        return context
    if not trial_column and not has_reversals and policy is BlockPolicy.USUALLY_EPISODES:
        return context.remap({"episode": column})
    evidence = f"{trial_column!r} runs on through them" if trial_column else "no trial is numbered"
    raise YokedError(
        f"column {column!r} of {context.table.source_name} has several blocks per player, but "
        f"{evidence}; pass --column episode={column} if each block has new options, or "
        "--column episode=none if learning continues, as across a reversal or a break"
    )


def map_condition_runs(context: ImportContext) -> ImportContext:
    """Make an episode of each run of a player's rows in one condition, if a condition returns.

    A run of a single row shows that the conditions are interleaved, and not in blocks.
    """
    mapping = context.mapping
    column = mapping.get_column("condition")
    if not column or context.is_specified("episode") or mapping.get_column("episode"):
        return context
    players = Groups(context.identifiers.labels, PLAYER_COLUMNS).group_indices
    conditions = pd.Series(read_labels(context.table, column).codes)
    is_run_start = conditions != conditions.groupby(players).shift()
    rows = pd.DataFrame({"player": players, "condition": conditions})
    rows["run"] = is_run_start.groupby(players).cumsum()
    runs = rows.groupby(["player", "run", "condition"]).size().reset_index(name="row_count")
    complete_runs = runs[runs.duplicated("player", keep="last")]
    if not runs.duplicated(["player", "condition"]).any() or complete_runs["row_count"].min() == 1:
        return context
    context.notes["blocks"] = f"each change of {column} starts an episode"
    return context.remap({"episode": _RUN_COLUMN}, {_RUN_COLUMN: rows["run"].to_numpy()})


def _encode_columns(context: ImportContext, columns: list[str]) -> pd.DataFrame:
    """Return the dictionary codes of `columns`, under their indices as names."""
    codes = [context.table.encode_column(column).codes for column in columns]
    return pd.DataFrame({str(index): values for index, values in enumerate(codes)})


def _find_block_column(context: ImportContext) -> str | None:
    """Return a column such as `block`, or else the counter of games or of a PsychoPy loop."""
    for pattern in _BLOCK_PATTERNS:
        for column in context.mapping.find_unmapped_columns(pattern):
            if not context.table.find_blanks(column).all():
                return column
    return _find_outer_counter(context, f"{_LOOP_COUNTER_PATTERN}|{_GAME_PATTERN}")


def _reject_section_counters(context: ImportContext) -> None:
    if column := _find_outer_counter(context, _SECTION_PATTERN):
        raise YokedError(
            f"column {column!r} of {context.table.source_name} divides each player's trials, but "
            f"no trial is numbered; pass --column episode={column} if each part has new options, "
            "or --column episode=none if learning continues"
        )


def _find_outer_counter(context: ImportContext, pattern: str) -> str | None:
    """Return a column that matches `pattern` and ascends in runs of several rows."""
    for column in context.mapping.find_unmapped_columns(pattern):
        increments = _compute_increments(context, column)
        if increments.median() == 0 and increments.min() == 0 and increments.max() > 0:
            return column
    return None


def _find_trial_id_column(context: ImportContext, block_column: str) -> str | None:
    """Return a column such as `trialID`. It is no default, since it may identify a stimulus."""
    if context.is_specified("trial"):
        return None
    columns = context.mapping.find_unmapped_columns(f"{_TRIAL_ID_PATTERN}|{_LOOP_COUNTER_PATTERN}")
    for column in columns:
        if column != block_column and _compute_increments(context, column).median() > 0:
            return column
    return None


def _compute_increments(context: ImportContext, column: str) -> pd.Series[float]:
    """Return the changes of `column` within episodes, or nothing unless all cells are numbers."""
    if not context.table.has_numbers(column) or context.table.find_blanks(column).any():
        return pd.Series(np.empty(0))
    numbers = pd.Series(context.table.read_numbers(column))
    return numbers.groupby(context.episode_indices).diff().dropna()


def _is_trial_count(context: ImportContext, column: str) -> bool:
    """Return whether `column` ascends within each episode, mostly in steps of 1."""
    increments = _compute_increments(context, column)
    return bool((increments > 0).all() and increments.median() == 1)


def _repeats_across_blocks(context: ImportContext, blocks: Groups, column: str) -> bool:
    """Return whether a value of `column` occurs in two blocks of one player and condition."""
    values = _encode_columns(context, [column]).assign(unit=context.episode_indices)
    block_values = values.assign(block=blocks.group_indices).drop_duplicates()
    return bool(block_values.duplicated(list(values.columns)).any())


def _has_new_arms(context: ImportContext, blocks: Groups) -> bool:
    """Return whether the offered options or the means show that blocks have different arms."""
    if offer_columns := find_offer_columns(context):
        return not any(_repeats_across_blocks(context, blocks, name) for name in offer_columns)
    mean_columns = context.mapping.columns_by_key.get("means", [])
    if not mean_columns:
        return False
    means = np.column_stack([context.table.read_numbers(column) for column in mean_columns])
    block_means = pd.DataFrame(means).groupby(blocks.group_indices)
    if (block_means.nunique() > 1).any(axis=None):
        return False
    # A reversal permutes the means, so only other values are evidence.
    sorted_means = pd.DataFrame(np.sort(block_means.first(), axis=1))
    units = context.episode_indices[blocks.first_rows]
    return bool((sorted_means.groupby(units).nunique() > 1).any(axis=None))


def _has_reversals(context: ImportContext, blocks: Groups) -> bool:
    """Return whether a column names the best arm, which changes exactly where the block does."""
    for column in context.mapping.find_unmapped_columns(_BEST_ARM_PATTERN):
        best_arms = context.table.encode_column(column).codes
        rows = pd.DataFrame({"block": blocks.group_indices, "best_arm": best_arms})
        is_change = rows.groupby(context.episode_indices).diff().dropna() != 0
        is_aligned = is_change["block"].equals(is_change["best_arm"])
        if is_aligned and is_change["block"].sum() >= _MIN_REVERSAL_COUNT:
            return True
    return False
