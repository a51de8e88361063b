"""Posterior predictive checks: a player's measures against simulations from their posterior."""

from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from yoked.data.schema import MISS
from yoked.experiment.randomness import derive_seed
from yoked.experiment.task import Floats, Ints, Task
from yoked.experiment.tasks.arms import Arms
from yoked.modeling.analysis.groups import add_cell_labels
from yoked.modeling.analysis.measures import (
    add_measures,
    compute_action_regrets,
    get_measure,
    summarize_players,
)
from yoked.modeling.analysis.replicas import simulate_replicas
from yoked.modeling.inference.results import Fit
from yoked.modeling.models.choices import split_choices_by_player
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model

_NON_MEASURE_COLUMNS = ["player", "episodes", "decisions", "missed"]


class PredictiveCheckJob(NamedTuple):
    fit: Fit
    records: pd.DataFrame
    """The records of the fit's player."""
    simulation_count: int
    seed: int


def run_predictive_check(job: PredictiveCheckJob) -> list[dict[str, Any]]:
    """Return the rows of `checks.csv` for one fit: one per type of check and measure."""
    fit = job.fit
    records = add_measures(job.records)
    ((_, choices),) = split_choices_by_player(records)
    model = fit.rebuild_model(choices.task)
    seed = _derive_check_seed(job.seed, fit)
    rng = np.random.default_rng(seed)
    posterior_draws = np.concatenate(fit.draws)
    draws = posterior_draws[rng.integers(len(posterior_draws), size=job.simulation_count)]
    evaluator = LikelihoodEvaluator(model, choices)
    simulations_by_check = {
        "one step ahead": _simulate_one_step_ahead(evaluator, records, draws, rng),
        "free-running": _simulate_free_running(model, records, draws, seed),
    }
    observed_measures = summarize_players(records, ["player"]).iloc[0]
    return [
        {
            **fit.player_key.to_columns(),
            "model": fit.model,
            "check": check_name,
            "measure": measure,
            **_compare_with_simulations(observed_measures[measure], values[~np.isnan(values)]),
            "converged": fit.is_converged,
            "unfinished": fit.is_unfinished,
        }
        for check_name, simulated_measures in simulations_by_check.items()
        for measure, values in simulated_measures.items()
        if pd.notna(observed_measures[measure]) and not np.isnan(values).all()
    ]


def summarize_checks(checks: pd.DataFrame) -> pd.DataFrame:
    """Average the rows from `run_predictive_check` over the players of each group and condition."""
    table = add_cell_labels(checks).assign(
        inside_90=checks["p_above"].between(0.05, 0.95), unconverged=~checks["converged"]
    )
    cells = table.groupby(["model", "check", "measure", "label"], sort=False)
    means = cells[["observed", "predicted", "inside_90"]].mean()
    summary = means.assign(players=cells.size(), unconverged=cells["unconverged"].sum())
    return summary.reset_index().rename(columns={"label": "group"})


def _compare_with_simulations(observed_value: float, simulated_values: Floats) -> dict[str, float]:
    lower_bound, upper_bound = np.quantile(simulated_values, [0.05, 0.95])
    is_tie = np.isclose(simulated_values, observed_value)
    return {
        "observed": observed_value,
        "predicted": simulated_values.mean(),
        "q05": lower_bound,
        "q95": upper_bound,
        "p_above": np.where(is_tie, 0.5, simulated_values > observed_value).mean(),
    }


def _simulate_one_step_ahead(
    evaluator: LikelihoodEvaluator, records: pd.DataFrame, draws: Floats, rng: np.random.Generator
) -> dict[str, Floats]:
    """Simulate each decision from the recorded history, and return the measures of each draw.

    Parameters
    ----------
    draws : ndarray, shape (simulation_count, parameter_count)
    """
    choices = evaluator.choices
    is_included = ~(records["missed"] | records["is_forced"]).to_numpy()
    # With Gumbel noise, the argmax of the log probabilities is a sample from the policy.
    action_blocks = [
        (log_policy + rng.gumbel(size=log_policy.shape)).argmax(axis=1)
        for _, _, log_policy in evaluator.iterate_blocks(draws)
    ]
    actions = np.vstack(action_blocks)[is_included]

    measures = {}
    has_previous_action = get_measure(records, "switch_rate").notna().to_numpy()[is_included]
    if has_previous_action.any():
        previous_actions = _find_previous_actions(choices.task, records)[is_included]
        is_switch = actions != previous_actions[:, None]
        measures["switch_rate"] = is_switch[has_previous_action].mean(axis=0)
    action_regrets = compute_action_regrets(choices.task, records)[is_included]
    total_regrets = np.take_along_axis(action_regrets, actions, axis=1).sum(axis=0)
    measures["regret"] = total_regrets / records["run"].nunique()
    return measures


def _find_previous_actions(task: Task, records: pd.DataFrame) -> Ints:
    """Return the action from which each decision's `switch_rate` counts a switch."""
    if task.has_arms:
        return cast(Arms, task).find_previous_actions(records)
    return records["action"].mask(records["missed"]).ffill().shift().fillna(MISS).to_numpy(int)


def _simulate_free_running(
    model: Model, records: pd.DataFrame, draws: Floats, seed: int
) -> dict[str, Floats]:
    """Let the model play each recorded episode once per draw, and return each draw's measures."""
    replicas = simulate_replicas(model, records, draws, seed)
    simulated_records = add_measures(replicas.assign(group=0, condition=0))
    summary = summarize_players(simulated_records, ["player"])
    measure_names = summary.columns.drop(_NON_MEASURE_COLUMNS)
    return {name: summary[name].to_numpy(float) for name in measure_names}


def _derive_check_seed(seed: int, fit: Fit) -> int:
    # A stored seed must reproduce its simulations, so this label must never change.
    key = fit.player_key
    label = (
        f"Who(player={key.player!r}, group={key.group!r}, "
        f"condition={key.condition!r}, individual={key.individual!r})"
    )
    return derive_seed(seed, label.encode(), fit.model)
