"""Charts, as SVG to put in a page."""

from __future__ import annotations

import io
from typing import Any

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wakecast.core.arrays import Floats
from wakecast.core.forecast import COVERAGE
from wakecast.evaluation.result import Evaluation
from wakecast.forecasters.registry import BASELINE

# Okabe and Ito's colours, which suit colour-blind readers. The first is the map's forecast.
COLOURS = ("#d55e00", "#0072b2", "#cc79a7", "#009e73", "#e69f00", "#56b4e9", "#000000")
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "wakecast", "text.parse_math": False}

_BASELINE_COLOUR = "#666666"
# With fewer steps, a line alone is hard to see.
_MIN_STEPS_WITHOUT_MARKERS = 3
_COVERAGE_AXIS_START_PERCENT = 70
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))


def lead_charts(evaluation: Evaluation) -> list[str]:
    """Error, and how often the ellipse held the ship, against lead time."""
    minutes = evaluation.timing.leads_s / 60
    scores_by_model = evaluation.by("lead").partition_by("model", maintain_order=True)
    with matplotlib.rc_context(STYLE):
        return [_error_chart(minutes, scores_by_model), _coverage_chart(minutes, scores_by_model)]


def _error_chart(minutes: Floats, scores_by_model: list[pl.DataFrame]) -> str:
    axes = new_axes("Mean error, with 95% interval", "minutes ahead", "metres")
    for number, scores in enumerate(scores_by_model):
        style = _line_style(number, scores)
        axes.plot(minutes, scores["error_m"], **style)
        low_m = scores["error_low_m"].to_numpy()
        high_m = scores["error_high_m"].to_numpy()
        axes.fill_between(minutes, low_m, high_m, color=style["color"], alpha=0.15, linewidth=0)
    axes.legend(frameon=False)
    axes.set(xlim=(0, minutes[-1]), ylim=(0, None))
    return to_svg(axes)


def _coverage_chart(minutes: Floats, scores_by_model: list[pl.DataFrame]) -> str:
    axes = new_axes("Ships inside their 90% ellipse", "minutes ahead", "per cent")
    axes.axhline(100 * COVERAGE, color="black", linewidth=0.6)
    for number, scores in enumerate(scores_by_model):
        axes.plot(minutes, 100 * scores["coverage"], **_line_style(number, scores))
    lowest_percent, _ = axes.get_ylim()
    axes.set(xlim=(0, minutes[-1]), ylim=(min(lowest_percent, _COVERAGE_AXIS_START_PERCENT), 100))
    return to_svg(axes)


def _line_style(number: int, scores: pl.DataFrame) -> dict[str, Any]:
    model = scores["model"][0]
    style = {"label": model, "color": COLOURS[number % len(COLOURS)]}
    if model == BASELINE:
        style |= {"color": _BASELINE_COLOUR, "linestyle": "--"}
    if len(scores) < _MIN_STEPS_WITHOUT_MARKERS:
        style["marker"] = "o"
    return style


def new_axes(title: str, x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(6, 3.6), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def to_svg(axes: Axes) -> str:
    """The `svg` element alone, without the XML header that a file would have."""
    file = io.StringIO()
    figure_of(axes).savefig(file, format="svg", metadata=_NO_METADATA)
    document = file.getvalue()
    return document[document.index("<svg") :]
