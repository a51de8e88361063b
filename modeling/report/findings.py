"""The results of a comparison as sentences, each with its uncertainty."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from yoked.core.errors import format_list
from yoked.experiment.completion import describe_unfinished_sessions
from yoked.modeling.analysis.comparison import Comparison
from yoked.modeling.analysis.groups import SIGNED_PARAMETERS, add_cell_labels, is_signed_measure
from yoked.modeling.analysis.ranking import select_chance_level
from yoked.modeling.inference.contrasts import MAX_TESTED_GROUPS, format_cell_label
from yoked.modeling.report.wording import (
    describe_evidence,
    format_compared_measure,
    format_measure_name,
    format_number,
    format_probability,
    to_sentence_case,
)

_POPULATION_CONTRAST_PATTERN = "_interaction$|_difference$|_slope_"

type _Row = Any
"""A row from `DataFrame.itertuples`, whose attributes are the columns."""


class Finding(NamedTuple):
    text: str
    """The whole finding or, if it has a title, its first contrast."""
    title: str = ""
    details: Sequence[str] = ()

    def __str__(self) -> str:
        first_line = f"{self.title}. {self.text}" if self.title else self.text
        return "\n  ".join([first_line, *self.details])


def list_findings(comparison: Comparison) -> list[Finding]:
    """Return the findings. That of a measure has its contrasts first, and then the means."""
    means = comparison.groups
    return [
        *_describe_measures(comparison, _select_behaviour(means)),
        *map(Finding, _describe_pairs(comparison)),
        *map(Finding, _describe_rankings(comparison)),
        *_describe_measures(comparison, _select_parameters(means, comparison.models)),
        *_describe_populations(comparison),
        Finding(_describe_span(comparison)),
        *map(Finding, _describe_test_count(comparison)),
    ]


def list_caveats(comparison: Comparison) -> list[str]:
    """Return a sentence on each circumstance that limits the validity of the findings."""
    caveats = []
    if unfinished_message := describe_unfinished_sessions(comparison.players):
        caveats.append(unfinished_message)
    scores = comparison.scores
    if failed_count := scores["waic"].isna().sum():
        caveats.append(f"{failed_count} of {len(scores)} fits could not be made; see Diagnostics.")
    if unconverged_count := (scores["waic"].notna() & ~scores["converged"]).sum():
        caveats.append(
            f"{unconverged_count} of {len(scores)} fits did not converge. They are left out of the "
            "parameter statistics, and marked where models are ranked."
        )
    caveats += comparison.confounds.describe_differences()
    provenances = [batch.provenance for source in comparison.sources for batch in source.batches]
    configurations = {(provenance.priors, str(provenance.settings)) for provenance in provenances}
    if len(configurations) > 1:
        caveats.append("These fits were made with different priors or settings; see Methods.")
    return caveats


def describe_sign(row: _Row) -> str:
    """Compare the 95% interval of a group's mean with 0, if the parameter is signed."""
    if not is_signed_measure(row.model, row.measure) or math.isnan(row.mean_low):
        return ""
    if row.mean_low > 0:
        return "above 0"
    if row.mean_high < 0:
        return "below 0"
    return "not clear of 0"


def _list_rows(table: pd.DataFrame) -> list[_Row]:
    return list(table.itertuples())


def _select_behaviour(table: pd.DataFrame) -> pd.DataFrame:
    """Select the measures of behaviour. Reward is redundant if every group has a regret."""
    behaviour = table[table["model"] == ""]
    group_counts = behaviour["measure"].value_counts()
    if group_counts.get("regret") == group_counts.get("reward"):
        return behaviour[behaviour["measure"] != "reward"]
    return behaviour


def _select_parameters(means: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """Select the parameters of each group's best model, and the signed ones of any model."""
    best_models = ranking.drop_duplicates("group")["model"]
    is_signed = (means["model"] != "") & means["measure"].isin(SIGNED_PARAMETERS)
    return means[means["model"].isin(best_models) | is_signed]


def _select_measure(table: pd.DataFrame, model: str, measure: str) -> pd.DataFrame:
    return table[(table["model"] == model) & (table["measure"] == measure)]


def _describe_measures(comparison: Comparison, means: pd.DataFrame) -> Iterator[Finding]:
    for (model, measure), group_means in means.groupby(["model", "measure"], sort=False):
        name = format_compared_measure(str(measure), comparison.span.rate_unit)
        title = f"{to_sentence_case(name)} under {model}" if model else f"Mean {name}"
        lines = list(_describe_contrasts(comparison, str(model), str(measure)))
        lines.append("Means: " + "; ".join(map(_format_mean, _list_rows(group_means))) + ".")
        yield Finding(lines[0], title, lines[1:])


def _describe_contrasts(comparison: Comparison, model: str, measure: str) -> Iterator[str]:
    tests = _select_measure(comparison.tests, model, measure)
    t_tests = tests[(tests["test"] == "t-test") & (tests["design"] != "one-sample")]
    crossed_pairs = _list_crossed_pairs(comparison.players)
    for row in _list_rows(t_tests):
        if {row.first, row.second} not in crossed_pairs:
            contrast_type = "Interaction" if row.design == "interaction" else "Difference"
            estimate = _format_interval(row.difference, row.difference_low, row.difference_high)
            yield (
                f"{contrast_type}, {row.first} minus {row.second}: {estimate} "
                f"({_format_bf10(row.bf10)}; n = {row.n})."
            )
    skipped_contrasts = _select_measure(comparison.untested, model, measure)
    for reason, contrasts in skipped_contrasts.groupby("reason", sort=False):
        contrast_names = "; ".join(contrasts["first"] + " against " + contrasts["second"])
        yield f"Not tested ({reason}): {contrast_names}."


def _list_crossed_pairs(players: pd.DataFrame) -> list[set[str]]:
    """Return the pairs that differ in group and condition, where the groups share a condition."""
    conditions_by_group = players.groupby("group")["condition"].agg(set)
    cells = list(players[["group", "condition"]].drop_duplicates().itertuples(index=False))
    return [
        {format_cell_label(group, condition), format_cell_label(other_group, other_condition)}
        for group, condition in cells
        for other_group, other_condition in cells
        if group != other_group
        and condition != other_condition
        and conditions_by_group[group] & conditions_by_group[other_group]
    ]


def _format_mean(row: _Row) -> str:
    sign = describe_sign(row)
    label = f"{row.group} {sign}" if sign else row.group
    return f"{label}, {_format_interval(row.mean, row.mean_low, row.mean_high)}"


def _format_interval(value: float, lower_bound: float, upper_bound: float) -> str:
    if math.isnan(lower_bound):
        return format_number(value)
    return f"{format_number(value)} [{format_number(lower_bound)}, {format_number(upper_bound)}]"


def _format_bf10(bf10: float) -> str:
    if math.isnan(bf10):
        return "not tested"
    if 1 / 3 < bf10 < 3:
        return f"BF10 {format_number(bf10)}, inconclusive"
    return f"BF10 {format_number(bf10)}, {describe_evidence(bf10)} a difference"


def _describe_pairs(comparison: Comparison) -> Iterator[str]:
    behaviour = _select_behaviour(comparison.pair_statistics)
    for measure, statistics in behaviour.groupby("measure", sort=False):
        differences = "; ".join(
            f"{_format_mean(row)} ({_format_bf10(row.bf10)}; n = {row.individuals})"
            for row in _list_rows(statistics)
        )
        name = format_compared_measure(str(measure), comparison.span.rate_unit)
        yield f"Difference in {name} within yoked pairs: {differences}."


def _describe_rankings(comparison: Comparison) -> Iterator[str]:
    chance_level = select_chance_level(comparison.models)
    chance_level = chance_level[chance_level["model"].isin(comparison.groups["model"])]
    player_counts = add_cell_labels(comparison.players).groupby("label", sort=False).size()
    for group, player_count in player_counts.items():
        top_rows = _list_rows(comparison.models[comparison.models["group"] == group].head(2))
        if not top_rows:
            continue
        sentences = [f"For {group}, {_describe_best_model(*top_rows)}."]
        if any(row.unconverged for row in top_rows):
            sentences.append("Some of these fits did not converge.")
        ranked_count = top_rows[0].players
        if ranked_count < player_count:
            sentences.append(
                f"Only {ranked_count} of {player_count} players have every model's fit."
            )
        if models := list(chance_level.loc[chance_level["group"] == group, "model"]):
            sentences.append(
                f"Of {format_list(models, 3)}, no parameter but β is tested for this group."
            )
        yield " ".join(sentences)


def _describe_best_model(best: _Row, second_best: _Row = None) -> str:
    gain = _format_interval(best.waic_gain, best.waic_gain_low, best.waic_gain_high)
    if not best.waic_gain_low > 0:
        return f"no model is clearly better than chance: {best.model} gains {gain} WAIC over it"
    if second_best is None:
        return f"{best.model} is better than chance by {gain} WAIC"
    difference = _format_interval(
        second_best.waic_difference,
        second_best.waic_difference_low,
        second_best.waic_difference_high,
    )
    verdict = "fits best," if second_best.waic_difference_low > 0 else "leads, but is not clearly"
    return (
        f"{best.model} {verdict} ahead of {second_best.model} ({difference} WAIC). "
        f"It is better than chance by {gain}"
    )


def _select_population_contrasts(population: pd.DataFrame) -> pd.DataFrame:
    names = population["parameter"].astype(str)
    return population[names.str.contains(_POPULATION_CONTRAST_PATTERN)]


def _describe_populations(comparison: Comparison) -> Iterator[Finding]:
    population = comparison.population
    signed_means = population[population["parameter"].isin(SIGNED_PARAMETERS)]
    quantities = pd.concat([_select_population_contrasts(population), signed_means])
    for (model, name), posteriors in quantities.groupby(["model", "parameter"], sort=False):
        text, *details = map(_format_posterior, _list_rows(posteriors))
        if not posteriors["converged"].all():
            text += " This fit did not converge."
        yield Finding(text, f"Population {format_measure_name(str(name))} under {model}", details)


def _format_posterior(row: _Row) -> str:
    return (
        f"{format_cell_label(row.group, row.condition)}: {format_number(row.median)} "
        f"(90% interval {format_number(row.q05)} to {format_number(row.q95)}; "
        f"P(above 0) {format_probability(row.p_positive)})."
    )


def _describe_span(comparison: Comparison) -> str:
    span = comparison.span
    excluded = "misses and forced trials" if comparison.decisions["is_forced"].any() else "misses"
    text = (
        f"Behaviour is measured over the first {span.length:,} {span.unit}s of each episode, "
        f"which all groups share, and {excluded} are left out."
    )
    if span.short_episode_count:
        text += (
            f" Episodes that end sooner ({span.short_episode_count}) are adjusted by how their "
            "group's complete episodes went on."
        )
    return text


def _describe_test_count(comparison: Comparison) -> Iterator[str]:
    test_count = (
        len(comparison.tests)
        + comparison.pair_statistics["bf10"].count()
        + len(_select_population_contrasts(comparison.population))
    )
    if test_count:
        yield (
            f"{test_count} tests were made, with no correction for their number. Where there is "
            "no true difference, up to 1 in 20 can still suggest one."
        )
    cell_count = add_cell_labels(comparison.players)["label"].nunique()
    if cell_count > MAX_TESTED_GROUPS:
        yield (
            f"There are {cell_count} combinations of group and condition, and differences are "
            f"tested for at most {MAX_TESTED_GROUPS}; fit some of them with --groups."
        )
