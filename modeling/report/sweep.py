"""The page of a sweep over variants of a training recipe."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from yoked.modeling.report.figures import FIGURE_WIDTH, get_color, use_report_style
from yoked.modeling.report.page import Page


def write_sweep_page(
    networks: pd.DataFrame,
    output_directory: Path,
    *,
    human_regret: float | None,
    recipe_name: str,
    episode_count: int,
    has_schedules: bool,
    settings: Mapping[str, object],
) -> Path:
    """Write `sweep.html` with its table and figure, and return its path.

    Parameters
    ----------
    networks
        One row per network: `variant`, the varied settings, `seed`, and then the measures.
    human_regret
        The regret per episode that is drawn as the human level, if any.
    episode_count, has_schedules
        The number of test episodes per network, and whether they came from schedule files.
    settings
        The settings that all variants share.
    """
    variants = summarize_sweep(networks)
    page = Page(
        template_name="sweep",
        command="sweep",
        figures={"sweep": _plot_sweep(networks, variants, human_regret)},
        tables={"sweep": networks},
        context={
            "variants": variants,
            "human_regret": human_regret,
            "recipe_name": recipe_name,
            "episode_count": episode_count,
            "has_schedules": has_schedules,
            "settings": settings,
        },
    )
    return page.write_files(output_directory / "sweep.html")


def summarize_sweep(networks: pd.DataFrame) -> pd.DataFrame:
    """Return each variant's means over seeds and the range of its score, best variant first."""
    score_column = _get_score_column(networks)
    variants = networks.loc[:, "seed":].groupby(networks["variant"])
    means = variants.mean().drop(columns="seed")
    summary = means.assign(least=variants[score_column].min(), most=variants[score_column].max())
    return summary.sort_values(score_column, ascending=score_column == "regret").reset_index()


def _get_score_column(networks: pd.DataFrame) -> str:
    return "regret" if "regret" in networks else "reward"


@use_report_style()
def _plot_sweep(
    networks: pd.DataFrame, variants: pd.DataFrame, human_regret: float | None
) -> Figure:
    score_column = _get_score_column(networks)
    variant_indices = networks["variant"].map(list(variants["variant"]).index)
    figure = Figure(figsize=(FIGURE_WIDTH, 1.2 + 0.24 * len(variants)))
    axes = figure.add_subplot()
    axes.barh(variants["variant"], variants[score_column], color=get_color(5), alpha=0.6)
    axes.scatter(networks[score_column], variant_indices, 12, get_color(0), lw=0)
    if human_regret is not None:
        label = f"People: {human_regret:,.0f}"
        axes.axvline(human_regret, color=get_color(1), ls="--", label=label)
        axes.legend(loc="upper right")
    axes.set(xlabel=f"Mean {score_column} an episode", ylim=(len(variants) - 0.4, -0.6))
    return figure
