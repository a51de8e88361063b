"""The comparison of groups and models: all tables of the report."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from yoked.core.errors import YokedError, format_list
from yoked.data.loading import load
from yoked.data.schema import DECISION_COLUMNS, UNIT_COLUMNS
from yoked.data.units import find_changed_units
from yoked.experiment.tasks import get_task_type
from yoked.modeling.analysis.behaviour import Behaviour, Span
from yoked.modeling.analysis.group_tests import run_group_tests
from yoked.modeling.analysis.groups import add_cell_labels, average_by_individual, summarize_groups
from yoked.modeling.analysis.measures import add_measures, summarize_sessions
from yoked.modeling.analysis.prior_confounds import PriorConfounds
from yoked.modeling.analysis.ranking import rank_models, select_chance_level
from yoked.modeling.analysis.schedule_confounds import ScheduleConfounds
from yoked.modeling.analysis.task_measures import add_differences, compute_curves
from yoked.modeling.analysis.tasks.base import TaskAnalysis
from yoked.modeling.analysis.tasks.registry import get_task_analysis
from yoked.modeling.analysis.yoked_pairs import compute_pair_statistics, match_partners
from yoked.modeling.inference.results import (
    Fit,
    Fits,
    list_distinct_fits,
    make_parameter_table,
    make_score_table,
)

_MAX_UNFILTERED_MODEL_COUNT = 3


@dataclass(frozen=True)
class Comparison:
    """The results of comparing groups by behaviour and parameters, and models by their scores."""

    players: pd.DataFrame
    """Behaviour in whole sessions, one row per player and condition, as in `summary`."""
    regret_curves: pd.DataFrame
    curves: pd.DataFrame
    """The task's usual curves over `span`, one row per curve, group and `x`."""
    parameters: pd.DataFrame
    scores: pd.DataFrame
    models: pd.DataFrame
    individuals: pd.DataFrame
    """Behaviour and the parameters of the best models, averaged within each individual.

    Here and in the tables below, behaviour is measured over `span`, and `reward` and `regret`
    are per `span.rate_unit`.
    """
    groups: pd.DataFrame
    tests: pd.DataFrame
    untested: pd.DataFrame
    """The contrasts that have no valid test, each with its reason."""
    population: pd.DataFrame
    """Group-level results of hierarchical fits."""
    pairs: pd.DataFrame
    """The values of each individual, and those of their yoked partners."""
    pair_statistics: pd.DataFrame
    span: Span
    task_analysis: TaskAnalysis
    confounds: ScheduleConfounds
    sources: list[Fits]
    fits: list[Fit]
    decisions: pd.DataFrame
    """The records of all sources, with their measures."""

    @classmethod
    def from_fits(cls, sources: list[Fits], model_names: list[str] | None = None) -> Self:
        """Compare the fits in `sources`, and the records that they were fitted to.

        Parameters
        ----------
        model_names
            The models whose parameters are compared. By default all if there are at most three,
            and otherwise the best of each group.
        """
        fits = list_distinct_fits(sources)
        _raise_if_incomparable(sources)
        records = add_measures(_merge_records(sources))
        players = summarize_sessions(records, [*UNIT_COLUMNS, "individual"])
        behaviour = Behaviour.from_records(records)
        task_analysis = get_task_analysis(get_task_type(records["task"].iloc[0]))
        behaviour_values = add_differences(task_analysis, behaviour.values)
        behaviour_values = behaviour_values.merge(players[[*UNIT_COLUMNS, "unfinished"]])

        parameters = make_parameter_table(fits)
        ranking = rank_models(fits, records)
        estimates = _select_estimates(parameters, model_names or _list_default_models(ranking))
        values = pd.concat([behaviour_values, estimates[behaviour_values.columns]])

        # Shrinkage reduces the variance between the players of a hierarchical fit, so tests on
        # their estimates would overstate the evidence. The population's posterior replaces them.
        if sources[0].batches[0].provenance.is_hierarchical:
            tested_values = behaviour_values
        else:
            tested_values = _drop_uninformed_parameters(values, ranking)
        tested_individuals = average_by_individual(tested_values)
        confounds = ScheduleConfounds(records)
        group_tests = run_group_tests(tested_individuals, confounds, PriorConfounds(fits))
        pairs = match_partners(records, tested_values)
        return cls(
            players=players,
            regret_curves=behaviour.regret_curves,
            curves=compute_curves(task_analysis, records, behaviour.span.length),
            parameters=parameters,
            scores=make_score_table(fits),
            models=ranking,
            individuals=average_by_individual(values),
            groups=summarize_groups(tested_individuals),
            tests=group_tests.tests,
            untested=group_tests.untested,
            population=pd.concat([source.population for source in sources]).drop_duplicates(),
            pairs=pairs,
            pair_statistics=compute_pair_statistics(pairs),
            span=behaviour.span,
            task_analysis=task_analysis,
            confounds=confounds,
            sources=sources,
            fits=fits,
            decisions=records,
        )

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The result tables that are not empty."""
        return {name: table for name, table in self.get_all_tables().items() if len(table)}

    def get_all_tables(self) -> dict[str, pd.DataFrame]:
        """Return the result tables by the stem of their CSV file's name."""
        return {
            "players": self.players,
            "regret_curves": self.regret_curves,
            "curves": self.curves,
            "parameters": self.parameters,
            "scores": self.scores,
            "models": self.models,
            "individuals": self.individuals,
            "groups": self.groups,
            "tests": self.tests,
            "untested": self.untested,
            "population": self.population,
            "pairs": self.pairs,
            "pair_statistics": self.pair_statistics,
        }


def _list_default_models(ranking: pd.DataFrame) -> list[str]:
    model_names = list(ranking["model"].unique())
    if len(model_names) <= _MAX_UNFILTERED_MODEL_COUNT:
        return model_names
    return list(ranking.groupby("group", sort=False)["model"].first().unique())


def _select_estimates(parameters: pd.DataFrame, model_names: list[str]) -> pd.DataFrame:
    """Return the medians of the converged fits of `model_names`, as `measure` and `value`."""
    is_selected = parameters["converged"] & parameters["model"].isin(model_names)
    return parameters[is_selected].rename(columns={"parameter": "measure", "median": "value"})


def _drop_uninformed_parameters(values: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """Drop the parameters other than β where a model is at chance level for a group."""
    row_keys = pd.MultiIndex.from_frame(add_cell_labels(values)[["label", "model"]])
    chance_level_keys = list(select_chance_level(ranking).itertuples(index=False, name=None))
    is_at_chance_level = row_keys.isin(chance_level_keys)
    return values[~is_at_chance_level | (values["measure"] == "beta").to_numpy()]


def _raise_if_incomparable(sources: list[Fits]) -> None:
    provenances = [source.batches[0].provenance for source in sources]
    values_by_option: dict[str, set[float]] = {
        "holdout": {provenance.holdout for provenance in provenances},
        "hierarchical": {provenance.is_hierarchical for provenance in provenances},
    }
    for option, values in values_by_option.items():
        if len(values) > 1:
            raise YokedError(f"these fits differ in {option}, so their scores cannot be compared")
    task_names = dict.fromkeys(source.records["task"].iloc[0] for source in sources)
    if len(task_names) > 1:
        raise YokedError(
            f"these fits are of several tasks ({format_list(task_names)}); compare one at a time"
        )


def _merge_records(sources: list[Fits]) -> pd.DataFrame:
    """Return the records of all sources. A player may occur in several, with the same records."""
    records = sources[0].records
    for source in sources[1:]:
        for _, player, _ in find_changed_units(records, source.records):
            raise YokedError(
                f"player {player!r} has other trials in {source.directory} than in the fits before "
                "it; give the players different ids or groups"
            )
        records = load(pd.concat([records, source.records]).drop_duplicates(DECISION_COLUMNS))
    return records
