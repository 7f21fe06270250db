"""The figure of a model's attention."""

import math

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wakecast.core.arrays import Floats
from wakecast.core.attention import FEATURE, NEIGHBOUR, PASSAGE, TIME
from wakecast.core.clock import spell_moment
from wakecast.pipeline.attention import Attention
from wakecast.report.plots import COLOURS, STYLE

_PANEL_INCHES = (5.6, 3.6)
_INCHES_PER_ITEM = 0.19
_COLUMNS = 2
_BAND_PERCENTILES = (10, 90)
_TIME_LABEL = "minutes from the last report"
_ITEM_LABELS = {
    FEATURE: "",
    NEIGHBOUR: "neighbour, nearest moving ship first",
    PASSAGE: "passage, best match first",
}


def attention_figure(attention: Attention) -> Figure:
    """A panel for each layer."""
    table = attention.table
    cases = table["case"].n_unique()
    layers = table.partition_by("layer", maintain_order=True)
    columns = min(len(layers), _COLUMNS)
    rows = math.ceil(len(layers) / columns)
    width, height = _PANEL_INCHES
    most_labels = table.filter(pl.col("over") != TIME)["item"].n_unique()
    height = max(height, 1 + _INCHES_PER_ITEM * most_labels)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(columns * width, rows * height), layout="constrained")
        figure.suptitle(_title(attention, cases), x=0.01, ha="left", fontweight="bold", fontsize=11)
        for number, layer in enumerate(layers, start=1):
            _draw_layer(figure.add_subplot(rows, columns, number), layer, cases)
    return figure


def _title(attention: Attention, cases: int) -> str:
    if cases > 1:
        return f"{attention.model_name}: mean of {cases:,} forecasts"
    mmsi, issued = attention.table.select("mmsi", "issued").row(0)
    return f"{attention.model_name}: ship {mmsi}, {spell_moment(issued.timestamp())}"


def _draw_layer(axes: Axes, layer: pl.DataFrame, cases: int) -> None:
    heads = layer["head"].n_unique()
    axes.set_title(layer["layer"][0] + (f", mean of {heads} heads" if heads > 1 else ""), loc="left", size=10)
    axes.spines[["top", "right"]].set_visible(False)
    over = layer["over"][0]
    items = _items_of(layer)
    has_queries = layer["query_s"].n_unique() > 1
    if over == TIME:
        item_minutes = -items["ago_s"].to_numpy() / 60
        if has_queries:
            _draw_time_grid(axes, layer, items, item_minutes, cases)
        else:
            _draw_curve(axes, _mean_weights(layer, "case", items, heads), item_minutes)
        return
    if has_queries:
        _draw_grid(axes, layer, items, np.arange(len(items), dtype=float), cases)
    else:
        _draw_bars(axes, _mean_weights(layer, "case", items, heads))
    labels = (
        items["item"].to_list() if cases > 1 else [_describe(item) for item in items.iter_rows(named=True)]
    )
    axes.set_yticks(range(len(items)), labels, size=8)
    axes.set(ylim=(len(items) - 0.5, -0.5), ylabel=_ITEM_LABELS.get(over, over))


def _items_of(layer: pl.DataFrame) -> pl.DataFrame:
    """The first row of each item. A case lacks only the last items, so they come in their order."""
    return layer.unique("item", keep="first", maintain_order=True)


def _mean_weights(layer: pl.DataFrame, by: str, items: pl.DataFrame, count: int) -> Floats:
    """[value of `by`, item]: the mean of `count` weights, in which an absent item counts as zero."""
    sums = layer.pivot("item", index=by, values="weight", aggregate_function="sum").sort(by)
    return sums[items["item"].to_list()].fill_null(0).to_numpy() / count


def _draw_curve(axes: Axes, weights: Floats, minutes: Floats) -> None:
    colour = COLOURS[1]
    axes.plot(minutes, weights.mean(axis=0), color=colour, marker=".", label="weight")
    if len(weights) > 1:
        low, high = np.percentile(weights, _BAND_PERCENTILES, axis=0)
        axes.fill_between(minutes, low, high, color=colour, alpha=0.15, lw=0, label="8 in 10 forecasts")
    axes.axhline(1 / len(minutes), color="black", linewidth=0.8, linestyle="--", label="even attention")
    axes.set(xlabel=_TIME_LABEL, ylabel="weight", ylim=(0, 1.15 * axes.get_ylim()[1]))
    axes.xaxis.set_major_locator(_round_ticks())
    axes.legend(frameon=False, fontsize=8)


def _draw_bars(axes: Axes, weights: Floats) -> None:
    axes.barh(range(weights.shape[1]), weights.mean(axis=0), color=COLOURS[1])
    axes.set(xlabel="weight")
    axes.grid(axis="x", alpha=0.25)


def _draw_time_grid(
    axes: Axes, layer: pl.DataFrame, items: pl.DataFrame, minutes: Floats, cases: int
) -> None:
    _draw_grid(axes, layer, items, minutes, cases)
    axes.set(ylabel=f"attends to, {_TIME_LABEL}")
    axes.yaxis.set_major_locator(_round_ticks())


def _draw_grid(axes: Axes, layer: pl.DataFrame, items: pl.DataFrame, places: Floats, cases: int) -> None:
    """The step that attends runs across, and the items run along the side."""
    weights = _mean_weights(layer, "query_s", items, cases * layer["head"].n_unique())
    query_minutes = layer["query_s"].unique().sort().to_numpy() / 60
    mesh = axes.pcolormesh(query_minutes, places, weights.T, shading="nearest", vmin=0, rasterized=True)
    axes.figure.colorbar(mesh, ax=axes, label="weight")
    axes.xaxis.set_major_locator(_round_ticks())
    is_forecast = query_minutes[-1] > 0
    axes.set(xlabel="forecast step, minutes ahead" if is_forecast else f"step that attends, {_TIME_LABEL}")


def _round_ticks() -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10])


def _describe(item: dict[str, object]) -> str:
    """In one forecast, a neighbour or a passage is one ship."""
    parts = [str(item["item"])]
    if item.get("other_mmsi") is not None:
        parts = [f"{item['item']}: ship {item['other_mmsi']}"]
    ago_s = item.get("ago_s")
    distance_m = item.get("distance_m")
    if isinstance(ago_s, float):
        parts.append(f"{ago_s / 3600:,.1f} h ago")
    elif isinstance(distance_m, float):
        parts.append(f"{distance_m:,.0f} m off")
    return ", ".join(parts)
