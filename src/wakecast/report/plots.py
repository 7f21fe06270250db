"""Charts, as SVG to put in a page."""

from __future__ import annotations

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wakecast.core.forecast import COVERAGE
from wakecast.evaluation.result import Evaluation
from wakecast.forecasters.registry import BASELINE

# Okabe and Ito's colours, which suit colour-blind readers. The first is the map's forecast.
COLOURS = ("#d55e00", "#0072b2", "#cc79a7", "#009e73", "#e69f00", "#56b4e9", "#000000")
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "wakecast", "text.parse_math": False}


def lead_charts(evaluation: Evaluation) -> list[str]:
    """Error, and how often the ellipse held the ship, against lead time."""
    minutes = evaluation.timing.leads_s / 60
    with matplotlib.rc_context(STYLE):
        error = new_axes("Mean error, with 95% interval", "minutes ahead", "metres")
        coverage = new_axes("Ships inside their 90% ellipse", "minutes ahead", "per cent")
        coverage.axhline(100 * COVERAGE, color="black", linewidth=0.6)
        for number, ((model,), scores) in enumerate(
            evaluation.by("lead").group_by("model", maintain_order=True)
        ):
            colour, dashes = ("#666666", "--") if model == BASELINE else (COLOURS[number % len(COLOURS)], "-")
            marker = "o" if len(minutes) < 3 else ""
            error.plot(minutes, scores["error_m"], dashes, color=colour, marker=marker, label=model)
            low, high = (scores[name].to_numpy() for name in ("error_low_m", "error_high_m"))
            error.fill_between(minutes, low, high, color=colour, alpha=0.15, linewidth=0)
            coverage.plot(minutes, 100 * scores["coverage"], dashes, color=colour, marker=marker)
        error.legend(frameon=False)
        error.set(xlim=(0, minutes[-1]), ylim=(0, None))
        coverage.set(xlim=(0, minutes[-1]), ylim=(min(70, coverage.get_ylim()[0]), 100))
        return [to_svg(error), to_svg(coverage)]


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
    text = io.StringIO()
    figure_of(axes).savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]
