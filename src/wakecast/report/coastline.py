"""Outlines of water or land, cut to the area of a map."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, run_bounds
from wakecast.core.errors import InputError, first_line
from wakecast.io.files.atomic import PathLike

BUNDLED = Path(__file__).parent.parent / "data" / "seas.parquet"
UNITS_PER_DEGREE = 1000
MAX_GEOJSON_BYTES = 256 * 2**20

_MAX_POINTS = 150_000


def rings_of(geojson: dict[str, Any]) -> list[Floats]:
    """Every ring of every polygon, as [point, (lon, lat)]."""
    parts = geojson.get("features") or geojson.get("geometries") or [geojson.get("geometry")]
    polygons = {"Polygon": [geojson.get("coordinates")], "MultiPolygon": geojson.get("coordinates")}
    if geojson.get("type") in polygons:
        return [
            np.array(ring, float)[:, :2]
            for polygon in polygons[geojson["type"]] or []
            for ring in polygon or []
        ]
    return [ring for part in parts if part for ring in rings_of(part)]


def read_land(path: PathLike) -> list[Floats]:
    """The polygons of a user's GeoJSON file."""
    try:
        if Path(path).stat().st_size > MAX_GEOJSON_BYTES:
            raise ValueError(f"it is larger than {MAX_GEOJSON_BYTES >> 20} MiB")
        rings = rings_of(json.loads(Path(path).read_bytes()))
        if not rings or not (np.abs(np.concatenate(rings)) <= [360, 90]).all():
            raise ValueError("it has no polygons in degrees of longitude and latitude")
    except (OSError, ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise InputError(f"cannot read {path} as GeoJSON: {first_line(error)}") from None
    return rings


def outline(low: Floats, high: Floats, rings: list[Floats] | None = None) -> list[Floats]:
    """The rings, or else the bundled seas, between the corners (lon, lat), whose longitudes may pass 180."""
    if rings is None:
        seas = pl.read_parquet(BUNDLED, glob=False)
        points = seas.select(pl.col("lon_step", "lat_step").cum_sum() / UNITS_PER_DEGREE).to_numpy()
        ring = seas["opens_ring"].cum_sum().to_numpy()
    else:
        points, ring = np.concatenate(rings), np.repeat(np.arange(len(rings)), [len(part) for part in rings])
    shifts = [
        shift
        for shift in (-360, 0, 360)
        if low[0] < points[:, 0].max() + shift and high[0] > points[:, 0].min() + shift
    ]
    return [part for shift in shifts for part in _cut(points + np.array([shift, 0]), ring, low, high)]


def _cut(points: Floats, ring: Ints, low: Floats, high: Floats) -> list[Floats]:
    """Points outside are pressed onto the edge, which keeps what is inside a ring inside it."""
    zone = (points[:, 0] > low[0]).astype(np.int8) + (points[:, 0] > high[0])
    zone = 3 * zone + (points[:, 1] > low[1]) + (points[:, 1] > high[1])
    # Of each run through one of the eight outer zones, only the two ends matter.
    turns = (np.diff(zone) != 0) | (np.diff(ring) != 0)
    inside = np.flatnonzero(zone == 4)
    kept = np.r_[True, turns] | np.r_[turns, True]
    kept[inside[:: 1 + len(inside) // _MAX_POINTS]] = True
    points, ring = np.clip(points[kept], low, high), ring[kept]
    return [part for part in np.split(points, run_bounds(ring)[1:-1]) if len(part) > 3] if len(points) else []
