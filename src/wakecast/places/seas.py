"""The bundled outline of the seas, and whether positions are inside it."""

import functools
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, expand_ranges, run_bounds

BUNDLED = Path(__file__).parent.parent / "data" / "seas.parquet"
UNITS_PER_DEGREE = 1000

# The seas are drawn on tiles of one degree, as they are needed. A cell is about 450 m high.
_CELLS = 250
_KEPT_TILES = 2000


@functools.cache
def bundled_seas() -> tuple[Floats, Ints]:
    """All points as (lon, lat), and the number of the ring that each belongs to."""
    seas = pl.read_parquet(BUNDLED, glob=False)
    points = seas.select(pl.col("lon_step", "lat_step").cum_sum() / UNITS_PER_DEGREE)
    return points.to_numpy(), seas["opens_ring"].cum_sum().to_numpy()


def at_sea(lat: Floats, lon: Floats) -> Bools:
    """Rivers, lakes and many harbours count as land here."""
    row = np.clip((lat.ravel() + 90) * _CELLS, 0, 180 * _CELLS - 1).astype(np.int32)
    column = ((lon.ravel() + 180) * _CELLS).astype(np.int32) % (360 * _CELLS)
    tile = (row // _CELLS * 360 + column // _CELLS).astype(np.uint16)
    order = np.argsort(tile, kind="stable")
    is_sea = np.empty(len(tile), bool)
    for points in np.split(order, run_bounds(tile[order])[1:-1]) if len(order) else ():
        south, west = divmod(int(tile[points[0]]), 360)
        is_sea[points] = _tile(south - 90, west - 180)[row[points] % _CELLS, column[points] % _CELLS]
    return is_sea.reshape(lat.shape)


@functools.lru_cache(maxsize=_KEPT_TILES)
def _tile(south: int, west: int) -> Bools:
    """[row, column]. A cell is at sea if an odd number of edges cross its row to the west of it."""
    row, lon = _crossings(south)
    column = np.clip(np.ceil((lon - west) * _CELLS - 0.5), 0, _CELLS).astype(np.intp)
    crossings = np.bincount(row * (_CELLS + 1) + column, minlength=_CELLS * (_CELLS + 1))
    return crossings.reshape(_CELLS, -1)[:, :-1].cumsum(axis=1) % 2 == 1


@functools.cache
def _crossings(south: int) -> tuple[Ints, Floats]:
    """The row and the longitude of each point where an edge crosses the middle of a row, in one degree."""
    points, ring = bundled_seas()
    lon, lat = points.T
    is_south = lat < south
    is_north = lat > south + 1
    misses = (is_south[:-1] & is_south[1:]) | (is_north[:-1] & is_north[1:])
    start = np.flatnonzero(~misses & (ring[:-1] == ring[1:]))
    rows = (lat[start[:, None] + [0, 1]] - south) * _CELLS - 0.5
    first, end = np.ceil(np.sort(rows)).clip(0, _CELLS).astype(np.intp).T
    edge, row = expand_ranges(first, end - first)
    share = (row - rows[edge, 0]) / (rows[edge, 1] - rows[edge, 0])
    return row, lon[start[edge]] + share * (lon[start[edge] + 1] - lon[start[edge]])
