"""The figures of the comparison report.

`labels` lists the groups, each with its condition. The index of a label decides its color, which
is therefore the same in all figures.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.modeling.analysis.comparison import Comparison
from yoked.modeling.analysis.groups import add_cell_labels, is_signed_measure
from yoked.modeling.report.figures import (
    FIGURE_WIDTH,
    MAX_PANEL_WIDTH,
    REFERENCE_COLOR,
    draw_identity_line,
    get_color,
    get_line_style,
    make_panels,
    truncate_label,
    use_report_style,
)
from yoked.modeling.report.wording import format_compared_measure, format_number, to_sentence_case

_CURVE_POINT_COUNT = 1000
"""Longer curves are thinned to between this many points and twice as many."""
_INVERSE_GOLDEN_RATIO = 0.618


def plot_comparison(comparison: Comparison) -> dict[str, Figure]:
    """Return the figures for which `comparison` has data, by name."""
    labels = list(add_cell_labels(comparison.players)["label"].unique())
    span = comparison.span
    figures = {}
    if len(comparison.regret_curves):
        figures["regret"] = _plot_regret_curves(comparison.regret_curves, labels, span.unit)
    if len(comparison.curves):
        figures["curves"] = _plot_task_curves(comparison, labels)
    for model, individuals in comparison.individuals.groupby("model", sort=False):
        name = f"parameters-{model!s}" if model else "behaviour"
        figures[name] = plot_individuals(individuals, labels, span.rate_unit)
    behaviour_pairs = comparison.pairs[comparison.pairs["model"] == ""]
    if len(behaviour_pairs):
        figures["pairs"] = _plot_pairs(behaviour_pairs, labels, span.rate_unit)
    if comparison.models["model"].nunique() > 1:
        figures["models"] = _plot_rankings(comparison.models, labels)
    return figures


@use_report_style()
def _plot_regret_curves(curves: pd.DataFrame, labels: Sequence[str], unit: str) -> Figure:
    figure = Figure(figsize=(FIGURE_WIDTH, 3.6))
    axes = figure.add_subplot()
    lines = []
    legend_labels = []
    for index, label in enumerate(labels):
        curve = curves[curves["group"] == label]
        if curve.empty:
            continue
        curve = curve.iloc[:: max(1, len(curve) // _CURVE_POINT_COUNT)]
        positions = curve[unit] + 1
        regret = curve["regret"]
        margin = curve["se"].fillna(0)
        color = get_color(index)
        axes.fill_between(positions, regret - margin, regret + margin, color=color, alpha=0.2, lw=0)
        lines += axes.plot(positions, regret, get_line_style(index), color=color)
        legend_labels.append(truncate_label(label))
    axes.set(xlabel=to_sentence_case(unit), ylabel="Cumulative regret", xlim=(0, None))
    figure.legend(lines, legend_labels, loc="outside right upper")
    return figure


@use_report_style()
def _plot_task_curves(comparison: Comparison, labels: Sequence[str]) -> Figure:
    table = comparison.curves
    names = set(table["curve"])
    curves = [curve for curve in comparison.task_analysis.curves if curve.name in names]
    figure, panels = make_panels(len(curves), panel_height=3.2, max_column_count=3)
    figure.set_figwidth(FIGURE_WIDTH)
    lines = {}
    for axes, curve in zip(panels, curves, strict=True):
        curve_points = table[table["curve"] == curve.name]
        for label, points in curve_points.groupby("group"):
            index = labels.index(str(label))
            lines[index] = axes.errorbar(
                points["x"],
                points["mean"],
                points["se"].fillna(0),
                fmt=f"o{get_line_style(index)}",
                color=get_color(index),
                markersize=4,
                elinewidth=1,
            )
        if curve.marked_x is not None:
            axes.axvline(curve.marked_x, color=REFERENCE_COLOR, lw=0.8, ls="--", zorder=0)
        axes.set_xticks(curve_points["x"].unique())
        axes.set(title=curve.title, xlabel=curve.x_label)
    panels[0].set_ylabel("Proportion")
    indices = sorted(lines)
    legend_labels = [truncate_label(labels[index]) for index in indices]
    handles = [lines[index].lines[0] for index in indices]
    figure.legend(handles, legend_labels, loc="outside upper center", ncols=4)
    return figure


@use_report_style()
def plot_individuals(
    individuals: pd.DataFrame, labels: Sequence[str], rate_unit: str = ""
) -> Figure:
    """Plot one panel per measure, with one row of markers for each of `labels`."""
    measures = list(individuals["measure"].unique())
    column_count = _choose_column_count(len(measures))
    figure, panels = make_panels(len(measures), 0.9 + 0.42 * len(labels), column_count)
    for panel_index, (axes, measure) in enumerate(zip(panels, measures, strict=True)):
        measure_rows = individuals[individuals["measure"] == measure]
        for label_index, label in enumerate(labels):
            sample = measure_rows[measure_rows["label"] == label]
            if len(sample):
                _draw_sample(axes, sample, label_index)
        if is_signed_measure(measure_rows["model"].iloc[0], measure):
            axes.axvline(0, color=REFERENCE_COLOR, lw=0.8, ls="--", zorder=0)
        is_first_column = panel_index % column_count == 0
        tick_labels = [truncate_label(label) if is_first_column else "" for label in labels]
        axes.set_yticks(range(len(labels)), tick_labels)
        axes.locator_params("x", nbins=5)
        title = to_sentence_case(format_compared_measure(measure, rate_unit))
        axes.set(title=title, ylim=(len(labels) - 0.5, -0.5))
    return figure


def _choose_column_count(panel_count: int) -> int:
    return 2 if panel_count == 4 else min(panel_count, 3)


def _draw_sample(axes: Axes, sample: pd.DataFrame, label_index: int) -> None:
    """Draw a marker per individual, hollow for an unfinished session, and a bar at the median."""
    color = get_color(label_index)
    # A low-discrepancy sequence separates the markers without random numbers.
    jitter = 0.5 * ((np.arange(len(sample)) * _INVERSE_GOLDEN_RATIO + 0.5) % 1 - 0.5)
    axes.scatter(
        sample["value"],
        label_index + jitter,
        s=14 if len(sample) < 200 else 4,
        facecolors=np.where(sample["unfinished"], "white", color).tolist(),
        edgecolors=color,
        linewidths=np.where(sample["unfinished"], 0.9, 0).tolist(),
        alpha=0.7,
    )
    axes.vlines(sample["value"].median(), label_index - 0.36, label_index + 0.36, "black", lw=1.8)


@use_report_style()
def _plot_pairs(pairs: pd.DataFrame, labels: Sequence[str], rate_unit: str) -> Figure:
    measures = pairs.groupby("measure", sort=False)
    figure, panels = make_panels(measures.ngroups, panel_height=3, max_column_count=3)
    partner_groups = list(pairs["partners"].unique())
    for axes, (measure, measure_pairs) in zip(panels, measures, strict=True):
        markers = []
        for group in partner_groups:
            points = measure_pairs[measure_pairs["partners"] == group]
            color = get_color(_find_label_index(labels, group))
            markers.append(
                axes.scatter(points["value"], points["partner_value"], 14, color, alpha=0.7, lw=0)
            )
        draw_identity_line(axes, measure_pairs["value"].mean())
        title = to_sentence_case(format_compared_measure(str(measure), rate_unit))
        axes.set(title=title, xlabel="Player", ylabel="Yoked partner")
        axes.locator_params(nbins=5)
    figure.legend(markers, map(truncate_label, partner_groups), loc="outside upper center", ncols=4)
    return figure


def _find_label_index(labels: Sequence[str], group: str) -> int:
    """Return the index of the first label of `group`, in any condition."""
    return next(
        index for index, label in enumerate(labels) if f"{label} /".startswith(f"{group} /")
    )


@use_report_style()
def _plot_rankings(models: pd.DataFrame, labels: Sequence[str]) -> Figure:
    model_counts = models["group"].value_counts()
    ranked_labels = [label for label in labels if label in model_counts.index]
    column_count = _choose_column_count(len(ranked_labels))
    row_heights = [
        model_counts[ranked_labels[start : start + column_count]].max()
        for start in range(0, len(ranked_labels), column_count)
    ]
    width = min(FIGURE_WIDTH, MAX_PANEL_WIDTH * column_count)
    height = 1.1 * len(row_heights) + 0.2 * sum(row_heights)
    figure = Figure(figsize=(width, height))
    grid = figure.add_gridspec(len(row_heights), column_count, height_ratios=row_heights)
    for panel_index, label in enumerate(ranked_labels):
        axes = figure.add_subplot(grid[panel_index])
        ranking = models[models["group"] == label]
        axes.barh(
            ranking["model"] + np.where(ranking["unconverged"] > 0, " †", ""),
            ranking["waic_difference"],
            xerr=(ranking["waic_difference_high"] - ranking["waic_difference"]).fillna(0),
            color=get_color(labels.index(label)),
            error_kw={"lw": 1},
        )
        _mark_chance_level(axes, ranking["waic_gain"].iloc[0])
        axes.invert_yaxis()
        axes.locator_params("x", nbins=5)
        axes.set_title(truncate_label(label))
    return figure


def _mark_chance_level(axes: Axes, waic_difference: float) -> None:
    """Draw the chance level as a line, or state it in the label if a line would shrink the bars."""
    if waic_difference <= 2 * axes.get_xlim()[1]:
        axes.axvline(waic_difference, color=REFERENCE_COLOR, lw=1, ls="--")
        axes.set_xlabel("WAIC above the best model\n(dashed: chance)")
    else:
        axes.set_xlabel(f"WAIC above the best model\n(chance: {format_number(waic_difference)})")
