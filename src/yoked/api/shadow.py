"""`yoked shadow`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

lazy import pandas as pd

from yoked.api.options import (
    Option,
    RecordsArgument,
    ReportDirectoryOption,
    SeedOption,
    SettingValues,
    Syntax,
    TaskFilterOption,
    document_parameters,
    make_settings_option,
)
from yoked.core.arguments import parse_names
from yoked.core.errors import YokedError
lazy from yoked.api.players import build_agent, resolve_player
lazy from yoked.data.loading import load_one_task
lazy from yoked.experiment.completion import find_unfinished_sessions
lazy from yoked.experiment.player import Player
lazy from yoked.experiment.randomness import resolve_seed
lazy from yoked.modeling.analysis.shadowing import (
    Shadowing,
    compute_shadow_probabilities,
    score_fitted_models,
)
lazy from yoked.modeling.inference.results import FitsLike, open_fits
lazy from yoked.modeling.report.shadowing import write_shadowing_page


@document_parameters
def shadow(
    records: RecordsArgument,
    *,
    out: ReportDirectoryOption = None,
    player: Annotated[
        str | Player | Iterable[str],
        Option(
            "The agents to score.",
            metavar="NAME,...",
            syntax=Syntax.COMMA_LISTS,
            python_help="Also a Player.",
        ),
    ] = (),
    task: TaskFilterOption = None,
    fits: Annotated[
        FitsLike | None,
        Option(
            "Fits to these records, whose models are also scored.",
            metavar="DIR",
            syntax=Syntax.PATHS,
        ),
    ] = None,
    settings: Annotated[
        SettingValues, make_settings_option("Settings that all of the agents take.")
    ] = None,
    seed: SeedOption = 0,
) -> Shadowing:
    """Score agents and fitted models on each player's choices.

    Each agent observes the player's history, and is scored by the probability that it gives to
    the next choice. The report is `shadow.html`.
    """
    task_records = load_one_task(records, task)
    agents = _build_agents(player, settings or {})
    if not agents and fits is None:
        raise YokedError("name agents with --player, or fitted models with --fits")
    tables = []
    if fits is not None:
        tables.append(score_fitted_models(task_records, open_fits(fits)))
    for label, agent in agents.items():
        with closing(agent):
            probabilities = compute_shadow_probabilities(task_records, agent, resolve_seed(seed))
        tables.append(probabilities.assign(agent=label))
    decisions = pd.concat(tables, ignore_index=True)
    result = Shadowing.from_decisions(decisions, find_unfinished_sessions(task_records))
    if out is not None:
        write_shadowing_page(result, seed, Path(out))
    return result


def _build_agents(
    player: str | Player | Iterable[str], settings: Mapping[str, Any]
) -> dict[str, Player]:
    """Return the agents by label, or by full name where several would share a label."""
    if isinstance(player, Player):
        return {resolve_player(player).label: player}
    labels = {name: resolve_player(name).label for name in parse_names(player)}
    label_counts = Counter(labels.values())
    agents = {}
    for name, label in labels.items():
        unique_label = label if label_counts[label] == 1 else name
        agents[unique_label] = build_agent(name, settings)
    return agents
