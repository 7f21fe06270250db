"""The look of all charts, and those by lead time. A chart is its axes, for a page or for a file."""

import io
from collections.abc import Mapping
from typing import Any

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wakecast.core.arrays import Floats
from wakecast.core.forecast import COVERAGE
from wakecast.evaluation.result import Evaluation
from wakecast.forecasters.registry import BASELINE
from wakecast.report.model_labels import model_labels

# Okabe and Ito's colours, which suit colour-blind readers. The first is the map's forecast.
COLOURS = ("#d55e00", "#0072b2", "#cc79a7", "#009e73", "#e69f00", "#56b4e9", "#000000")
# Publishers refuse the Type 3 fonts that a PDF would have by default.
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "wakecast",
    "text.parse_math": False,
    "pdf.fonttype": 42,
}

_BASELINE_COLOUR = "#666666"
# For more models than colours.
_LINE_STYLES = ("-", "-.", ":")
_LEGEND_POINTS = 8.5
# With fewer steps, a line alone is hard to see.
_MIN_STEPS_WITHOUT_MARKERS = 3
_COVERAGE_AXIS_START_PERCENT = 70
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))


def lead_charts(evaluation: Evaluation) -> dict[str, Axes]:
    """Error, and how often the ellipse held the ship, against lead time."""
    minutes = evaluation.timing.leads_s / 60
    labels = model_labels(evaluation.models)
    scores = evaluation.by("lead").with_columns(label=pl.col("model").replace_strict(labels))
    scores_by_model = scores.partition_by("model", maintain_order=True)
    with matplotlib.rc_context(STYLE):
        return {
            "error": _error_chart(minutes, scores_by_model),
            "coverage": _coverage_chart(minutes, scores_by_model),
        }


def _error_chart(minutes: Floats, scores_by_model: list[pl.DataFrame]) -> Axes:
    axes = new_axes("Mean error, with 95% interval", "minutes ahead", "metres")
    for number, scores in enumerate(scores_by_model):
        style = _line_style(number, scores)
        axes.plot(minutes, scores["error_m"], **style)
        low_m = scores["error_low_m"].to_numpy()
        high_m = scores["error_high_m"].to_numpy()
        axes.fill_between(minutes, low_m, high_m, color=style["color"], alpha=0.15, linewidth=0)
    add_legend(axes)
    axes.set(xlim=(0, minutes[-1]), ylim=(0, None))
    return axes


def _coverage_chart(minutes: Floats, scores_by_model: list[pl.DataFrame]) -> Axes:
    axes = new_axes("Ships inside their 90% ellipse", "minutes ahead", "per cent")
    axes.axhline(100 * COVERAGE, color="black", linewidth=0.6)
    for number, scores in enumerate(scores_by_model):
        axes.plot(minutes, 100 * scores["coverage"], **_line_style(number, scores))
    add_legend(axes)
    lowest_percent, _ = axes.get_ylim()
    axes.set(xlim=(0, minutes[-1]), ylim=(min(lowest_percent, _COVERAGE_AXIS_START_PERCENT), 100))
    return axes


def _line_style(number: int, scores: pl.DataFrame) -> dict[str, Any]:
    style = {"label": scores["label"][0], **model_style(number)}
    if scores["model"][0] == BASELINE:
        style |= {"color": _BASELINE_COLOUR, "linestyle": "--"}
    if len(scores) < _MIN_STEPS_WITHOUT_MARKERS:
        style["marker"] = "o"
    return style


def model_style(number: int) -> dict[str, Any]:
    """A model has the same look in every chart."""
    line_style, colour = divmod(number, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _LINE_STYLES[line_style % len(_LINE_STYLES)]}


def add_legend(axes: Axes) -> None:
    """Under the chart, where long labels hide no line."""
    figure_of(axes).legend(loc="outside lower center", ncols=2, frameon=False, fontsize=_LEGEND_POINTS)


def new_axes(title: str, x_label: str, y_label: str, rows: int = 1) -> Axes:
    """With more rows, this is the top one of panels that share their x axis."""
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    for panel in figure.subplots(rows, sharex=True, squeeze=False).flat:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    axes = figure.axes[0]
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11)
    return axes


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def as_svgs(charts: Mapping[str, Axes]) -> list[str]:
    with matplotlib.rc_context(STYLE):
        return [to_svg(axes) for axes in charts.values()]


def to_svg(axes: Axes) -> str:
    """The `svg` element alone, without the XML header that a file would have."""
    file = io.StringIO()
    figure_of(axes).savefig(file, format="svg", metadata=_NO_METADATA)
    document = file.getvalue()
    return document[document.index("<svg") :]
