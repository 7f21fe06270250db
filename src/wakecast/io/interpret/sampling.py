"""A sample of a large table that keeps stretches of tracks whole."""

import numpy as np
import polars as pl

from wakecast.core.arrays import Ints

_SAMPLE_ROWS = 20_000
_FEWEST_ROWS = _SAMPLE_ROWS // 4
_MOST_ROWS = 2 * _SAMPLE_ROWS
_GROWTH = 4  # of the share that is drawn, when it gave too few rows
_BLOCK_BITS = 34  # so many microseconds are nearly five hours
_GOLDEN_RATIO_64 = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
_HASH_RANGE = 2**64


def sample_rows(table: pl.DataFrame) -> Ints:
    """A bounded sample that the rows' order does not change: blocks of a few hours of one ship each."""
    if len(table) <= _SAMPLE_ROWS:
        return np.arange(len(table))
    blocks = _filled(table["time"].to_physical()) >> _BLOCK_BITS
    blocks += ship_keys(table["mmsi"])
    hashes = blocks.view(np.uint64)
    hashes *= _GOLDEN_RATIO_64
    share = _SAMPLE_ROWS / len(table)
    while share < 1:
        rows = np.flatnonzero(hashes < np.uint64(share * _HASH_RANGE))
        if len(rows) >= _FEWEST_ROWS:
            return rows[:_MOST_ROWS]
        share *= _GROWTH
    return np.arange(min(len(table), _MOST_ROWS))


def ship_keys(ids: pl.Series) -> Ints:
    return _filled(ids if ids.dtype == pl.Int64 else ids.hash().reinterpret(signed=True))


def _filled(integers: pl.Series) -> Ints:
    return (integers.fill_null(0) if integers.has_nulls() else integers).to_numpy()
