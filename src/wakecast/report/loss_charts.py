"""Charts of how networks learned."""

from collections.abc import Mapping

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from wakecast.report.plots import STYLE, figure_of, model_style, new_axes

_CURVES = {"training_loss": "training loss", "validation_score": "validation score"}
_MAX_EPOCHS_WITH_MARKERS = 30
_LOG_SCALE_FROM_RATIO = 20
_HEIGHT_IN = 4.2


def loss_charts(losses: pl.DataFrame, labels: Mapping[str, str]) -> dict[str, Axes]:
    """One for each model with losses, as models minimise different things. Each seed and fold is a line."""
    charts = {}
    with matplotlib.rc_context(STYLE):
        for number, (name, label) in enumerate(labels.items()):
            own = losses.filter(model=name)
            if len(own):
                charts[f"loss {name}"] = _chart(label, own.partition_by("seed", "fold"), number)
    return charts


def _chart(label: str, runs: list[pl.DataFrame], number: int) -> Axes:
    """The two curves may be in different units, so each has its own panel."""
    top = new_axes(f"How {label} learned", "", "", rows=len(_CURVES))
    figure = figure_of(top)
    figure.set_figheight(_HEIGHT_IN)
    for axes, (column, title) in zip(figure.axes, _CURVES.items(), strict=True):
        for run in runs:
            marker = "." if len(run) <= _MAX_EPOCHS_WITH_MARKERS else ""
            axes.plot(run["epoch"], run[column], marker=marker, color=model_style(number)["color"])
        values = pl.concat(runs)[column].to_numpy()
        if 0 < _LOG_SCALE_FROM_RATIO * values.min() < values.max():
            axes.set_yscale("log")
        axes.set_ylabel(title)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.axes[-1].set_xlabel("epoch" if len(runs) == 1 else f"epoch, in each of {len(runs)} runs")
    figure.align_ylabels()
    return top
