"""A user's land polygons."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from wakecast.core.arrays import Floats
from wakecast.core.errors import InputError, first_line
from wakecast.io.files.atomic import PathLike
from wakecast.pipeline.regions.polygons import Shapes, polygons_in, repaired, within_180

MAX_GEOJSON_BYTES = 256 * 2**20

_MAX_TILE_POINTS = 500
_MAX_TILE_DEPTH = 32
_MIN_RING_POINTS = 3
_NO_POLYGONS = "it has no polygons in degrees of longitude and latitude"


class Land:
    """Valid polygons in degrees, with longitudes from -180 to 180. They may overlap."""

    def __init__(self, polygons: Shapes) -> None:
        valid = repaired(polygons)
        west, _, east, _ = shapely.bounds(valid).T
        for number in np.flatnonzero((west < -180) | (east > 180)):
            valid[number] = within_180(valid[number])
        self._polygons = polygons_in(valid)
        self._tiles: dict[int, _Tile] = {}

    def __len__(self) -> int:
        return len(self._polygons)

    @cached_property
    def rings(self) -> list[Floats]:
        """Arrays [point, (lon, lat)]. Outer rings run anticlockwise, and holes clockwise."""
        rings = shapely.get_rings(shapely.orient_polygons(self._polygons))
        return [shapely.get_coordinates(ring) for ring in rings]

    def inside(self, window: shapely.Geometry) -> Shapes:
        """The land in an area, as polygons that may overlap."""
        pieces = []
        for part in shapely.get_parts(window):
            for number in self._index.query(part):
                if number not in self._tiles:
                    self._tiles[number] = _Tile(self._polygons[number])
                pieces += self._tiles[number].inside(part)
        return polygons_in(np.array(pieces, object))

    @cached_property
    def _index(self) -> shapely.STRtree:
        return shapely.STRtree(self._polygons)


class _Tile:
    """A part of a polygon. It is halved where it is needed, so that no ship pays for a whole continent."""

    def __init__(self, shape: shapely.Geometry, depth: int = 0) -> None:
        self._shape = shape
        self._envelope = shape.envelope
        self._depth = depth

    def inside(self, window: shapely.Geometry) -> list[shapely.Geometry]:
        if not self._envelope.intersects(window):
            return []
        if shapely.get_num_coordinates(self._shape) <= _MAX_TILE_POINTS or self._depth == _MAX_TILE_DEPTH:
            return [self._shape if window.covers(self._envelope) else self._shape & window]
        return [piece for half in self._halves for piece in half.inside(window)]

    @cached_property
    def _halves(self) -> list[_Tile]:
        west, south, east, north = self._shape.bounds
        if east - west > north - south:
            middle = (west + east) / 2
            boxes = [shapely.box(west, south, middle, north), shapely.box(middle, south, east, north)]
        else:
            middle = (south + north) / 2
            boxes = [shapely.box(west, south, east, middle), shapely.box(west, middle, east, north)]
        halves = (shapely.MultiPolygon(list(polygons_in(self._shape & box))) for box in boxes)
        return [_Tile(half, self._depth + 1) for half in halves]


def read_land(path: PathLike | Land) -> Land:
    """The polygons of a GeoJSON file."""
    if isinstance(path, Land):
        return path
    try:
        if Path(path).stat().st_size > MAX_GEOJSON_BYTES:
            raise ValueError(f"it is larger than {MAX_GEOJSON_BYTES // 2**20} MiB")
        geojson = json.loads(Path(path).read_bytes())
        land = Land(np.array(list(polygons_of(geojson)), object))
        if not len(land):
            raise ValueError(_NO_POLYGONS)
    except (
        OSError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        raise InputError(f"cannot read {path} as GeoJSON: {first_line(error)}") from None
    return land


def polygons_of(geojson: dict[str, Any]) -> Iterator[shapely.Polygon]:
    """Every polygon of a GeoJSON object, as it is written there."""
    if geojson.get("type") == "Polygon":
        yield _polygon(geojson.get("coordinates"))
    elif geojson.get("type") == "MultiPolygon":
        yield from map(_polygon, geojson.get("coordinates") or [])
    else:
        for part in geojson.get("features") or geojson.get("geometries") or [geojson.get("geometry")]:
            if part:
                yield from polygons_of(part)


def _polygon(coordinates: list[Any] | None) -> shapely.Polygon:
    """Without heights. A ring that is not closed is closed, and one that encloses nothing is left out."""
    if not coordinates or len(coordinates[0]) < _MIN_RING_POINTS:
        return shapely.Polygon()
    shell, *holes = (np.array(ring, float)[:, :2] for ring in coordinates if len(ring) >= _MIN_RING_POINTS)
    if not all(map(_is_in_degrees, [shell, *holes])):
        raise ValueError(_NO_POLYGONS)
    return shapely.Polygon(shell, holes)


def _is_in_degrees(points: Floats) -> bool:
    # Some files count longitude from 0 to 360.
    return bool((np.abs(points) <= [360, 90]).all())
