"""Forecasts as GeoJSON (RFC 7946): one feature per forecast, with each step's values in its properties."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats
from wakecast.pipeline.prediction import Prediction

_PER_STEP = ("sog", "cog", "major_m", "minor_m", "bearing_deg")


def to_geojson(prediction: Prediction, routes: bool = False) -> dict[str, Any]:
    """With `routes`, a forecast has a feature for each route, with its `route` and `probability`."""
    table, count = prediction.route_steps if routes else prediction.steps, len(prediction.timing.leads_s)
    first = table.gather_every(count)
    table = table.select(
        pl.col("time").dt.to_string("iso:strict"), pl.col("lon", "lat").round(6), pl.col(_PER_STEP).round(1)
    )
    steps = {name: table[name].to_numpy().reshape(-1, count) for name in table.columns}
    ships = prediction.ships[first["case"]].select(
        pl.col("mmsi", "^name$", "twin", "stopped", "lon", "lat"),
        pl.col("time").dt.to_string("iso:strict").alias("issued"),
        pl.col("cutoff").dt.to_string("iso:strict"),
        *first.select(pl.col("^route$"), pl.col("^probability$").round(3)),
    )
    features = []
    for case, ship in enumerate(ships.iter_rows(named=True)):
        points = np.vstack(
            [[ship.pop("lon"), ship.pop("lat")], np.stack([steps["lon"][case], steps["lat"][case]], -1)]
        )
        # Only the forecast itself has ellipses.
        listed = ("time", *_PER_STEP[: 2 if ship.get("route") else None])
        properties = ship | {name: steps[name][case].tolist() for name in listed}
        features.append({"type": "Feature", "geometry": _geometry(points.round(6)), "properties": properties})
    return {"type": "FeatureCollection", "features": features}


def _geometry(points: Floats) -> dict[str, Any]:
    if (points == points[0]).all():
        return {"type": "Point", "coordinates": points[0].tolist()}
    # A line that crosses 180 degrees is cut there, or a GIS would draw it the long way round the world.
    crossings = np.flatnonzero(np.abs(np.diff(points[:, 0])) > 180)
    parts = [part.tolist() for part in np.split(points, crossings + 1)]
    for number, before in enumerate(crossings):
        (lon, lat), (next_lon, next_lat) = points[before : before + 2]
        edge = float(np.copysign(180, lon))
        edge_lat = round(lat + (next_lat - lat) * (edge - lon) / ((next_lon + 2 * edge - lon) or 1), 6)
        parts[number].append([edge, edge_lat])
        parts[number + 1].insert(0, [-edge, edge_lat])
    if len(parts) > 1:
        return {"type": "MultiLineString", "coordinates": parts}
    return {"type": "LineString", "coordinates": parts[0]}
