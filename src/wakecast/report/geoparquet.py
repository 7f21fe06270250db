"""Writes tables as GeoParquet 1.1, which is Parquet with a WKB column and a description of it."""

import json
from typing import IO

import numpy as np
import polars as pl
import shapely

from wakecast.report.geometry import GEOMETRY, has_positions, has_shapes, points, shapes_of

# By Shapely's type id. WKB has no rings, so they never occur.
_TYPES = (
    "Point",
    "LineString",
    "LinearRing",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
)


def write_parquet(table: pl.DataFrame, file: IO[bytes]) -> None:
    """A table keeps its shapes, or gains a point for each position. With neither, it is plain Parquet."""
    if has_shapes(table):
        types = _geometry_types(table)
    elif has_positions(table) and GEOMETRY not in table.columns:
        table = table.with_columns(points(table))
        types = ["Point"]
    else:
        table.write_parquet(file)
        return
    # With no `crs`, coordinates are longitude and latitude in WGS 84.
    column = {"encoding": "WKB", "geometry_types": types}
    description = {"version": "1.1.0", "primary_column": GEOMETRY, "columns": {GEOMETRY: column}}
    table.write_parquet(file, metadata={"geo": json.dumps(description)})


def _geometry_types(table: pl.DataFrame) -> list[str]:
    shapes = shapes_of(table.select(GEOMETRY).drop_nulls())
    kinds = np.unique(np.column_stack([shapely.get_type_id(shapes), shapely.has_z(shapes)]), axis=0)
    return [f"{_TYPES[type_id]} Z" if has_z else _TYPES[type_id] for type_id, has_z in kinds]
