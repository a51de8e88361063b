"""The comparison report."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from yoked.experiment.replay import group_by_task
from yoked.experiment.tasks import get_task_type
from yoked.modeling.analysis.comparison import Comparison
from yoked.modeling.analysis.groups import MIN_TESTED_INDIVIDUALS, add_cell_labels
from yoked.modeling.inference.contrasts import MAX_TESTED_GROUPS, format_cell_label
from yoked.modeling.inference.results import FIT_TABLE_NAMES, INDEX_FILE_NAME, Fit
from yoked.modeling.inference.sampling import MAX_R_HAT, MIN_ESS
from yoked.modeling.report.comparison_figures import plot_comparison
from yoked.modeling.report.findings import describe_sign, list_caveats, list_findings
from yoked.modeling.report.page import Page
from yoked.modeling.report.players import iterate_player_pages


class ComparisonReport(Comparison):
    """The result of `compare`: the tables of a `Comparison`, and their figures."""

    @property
    def figures(self) -> dict[str, Figure]:
        """The report's figures, by name."""
        return plot_comparison(self)


class _ModelSettings(NamedTuple):
    model: str
    groups: str
    settings: str


def write_report(
    comparison: Comparison, output_directory: Path, extension: Page | None = None
) -> Path:
    """Write `report.html` with its tables and figures, and return its path.

    Parameters
    ----------
    extension
        A page whose template extends the comparison template. Its figures, tables and variables
        are added to those of `comparison`.
    """
    if extension is None:
        extension = Page(
            template_name="comparison", command="compare", figures={}, tables={}, context={}
        )
    tables = {**comparison.get_all_tables(), **extension.tables}
    if (output_directory / INDEX_FILE_NAME).exists():
        # In a directory of fits, these files belong to `fit`.
        tables = {name: table for name, table in tables.items() if name not in FIT_TABLE_NAMES}
    page = Page(
        template_name=extension.template_name,
        command=extension.command,
        figures={**plot_comparison(comparison), **extension.figures},
        tables=tables,
        context={**_make_context(comparison), **extension.context},
    )
    return page.write_files(output_directory / "report.html")


def _make_context(comparison: Comparison) -> dict[str, object]:
    task_name = comparison.decisions["task"].iloc[0]
    return {
        "comparison": comparison,
        "task_name": task_name,
        "task_citation": get_task_type(task_name).citation,
        "rate_unit": comparison.span.rate_unit,
        "has_forced_trials": "free_decisions" in comparison.players,
        "has_subsets": _has_subsets(comparison.decisions),
        "findings": list_findings(comparison),
        "caveats": list_caveats(comparison),
        "players": add_cell_labels(comparison.players),
        "player_measures": _list_player_measures(comparison),
        "player_pages": iterate_player_pages(comparison),
        "max_r_hat": MAX_R_HAT,
        "min_ess": MIN_ESS,
        "max_tested_groups": MAX_TESTED_GROUPS,
        "min_tested_individuals": MIN_TESTED_INDIVIDUALS,
        "describe_sign": describe_sign,
        "format_cell_label": format_cell_label,
        "list_model_settings": _list_model_settings,
    }


def _has_subsets(records: pd.DataFrame) -> bool:
    """Return whether any free choice was among only some of a task's arms."""
    for task, _, task_records in group_by_task(records[~records["is_forced"]]):
        if task.has_arms and not task.read_observation(task_records).legal.all():
            return True
    return False


def _list_player_measures(comparison: Comparison) -> list[str]:
    """Return the columns of `comparison.players` that correspond to the compared measures."""
    measures = comparison.groups.loc[comparison.groups["model"] == "", "measure"]
    columns = measures.replace({"reward": "reward_rate", "regret": "regret_rate"}).unique()
    return [column for column in columns if column in comparison.players]


def _list_model_settings(fits: list[Fit]) -> list[_ModelSettings]:
    """Return each distinct combination of a model and its settings, with its groups."""
    labels_by_model: dict[tuple[str, str], list[str]] = defaultdict(list)
    for fit in fits:
        if fit.path:
            label = format_cell_label(fit.player_key.group, fit.player_key.condition)
            labels_by_model[fit.model, _format_settings(fit)].append(label)
    return [
        _ModelSettings(model, ", ".join(dict.fromkeys(labels)), settings)
        for (model, settings), labels in labels_by_model.items()
    ]


def _format_settings(fit: Fit) -> str:
    """Format the priors as ``name ~ prior`` and the fixed values as ``name = value``."""
    return "; ".join(
        f"{name} ~ {value}" if isinstance(value, str) else f"{name} = {value}"
        for name, value in fit.settings.items()
    )
