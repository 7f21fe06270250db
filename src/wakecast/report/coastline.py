"""Outlines of water or land, cut to the area of a map. A ring is an array [point, (lon, lat)]."""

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

LON = 0
LAT = 1

_MAX_POINTS = 150_000
_MIN_RING_POINTS = 4
# The edges of an area cut the plane into three by three zones, numbered from 0.
_ZONES_PER_SIDE = 3
_INSIDE_ZONE = 4


def rings_of(geojson: dict[str, Any]) -> list[Floats]:
    """Every ring of every polygon, without heights."""
    if geojson.get("type") == "Polygon":
        return _rings_of_polygon(geojson.get("coordinates"))
    if geojson.get("type") == "MultiPolygon":
        return [ring for polygon in geojson.get("coordinates") or [] for ring in _rings_of_polygon(polygon)]
    parts = geojson.get("features") or geojson.get("geometries") or [geojson.get("geometry")]
    return [ring for part in parts if part for ring in rings_of(part)]


def read_land(path: PathLike) -> list[Floats]:
    """The rings of a user's GeoJSON file."""
    try:
        if Path(path).stat().st_size > MAX_GEOJSON_BYTES:
            raise ValueError(f"it is larger than {MAX_GEOJSON_BYTES // 2**20} MiB")
        rings = rings_of(json.loads(Path(path).read_bytes()))
        if not rings or not _is_in_degrees(np.concatenate(rings)):
            raise ValueError("it has no polygons in degrees of longitude and latitude")
    except (OSError, ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise InputError(f"cannot read {path} as GeoJSON: {first_line(error)}") from None
    return rings


def outline(south_west: Floats, north_east: Floats, rings: list[Floats] | None = None) -> list[Floats]:
    """The rings, or else the bundled seas, between two corners, whose longitudes may pass 180."""
    if rings is None:
        points, ring_of_point = _bundled_seas()
    else:
        points = np.concatenate(rings)
        ring_of_point = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])

    cut_rings = []
    for shift_deg in (-360, 0, 360):
        west = points[:, LON].min() + shift_deg
        east = points[:, LON].max() + shift_deg
        if south_west[LON] < east and west < north_east[LON]:
            shifted = points + np.array([shift_deg, 0])
            cut_rings += _cut(shifted, ring_of_point, south_west, north_east)
    return cut_rings


def _rings_of_polygon(coordinates: list[Any] | None) -> list[Floats]:
    return [np.array(ring, float)[:, [LON, LAT]] for ring in coordinates or []]


def _is_in_degrees(points: Floats) -> bool:
    # Some files count longitude from 0 to 360.
    return bool((np.abs(points) <= [360, 90]).all())


def _bundled_seas() -> tuple[Floats, Ints]:
    """All points, and the number of the ring that each belongs to."""
    seas = pl.read_parquet(BUNDLED, glob=False)
    points = seas.select(pl.col("lon_step", "lat_step").cum_sum() / UNITS_PER_DEGREE)
    return points.to_numpy(), seas["opens_ring"].cum_sum().to_numpy()


def _cut(points: Floats, ring_of_point: Ints, south_west: Floats, north_east: Floats) -> list[Floats]:
    """Points outside are pressed onto the edge, which keeps what is inside a ring inside it."""
    column = np.searchsorted([south_west[LON], north_east[LON]], points[:, LON])
    row = np.searchsorted([south_west[LAT], north_east[LAT]], points[:, LAT])
    zone = _ZONES_PER_SIDE * column + row

    # Of each run of points through one of the eight outer zones, only the two ends matter.
    run_changes = (np.diff(zone) != 0) | (np.diff(ring_of_point) != 0)
    starts_run = np.r_[True, run_changes]
    ends_run = np.r_[run_changes, True]
    kept = starts_run | ends_run
    inside = np.flatnonzero(zone == _INSIDE_ZONE)
    stride = 1 + len(inside) // _MAX_POINTS
    kept[inside[::stride]] = True

    pressed = np.clip(points[kept], south_west, north_east)
    rings = np.split(pressed, run_bounds(ring_of_point[kept])[1:-1])
    return [ring for ring in rings if len(ring) >= _MIN_RING_POINTS]
