"""Forecasts as GeoJSON (RFC 7946): one feature per forecast, with each step's values in its properties."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import polars as pl
import shapely

from wakecast.core.arrays import Floats
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.tables import Leads, steps_of
from wakecast.report.coastline import LON

AREA_DIGITS = 3

_MOTION = ("sog", "cog")
_ELLIPSE = ("major_m", "minor_m", "bearing_deg")
_DEGREE_DECIMALS = 6
_ISO_TIME = "iso:strict"


def to_geojson(prediction: Prediction, routes: bool = False, regions: Leads | None = None) -> dict[str, Any]:
    """With `routes`, a forecast has a feature for each route. With `regions`, those follow all the lines."""
    region_features = [] if regions is None else _region_features(prediction, regions)
    return {"type": "FeatureCollection", "features": _path_features(prediction, routes) + region_features}


def region_geometries(regions: pl.DataFrame) -> list[dict[str, Any]]:
    """The column `geometry` as GeoJSON. Rounding leaves each polygon valid."""
    shapes = shapely.set_precision(shapely.from_wkb(regions["geometry"]), 10.0**-_DEGREE_DECIMALS)
    return [json.loads(text) for text in shapely.to_geojson(shapely.orient_polygons(shapes))]


def _region_features(prediction: Prediction, leads: Leads) -> list[dict[str, Any]]:
    regions = prediction.region_steps(steps_of(leads, prediction.timing))
    # `time` is a list in the other features, and a GIS wants one type for each property.
    own_columns = regions.select(
        region_time=pl.col("time").dt.to_string(_ISO_TIME),
        lead_s=(pl.col("time") - pl.col("issued")).dt.total_seconds(),
        area_km2=pl.col("area_km2").round_sig_figs(AREA_DIGITS),
    )
    properties = _ship_properties(prediction, regions).drop("lon", "lat").hstack(own_columns)
    return [
        {"type": "Feature", "geometry": geometry, "properties": row}
        for geometry, row in zip(region_geometries(regions), properties.iter_rows(named=True), strict=True)
    ]


def _path_features(prediction: Prediction, routes: bool) -> list[dict[str, Any]]:
    table = prediction.route_steps if routes else prediction.steps
    step_count = len(prediction.timing.leads_s)
    steps = _values_by_step(table, step_count)
    ships = _ship_properties(prediction, table.gather_every(step_count))

    features = []
    for row, properties in enumerate(ships.iter_rows(named=True)):
        start = [properties.pop("lon"), properties.pop("lat")]
        path = np.stack([steps["lon"][row], steps["lat"][row]], axis=-1)
        points = np.vstack([start, path]).round(_DEGREE_DECIMALS)

        listed = ["time", *_MOTION]
        if properties.get("route", 0) == 0:
            # The other routes have no ellipses.
            listed += _ELLIPSE
        properties |= {name: steps[name][row].tolist() for name in listed}
        features.append({"type": "Feature", "geometry": _geometry(points), "properties": properties})
    return features


def _values_by_step(table: pl.DataFrame, step_count: int) -> dict[str, Any]:
    """Each column as an array [feature, step]."""
    rounded = table.select(
        pl.col("time").dt.to_string(_ISO_TIME),
        pl.col("lon", "lat").round(_DEGREE_DECIMALS),
        pl.col(*_MOTION, *_ELLIPSE).round(1),
    )
    return {column.name: column.to_numpy().reshape(-1, step_count) for column in rounded}


def _ship_properties(prediction: Prediction, features: pl.DataFrame) -> pl.DataFrame:
    """One row per feature. A column that is selected by a pattern may be absent."""
    route_columns = features.select(pl.col("^route$"), pl.col("^probability$").round(3))
    return prediction.ships[features["case"]].select(
        pl.col("mmsi", "^name$", "twin", "stopped", "lon", "lat"),
        pl.col("time").dt.to_string(_ISO_TIME).alias("issued"),
        pl.col("cutoff").dt.to_string(_ISO_TIME),
        pl.col("leave_probability").round(3),
        pl.col("leave_time").dt.to_string(_ISO_TIME),
        *route_columns,
    )


def _geometry(points: Floats) -> dict[str, Any]:
    if (points == points[0]).all():
        return {"type": "Point", "coordinates": points[0].tolist()}
    lines = _split_at_antimeridian(points)
    if len(lines) > 1:
        return {"type": "MultiLineString", "coordinates": lines}
    return {"type": "LineString", "coordinates": lines[0]}


def _split_at_antimeridian(points: Floats) -> list[list[list[float]]]:
    """A line that crosses 180 degrees is cut there, or a GIS would draw it the long way round the world."""
    crossings = np.flatnonzero(np.abs(np.diff(points[:, LON])) > 180)
    lines = [line.tolist() for line in np.split(points, crossings + 1)]
    for number, before in enumerate(crossings):
        lon, lat = points[before]
        next_lon, next_lat = points[before + 1]
        edge_lon = float(np.copysign(180, lon))
        lon_change = next_lon + 2 * edge_lon - lon
        share_before_edge = (edge_lon - lon) / lon_change if lon_change else 0.0
        edge_lat = round(lat + (next_lat - lat) * share_before_edge, _DEGREE_DECIMALS)
        lines[number].append([edge_lon, edge_lat])
        lines[number + 1].insert(0, [-edge_lon, edge_lat])
    return lines
