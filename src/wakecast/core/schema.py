"""The report table: one row per AIS position report, in degrees, knots, metres and UTC."""

import hashlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints

# Of a result that is returned as one table. With the work on it, it then takes under 4 GB.
MAX_ROWS_IN_MEMORY = 15_000_000

TIME = pl.Datetime("us", "UTC")
REQUIRED = ("mmsi", "time", "lat", "lon")
STATIC = ("vessel_type", "length", "width", "name", "to_bow", "to_port")
# The column that marks the rows which `fill` made up.
FILLED = "filled"
# What a ship declares for one voyage.
VOYAGE = ("destination", "eta", "draught")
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
    "to_bow": pl.Float64(),  # from the antenna, whose position the ship reports
    "to_port": pl.Float64(),
    "destination": pl.String(),
    "eta": TIME,
    "draught": pl.Float64(),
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
_CODE_COUNT = 2048
# Seven bytes of a hash fit in a negative 64-bit integer.
_HASH_BYTES = 7


def _type_of_each_code() -> Ints:
    types = np.full(_CODE_COUNT, SHIP_TYPES.index("other"), np.int8)
    for index, codes in enumerate(_TYPE_CODES.values()):
        types[codes] = index
    return types


_TYPE_OF_CODE = _type_of_each_code()


def ship_type(vessel_type: Floats) -> Ints:
    """Indexes into `SHIP_TYPES`, from type codes that may be NaN."""
    codes = np.nan_to_num(vessel_type).clip(0, _CODE_COUNT - 1)
    return _TYPE_OF_CODE[codes.astype(np.intp)]


def join_reports(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """End to end, with every column that any has. If some ids are text, all become text."""
    joined = tables[0] if len(tables) == 1 else pl.concat(tables, how="diagonal_relaxed")
    return joined[[name for name in COLUMNS if name in joined.columns]]


def ship_numbers(ids: pl.Series) -> Ints:
    """A number for each ship that is the same in every run: its MMSI, or a negative hash of a text id."""
    if ids.dtype == pl.String:
        texts = ids.drop_nulls().unique()
        hashes = pl.Series([_negative_hash(text) for text in texts], dtype=pl.Int64)
        replacements = texts.cast(pl.Int64, strict=False).fill_null(hashes)
        ids = ids.replace_strict(texts, replacements, default=None, return_dtype=pl.Int64)
    if ids.has_nulls():
        ids = ids.fill_null(0)
    return ids.to_numpy(writable=True)


def _negative_hash(text: str) -> int:
    return -int.from_bytes(hashlib.sha256(text.encode()).digest()[:_HASH_BYTES])


def unix_seconds(times: pl.Series) -> Floats:
    return times.to_physical().to_numpy() / 1e6


def time_column(unix_s: Floats) -> pl.Series:
    return pl.Series("time", np.round(unix_s * 1e6).astype(np.int64)).cast(TIME)


def numbers(reports: pl.DataFrame, name: str) -> Floats:
    """A column as floats, with NaN where a value or the whole column is missing."""
    if name not in reports.columns:
        return np.full(len(reports), np.nan)
    column = reports[name]
    if column.dtype != pl.Float64:
        column = column.cast(pl.Float64)
    return column.to_numpy()
