"""Shapes from a user's GeoJSON. Each fault raises one of `GEOJSON_ERRORS`, to which callers add its place."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import shapely

from wakecast.core.arrays import Floats
from wakecast.io.files.atomic import PathLike, with_home
from wakecast.io.formats.text import MIB, decode

GEOJSON_ERRORS = (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
MAX_DEPTH = 8
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"

_MIN_RING_POINTS = 3
_MIN_LINE_POINTS = 2
_COORDINATE_FORMS = {
    "Point": "[lon, lat]",
    "LineString": "[[lon, lat], ...]",
    "Polygon": "[[[lon, lat], ...]]",
}
_LONGEST_TYPE = 30  # in a message


def load_geojson(path: PathLike, max_bytes: int) -> Any:
    """The file's JSON, in any encoding that an editor may have saved."""
    with with_home(path).open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise ValueError(f"it is larger than {max_bytes // MIB} MiB")
    if not content.strip():
        raise ValueError("it is empty")
    try:
        return json.loads(_as_text(content))
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON from line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def _as_text(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        pass
    try:
        return decode(content, None)[0]
    except ValueError:
        raise ValueError("it is not text: export it as GeoJSON") from None


def shapes_in(geojson: Any, depth: int = 0) -> Iterator[shapely.Geometry]:
    """Every single point, line and polygon of a GeoJSON object, as it is written but without heights."""
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(geojson, Mapping) and str(geojson.get("type")).removeprefix("Multi") in _COORDINATE_FORMS:
        yield from _shapes_of_geometry(geojson["type"], geojson.get("coordinates") or [])
        return
    for part in filter(None, _parts_of(geojson)):
        yield from shapes_in(part, depth + 1)


def is_in_degrees(points: Floats) -> bool:
    # Some files count longitude from 0 to 360.
    return bool((np.abs(points) <= [360, 90]).all())


def _parts_of(geojson: Any) -> Any:
    """The members of a list or a collection, or the geometry of a feature."""
    if isinstance(geojson, list | tuple):
        return geojson
    if not isinstance(geojson, Mapping):
        raise TypeError("it holds a number or text in place of a GeoJSON object")
    if "coordinates" in geojson and "geometry" not in geojson:
        kind = str(geojson.get("type"))[:_LONGEST_TYPE]
        raise ValueError(f"the type {kind!r} is not Point, LineString or Polygon, with or without Multi")
    return geojson.get("features") or geojson.get("geometries") or [geojson.get("geometry")]


def _shapes_of_geometry(kind: str, coordinates: Any) -> list[shapely.Geometry]:
    single_kind = kind.removeprefix("Multi")
    is_single = kind == single_kind
    try:
        return [_shape(single_kind, part) for part in ([coordinates] if is_single else coordinates)]
    except TypeError, ValueError, LookupError:
        form = _COORDINATE_FORMS[kind] if is_single else f"[{_COORDINATE_FORMS[single_kind]}, ...]"
        raise ValueError(f"the coordinates of a {kind} are not pairs of numbers in the form {form}") from None


def _shape(kind: str, coordinates: Any) -> shapely.Geometry:
    """A ring that is not closed is closed. A ring or line with too few points is left out."""
    if kind == "Point":
        return shapely.Point(_points([coordinates])[0] if coordinates else [])
    if kind == "LineString":
        points = _points(coordinates)
        return shapely.LineString(points if len(points) >= _MIN_LINE_POINTS else [])
    rings = [_points(ring) for ring in coordinates]
    if not rings or len(rings[0]) < _MIN_RING_POINTS:
        return shapely.Polygon()
    shell, *holes = (ring for ring in rings if len(ring) >= _MIN_RING_POINTS)
    return shapely.Polygon(shell, holes)


def _points(positions: Any) -> Floats:
    points = np.array([position[:2] for position in positions], float).reshape(len(positions), 2)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is not finite")
    return points
