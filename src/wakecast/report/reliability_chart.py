"""The chart of the probabilities of arrival against what happened."""

from __future__ import annotations

import matplotlib
import polars as pl

from wakecast.evaluation.arrival_cases import GROUPS_OF_SHIPS
from wakecast.report.plots import COLOURS, STYLE, new_axes, to_svg

# With fewer, a point shows mostly chance.
_MIN_FORECASTS = 10


def reliability_charts(reliability: pl.DataFrame | None) -> list[str]:
    """One for each group of ships that has enough forecasts."""
    if reliability is None:
        return []
    models = reliability["model"].unique(maintain_order=True).to_list()
    enough = reliability.filter(pl.col("forecasts") >= _MIN_FORECASTS)
    with matplotlib.rc_context(STYLE):
        groups = {ships: enough.filter(ships=ships) for ships in GROUPS_OF_SHIPS}
        return [_chart(ships, bins, models) for ships, bins in groups.items() if len(bins)]


def _chart(ships: str, bins: pl.DataFrame, models: list[str]) -> str:
    axes = new_axes(f"Arrivals of ships {ships}", "probability given, per cent", "arrived, per cent")
    axes.plot([0, 100], [0, 100], color="black", linewidth=0.6, label="the aim")
    for number, model in enumerate(models):
        points = 100 * bins.filter(model=model).select("said", "happened").to_numpy()
        axes.plot(*points.T, marker="o", color=COLOURS[number % len(COLOURS)], label=model, clip_on=False)
    axes.legend(frameon=False)
    axes.set(xlim=(0, 100), ylim=(0, 100))
    return to_svg(axes)
