"""The page on the hidden activity of networks."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from yoked.modeling.analysis.activity import Activity
from yoked.modeling.report.figures import FIGURE_WIDTH, get_color, make_panels, use_report_style
from yoked.modeling.report.page import Page

_MAX_POINT_COUNT = 2500
_COMPONENT_COLUMNS = ["pc1", "pc2", "pc3"]
_COLOR_COLUMNS = {"action": "Choice", "value": "Value estimate", "switched": "Switch"}
"""The columns by which the components are colored, with the titles of their panels."""


def write_activity_page(activity: Activity, output_directory: Path) -> Path:
    """Write `activity.html` with its tables and figures, and return its path."""
    page = Page(
        template_name="activity",
        command="activity",
        figures=plot_activity(activity),
        tables={
            "activity-trials": activity.trials,
            "activity-results": activity.results,
            "activity-decoding": activity.decoding,
        },
        context={"activity": activity},
    )
    return page.write_files(output_directory / "activity.html")


@use_report_style()
def plot_activity(activity: Activity) -> dict[str, Figure]:
    """Return the figures `decoding`, `components` and, if there is a value axis, `axes`."""
    trials = activity.trials
    _, first_episode = next(iter(trials.groupby(["group", "player", "episode"], sort=False)))
    figures = {
        "decoding": _plot_decoding(activity.decoding),
        "components": _plot_components(first_episode),
    }
    if "value_axis" in trials:
        figures["axes"] = _plot_value_axis(trials)
    return figures


def _plot_value_axis(trials: pd.DataFrame) -> Figure:
    columns = [column for column in ("previous_reward", "switch_axis") if column in trials]
    figure, panels = make_panels(len(columns), panel_height=3.2)
    points = trials.sample(min(len(trials), _MAX_POINT_COUNT), random_state=0)
    colors = np.where(points["switched"] == 1, get_color(1), get_color(0))
    for axes, column in zip(panels, columns, strict=True):
        axes.scatter(points["value_axis"], points[column], 5, colors, alpha=0.5, lw=0)
        axes.set(xlabel="Value axis", ylabel=column.replace("_", " ").capitalize())
    return figure


def _plot_decoding(decoding: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(FIGURE_WIDTH, 2.9))
    axes = figure.add_subplot()
    positions = np.arange(len(decoding))
    trial_types = [name for name in ("stay", "switch") if decoding[name].notna().any()] or ["all"]
    for index, trial_type in enumerate(trial_types):
        offset = 0.38 * (index - (len(trial_types) - 1) / 2)
        bars = axes.barh(positions + offset, decoding[trial_type], 0.36, color=get_color(index))
        bars.set_label(f"{trial_type.capitalize()} trials")
        axes.bar_label(bars, fmt="%.2f", padding=2)
    axes.set_yticks(positions, decoding["decoder"].str.replace(": ", ":\n"))
    axes.set(xlabel="Share of choices decoded", xlim=(0, 1.08), ylim=(len(positions) - 0.5, -0.5))
    figure.legend(loc="outside right upper")
    return figure


def _plot_components(episode: pd.DataFrame) -> Figure:
    episode = episode.reindex(columns=[*_COMPONENT_COLUMNS, *_COLOR_COLUMNS])
    coordinates = episode[_COMPONENT_COLUMNS].fillna(0).to_numpy().T
    color_columns = [column for column in _COLOR_COLUMNS if episode[column].notna().any()]
    figure = Figure(figsize=(FIGURE_WIDTH, 3.3))
    for panel_number, column in enumerate(color_columns, 1):
        axes = figure.add_subplot(1, len(color_columns), panel_number, projection="3d")
        values = episode[column]
        if column == "value":
            markers = axes.scatter(*coordinates, c=values, s=7, depthshade=False)
            figure.colorbar(markers, location="bottom", shrink=0.6, pad=0.08)
        else:
            for level in sorted(values.dropna().astype(int).unique()):
                label = str(level) if column == "action" else ("Stay", "Switch")[level]
                level_coordinates = coordinates[:, (values == level).to_numpy()]
                axes.scatter(*level_coordinates, c=get_color(level), s=7, label=label)
            axes.legend(ncols=4, loc="upper center", bbox_to_anchor=(0.5, -0.1), columnspacing=0.3)
        axes.set(title=_COLOR_COLUMNS[column], xticks=[], yticks=[], zticks=[])
        axes.set_xlabel("PC 1", labelpad=-13)
        axes.set_ylabel("PC 2", labelpad=-13)
        axes.set_zlabel("PC 3", labelpad=-13)
    return figure
