"""Points and lines as WKB, in longitude and latitude."""

import numpy as np
import polars as pl
import shapely

from wakecast.core.arrays import Floats, Ints, run_bounds
from wakecast.core.errors import OutputError, first_line
from wakecast.core.geodesy import wrap_180
from wakecast.report.coastline import LON

GEOMETRY = "geometry"
DEGREE_DECIMALS = 6

_WKB_POINT = np.dtype([("little_endian", "u1"), ("type", "<u4"), ("lon", "<f8"), ("lat", "<f8")])


def has_shapes(table: pl.DataFrame) -> bool:
    return table.schema.get(GEOMETRY) == pl.Binary


def has_positions(table: pl.DataFrame) -> bool:
    return all(table.schema.get(name, pl.Null()).is_numeric() for name in ("lat", "lon"))


def shapes_of(table: pl.DataFrame) -> np.ndarray:
    """The column `geometry` as Shapely's objects."""
    try:
        return shapely.from_wkb(table[GEOMETRY].to_numpy())
    except shapely.errors.ShapelyError as error:
        raise OutputError(f"the column {GEOMETRY} must hold WKB: {first_line(error)}") from None


def points(table: pl.DataFrame) -> pl.Series:
    """A point for each row, or null where `lat` and `lon` are no position on the Earth."""
    lat = table["lat"].cast(pl.Float64).to_numpy()
    lon = table["lon"].cast(pl.Float64).to_numpy()
    # AIS says 181 for "not available", but only together with a latitude of 91.
    is_position = (np.abs(lat) <= 90) & (np.abs(lon) <= 360)
    lon = np.where(is_position, lon, 0)
    # Packed by NumPy, which is many times faster than making an object of each point.
    records = np.ones(len(table), _WKB_POINT)
    records["lon"] = np.where(np.abs(lon) > 180, wrap_180(lon), lon).round(DEGREE_DECIMALS)
    records["lat"] = lat.round(DEGREE_DECIMALS)
    as_bytes = records.view(np.uint8).reshape(-1, _WKB_POINT.itemsize)
    wkb = pl.Series(as_bytes, dtype=pl.Array(pl.UInt8, _WKB_POINT.itemsize)).arr.to_list().cast(pl.Binary)
    return pl.select(pl.when(pl.Series(is_position)).then(wkb).alias(GEOMETRY)).to_series()


def lines(lon_lat: Floats, line: Ints) -> pl.Series:
    """A line through each run of points that have the same number in `line`, or a point if all coincide."""
    if not len(line):
        return pl.Series(GEOMETRY, [], pl.Binary)
    lon_lat = lon_lat.round(DEGREE_DECIMALS)
    bounds = run_bounds(line)
    starts = bounds[:-1]
    sizes = np.diff(bounds)
    legs = np.diff(lon_lat, axis=0, prepend=lon_lat[:1])
    legs[starts] = 0
    moves = np.logical_or.reduceat(legs.any(axis=1), starts)
    crosses_180 = np.logical_or.reduceat(np.abs(legs[:, LON]) > 180, starts)

    shapes = shapely.points(lon_lat[starts])
    owner = np.repeat(np.arange(len(starts)), sizes)
    if moves.any():
        shapely.linestrings(lon_lat[moves[owner]], indices=owner[moves[owner]], out=shapes)
    for number in np.flatnonzero(crosses_180):
        parts = _split_at_antimeridian(lon_lat[bounds[number] : bounds[number + 1]])
        shapes[number] = shapely.MultiLineString(parts)
    return pl.Series(GEOMETRY, shapely.to_wkb(shapes).tolist(), pl.Binary)


def _split_at_antimeridian(lon_lat: Floats) -> list[list[list[float]]]:
    """A line that crosses 180 degrees is cut there, or a GIS would draw it the long way round the world."""
    crossings = np.flatnonzero(np.abs(np.diff(lon_lat[:, LON])) > 180)
    parts = [part.tolist() for part in np.split(lon_lat, crossings + 1)]
    for number, before in enumerate(crossings):
        lon, lat = lon_lat[before]
        next_lon, next_lat = lon_lat[before + 1]
        edge_lon = float(np.copysign(180, lon))
        lon_change = next_lon + 2 * edge_lon - lon
        share_before_edge = (edge_lon - lon) / lon_change if lon_change else 0.0
        edge_lat = round(lat + (next_lat - lat) * share_before_edge, DEGREE_DECIMALS)
        parts[number].append([edge_lon, edge_lat])
        parts[number + 1].insert(0, [-edge_lon, edge_lat])
    # A point on 180 degrees itself leaves a part of no length, which is not valid.
    return [part for part in parts if np.ptp(part, axis=0).any()] or parts
