"""A model's attention as a table, in which each weight says what it is for."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, batches, length
from wakecast.core.attention import NEIGHBOUR, AttentionWeights
from wakecast.core.display import Plottable
from wakecast.core.errors import SettingError, TooLittleDataError
from wakecast.core.schema import time_column
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.neighbours import NeighbourIndex
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_WEIGHTS = 20_000_000
MODELS_WITH_ATTENTION = (
    "wake",
    "tcn-abilstm",
    "seq2seq-ca",
    "atten-lstm",
    "dqe-stien",
    "bilstm-attention",
    "traisformer",
)

_CASES_AT_ONCE = 128


@dataclass(frozen=True, repr=False)
class Attention(Plottable):
    """What a model attended to in some forecasts. `Model.attention` makes it.

    Attributes:
        model_name: The model's name.
        table: One row per weight. `case`, `mmsi` and `issued` name the forecast. `layer`, `head` and
            `query_s` say what attends, and `over` and `item` what it attends to. The `weight` adds up to 1
            over the items. Steps of the past have `ago_s`, neighbours have `other_mmsi` and `distance_m`, and
            passages have all three.

    Example:
        >>> model.attention(reports).table.sort("weight").tail()  # doctest: +SKIP
    """

    model_name: str
    table: pl.DataFrame

    def __repr__(self) -> str:
        layers = self.table["layer"].unique(maintain_order=True).to_list()
        return f"Attention({self.model_name!r}, {self.table['case'].n_unique()} forecasts, layers={layers})"

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.plot().savefig(picture, format="png")
        return picture.getvalue()

    def plot(self) -> Figure:
        """Draw a panel for each layer, with the mean over the forecasts and heads.

        Returns:
            A Matplotlib figure.
        """
        return Plottable.draw_figure(self)


def attention_of(predictor: Predictor, cases: Cases) -> Attention:
    """For those of the cases that are moving. No forecaster is asked about the others."""
    model = predictor.model
    tracks = predictor.builder.tracks
    cases = cases[tracks.moving[cases.row]]
    if not len(cases):
        raise TooLittleDataError("no ship that was asked for is moving at the cut-off: choose another `at`")
    neighbour_rows = None
    if model.forecaster.needs.neighbours:
        neighbour_rows = NeighbourIndex(tracks).rows(cases, model.forecaster.needs.neighbours)

    tables = []
    for part in batches(len(cases), _CASES_AT_ONCE):
        rows = cases.row[part]
        history = predictor.builder.add(build_history(tracks, rows, model.timing), cases[part])
        layers = model.forecaster.attention(history)
        _check_amount(model.name, layers, len(cases))
        for layer in layers:
            if layer.over == NEIGHBOUR and neighbour_rows is not None:
                table = _neighbour_table(layer, tracks, rows, neighbour_rows[part])
            else:
                table = _layer_table(layer)
            tables.append(table.with_columns(pl.col("case") + part.start))
    return Attention(model.name, _with_ships(pl.concat(tables, how="diagonal_relaxed"), tracks, cases))


def _check_amount(name: str, layers: list[AttentionWeights], cases: int) -> None:
    if not layers:
        raise SettingError(
            f"{name} has no attention weights. These have: {', '.join(MODELS_WITH_ATTENTION)}, "
            "and a module of your own that declares `attentions`"
        )
    if cases * sum(layer.weights[0].size for layer in layers) > MAX_WEIGHTS:
        raise SettingError(f"that makes more than {MAX_WEIGHTS:,} weights: use fewer cut-offs or fewer ships")


def _layer_table(layer: AttentionWeights) -> pl.DataFrame:
    cases, _, _, items = layer.weights.shape
    present = np.ones((cases, items), bool) if layer.present is None else layer.present
    is_listed = np.broadcast_to(present[:, None, None], layer.weights.shape)
    case, head, query, item = np.nonzero(is_listed)
    query_s = np.array([np.nan]) if layer.query_s is None else layer.query_s
    details = {name: np.broadcast_to(part, present.shape)[case, item] for name, part in layer.details.items()}
    table = pl.select(
        case=case,
        layer=pl.lit(layer.layer),
        head=(head + 1).astype(np.int16),
        query_s=query_s[query],
        over=pl.lit(layer.over),
        item=pl.Series(list(layer.items), dtype=pl.String)[item],
        weight=layer.weights[is_listed].astype(np.float64),
    )
    table = table.hstack([pl.Series(name, values) for name, values in details.items()])
    return table.fill_nan(None).with_columns(pl.col("^other_mmsi$").cast(pl.Int64))


def _neighbour_table(layer: AttentionWeights, tracks: Tracks, rows: Ints, others: Ints) -> pl.DataFrame:
    """With each neighbour's id, and the distance between its last report and the ship's."""

    def by_item(values: Floats | Ints) -> Floats:
        empty_places = len(layer.items) - others.shape[1]
        return np.pad(values.astype(np.float64), ((0, 0), (empty_places, 0)), constant_values=np.nan)

    distance_m = length(tracks.xyz[others] - tracks.xyz[rows, None])
    table = _layer_table(replace(layer, details={"row": by_item(others), "distance_m": by_item(distance_m)}))
    other_mmsi = tracks.reports["mmsi"].gather(table["row"].cast(pl.Int64))
    return table.with_columns(row=other_mmsi).rename({"row": "other_mmsi"})


def _with_ships(table: pl.DataFrame, tracks: Tracks, cases: Cases) -> pl.DataFrame:
    table = table.sort("case", maintain_order=True)
    rows = cases.row[table["case"].to_numpy()]
    issued = time_column(tracks.time_s[rows]).alias("issued")
    return table.select("case", tracks.reports["mmsi"][rows], issued, pl.exclude("case"))
