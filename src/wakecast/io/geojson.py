"""Shapes from a user's GeoJSON. Each fault raises one of `GEOJSON_ERRORS`, to which callers add its place."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from wakecast.core.arrays import Floats
from wakecast.io.files.atomic import PathLike
from wakecast.io.formats.text import MIB, decode

GEOJSON_ERRORS = (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
MAX_DEPTH = 8
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"

_MIN_RING_POINTS = 3
_MIN_LINE_POINTS = 2
_SINGLE_TYPES = ("Point", "LineString", "Polygon")


def load_geojson(path: PathLike, max_bytes: int) -> Any:
    """The file's JSON, in any encoding that an editor may have saved."""
    with Path(path).expanduser().open("rb") as file:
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


def shapes_in(geojson: Mapping[str, Any], depth: int = 0) -> Iterator[shapely.Geometry]:
    """Every single point, line and polygon of a GeoJSON object, as it is written but without heights."""
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    kind = str(geojson.get("type"))
    if kind.removeprefix("Multi") in _SINGLE_TYPES:
        coordinates = geojson.get("coordinates") or []
        for part in coordinates if kind.startswith("Multi") else [coordinates]:
            yield _shape(kind.removeprefix("Multi"), part)
        return
    for part in geojson.get("features") or geojson.get("geometries") or [geojson.get("geometry")]:
        if part:
            yield from shapes_in(part, depth + 1)


def is_in_degrees(points: Floats) -> bool:
    # Some files count longitude from 0 to 360.
    return bool((np.abs(points) <= [360, 90]).all())


def _shape(kind: str, coordinates: Any) -> shapely.Geometry:
    """A ring that is not closed is closed. A ring or line with too few points is left out."""
    if kind == "Point":
        return shapely.Point(_points([coordinates])[0] if coordinates else [])
    if kind == "LineString":
        return shapely.LineString(_points(coordinates) if len(coordinates) >= _MIN_LINE_POINTS else [])
    if not coordinates or len(coordinates[0]) < _MIN_RING_POINTS:
        return shapely.Polygon()
    shell, *holes = (_points(ring) for ring in coordinates if len(ring) >= _MIN_RING_POINTS)
    return shapely.Polygon(shell, holes)


def _points(positions: Any) -> Floats:
    try:
        points = np.array([position[:2] for position in positions], float)
    except TypeError, ValueError, LookupError:
        points = np.zeros(0)
    if points.shape != (len(positions), 2) or not np.isfinite(points).all():
        raise ValueError("its coordinates are not pairs of numbers")
    return points
