"""`yoked solve`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from yoked.api.options import (
    TASK_NAMES,
    Argument,
    Option,
    SettingValues,
    Syntax,
    document_parameters,
    make_settings_option,
)
from yoked.core.errors import YokedError
lazy from yoked.agents.solvers.descriptions.registry import build_description
lazy from yoked.core.files import PathLike
lazy from yoked.modeling.report.figures import plot_curves, save_figure


@document_parameters
def solve(
    task: Annotated[
        str,
        Argument(
            f"{TASK_NAMES}; also gittins for one arm's index, or patch_mvt for the "
            "marginal value theorem."
        ),
    ],
    *,
    settings: Annotated[
        SettingValues, make_settings_option("Settings of the task and its solver.")
    ] = None,
    state: Annotated[
        Mapping[str, Any] | None,
        Option(
            "By default the initial state. docs/solvers.md lists each task's keys.",
            metavar="JSON",
            syntax=Syntax.JSON,
        ),
    ] = None,
    plot: Annotated[
        PathLike | None,
        Option(
            "An SVG, PNG or PDF file for a plot of the solution.",
            metavar="FILE",
            syntax=Syntax.PATH,
        ),
    ] = None,
) -> dict[str, Any]:
    """Compute the optimal values of a task's actions.

    Returns
    -------
    dict
        The values of each action in `state`, and measures of the whole task.
    """
    if not isinstance(state, Mapping | None):
        raise YokedError('the state must be an object, such as {"counts": [[3,0],[0,0]]}')
    description = build_description(task, settings or {}, state)
    report = description.make_report(state or {})
    if plot is not None:
        save_figure(plot_curves(description.compute_curves()), Path(plot), "solve")
    return report
