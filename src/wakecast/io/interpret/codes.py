"""Turns AIS's codes for "not available" into nulls."""

from __future__ import annotations

import functools
import math

import numpy as np
import polars as pl

from wakecast.core.schema import COLUMNS

NO_SPEED_KN = 102.3
NO_SPEED_TENTHS = 1023
LONG_RANGE_MESSAGE = 27
LONG_RANGE_NO_SPEED = 63
LONG_RANGE_NO_COURSE = 511
# Older NOAA files read AIS's unsigned fields as signed. Adding this undoes that.
SIGNED_WRAP = {"sog": 102.4, "cog": 409.6}

_ABOVE_ZERO = math.ulp(0)
# The lowest and the highest value that is no code.
VALID = {
    "lat": (-90, 90),
    "lon": (-180, 180),
    "sog": (0, 102.249),
    "cog": (0, 359.994),
    "heading": (0, math.nextafter(360, 0)),
    "status": (0, 15),
    **dict.fromkeys(("vessel_type", "length", "width"), (_ABOVE_ZERO, 2000)),
}


def with_nulls(table: pl.DataFrame) -> pl.DataFrame:
    """With every column in its own type."""
    changes = [_available(column.name) for column in table if column.name in VALID and not _is_plain(column)]
    return table.with_columns(changes) if changes else table


def without_long_range_codes(table: pl.DataFrame, is_long_range: pl.Series) -> pl.DataFrame:
    """Message 27 has shorter fields, and so codes of its own."""
    codes = {"sog": LONG_RANGE_NO_SPEED, "cog": LONG_RANGE_NO_COURSE}
    return table.with_columns(
        pl.when(~is_long_range | (pl.col(name) != code)).then(name)
        for name, code in codes.items()
        if name in table.columns
    )


def _is_plain(column: pl.Series) -> bool:
    if column.dtype != COLUMNS[column.name]:
        return False
    if column.null_count() == len(column):
        return True
    lowest, highest = VALID[column.name]
    if column.has_nulls():
        has_nan = column.dtype.is_float() and column.is_nan().any()
        values = np.array([column.min(), column.max(), math.nan if has_nan else lowest])
    else:
        values = column.to_numpy()
    return bool(values.min() >= lowest and values.max() <= highest)


@functools.cache
def _available(name: str) -> pl.Expr:
    value = pl.col(name)
    if wrap := SIGNED_WRAP.get(name):
        was_signed = value.is_between(-wrap / 2, 0, closed="left")
        value = pl.when(was_signed).then((value + wrap).round(4)).otherwise(value)
    return pl.when(value.is_between(*VALID[name])).then(value).cast(COLUMNS[name], strict=False)
