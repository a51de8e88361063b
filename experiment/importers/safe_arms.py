"""Reading which arms of an imported Gaussian bandit pay their mean without noise."""

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.choices import FALSE_LABELS, TRUE_LABELS, read_normalized_labels
from yoked.data.importing.identifiers import read_labels
from yoked.data.schema import MISS
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.report import format_topic
from yoked.experiment.task import Arrays, Bools

_BLOCK_TYPE_PATTERN = "cond|blocktype"


def read_safe_arms(context: ImportContext, task_columns: Arrays, arm_count: int) -> Bools:
    """Return whether each arm is safe, shape (row_count, arm_count).

    The key `safe` names either one column of flags per arm, or one column with the type of each
    episode. In the latter case, the rewards show which arms are safe in each type.
    """
    mapping = context.mapping
    default_columns = mapping.find_unmapped_columns(_BLOCK_TYPE_PATTERN)[:1]
    columns = mapping.columns_by_key.get("safe", default_columns)
    if not columns:
        mapping.require_column("safe", ", which tells the safe arms of each episode")
    for column in columns:
        if context.varies_within_episodes(column):
            raise YokedError(
                f"column {column!r} of {context.table.source_name} changes within an episode, but "
                "an arm is safe for a whole episode; name the blocks with --column episode="
            )
    if len(columns) == 1:
        return _infer_safe_arms(context, columns[0], task_columns, arm_count)
    if len(columns) != arm_count:
        raise YokedError(f"--column safe names {len(columns)} columns, for {arm_count} arms")
    return np.column_stack([_read_flags(context, column) for column in columns])


def _read_flags(context: ImportContext, column: str) -> Bools:
    labels = read_normalized_labels(context.table, column)
    is_safe = np.isin(labels, ["safe", *TRUE_LABELS])
    is_risky = np.isin(labels, ["risky", *FALSE_LABELS])
    context.table.raise_if_invalid(~is_safe & ~is_risky, column, "is not 1 (safe) or 0 (risky)")
    return is_safe


def _infer_safe_arms(
    context: ImportContext, column: str, task_columns: Arrays, arm_count: int
) -> Bools:
    """An arm is safe in a type if its rewards equal its mean, or never vary within an episode."""
    episode_types = read_labels(context.table, column)
    actions = task_columns["action"]
    rows = pd.DataFrame(
        {
            "episode_type": episode_types.codes,
            "episode": context.episode_indices,
            "action": actions,
            "reward": task_columns["reward"],
            "is_mean": False,
        }
    )
    if "mean" in task_columns:
        rows["is_mean"] = rows["reward"] == task_columns["mean"][np.arange(len(rows)), actions]
    rows = rows[actions != MISS]
    rewards = rows.groupby(["episode", "action"])["reward"]
    rows = rows.assign(
        is_repeated=rewards.transform("size") > 1, is_constant=rewards.transform("nunique") == 1
    )

    is_safe = np.zeros((len(episode_types.categories), arm_count), bool)
    for _, arm_rows in rows.groupby(["episode_type", "action"]):
        is_constant = arm_rows["is_repeated"].any() and arm_rows["is_constant"].all()
        index = (arm_rows["episode_type"].iloc[0], arm_rows["action"].iloc[0])
        is_safe[index] = is_constant or arm_rows["is_mean"].all()
    if not is_safe.any():
        raise YokedError(
            f"no arm of {context.table.source_name} pays a constant reward for any value of "
            f"{column!r}; check --column safe= and --column episode="
        )
    descriptions = [
        f"{format_list(np.flatnonzero(type_flags))} if {column}={label}"
        for label, type_flags in zip(episode_types.categories, is_safe, strict=True)
    ]
    context.notes[format_topic("safe arms", context.condition)] = "; ".join(descriptions)
    return is_safe[episode_types.codes]
