"""The style, layout and file formats that all figures share, and the plot of a solver's curves."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yoked.agents.solvers.curves import Curves
from yoked.core.errors import YokedError
from yoked.data.exporting.outputs import write_output

FIGURE_WIDTH = 8.5
"""In inches, as are all sizes of figures."""
MAX_PANEL_WIDTH = 4.5
REFERENCE_COLOR = "#888888"

# The palette of Okabe and Ito, which is distinguishable with color vision deficiency.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_LINE_STYLES = ("-", "--", "-.", ":")
_MAX_LABEL_LENGTH = 24
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.08,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "yoked",
    "text.parse_math": False,
}


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply the reports' Matplotlib settings, as a context manager or a decorator."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser renders the text, with its fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def encode_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with use_report_style():
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path, command: str) -> None:
    """Write `figure` as an output of `command`, in the format given by the suffix of `path`."""
    file_format = path.suffix[1:].lower()
    if file_format not in ("svg", "png", "pdf"):
        raise YokedError(f"a figure's file must end in .svg, .png or .pdf, not {path.name}")
    buffer = io.BytesIO()
    with use_report_style():
        figure.savefig(buffer, format=file_format, dpi=150)
    write_output(path, command, buffer.getvalue())


def make_panels(
    panel_count: int, panel_height: float, max_column_count: int = 4
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a grid of panels, and the panels in row-major order."""
    column_count = min(panel_count, max_column_count)
    row_count = math.ceil(panel_count / column_count)
    width = min(FIGURE_WIDTH, MAX_PANEL_WIDTH * column_count)
    figure = Figure(figsize=(width, panel_height * row_count))
    panels = [
        figure.add_subplot(row_count, column_count, index + 1) for index in range(panel_count)
    ]
    return figure, panels


def get_color(index: int) -> str:
    return _COLORS[index % len(_COLORS)]


def get_line_style(index: int) -> str:
    return _LINE_STYLES[index % len(_LINE_STYLES)]


def truncate_label(label: str) -> str:
    if len(label) <= _MAX_LABEL_LENGTH:
        return label
    return label[: _MAX_LABEL_LENGTH - 1] + "…"


def draw_identity_line(axes: Axes, anchor: float) -> None:
    """Draw the line y = x. The limits of `axes` grow to include ``(anchor, anchor)``."""
    axes.axline((anchor, anchor), slope=1, color=REFERENCE_COLOR, lw=0.8, zorder=0)


@use_report_style()
def plot_curves(*curve_sets: Curves) -> Figure:
    """Plot each of `curve_sets` in a separate panel."""
    figure, panels = make_panels(len(curve_sets), panel_height=3.2, max_column_count=2)
    for axes, curves in zip(panels, curve_sets, strict=True):
        for index, (name, values) in enumerate(curves.lines.items()):
            finite_values = np.where(np.isfinite(values), values, np.nan)
            axes.plot(
                curves.x, finite_values, get_line_style(index), color=get_color(index), label=name
            )
        bottom, top = axes.get_ylim()
        if bottom < 0 < top:
            axes.axhline(0, color=REFERENCE_COLOR, lw=0.8, zorder=0)
        axes.set(title=fill(curves.title, 52), xlabel=curves.x_label, ylabel=curves.y_label)
        if len(curves.lines) > 1:
            axes.legend()
    return figure
