"""The report's page for each player.

Its chart consists of SVG paths, because Matplotlib would take minutes for many players. The
coordinates refer to the view box in ``templates/player-page.html.jinja``.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from yoked.data.schema import UNIT_COLUMNS
from yoked.experiment.task import Arrays, Floats
from yoked.modeling.analysis.comparison import Comparison
from yoked.modeling.analysis.groups import add_cell_labels
from yoked.modeling.inference.results import Fit

_MAX_DECISION_COUNT = 600
_CHART_COLUMNS = ("action", "is_forced", "regret", "reward")
_LINE_POINT_COUNT = 60
_CHART_WIDTH = 600
_MISS_Y = 96
_ACTION_RANGE_HEIGHT = 92
_TEXT_BASELINE_OFFSET = 4
_TOTAL_BOTTOM_Y = 220
_TOTAL_HEIGHT = 100


class PlayerChart(NamedTuple):
    """A player's first choices, above the cumulative sum of their regret or reward."""

    decision_count: int
    action_count: int
    choice_path: str
    forced_path: str
    first_action_label_y: int
    total_name: str
    total_path: str
    total_minimum: float
    total_maximum: float


class PlayerPage(NamedTuple):
    number: int
    """Starts at 1."""
    summary: Mapping[Hashable, Any]
    """The player's row of `Comparison.players`, with its `label`."""
    fits: list[Fit]
    """In ascending order of WAIC."""
    chart: PlayerChart


def iterate_player_pages(comparison: Comparison) -> Iterator[PlayerPage]:
    """Yield a page for each row of `comparison.players`."""
    fits_by_unit: dict[tuple[str, ...], list[Fit]] = defaultdict(list)
    for fit in comparison.fits:
        fits_by_unit[fit.player_key.unit].append(fit)
    records = comparison.decisions
    row_indices_by_unit: dict[Any, Any] = records.groupby(UNIT_COLUMNS).indices
    columns = {name: records[name].to_numpy() for name in _CHART_COLUMNS}
    action_count = max(int(columns["action"].max()) + 1, 2)
    for number, summary in enumerate(add_cell_labels(comparison.players).to_dict("records"), 1):
        unit = tuple(summary[name] for name in UNIT_COLUMNS)
        row_indices = row_indices_by_unit[unit][:_MAX_DECISION_COUNT]
        player_columns = {name: values[row_indices] for name, values in columns.items()}
        fits = sorted(fits_by_unit[unit], key=_get_waic)
        yield PlayerPage(number, summary, fits, _make_chart(player_columns, action_count))


def _get_waic(fit: Fit) -> float:
    """Return the WAIC, or infinity for a fit that failed."""
    return fit.scores.waic if fit.scores else math.inf


def _make_chart(columns: Arrays, action_count: int) -> PlayerChart:
    decision_count = len(columns["action"])
    choice_x = (np.arange(decision_count) + 0.5) * _CHART_WIDTH / decision_count
    choice_y = _MISS_Y - _ACTION_RANGE_HEIGHT * (columns["action"] + 1) / action_count
    is_forced = columns["is_forced"]
    label_y = _MISS_Y + _TEXT_BASELINE_OFFSET - _ACTION_RANGE_HEIGHT / action_count

    total_name = "reward" if np.isnan(columns["regret"]).any() else "regret"
    totals = np.r_[0, columns[total_name].cumsum()]
    point_indices = np.unique(np.linspace(0, decision_count, _LINE_POINT_COUNT).round().astype(int))
    normalized_totals = (totals[point_indices] - totals.min()) / (np.ptp(totals) or 1)
    total_x = point_indices * _CHART_WIDTH / decision_count
    total_y = _TOTAL_BOTTOM_Y - _TOTAL_HEIGHT * normalized_totals
    return PlayerChart(
        decision_count=decision_count,
        action_count=action_count,
        choice_path=_format_points(choice_x[~is_forced], choice_y[~is_forced], "M{} {}h0"),
        forced_path=_format_points(choice_x[is_forced], choice_y[is_forced], "M{} {}h0"),
        first_action_label_y=round(label_y),
        total_name=total_name,
        total_path="M" + _format_points(total_x, total_y, "{} {} "),
        total_minimum=totals.min(),
        total_maximum=totals.max(),
    )


def _format_points(x_values: Floats, y_values: Floats, point_format: str) -> str:
    x_pixels = x_values.astype(int).tolist()
    y_pixels = y_values.astype(int).tolist()
    return "".join(map(point_format.format, x_pixels, y_pixels, strict=True))
