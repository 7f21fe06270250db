"""AIS's message types and its codes for "not available", which become nulls."""

import functools
import math

import numpy as np
import polars as pl

from wakecast.core.schema import COLUMNS

NO_SPEED_KN = 102.3
NO_SPEED_TENTHS = 1023
TOP_SPEED_KN = 102.2  # or more
MAX_DRAUGHT_M = 25.5  # or more
# A value is compared with a code at this many decimals, since it may have been a 32-bit float.
CODE_DECIMALS = 3
# A scaled value is rounded to this many, so that 3 times 0.1 is 0.3.
SCALED_DECIMALS = 9

POSITION_MESSAGES = (1, 2, 3, 18, 19, 27)
VOYAGE_MESSAGE = 5
STATIC_MESSAGES = (VOYAGE_MESSAGE, 24)
LAST_MESSAGE = 27
LONG_RANGE_MESSAGE = 27
LONG_RANGE_NO_SPEED = 63
LONG_RANGE_NO_COURSE = 511
# Older NOAA files read AIS's unsigned fields as signed. Adding this undoes that.
SIGNED_WRAP = {"sog": 102.4, "cog": 409.6}

_UNWRAPPED_DECIMALS = 4
_ABOVE_ZERO = math.ulp(0)
# The lowest and the highest value that is no code.
VALID = {
    "lat": (-90, 90),
    "lon": (-180, 180),
    "sog": (0, 102.249),
    "cog": (0, 359.994),
    "heading": (0, math.nextafter(360, 0)),
    "status": (0, 15),
    **dict.fromkeys(("vessel_type", "length", "width", "to_bow"), (_ABOVE_ZERO, 2000)),
    "to_port": (0, 2000),
    "draught": (_ABOVE_ZERO, MAX_DRAUGHT_M),
}


def with_nulls(table: pl.DataFrame) -> pl.DataFrame:
    """With every column in its own type."""
    changes = [_available(column.name) for column in table if column.name in VALID and not _is_plain(column)]
    if "to_bow" in table.columns and "to_port" in table.columns and (table["to_bow"] == 0).any():
        # An antenna may stand at the port side. Only with no distance to the bow is its place unknown.
        table = table.with_columns(pl.when(pl.col("to_bow").ne_missing(0)).then("to_port"))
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
    """Whether a column has its own type and no code. Finding that out is quicker than converting it."""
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
    if name in SIGNED_WRAP:
        wrap = SIGNED_WRAP[name]
        was_signed = value.is_between(-wrap / 2, 0, closed="left")
        value = pl.when(was_signed).then((value + wrap).round(_UNWRAPPED_DECIMALS)).otherwise(value)
    return pl.when(value.is_between(*VALID[name])).then(value).cast(COLUMNS[name], strict=False)
