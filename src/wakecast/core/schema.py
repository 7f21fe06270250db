"""The report table: one row per AIS position report, in degrees, knots, metres and UTC."""

import hashlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints

TIME = pl.Datetime("us", "UTC")
REQUIRED = ("mmsi", "time", "lat", "lon")
STATIC = ("vessel_type", "length", "width", "name")
COLUMNS: dict[str, pl.DataType] = {
    "mmsi": pl.Int64(),  # or text, where ships have other ids
    "time": TIME,
    "lat": pl.Float64(),
    "lon": pl.Float64(),
    "sog": pl.Float64(),
    "cog": pl.Float64(),
    "heading": pl.Float64(),
    "vessel_type": pl.Int16(),
    "length": pl.Float64(),
    "width": pl.Float64(),
    "status": pl.Int16(),
    "name": pl.String(),
}

# AIS type codes, and the four-digit codes of NOAA's files from 2015 to 2017.
_TYPE_CODES = {
    "unknown": [0],
    "other": [],
    "cargo": [*range(70, 80), 1003, 1004, 1016],
    "tanker": [*range(80, 90), 1017, 1024],
    "passenger": [*range(40, 50), *range(60, 70), 1012, 1013, 1014, 1015],
    "tug or tow": [21, 22, 31, 32, 52, 1023, 1025],
    "fishing": [30, 1001, 1002],
    "pleasure": [36, 37, 1019],
    "service": [33, 34, 35, 50, 51, 53, 54, 55, 58, 1018, 1021],
}
SHIP_TYPES = tuple(_TYPE_CODES)
_TYPE_OF_CODE = np.full(2048, SHIP_TYPES.index("other"), np.int8)
for _index, _codes in enumerate(_TYPE_CODES.values()):
    _TYPE_OF_CODE[_codes] = _index


def ship_type(vessel_type: Floats) -> Ints:
    """Indexes into `SHIP_TYPES`, from type codes that may be NaN."""
    return _TYPE_OF_CODE[np.nan_to_num(vessel_type).clip(0, len(_TYPE_OF_CODE) - 1).astype(np.intp)]


def join_reports(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """End to end, with every column that any has. If some ids are text, all become text."""
    joined = tables[0] if len(tables) == 1 else pl.concat(tables, how="diagonal_relaxed")
    return joined[[name for name in COLUMNS if name in joined.columns]]


def ship_numbers(ids: pl.Series) -> Ints:
    """A number for each ship that is the same in every run: its MMSI, or a negative hash of a text id."""
    if ids.dtype == pl.String:
        texts = ids.drop_nulls().unique()
        hashes = pl.Series(
            [-int.from_bytes(hashlib.sha256(text.encode()).digest()[:7]) for text in texts], dtype=pl.Int64
        )
        ids = ids.replace_strict(
            texts, texts.cast(pl.Int64, strict=False).fill_null(hashes), default=None, return_dtype=pl.Int64
        )
    return (ids.fill_null(0) if ids.has_nulls() else ids).to_numpy(writable=True)


def unix_seconds(times: pl.Series) -> Floats:
    return times.to_physical().to_numpy() / 1e6


def time_column(unix_s: Floats) -> pl.Series:
    return pl.Series("time", np.round(unix_s * 1e6).astype(np.int64)).cast(TIME)


def numbers(reports: pl.DataFrame, name: str) -> Floats:
    """A column as floats, with NaN where a value or the whole column is missing."""
    if name not in reports.columns:
        return np.full(len(reports), np.nan)
    column = reports[name]
    return (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()
