"""The pages that validate a model: posterior predictive checks, and recovery."""

from pathlib import Path

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.modeling.analysis.checks import summarize_checks
from yoked.modeling.analysis.groups import add_cell_labels
from yoked.modeling.analysis.recovery import Recovery
from yoked.modeling.report.figures import (
    draw_identity_line,
    get_color,
    make_panels,
    truncate_label,
    use_report_style,
)
from yoked.modeling.report.page import Page
from yoked.modeling.report.wording import format_measure_name, to_sentence_case


def write_checks_page(
    checks: pd.DataFrame, simulation_count: int, seed: int, output_directory: Path
) -> Path:
    """Write `checks.html` with its table and figures, and return its path."""
    page = Page(
        template_name="checks",
        command="check",
        figures=plot_checks(checks),
        tables={"checks": checks},
        context={
            "summary": summarize_checks(checks),
            "simulation_count": simulation_count,
            "seed": seed,
        },
    )
    return page.write_files(output_directory / "checks.html")


def write_recovery_page(
    recovery: Recovery, seed: int, output_directory: Path, *, is_yoked: bool = False
) -> Path:
    """Write `recovery.html` with its tables and figures, and return its path."""
    page = Page(
        template_name="recovery",
        command="recover",
        figures=plot_recovery(recovery),
        tables={
            "estimates": recovery.estimates,
            "recovery": recovery.recovery,
            "confusion": recovery.confusion,
        },
        context={
            "accuracy": recovery.recovery,
            "confusion": recovery.confusion,
            "seed": seed,
            "is_yoked": is_yoked,
        },
    )
    return page.write_files(output_directory / "recovery.html")


def plot_checks(checks: pd.DataFrame) -> dict[str, Figure]:
    """Return a figure ``checks-MODEL`` for each model."""
    return {
        f"checks-{model!s}": _plot_model_checks(model_checks)
        for model, model_checks in add_cell_labels(checks).groupby("model", sort=False)
    }


def plot_recovery(recovery: Recovery) -> dict[str, Figure]:
    """Return a figure ``recovery-MODEL`` for each model with a converged fit."""
    return {
        f"recovery-{model!s}": _plot_model_recovery(estimates[estimates["converged"]])
        for model, estimates in recovery.estimates.groupby("model", sort=False)
        if estimates["converged"].any()
    }


@use_report_style()
def _plot_model_checks(checks: pd.DataFrame) -> Figure:
    panel_tables = checks.groupby(["check", "measure"], sort=False)
    figure, panels = make_panels(panel_tables.ngroups, panel_height=2.8, max_column_count=3)
    labels = list(checks["label"].unique())
    for axes, ((check_name, measure), table) in zip(panels, panel_tables, strict=True):
        markers = [
            _draw_estimates(axes, table[table["label"] == label], "observed", "predicted", index)
            for index, label in enumerate(labels)
        ]
        axes.set_title(f"{to_sentence_case(format_measure_name(str(measure)))}, {check_name!s}")
    figure.legend(markers, map(truncate_label, labels), loc="outside upper center", ncols=4)
    return figure


@use_report_style()
def _plot_model_recovery(estimates: pd.DataFrame) -> Figure:
    panel_tables = estimates.groupby("parameter", sort=False)
    figure, panels = make_panels(panel_tables.ngroups, panel_height=2.5)
    for axes, (parameter, table) in zip(panels, panel_tables, strict=True):
        _draw_estimates(axes, table, "true", "median", color_index=0)
        axes.set(title=to_sentence_case(format_measure_name(str(parameter))), ylabel="Recovered")
    return figure


def _draw_estimates(
    axes: Axes, table: pd.DataFrame, target_column: str, estimate_column: str, color_index: int
) -> Artist:
    """Draw estimates with their 90% intervals against their targets, and return the markers."""
    color = get_color(color_index)
    targets = table[target_column]
    axes.vlines(targets, table["q05"], table["q95"], color, alpha=0.25, lw=0.8)
    if len(table):
        draw_identity_line(axes, targets.mean())
    axes.set(xlabel=to_sentence_case(target_column), ylabel=to_sentence_case(estimate_column))
    return axes.scatter(targets, table[estimate_column], 9, color, lw=0)
