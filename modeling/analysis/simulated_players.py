"""Players with known parameters, for recovery and power analyses."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.progress import make_progress_bar
from yoked.experiment.plan import Plan
from yoked.experiment.randomness import derive_seed
from yoked.experiment.simulation import simulate_plan
from yoked.experiment.task import Floats, Task, World
from yoked.modeling.analysis.replicas import simulate_replicas
from yoked.modeling.models.model import Model
from yoked.modeling.models.parameters import Parameter
from yoked.modeling.models.player import ModelPlayer

_TRUNCATED_DISTRIBUTION = re.compile(r"(?P<distribution>.*\))\s*\[(?P<lower>.+),(?P<upper>.+)\]")


class SimulatedPlayers(NamedTuple):
    records: pd.DataFrame
    true_values: pd.DataFrame
    """The columns are `player`, `group`, `model`, `parameter` and `true`."""


class RecordedDesign(NamedTuple):
    """Recorded sessions of one task, which simulated players repeat."""

    task: Task
    sessions: Sequence[pd.DataFrame]
    """The records of each player and condition."""


def draw_true_values(
    model: Model, distributions: Mapping[str, object], player_count: int, rng: np.random.Generator
) -> Floats:
    """Draw the fitted parameters of `model` for each player.

    Parameters
    ----------
    distributions
        By parameter name: a number, or a distribution with optional limits, such as
        ``normal(0.2,0.1)[0.03,3]``. All other parameters are drawn from their priors.

    Returns
    -------
    ndarray, shape (player_count, parameter_count)
    """
    quantile_levels = rng.random((player_count, len(model.fitted_parameters)))
    columns = []
    for parameter, levels in zip(model.fitted_parameters, quantile_levels.T, strict=True):
        if parameter.name in distributions:
            parameter = _override_distribution(parameter, distributions[parameter.name])
        if parameter.fitted:
            columns.append(parameter.compute_prior_quantiles(levels))
        else:
            columns.append(np.full(player_count, parameter.value))
    return np.column_stack(columns)


def _override_distribution(parameter: Parameter, distribution: object) -> Parameter:
    match = _TRUNCATED_DISTRIBUTION.fullmatch(str(distribution).strip())
    if not match:
        return parameter.with_override(distribution)
    limits = parameter.with_override(f"uniform({match['lower']},{match['upper']})")
    parameter = parameter.with_override(match["distribution"])
    lower_bound = max(parameter.lower, limits.lower)
    upper_bound = min(parameter.upper, limits.upper)
    if lower_bound >= upper_bound:
        raise YokedError(f"the limits in {distribution} exclude all values of {parameter.name}")
    return replace(parameter, lower=lower_bound, upper=upper_bound)


def simulate_players(
    model: Model,
    task: Task,
    world_factory: Callable[[range], World],
    parameter_values: Floats,
    seed: int,
    group: str,
    episode_count: int = 1,
) -> SimulatedPlayers:
    """Let one player for each row of `parameter_values` play `episode_count` episodes.

    Parameters
    ----------
    parameter_values : ndarray, shape (player_count, parameter_count)
    group
        The players' group, and the prefix of their ids.
    """
    episode_values = parameter_values.repeat(episode_count, axis=0)
    plan = Plan(task, world_factory, seed, len(episode_values), group, group, has_one_player=True)
    player = ModelPlayer(
        lambda task, random: (model, model.make_parameter_values(episode_values[random.episodes]))
    )
    records = pd.concat(simulate_plan(plan, player), ignore_index=True)

    player_ids = _make_player_ids(group, len(parameter_values))
    player_column = pd.Categorical(player_ids).take(records["episode"].to_numpy() // episode_count)
    records = records.assign(
        player=player_column, individual=player_column, episode=records["episode"] % episode_count
    )
    return SimulatedPlayers(records, _tabulate_true_values(model, parameter_values, group))


def simulate_yoked_players(
    model: Model, design: RecordedDesign, parameter_values: Floats, seed: int, group: str
) -> SimulatedPlayers:
    """Like `simulate_players`, but the players repeat the sessions of `design` in rotation."""
    player_ids = np.array(_make_player_ids(group, len(parameter_values)))
    sessions = design.sessions[: len(parameter_values)]
    tables = []
    with make_progress_bar("Simulating", len(sessions), "session") as progress_bar:
        for session_index, session in enumerate(sessions):
            selection = slice(session_index, None, len(sessions))
            session_seed = derive_seed(seed, session_index)
            replicas = simulate_replicas(model, session, parameter_values[selection], session_seed)
            tables.append(replicas.assign(player=player_ids[selection][replicas["player"]]))
            progress_bar.update()
    records = pd.concat(tables).sort_values("player", kind="stable", ignore_index=True)
    records = records.assign(
        individual=records["player"],
        group=group,
        condition="",
        kind=ModelPlayer.player_type,
        settings=design.task.model_dump_json(),
    )
    return SimulatedPlayers(records, _tabulate_true_values(model, parameter_values, group))


def _make_player_ids(group: str, player_count: int) -> list[str]:
    digit_count = len(str(player_count))
    return [f"{group}-{number:0{digit_count}}" for number in range(1, player_count + 1)]


def _tabulate_true_values(model: Model, parameter_values: Floats, group: str) -> pd.DataFrame:
    parameter_names = [parameter.name for parameter in model.fitted_parameters]
    player_ids = _make_player_ids(group, len(parameter_values))
    return (
        pd.DataFrame(parameter_values, columns=parameter_names)
        .assign(player=player_ids, group=group, model=model.name)
        .melt(["player", "group", "model"], var_name="parameter", value_name="true")
    )
