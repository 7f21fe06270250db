"""Places from whatever form a user has them in."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
import shapely

from wakecast.core.arrays import Floats
from wakecast.core.errors import InputError, first_line
from wakecast.io.files.atomic import PathLike
from wakecast.io.geojson import GEOJSON_ERRORS, MAX_DEPTH, TOO_DEEP, load_geojson, shapes_in
from wakecast.places.place import Place
from wakecast.places.properties import Properties
from wakecast.places.shapes import geometry_of

MAX_FILE_BYTES = 64 * 2**20
MAX_PLACES = 10_000
MAX_POINTS = 1_000_000

_DEGREES = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)) *°? *([NSEW]?)", re.IGNORECASE)
_TEXT_FORM = "write it as NAME=LAT,LON or NAME=LAT,LON,RADIUS, such as Bridge=40.606,-74.045"
_TRAFFIC_CELL_DEG = 0.1
_FAR_FROM_TRAFFIC_DEG = 0.5


class _HasGeoInterface(Protocol):
    @property
    def __geo_interface__(self) -> Mapping[str, Any]: ...


type _Source = PathLike | Mapping[str, Any] | _HasGeoInterface | pl.DataFrame | Place
type PlacesLike = _Source | Sequence[_Source]


def read_places(places: PlacesLike) -> tuple[Place, ...]:
    """Read places and check them.

    Args:
        places: A GeoJSON file or dictionary, a GeoDataFrame, a mapping such as `{"Bridge": (lat, lon)}`,
            text such as `"Bridge=40.606,-74.045"`, the table of `find_places`, a `Place`, or a list of these.

    Raises:
        InputError: There are no places or too many, or one is faulty. The message names it.
    """
    by_name: dict[str, Place] = {}
    point_count = 0
    for place in _places_in(places, depth=0):
        if place.name in by_name:
            raise InputError(f"two places have the name {place.name!r}: give each its own")
        by_name[place.name] = place
        point_count += shapely.get_num_coordinates(place.geometry)
        if len(by_name) > MAX_PLACES:
            raise InputError(f"there are more than {MAX_PLACES:,} places")
        if point_count > MAX_POINTS:
            raise InputError(f"with {place.name!r}, the places have more than {MAX_POINTS:,} points")
    if not by_name:
        raise InputError("no places are given")
    return tuple(by_name.values())


def place_from_text(text: str) -> Place:
    """From `NAME=LAT,LON` or `NAME=LAT,LON,RADIUS`."""
    name, _, position = text.rpartition("=")
    if not name.strip():
        raise InputError(f"cannot use the place {text[:80]!r}: {_TEXT_FORM}")
    return _named_place(name, position)


def require_near_traffic(places: Sequence[Place], lat: Floats, lon: Floats) -> None:
    """Refuse a place that is far from all reports, but lies among them with its coordinates swapped."""
    traffic = shapely.STRtree(_visited_cells(lat, lon))
    geometries = np.array([place.geometry for place in places], object)
    swapped = shapely.transform(geometries, lambda points: points[:, ::-1])
    near, _ = traffic.query(geometries, "dwithin", _FAR_FROM_TRAFFIC_DEG)
    near_if_swapped, _ = traffic.query(swapped, "dwithin", _TRAFFIC_CELL_DEG)
    suspects = np.setdiff1d(near_if_swapped, near)
    if len(suspects):
        raise InputError(
            f"the place {places[suspects[0]].name!r} is far from all ships, but lies among them with "
            "its coordinates swapped: GeoJSON takes longitude first, and NAME=LAT,LON takes latitude first"
        )


def _visited_cells(lat: Floats, lon: Floats) -> Any:
    """The centres of the grid cells that hold a report."""
    is_known = np.isfinite(lat) & np.isfinite(lon)
    cells = np.round(np.stack([lon[is_known], lat[is_known]], axis=-1) / _TRAFFIC_CELL_DEG).astype(np.int16)
    # As one number per cell, which sorts much faster than a pair.
    visited = np.unique(cells.view(np.int32)).view(np.int16).reshape(-1, 2)
    return shapely.points(visited * _TRAFFIC_CELL_DEG)


def _places_in(source: Any, depth: int) -> Iterator[Place]:
    if depth > MAX_DEPTH:
        raise InputError(f"cannot use the list of places: {TOO_DEEP}")
    if isinstance(source, Place):
        yield source
    elif isinstance(source, str) and _is_place_text(source):
        yield place_from_text(source)
    elif isinstance(source, str | os.PathLike):
        yield from _places_in_file(source)
    elif isinstance(source, pl.DataFrame) and source.schema.get("geometry") == pl.Binary:
        yield from _features(
            [_as_feature(row) for row in source.head(MAX_PLACES + 1).to_dicts()], "the table"
        )
    elif hasattr(source, "__geo_interface__"):
        in_degrees = source.to_crs(4326) if getattr(source, "crs", None) else source
        yield from _features(in_degrees.__geo_interface__, "the GeoJSON")
    elif isinstance(source, Mapping) and isinstance(source.get("type"), str):
        yield from _features(source, "the GeoJSON")
    elif isinstance(source, Mapping):
        yield from (_named_place(name, value) for name, value in source.items())
    elif isinstance(source, list | tuple):
        for part in source:
            yield from _places_in(part, depth + 1)
    else:
        given = type(source).__name__
        raise InputError(f"places must be GeoJSON, a GeoDataFrame or {{name: (lat, lon)}}, not {given}")


def _as_feature(row: dict[str, Any]) -> dict[str, Any]:
    geometry = shapely.from_wkb(row.pop("geometry"), on_invalid="ignore")
    return {"properties": row, "geometry": getattr(geometry, "__geo_interface__", None)}


def _is_place_text(text: str) -> bool:
    _, equals_sign, position = text.rpartition("=")
    is_file_name = Path(position).suffix[1:].isalpha() or os.path.exists(text)  # noqa: PTH110 - any length
    return bool(equals_sign) and not is_file_name


def _places_in_file(path: PathLike) -> Iterator[Place]:
    try:
        geojson = load_geojson(path, MAX_FILE_BYTES)
    except GEOJSON_ERRORS as error:
        raise InputError(f"cannot read {path} as GeoJSON: {first_line(error)}") from None
    return _features(geojson, str(path))


def _features(geojson: Any, origin: str) -> Iterator[Place]:
    features = geojson.get("features", [geojson]) if isinstance(geojson, Mapping) else geojson
    if not isinstance(features, list | tuple) or not features:
        raise InputError(f"{origin} has no places: it needs features with a name and a geometry")
    if len(features) > MAX_PLACES:
        raise InputError(f"{origin} has more than {MAX_PLACES:,} places")
    for number, feature in enumerate(features, 1):
        label = f"feature {number}"
        try:
            if not isinstance(feature, Mapping) or not isinstance(feature.get("properties") or {}, Mapping):
                raise TypeError("it is not a GeoJSON feature")
            properties = Properties(feature.get("properties"))
            label = f"{properties.name!r} ({label})"
            yield _place(properties, list(shapes_in(feature)))
        except GEOJSON_ERRORS as error:
            raise InputError(f"cannot use {label} of {origin}: {first_line(error)}") from None


def _place(properties: Properties, shapes: Sequence[shapely.Geometry]) -> Place:
    if len(shapes) > MAX_PLACES:
        raise ValueError(f"it has more than {MAX_PLACES:,} parts")
    if shapely.get_num_coordinates(shapes).sum() > MAX_POINTS:
        raise ValueError(f"it has more than {MAX_POINTS:,} points")
    has_points = any(isinstance(shape, shapely.Point) for shape in shapes)
    geometry = geometry_of(shapes, properties.radius_m if has_points else 0.0)
    usual_kind = "line" if shapely.get_dimensions(geometry) == 1 else "zone"
    return Place(
        properties.name, properties.kind or usual_kind, geometry, properties.alerts, properties.exempt
    )


def _named_place(name: Any, value: Any) -> Place:
    """From a geometry, or from latitude, longitude and perhaps a radius."""
    try:
        if hasattr(value, "__geo_interface__") or isinstance(value, Mapping):
            geojson = getattr(value, "__geo_interface__", value)
            return _place(Properties({"name": name}), list(shapes_in(geojson)))
        point, radius = _point_and_radius(value)
        return _place(Properties({"name": name, "radius": radius}), [point])
    except GEOJSON_ERRORS as error:
        raise InputError(f"cannot use the place {str(name).strip()[:80]!r}: {first_line(error)}") from None


def _point_and_radius(value: Any) -> tuple[shapely.Point, str | None]:
    if isinstance(value, str):
        fields = unicodedata.normalize("NFKC", value).replace("\N{MINUS SIGN}", "-").strip(" ()[]").split(",")
    else:
        fields = [np.format_float_positional(number) for number in np.array(value, float).ravel()]
    if len(fields) not in (2, 3):
        raise ValueError(_TEXT_FORM)
    lat = _degrees(fields[0], "NS")
    lon = _degrees(fields[1], "EW")
    if abs(lat) > 90 or abs(lon) > 360:
        raise ValueError("it needs latitude (-90 to 90) first, and then longitude (-180 to 180)")
    return shapely.Point(lon, lat), fields[2] if fields[2:] else None


def _degrees(text: str, hemispheres: str) -> float:
    found = _DEGREES.fullmatch(text.strip())
    if not found or found[2].upper() not in hemispheres:
        raise ValueError(_TEXT_FORM)
    return -abs(float(found[1])) if found[2].upper() == hemispheres[1] else float(found[1])
