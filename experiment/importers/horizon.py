"""The importer for the horizon task, from a table with one row per choice.

Each game is first read as an episode with its own trials, and then becomes a trial with steps.
"""

from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.data.importing.columns import RESPONSE_PATTERNS, ColumnPatterns
from yoked.data.importing.identifiers import read_labels
from yoked.data.schema import MISS, UNIT_COLUMNS
from yoked.experiment.importers.arm_designs import read_arm_columns
from yoked.experiment.importers.base import Importer, TaskRecords
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.forced_trials import FORCED_PATTERNS, read_forced_trials
from yoked.experiment.loop import flatten_columns
from yoked.experiment.task import Arrays, Bools, Floats, Ints
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.offers import make_offer_entries

_MEAN_PATTERN = "(expectedreward|mean|mu)[0-9]"
_GAME_LABEL_COLUMN = "episode and game"


class HorizonImporter(Importer):
    column_patterns: ClassVar[ColumnPatterns] = {
        **RESPONSE_PATTERNS,
        "game": ("game(n(o|r|um|umber)|id)?", "task"),
        "reward": ("reward|outcome", "payoff|points|feedback"),
        "forced": FORCED_PATTERNS,
        "horizon": ("horizon", "gamelength"),
        "means": (),
    }
    multi_column_keys: ClassVar[Collection[str]] = ("means",)

    def prepare_context(self, context: ImportContext) -> ImportContext:
        """Map `episode` to the games, which are numbered within any episodes of the file."""
        mapping = context.mapping
        mean_columns = sorted(mapping.find_unmapped_columns(_MEAN_PATTERN))
        if len(mean_columns) == 2 and not context.is_specified("means"):
            context = context.remap({"means": ",".join(mean_columns)})
        episode_column = mapping.get_column("episode")
        if episode_column and not mapping.get_column("game"):
            return context
        game_column = mapping.require_column("game")
        if episode_column in (None, game_column):
            return context.remap({"episode": game_column, "game": game_column})
        episodes, games = (
            np.asarray(read_labels(context.table, column), str)
            for column in (str(episode_column), game_column)
        )
        return context.remap(
            {"episode": _GAME_LABEL_COLUMN}, {_GAME_LABEL_COLUMN: episodes + "/" + games}
        )

    def read_records(self, context: ImportContext) -> TaskRecords:
        trials = context.read_trials()
        games = context.identifiers.episodes
        steps = trials["trial"].to_numpy()
        rewards = context.table.read_numbers(context.mapping.require_column("reward"))
        actions = context.read_choices(2, context.options.choices, np.abs(rewards) > 0).actions

        forced_count = _read_forced_count(context, steps, actions)
        horizons = _read_horizons(context, trials, forced_count)
        task = _build_task(context, trials, horizons, actions, forced_count)
        _validate_rewards(context, task, rewards, actions != MISS)

        task_columns: Arrays = {
            "action": actions,
            "reward": np.where(actions == MISS, 0.0, rewards),
            "horizon": games.broadcast(horizons),
        }
        notes = {}
        if (means := read_arm_columns(context, "means", task.arms)) is not None:
            task_columns["mean"] = means
            notes = _describe_unexpected_means(task, means)
        shown_names = list(flatten_columns(task.example_observation.shown))
        records = context.build_records(trials, flatten_columns(task_columns), shown_names)
        records = _append_final_misses(records, forced_count)
        records = records.assign(episode=0, trial=records["episode"], step=records["trial"])
        return TaskRecords(task, records.assign(**_compute_shown(records, task)), notes)


def _read_forced_count(context: ImportContext, steps: Ints, actions: Ints) -> int:
    """Return the number of forced choices per game, from the file or else from the settings."""
    column = context.mapping.get_column("forced")
    if not column:
        return Horizon.parse(context.settings).forced_count
    is_forced = read_forced_trials(context, actions)
    forced_rates = np.bincount(steps, is_forced) / np.bincount(steps).clip(1)
    forced_count = int(np.count_nonzero(forced_rates > 0.5))
    reason = f"contradicts the horizon task, whose games start with {forced_count} forced choices"
    is_contradicted = (is_forced != (steps < forced_count)) & (actions != MISS)
    context.table.raise_if_invalid(is_contradicted, column, reason)
    return forced_count


def _read_horizons(context: ImportContext, trials: pd.DataFrame, forced_count: int) -> Ints:
    """Return the number of free choices of each game, shape (game_count,)."""
    games = context.identifiers.episodes
    steps = trials["trial"].to_numpy()
    free_counts = games.reduce(np.maximum, steps) + 1 - forced_count
    column = context.mapping.get_column("horizon")
    if not column:
        return _infer_horizons(trials.take(games.first_rows), free_counts)

    reason = "is not a number of choices; --column horizon=none counts each game's rows instead"
    if not context.table.has_numbers(column):
        context.table.raise_if_invalid(np.ones(len(steps), bool), column, reason)
    values = context.table.read_integers(column, reason)
    game_values = values[games.first_rows]
    reason = "differs from the first row of its game"
    context.table.raise_if_invalid(values != games.broadcast(game_values), column, reason)
    # The column holds either the length of the game or its number of free choices.
    length_match_count = np.count_nonzero(game_values == free_counts + forced_count)
    is_length = length_match_count > np.count_nonzero(game_values == free_counts)
    horizons = game_values - forced_count * is_length
    context.table.raise_if_invalid(
        (horizons < free_counts.clip(1))[games.group_indices],
        column,
        f"is too short for its game, which starts with {forced_count} forced choices; "
        "--column horizon=none counts each game's rows instead",
    )
    return horizons


def _infer_horizons(game_labels: pd.DataFrame, free_counts: Ints) -> Ints:
    """Return `free_counts`, raised to the next usual horizon in a session's last game."""
    last_indices = game_labels.groupby(UNIT_COLUMNS)["episode"].transform("max")
    is_last = (game_labels["episode"] == last_indices).to_numpy()
    horizons = free_counts.clip(1)
    usual_horizons = np.unique([*horizons[~is_last], horizons.max()])
    return np.asarray(usual_horizons[usual_horizons.searchsorted(horizons)])


def _build_task(
    context: ImportContext, trials: pd.DataFrame, horizons: Ints, actions: Ints, forced_count: int
) -> Horizon:
    """Build the task from the user's settings, by default with the file's design."""
    game_count = int(trials["episode"].max()) + 1
    distinct_horizons = np.unique(horizons).tolist()
    settings: dict[str, Any] = {"games": game_count, "horizons": distinct_horizons}
    if forced_count != Horizon().forced_count:
        is_forced_first_arm = (trials["trial"].to_numpy() < forced_count) & (actions == 0)
        counts = np.bincount(context.identifiers.episodes.group_indices, is_forced_first_arm)
        first_counts = np.unique(counts.astype(int)).tolist()
        settings["forced_counts"] = [(count, forced_count - count) for count in first_counts]
    task = context.task_type.parse(settings | context.settings)
    assert isinstance(task, Horizon)
    contradictions = {
        "games": task.games < game_count,
        "horizons": not set(distinct_horizons) <= set(task.horizons),
        "forced_counts": task.forced_count != forced_count,
    }
    for name, is_contradicted in contradictions.items():
        if is_contradicted:
            raise YokedError(
                f"{context.table.source_name} has up to {game_count} games per player, with "
                f"{forced_count} forced choices and horizons of {format_list(distinct_horizons)}, "
                f"which contradicts the setting {name}; leave it out",
                parameter="settings",
            )
    return task


def _validate_rewards(
    context: ImportContext, task: Horizon, rewards: Floats, is_answered: Bools
) -> None:
    column = context.mapping.require_column("reward")
    reason = "is not a reward, though the trial has a choice"
    context.table.raise_if_invalid(is_answered & np.isnan(rewards), column, reason)
    task.check_scale(rewards[is_answered], context.table.source_name)


def _describe_unexpected_means(task: Horizon, means: Floats) -> dict[str, str]:
    """Return a note if any pair of `means`, shape (row_count, 2), is impossible in `task`."""
    pairs = np.unique(means[~np.isnan(means).any(axis=1)], axis=0)
    is_expected = np.isclose(pairs[:, None], task.mean_pairs).all(axis=2).any(axis=1)
    if is_expected.all():
        return {}
    first_mean, second_mean = pairs[~is_expected][0]
    return {
        "means": f"{first_mean:g} and {second_mean:g} do not follow from the settings base_means "
        "and differences, which optimal values assume"
    }


def _append_final_misses(records: pd.DataFrame, forced_count: int) -> pd.DataFrame:
    """Add a miss for each absent choice at the end of a game, except in a session's last game."""
    game_columns = [*UNIT_COLUMNS, "episode"]
    records["horizon"] = records.groupby(game_columns)["horizon"].transform("max").astype(np.int64)
    absent_counts = forced_count + records["horizon"] - 1 - records["trial"]
    is_last_game = records["episode"] == records.groupby(UNIT_COLUMNS)["episode"].transform("max")
    is_incomplete = ~records.duplicated(game_columns, keep="last") & ~is_last_game
    if not absent_counts[is_incomplete].any():
        return records
    source_rows = records.index[is_incomplete].repeat(absent_counts[is_incomplete])
    misses = records.loc[source_rows, [*game_columns, "individual", "trial", "horizon"]]
    misses["trial"] += misses.groupby(level=0).cumcount().to_numpy() + 1
    combined_records = pd.concat([records, misses.assign(action=MISS, reward=0.0)])
    return combined_records.sort_index(kind="stable").reset_index(drop=True)


def _compute_shown(records: pd.DataFrame, task: Horizon) -> Arrays:
    """Return the columns of the offers, and of each arm's totals before each choice."""
    actions = records["action"].to_numpy()
    is_chosen = actions[:, None] == np.arange(task.arms)
    # The arm of a missed forced choice is unknown, and is stored as 0.
    is_forced_arm = actions.clip(0)[:, None] == np.arange(task.arms)
    offered = is_forced_arm | (records[["step"]].to_numpy() >= task.forced_count)
    shown = make_offer_entries(offered)
    game_indices = (records["step"].to_numpy() == 0).cumsum()
    increments = {
        "play_count": is_chosen.astype(np.int64),
        "payoff_sum": is_chosen * records[["reward"]].to_numpy(),
    }
    for name, values in increments.items():
        totals = pd.DataFrame(values).groupby(game_indices).cumsum()
        shown[name] = totals.groupby(game_indices).shift(fill_value=0).to_numpy()
    return flatten_columns(shown)
