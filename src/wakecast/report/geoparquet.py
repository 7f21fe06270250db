"""Writes tables as GeoParquet 1.1, which is Parquet with a WKB column and a description of it."""

import itertools
import json
from collections.abc import Iterable
from typing import IO

import numpy as np
import polars as pl
import shapely

from wakecast.io.formats.parquet_sink import sink_parquet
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


def write_parquet(tables: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Tables with the same columns, one after another.

    They keep their shapes, or gain a point for each position. With neither, the file is plain Parquet.
    """
    types: set[str] = set()

    def with_shapes(table: pl.DataFrame) -> pl.DataFrame:
        if has_shapes(table):
            types.update(_geometry_types(table))
        elif has_positions(table) and GEOMETRY not in table.columns:
            table = table.with_columns(points(table))
            types.add("Point")
        return table

    shaped = map(with_shapes, tables)
    first = next(shaped)
    second = next(shaped, None)
    # Polars asks for the metadata at the end, when the types of all tables are known.
    metadata = (lambda context: _metadata(context.arrow_schema, types)) if has_shapes(first) else None
    if second is None:
        first.write_parquet(file, metadata=metadata)
    else:
        sink_parquet(itertools.chain([first, second], shaped), first.schema, file, metadata=metadata)


def _metadata(arrow_schema: str, types: set[str]) -> dict[str, str]:
    by_type_id = [name for flat in _TYPES for name in (flat, f"{flat} Z") if name in types]
    # With no `crs`, coordinates are longitude and latitude in WGS 84.
    column = {"encoding": "WKB", "geometry_types": by_type_id}
    description = {"version": "1.1.0", "primary_column": GEOMETRY, "columns": {GEOMETRY: column}}
    return {"geo": json.dumps(description), "ARROW:schema": arrow_schema}


def _geometry_types(table: pl.DataFrame) -> list[str]:
    shapes = shapes_of(table.select(GEOMETRY).drop_nulls())
    kinds = np.unique(np.column_stack([shapely.get_type_id(shapes), shapely.has_z(shapes)]), axis=0)
    return [f"{_TYPES[type_id]} Z" if has_z else _TYPES[type_id] for type_id, has_z in kinds]
