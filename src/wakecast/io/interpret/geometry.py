"""Positions from a geometry column."""

from typing import Literal, NamedTuple

import polars as pl

from wakecast.core.errors import InputError

_WKT_POINT = r"(?i)^[^(]*\bpoint[ z]*\(\s*(?P<lon>\S+)\s+(?P<lat>[^\s)]+)"
_FLOAT_BYTES = 8


class _WkbPoint(NamedTuple):
    signature: bytes  # its byte order and type
    numbers_at: int
    byte_order: Literal["little", "big"]


_WKB_POINTS = (
    _WkbPoint(b"\x01\x01\0\0\0", numbers_at=5, byte_order="little"),
    _WkbPoint(b"\0\0\0\0\x01", numbers_at=5, byte_order="big"),
    _WkbPoint(b"\x01\x01\0\0\x20", numbers_at=9, byte_order="little"),  # with an SRID
)


def to_points(geometry: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Longitudes and latitudes, from points as WKB, hexadecimal WKB, WKT or GeoArrow."""
    if isinstance(geometry.dtype, pl.Extension):
        geometry = geometry.ext.storage()
    if geometry.dtype == pl.String and geometry.str.contains("(?i)point").any():
        geometry = geometry.str.extract_groups(_WKT_POINT)
    if isinstance(geometry.dtype, pl.Struct):
        lon, lat, *_ = geometry.struct.unnest()
        return lon, lat
    if geometry.dtype == pl.String:
        geometry = geometry.str.decode("hex", strict=False)
    lon, lat = geometry.to_frame().select(lon=_wkb_number(0), lat=_wkb_number(_FLOAT_BYTES))
    if geometry.count() and not lon.count():
        raise InputError("its geometries are not points")
    return lon, lat


def _wkb_number(offset: int) -> pl.Expr:
    wkb = pl.first().bin
    readings = []
    for point in _WKB_POINTS:
        number_bytes = wkb.slice(point.numbers_at + offset, _FLOAT_BYTES)
        number = number_bytes.bin.reinterpret(dtype=pl.Float64, endianness=point.byte_order)
        readings.append(pl.when(wkb.starts_with(point.signature)).then(number))
    return pl.coalesce(readings)
