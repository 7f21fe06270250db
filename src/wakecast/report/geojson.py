"""Writes tables that have a WKB `geometry` as GeoJSON (RFC 7946)."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import polars as pl
import polars.selectors as cs
import shapely

from wakecast.report.geometry import DEGREE_DECIMALS, GEOMETRY, has_shapes, shapes_of

AREA_DIGITS = 3
ISO_TIME = "iso:strict"

# It has no properties to be known by, when it lies in a folder of reports.
_EMPTY = {"type": "FeatureCollection", "features": [], "wakecast": "no rows"}
_ROWS_AT_ONCE = 50_000
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def write_geojson(layers: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """One collection, with a feature on each line. It is ASCII, so it reads the same in every locale."""
    texts = _feature_texts(layers)
    first = next(texts, None)
    if first is None:
        file.write(json.dumps(_EMPTY).encode())
        return
    file.write(b'{"type": "FeatureCollection", "features": [')
    separator = b"\n"
    for features in itertools.chain([first], texts):
        file.write(separator + _NOT_ASCII.sub(_escaped, features).encode())
        separator = b",\n"
    file.write(b"\n]}\n")


def rounded_regions(regions: pl.DataFrame) -> Any:
    """The column `geometry` as shapes. Rounding leaves each polygon valid."""
    return shapely.orient_polygons(shapely.set_precision(shapes_of(regions), 10.0**-DEGREE_DECIMALS))


def region_geometries(regions: pl.DataFrame) -> list[dict[str, Any]]:
    """The column `geometry` as GeoJSON."""
    return [json.loads(text) for text in shapely.to_geojson(rounded_regions(regions))]


def as_records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows, with any regions as GeoJSON."""
    if not has_shapes(table):
        return table.to_dicts()
    records = table.with_columns(pl.col("area_km2").round_sig_figs(AREA_DIGITS)).to_dicts()
    return [row | {GEOMETRY: shape} for row, shape in zip(records, region_geometries(table), strict=True)]


def _feature_texts(layers: Iterable[pl.DataFrame]) -> Iterator[str]:
    # The properties come first, since they tell from a file's start that it holds no reports.
    template = '{{"type":"Feature","properties":{},"geometry":{}}}'
    for layer in layers:
        for rows in layer.iter_slices(_ROWS_AT_ONCE):
            shapes = shapely.to_geojson(shapely.orient_polygons(shapes_of(rows)))
            geometry = pl.Series(shapes.tolist(), dtype=pl.String).fill_null("null")
            features = pl.select(pl.format(template, _properties(rows.drop(GEOMETRY)), geometry))
            yield features.to_series().str.join(",\n").item()


def _properties(rows: pl.DataFrame) -> pl.Series | pl.Expr:
    if not rows.width:
        return pl.lit("{}")
    plain = rows.with_columns(
        cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.to_string(ISO_TIME),
        cs.datetime(time_zone=None).dt.to_string(ISO_TIME),
        cs.binary().bin.encode("hex"),
    )
    return plain.to_struct().struct.json_encode()


def _escaped(found: re.Match[str]) -> str:
    return json.dumps(found[0]).strip('"')
