"""The watch's picture as JSON: in full for programs, and packed for the page."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Ints
from wakecast.core.geodesy import to_lat_lon
from wakecast.core.schema import COLUMNS, SHIP_TYPES
from wakecast.io.selection import Box, conditions
from wakecast.live.engine.monitor import Monitor as Watch
from wakecast.pipeline.prediction import Prediction
from wakecast.report.basemap import basemap_data, sailed_legs
from wakecast.report.map_data import ShipLines, ships_data

# With more ships than this in view, their lines would only hide them.
MAX_SHIPS_WITH_LINES = 600

_SHOWN = ("mmsi", "name", "time", "lat", "lon", "sog", "cog", "heading", "vessel_type", "length", "stopped")
_TRAIL_S = 600.0


def ships_of(prediction: Prediction) -> pl.DataFrame:
    """With every column, whatever the source had."""
    absent = [
        pl.lit(None, COLUMNS[name]).alias(name) for name in _SHOWN if name not in prediction.ships.columns
    ]
    return prediction.ships.with_columns(absent).select(_SHOWN)


def chosen(prediction: Prediction, bbox: Box | None, mmsi: str | None, moving: bool | None) -> Ints:
    wanted = conditions(bbox, None, None, mmsi) + ([] if moving is None else [pl.col("stopped") != moving])
    return prediction.ships.with_row_index().filter(*wanted or [pl.lit(True)])["index"].to_numpy()


def vessels_json(prediction: Prediction, with_forecasts: bool = True) -> bytes:
    """A list of `schemas.Vessel`."""
    ships, steps = ships_of(prediction), len(prediction.timing.leads_s)
    if with_forecasts and len(ships):
        place = pl.col("time"), pl.col("lat", "lon").round(6)
        step = pl.struct(*place, pl.col("sog", "cog", "major_m", "minor_m", "bearing_deg").round(1))
        routes = (
            prediction.branches.with_columns(_iso("time"))
            .group_by("case", "route", maintain_order=True)
            .agg(pl.first("probability").round(3), path=pl.struct(place))
            .group_by("case")
            .agg(alternatives=pl.struct("probability", "path"))
        )
        ships = (
            ships.with_columns(
                forecast=prediction.steps.with_columns(_iso("time"))
                .select(step)
                .to_series()
                .reshape((len(ships), steps)),
                case=np.arange(len(ships)),
            )
            .join(routes, on="case", how="left", maintain_order="left")
            .with_columns(pl.col("alternatives").fill_null([]))
            .drop("case")
        )
    return ships.with_columns(_iso("time"), pl.col("sog", "cog").round(1)).write_json().encode()


def positions_json(prediction: Prediction) -> bytes:
    return vessels_json(prediction, with_forecasts=False)


def scene(prediction: Prediction, bbox: Box | None, selected: list[str], middle_lon: float) -> dict[str, Any]:
    """Every ship in brief, the lines of those in view, and all about those selected."""
    ships, history = ships_of(prediction), prediction.batches[0][0]
    in_view = chosen(prediction, bbox, None, True)
    in_view = in_view[: len(in_view) * (len(in_view) <= MAX_SHIPS_WITH_LINES)]
    lines = ShipLines(prediction.of(in_view), middle_lon)
    detailed = prediction.of(np.flatnonzero(ships["mmsi"].cast(pl.String).is_in(selected)))
    brief = ships.select(
        pl.col("mmsi").cast(pl.String),
        "name",
        pl.col("lat", "lon").round(5),
        pl.when(pl.Series(history.moving)).then(pl.col("cog").round()),
        pl.col("sog").round(1),
        type=history.ship_type,
        age_s=(prediction.cutoff_s - history.issued_s).clip(min=0).astype(int),
    )
    return {
        "types": SHIP_TYPES,
        "ships": brief.rows(),
        "lines": list(zip(lines.past(_TRAIL_S), lines.forecast(), strict=True)),
        "selected": [
            drawn | {"facts": facts}
            for drawn, facts in zip(
                ships_data(detailed, middle_lon, False), ships_of(detailed).to_dicts(), strict=True
            )
        ],
    }


def chart(watch: Watch) -> dict[str, Any] | None:
    """The coast around the ships, and the water that they and their forerunners have used."""
    if (picture := watch.picture) is None:
        return None
    tracks, legs = picture.prediction.tracks, []
    for memory in filter(None, [watch.model.memory, watch.learned, watch.recent]):
        inner = memory.point[:: 1 + len(memory.point) // 300_000]
        legs.append(
            np.stack(to_lat_lon(memory.xyz[np.stack([inner, inner + 1], 1)].astype(np.float64))[::-1], -1)
        )
    return basemap_data(tracks, None, np.concatenate([sailed_legs(tracks), *legs]))


def _iso(name: str) -> pl.Expr:
    """Ships share their seconds, so each is spelled once."""
    distinct = pl.col(name).unique()
    return pl.col(name).replace_strict(
        distinct, distinct.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"), return_dtype=pl.String
    )
