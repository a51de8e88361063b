"""Reading a bandit's rewards from one column, or as the sum of gains and losses."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from yoked.core.errors import YokedError
from yoked.data.importing.columns import is_name_match
from yoked.data.importing.numbers import BLANK_VALUES, BOOLEAN_VALUES
from yoked.data.importing.source_table import SourceTable
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.task import Floats

_GAIN_PATTERN = "(amount|points|money)?(gains?|wins?|won|gained)(amount|points)?"
_LOSS_PATTERN = "(amount|points|money)?(loss|losses|lost|punishment|penalty)(amount|points)?"
_LOSS_PART_PATTERN = ".*(loss|lost|lose|punish|penalty|cost).*"


class RewardParts(NamedTuple):
    """The signed terms of each reward. All arrays have shape (row_count,)."""

    values_by_column: dict[str, Floats]
    total: Floats
    """NaN where all parts are blank."""

    def split_gains_and_losses(self) -> dict[str, Floats]:
        """Return the record columns `gain` and `loss`, or nothing if the parts are not those."""
        parts = [np.nan_to_num(values) for values in self.values_by_column.values()]
        if len(parts) != 2:
            return {}
        for gains, losses in permutations(parts, 2):
            if (gains >= 0).all() and (losses <= 0).all():
                return {"gain": gains, "loss": losses}
        return {}


def map_loss_column(context: ImportContext) -> ImportContext:
    """Map a column such as `loss` to the key `loss`, if the rewards do not include it.

    Raises
    ------
    YokedError
        If the table does not determine whether they do.
    """
    table = context.table
    mapping = context.mapping
    reward_columns = mapping.columns_by_key.get("reward", [])
    loss_column = _find_numeric_column(context, _LOSS_PATTERN)
    is_settled = context.is_specified("loss") or len(reward_columns) > 1
    if not loss_column or is_settled or mapping.get_column("payoffs"):
        return context
    losses = np.nan_to_num(parse_rewards(table, loss_column))
    gain_column = _find_numeric_column(context, _GAIN_PATTERN)
    if not reward_columns:
        if not gain_column or _are_complementary_flags(parse_rewards(table, gain_column), losses):
            return context
        return context.remap({"reward": gain_column, "loss": loss_column})

    (reward_column,) = reward_columns
    rewards = parse_rewards(table, reward_column)
    if _are_complementary_flags(rewards, losses):
        return context
    if is_name_match(reward_column, _GAIN_PATTERN):
        return context.remap({"loss": loss_column})
    if gain_column:
        net_rewards = np.nan_to_num(parse_rewards(table, gain_column)) - np.abs(losses)
        if np.allclose(np.nan_to_num(rewards), net_rewards):
            return context.remap({"reward": gain_column, "loss": loss_column})
    if (rewards < 0).any() or not losses.any():
        return context
    raise YokedError(
        f"{table.source_name} has losses in column {loss_column!r}; pass "
        f"--column loss={loss_column} to subtract them from {reward_column!r}, or else "
        "--column loss=none"
    )


def read_reward_parts(context: ImportContext) -> RewardParts | None:
    """Return the columns of the keys `reward` and `loss`, or None if `reward` is not mapped.

    Losses are subtracted, whether the table writes them as negative or as positive numbers.
    """
    table = context.table
    columns = context.mapping.columns_by_key.get("reward", [])
    loss_columns = context.mapping.columns_by_key.get("loss", [])
    if loss_columns:
        context.mapping.require_column("reward", ", which holds the gains")
    if not columns:
        return None
    if len(columns) > 1:
        named_losses = [name for name in columns if is_name_match(name, _LOSS_PART_PATTERN)]
        loss_columns = [*named_losses, *loss_columns]

    parts = {column: parse_rewards(table, column) for column in [*columns, *loss_columns]}
    terms = []
    for column, values in parts.items():
        is_subtracted = column in loss_columns and bool((values > 0).any())
        if is_subtracted:
            reason = "is negative, but other losses are positive; give all losses one sign"
            table.raise_if_invalid(values < 0, column, reason)
            parts[column] = 0.0 - values
        terms.append(f"- {column}" if is_subtracted else f"+ {column}")
    if len(parts) > 1:
        for column in parts:
            table.require_column_in_all_files(column)
        context.notes["reward"] = " ".join(terms).removeprefix("+ ")
    stacked_parts = np.array(list(parts.values()))
    total = np.where(np.isnan(stacked_parts).all(axis=0), np.nan, np.nansum(stacked_parts, axis=0))
    return RewardParts(parts, total)


def parse_rewards(table: SourceTable, column: str) -> Floats:
    """Return the numbers in `column`, or 1 and 0 if it holds TRUE and FALSE."""
    if not table.has_numbers(column):
        codes, values = table.encode_column(column)
        lowercase_values = values.str.lower()
        if lowercase_values.isin([*BOOLEAN_VALUES, *BLANK_VALUES]).all():
            return np.asarray(lowercase_values.map(BOOLEAN_VALUES), np.float64)[codes]
    return table.read_numbers(column)


def _find_numeric_column(context: ImportContext, pattern: str) -> str | None:
    """Return a column that has any number, so that one invalid cell is reported and hides none."""
    for column in context.mapping.find_unmapped_columns(pattern):
        if context.table.encode_column(column).values.str.fullmatch(r"[-−+.,0-9]*[0-9]").any():
            return column
    return None


def _are_complementary_flags(rewards: Floats, losses: Floats) -> bool:
    """Return whether `losses` only marks, with 1, rows that did not win."""
    is_loss = losses == 1
    is_win = rewards > 0
    is_flag = np.isin(losses, (0, 1)).all() and is_loss.any()
    # The remaining rows of such a table are misses, which are rare.
    return bool(is_flag and not (is_loss & is_win).any() and np.mean(is_loss | is_win) > 0.9)
