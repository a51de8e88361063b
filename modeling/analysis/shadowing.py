"""The evaluation of recorded decisions by solvers, agents and fitted models."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from yoked.agents.optimal import OptimalPlayer
from yoked.agents.solvers.base import ActionValues, SolverSettings
from yoked.core.errors import YokedError
from yoked.core.executor import Executor
from yoked.data.schema import DECISION_COLUMNS, UNIT_COLUMNS
from yoked.data.units import find_changed_units
from yoked.experiment.player import Agent, Player
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.replay import evaluate_on_records, group_by_task
from yoked.experiment.task import Floats, Observation, list_numbered_columns
from yoked.modeling.analysis.groups import average_by_individual, summarize_groups
from yoked.modeling.analysis.measures import (
    compute_agreement,
    compute_chance_probabilities,
    find_forced_trials,
    find_scored_decisions,
    select_chosen_values,
)
from yoked.modeling.analysis.regressors import compute_regressors
from yoked.modeling.inference.results import Fit, Fits, list_distinct_fits

_LAPSE_RATES = np.geomspace(1e-3, 1, 60)
_COPIED_COLUMNS = [*DECISION_COLUMNS, "individual", "action", "missed"]
_STOCHASTIC_PASS_COUNT = 100
"""The number of replays over which the policy of a player with random state is averaged."""


@dataclass(frozen=True)
class Shadowing:
    """The result of `shadow`."""

    decisions: pd.DataFrame
    """One row per decision and agent."""
    individuals: pd.DataFrame
    """One row per individual, agent and score. The agent is in the column `model`."""
    groups: pd.DataFrame
    """One row per group, agent and score."""

    @classmethod
    def from_decisions(cls, decisions: pd.DataFrame, sessions: pd.DataFrame) -> Self:
        """Score the agents on the decisions for which all of them have a probability.

        Parameters
        ----------
        decisions
            Tables from `compute_shadow_probabilities`, with a column `agent`.
        sessions
            The table from `find_unfinished_sessions`.
        """
        scored_decisions = decisions.dropna(subset="probability").rename(columns={"agent": "model"})
        if scored_decisions.empty:
            raise YokedError("these records have no free, answered decision to score")
        agent_counts = scored_decisions.groupby(DECISION_COLUMNS)["action"].transform("size")
        common_decisions = scored_decisions[agent_counts == scored_decisions["model"].nunique()]
        key_columns = [*UNIT_COLUMNS, "individual", "model"]
        scores = pd.DataFrame(
            dict(zip(key_columns, key, strict=True)) | _compute_scores(player_decisions)
            for key, player_decisions in common_decisions.groupby(key_columns, sort=False)
        )
        values = scores.melt(key_columns, var_name="measure")
        individuals = average_by_individual(values.merge(sessions[[*UNIT_COLUMNS, "unfinished"]]))
        groups = summarize_groups(individuals).rename(columns={"model": "agent"})
        return cls(decisions, individuals, groups)


def compute_optimal_values(records: pd.DataFrame, settings: SolverSettings) -> pd.DataFrame:
    """Return the optimal action values of each decision, and the regret of the recorded action.

    In a forced trial, `given_up` and `bonus` are NaN.
    """
    player = OptimalPlayer(settings)

    def compute_stacked_values(observation: Observation) -> Floats:
        return np.hstack(player.solver.compute_values(player.get_solver_state(observation)))

    tables = []
    for task, _, task_records in group_by_task(records):
        stacked_values = evaluate_on_records(task, task_records, player, compute_stacked_values)
        values = ActionValues(*np.hsplit(stacked_values, 2))
        is_forced = find_forced_trials(task, task_records)
        given_up = values.q.max(axis=1) - select_chosen_values(values.q, task_records)
        columns: dict[str, Floats | bool] = {
            "given_up": np.where(is_forced, np.nan, given_up),
            "bonus": np.where(is_forced, np.nan, select_chosen_values(values.bonus, task_records)),
            "exact": not player.solver.approximation,
        }
        is_legal = np.isfinite(values.fev)
        for prefix, array in {"q": values.q, "iev": values.iev, "fev": values.fev}.items():
            column_names = list_numbered_columns(prefix, task.actions)
            columns |= zip(column_names, np.where(is_legal, array, np.nan).T, strict=True)
        tables.append(task_records[_COPIED_COLUMNS].assign(**columns))
    return pd.concat(tables).sort_index()


def compute_shadow_probabilities(records: pd.DataFrame, player: Player, seed: int) -> pd.DataFrame:
    """Return the probability that `player` gives each recorded action, after the same history.

    It is NaN in a miss and in a forced trial.
    """
    tables = []
    for task, _, task_records in group_by_task(records):
        player.start(task, RandomStreams(seed, range(1)))
        pass_count = _STOCHASTIC_PASS_COUNT if player.has_random_state else 1
        compute_policy = partial(_compute_policy, player)
        policy = evaluate_on_records(task, task_records, player, compute_policy, pass_count, seed)
        is_forced = find_forced_trials(task, task_records)
        table = task_records[_COPIED_COLUMNS].assign(
            probability=np.where(is_forced, np.nan, select_chosen_values(policy, task_records)),
            agreement=np.where(is_forced, np.nan, compute_agreement(policy, task_records)),
        )
        tables.append(table)
    return pd.concat(tables).sort_index().assign(chance=compute_chance_probabilities(records))


def score_fitted_models(records: pd.DataFrame, sources: list[Fits]) -> pd.DataFrame:
    """Return the table of `compute_shadow_probabilities` for the converged fits in `sources`.

    The probabilities are out of sample: each decision was left out or held out.
    """
    for source in sources:
        for _, player, _ in find_changed_units(records, source.records):
            raise YokedError(
                f"player {player!r} has other trials in {source.directory} than in these records; "
                "give fits of these records, or fit them again"
            )
    row_indices: dict[Any, Any] = records.groupby(UNIT_COLUMNS).indices
    fits = [
        fit
        for fit in list_distinct_fits(sources)
        if fit.is_converged and fit.player_key.unit in row_indices
    ]
    if not fits:
        raise YokedError("these fits hold no converged fit of the players in these records")

    def score_fit(fit: Fit) -> pd.DataFrame:
        player_records = records.take(row_indices[fit.player_key.unit])
        arrays = fit.read_arrays("elpd_loo", "elpd_heldout")
        log_probabilities = np.concatenate([arrays["elpd_loo"], arrays["elpd_heldout"]])
        probabilities = np.full(len(player_records), np.nan)
        probabilities[find_scored_decisions(player_records)] = np.exp(log_probabilities)
        return player_records[_COPIED_COLUMNS].assign(
            probability=probabilities,
            agreement=compute_regressors(fit, player_records)["likeliest"].to_numpy(),
            chance=compute_chance_probabilities(player_records),
            agent=f"fitted {fit.model}",
        )

    return pd.concat(Executor().run_jobs(score_fit, fits, "Replaying"))


def _compute_scores(decisions: pd.DataFrame) -> dict[str, float]:
    """Return an agent's mean scores for one player.

    The log score is that of the best mixture of the agent with uniformly random lapses.
    """
    agent_terms = np.outer(1 - _LAPSE_RATES, decisions["probability"])
    lapse_terms = np.outer(_LAPSE_RATES, decisions["chance"])
    return {
        "log_score": np.log(agent_terms + lapse_terms).mean(axis=1).max(),
        "probability": decisions["probability"].mean(),
        "agreement": decisions["agreement"].mean(),
    }


def _compute_policy(player: Player, observation: Observation) -> Floats:
    """Return action probabilities, which are one-hot for a player without a `policy`."""
    if not isinstance(player, Agent):
        return np.asarray(np.eye(player.task.actions)[player.act(observation)])
    weights = player.policy(observation)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
