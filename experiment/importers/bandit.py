"""The importers for the stationary and the restless bandit."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.experiment.importers.arm_designs import read_arm_columns
from yoked.experiment.importers.arms import ArmsImporter
from yoked.experiment.importers.blocks import BlockPolicy
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.importers.report import format_topic
from yoked.experiment.task import Floats
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.restless import Restless

_SCALE_SETTINGS = {"win", "loss", "center", "low", "high", "mean_sd", "noise_sd"}
_RESTLESS_SETTING_NAMES = {"horizon": "trials", "mean_sd": "start_sd"}
"""The name in `Restless` of each setting of `Bandit` that has another."""
_MIN_BINARY_REWARD_COUNT = 5
_MIN_DRIFT_FRACTION = 0.25
"""Means that change in fewer trials than this mark reversals or blocks, and do not drift."""


class RestlessImporter(ArmsImporter):
    """Infers the payoff distribution, and reads the means of Bernoulli arms as probabilities."""

    def adapt_task(self, context: ImportContext, task: Arms, rewards: Floats) -> Arms:
        assert isinstance(task, Bandit | Restless)
        settings = context.settings
        rewards = rewards[~np.isnan(rewards)]
        if _SCALE_SETTINGS.isdisjoint(settings):
            scale_settings = _infer_scale_settings(context, task, rewards)
            if scale_settings:
                task = task.parse(task.model_dump(exclude_unset=True) | scale_settings | settings)
        if isinstance(task, Restless) and task.payoff == "bernoulli" and "drift_sd" not in settings:
            steps = _read_mean_steps(context, task)
            if steps is not None and 0 < (drift_sd := np.sqrt(np.mean(steps**2))) <= 1:
                task = task.with_overrides(drift_sd=_round_estimate(drift_sd))
        return task

    def read_means(self, context: ImportContext, task: Arms) -> Floats | None:
        assert isinstance(task, Bandit | Restless)
        means = super().read_means(context, task)
        if means is None or task.payoff != "bernoulli":
            return means
        for column in context.mapping.columns_by_key["means"]:
            probabilities = context.table.read_numbers(column)
            is_invalid = (probabilities < 0) | (probabilities > 1)
            context.table.raise_if_invalid(is_invalid, column, "is not a probability from 0 to 1")
        return task.loss + (task.win - task.loss) * means


class BanditImporter(RestlessImporter):
    """Reads blocks as episodes, and imports arms whose means drift as a restless bandit."""

    block_policy: ClassVar[BlockPolicy] = BlockPolicy.USUALLY_EPISODES

    def adapt_task(self, context: ImportContext, task: Arms, rewards: Floats) -> Arms:
        assert isinstance(task, Bandit)
        steps = _read_mean_steps(context, task)
        # A subclass may have rules under which the means change.
        if type(task) is not Bandit or steps is None or not steps.any():
            return super().adapt_task(context, task, rewards)

        columns = format_list(context.mapping.columns_by_key["means"])
        cause = f"the means in {context.table.source_name} ({columns}) change within an episode"
        if np.mean(steps != 0) < _MIN_DRIFT_FRACTION:
            raise YokedError(
                f"{cause}, but a bandit's are fixed; name blocks with new arms with --column "
                "episode=, or import it with --task reversal or --task restless"
            )
        settings = {"payoff": task.payoff, "arms": task.arms, "trials": task.horizon}
        for name, value in context.settings.items():
            settings[_RESTLESS_SETTING_NAMES.get(name, name)] = value
        if not settings.keys() <= Restless.model_fields.keys():
            raise YokedError(f"{cause}; import it with --task restless and that task's settings")
        context.notes[format_topic("drift", context.condition)] = (
            f"{columns} change from trial to trial, so the task is restless"
        )
        return super().adapt_task(context, Restless.parse(settings), rewards)


def _read_mean_steps(context: ImportContext, task: Arms) -> Floats | None:
    """Return all changes between consecutive known means of an arm, or None if there are none."""
    means = read_arm_columns(context, "means", task.arms)
    if means is None:
        return None
    episodes = context.identifiers.episodes
    order = episodes.compute_order(context.read_trials()["trial"].to_numpy())
    episode_indices = episodes.group_indices[order]
    ordered_means = pd.DataFrame(means[order])
    previous_means = ordered_means.groupby(episode_indices).ffill().groupby(episode_indices).shift()
    steps = (ordered_means - previous_means).to_numpy()
    steps = steps[~np.isnan(steps)]
    return steps if len(steps) else None


def _infer_scale_settings(
    context: ImportContext, task: Bandit | Restless, rewards: Floats
) -> dict[str, Any]:
    """Return the settings for rewards of 0 and 1, or for sums of gains and losses."""
    values = np.unique(rewards).tolist()
    payoff = context.settings.get("payoff")
    columns_by_key = context.mapping.columns_by_key
    is_sum = len(columns_by_key.get("reward", [])) > 1 or "loss" in columns_by_key
    if len(values) == 2 and payoff != "gaussian":
        loss, win = values
        is_binary = values == [0, 1] and len(rewards) >= _MIN_BINARY_REWARD_COUNT
        if is_sum or (is_binary and task.payoff != "bernoulli"):
            return {"payoff": "bernoulli", "loss": loss, "win": win}
    if not is_sum or len(values) < 2 or payoff == "bernoulli":
        return {}
    standard_deviation = float(rewards.std())
    settings = {
        "payoff": "gaussian",
        "center": _round_estimate(rewards.mean()),
        "noise_sd": _round_estimate(standard_deviation),
    }
    if isinstance(task, Bandit):
        return settings | {"mean_sd": _round_estimate(standard_deviation / 2)}
    drift_sd = _round_estimate(standard_deviation / 10)
    return settings | {"drift_sd": drift_sd, "low": values[0], "high": values[-1]}


def _round_estimate(value: float | np.floating) -> float:
    return float(f"{value:.3g}")
