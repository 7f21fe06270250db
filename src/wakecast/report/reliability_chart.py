"""The chart of the probabilities of arrival against what happened."""

import matplotlib
import polars as pl
from matplotlib.axes import Axes

from wakecast.evaluation.arrival_cases import GROUPS_OF_SHIPS
from wakecast.report.plots import STYLE, add_legend, model_style, new_axes

# With fewer, a point shows mostly chance.
_MIN_FORECASTS = 10


def reliability_charts(reliability: pl.DataFrame | None, labels: dict[str, str]) -> dict[str, Axes]:
    """One for each group of ships that has enough forecasts."""
    if reliability is None:
        return {}
    enough = reliability.filter(pl.col("forecasts") >= _MIN_FORECASTS)
    with matplotlib.rc_context(STYLE):
        groups = {ships: enough.filter(ships=ships) for ships in GROUPS_OF_SHIPS}
        return {
            f"arrivals {ships}": _chart(ships, bins, labels) for ships, bins in groups.items() if len(bins)
        }


def _chart(ships: str, bins: pl.DataFrame, labels: dict[str, str]) -> Axes:
    axes = new_axes(f"Arrivals of ships {ships}", "probability given, per cent", "arrived, per cent")
    axes.plot([0, 100], [0, 100], color="black", linewidth=0.6, label="the aim")
    for number, (model, label) in enumerate(labels.items()):
        points = 100 * bins.filter(model=model).select("said", "happened").to_numpy()
        if len(points):
            axes.plot(*points.T, marker="o", label=label, clip_on=False, **model_style(number))
    add_legend(axes)
    axes.set(xlim=(0, 100), ylim=(0, 100))
    return axes
