"""The page of a power analysis."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.modeling.analysis.detection_rates import BF10_THRESHOLD
from yoked.modeling.analysis.power import Power, PowerDesign
from yoked.modeling.report.figures import REFERENCE_COLOR, get_color, make_panels, use_report_style
from yoked.modeling.report.page import Page
from yoked.modeling.report.wording import format_measure_name

_TARGET_POWER = 0.8


def write_power_page(power: Power, design: PowerDesign, output_directory: Path) -> Path:
    """Write `power.html` with its tables and figure, and return its path."""
    page = Page(
        template_name="power",
        command="power",
        figures={"power": _plot_power(power)},
        tables={"power": power.power, "recovery": power.recovery},
        context={
            "design": design,
            "detection_rates": power.power,
            "accuracy": power.recovery,
            "target_power": _TARGET_POWER,
            "bf10_threshold": BF10_THRESHOLD,
        },
    )
    return page.write_files(output_directory / "power.html")


@use_report_style()
def _plot_power(power: Power) -> Figure:
    figure, (rate_axes, recovery_axes) = make_panels(2, panel_height=3.4)
    _draw_detection_rates(rate_axes, power.power)
    _draw_recovery(recovery_axes, power.recovery)
    return figure


def _draw_detection_rates(axes: Axes, detection_rates: pd.DataFrame) -> None:
    for index, (trial_count, rates) in enumerate(detection_rates.groupby("trials")):
        color = get_color(index)
        group_sizes = rates["people"]
        axes.fill_between(group_sizes, rates["power_low"], rates["power_high"], fc=color, alpha=0.2)
        axes.plot(group_sizes, rates["power"], "o-", color=color, label=f"{trial_count} trials")
    axes.axhline(_TARGET_POWER, color=REFERENCE_COLOR, lw=0.8, ls="--", zorder=0)
    axes.set(xlabel="People in each group", ylabel="Chance of detection", ylim=(0, 1.02))
    axes.legend()


def _draw_recovery(axes: Axes, accuracy: pd.DataFrame) -> None:
    # The first colors are left to the other panel.
    for index, (parameter, rows) in enumerate(
        accuracy.dropna().groupby("parameter", sort=False), 3
    ):
        label = format_measure_name(str(parameter))
        axes.plot(rows["trials"], rows["correlation"], "s-", color=get_color(index), label=label)
    axes.set(xlabel="Trials", ylabel="Correlation of estimate and truth", ylim=(None, 1.02))
    axes.legend()
