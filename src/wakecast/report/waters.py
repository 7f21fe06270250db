"""The bundled outline of seas, lakes and rivers, which maps draw.

The file has a row per ring: its box in whole degrees, and the steps from the box's south-west corner to
its first point and on from point to point. Neighbours are stored together, so a map reads only its own.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints

BUNDLED = Path(__file__).parent.parent / "data" / "waters.parquet"
UNITS_PER_DEGREE = 2000


class Rings(NamedTuple):
    """Outer rings run anticlockwise and holes clockwise, so the non-zero rule fills polygons that overlap."""

    points: Floats  # [point, (lon, lat)]
    sizes: Ints  # the number of points in each ring


def bundled_waters(south_west: Floats, north_east: Floats) -> Rings:
    """The whole rings that may reach between two corners."""
    west, south = south_west.tolist()
    east, north = north_east.tolist()
    rings = (
        pl.scan_parquet(BUNDLED, glob=False)
        .filter(pl.col("west") <= int(np.floor(east)), pl.col("east") >= int(np.ceil(west)))
        .filter(pl.col("south") <= int(np.floor(north)), pl.col("north") >= int(np.ceil(south)))
        .collect()
    )
    if rings.is_empty():
        return Rings(np.empty((0, 2)), np.empty(0, np.int64))
    sizes = rings["lon_steps"].list.len().to_numpy().astype(np.int64)
    lon = _degrees(rings["lon_steps"], rings["west"], sizes)
    lat = _degrees(rings["lat_steps"], rings["south"], sizes)
    return Rings(np.stack([lon, lat], axis=1), sizes)


def _degrees(steps: pl.Series, corner_deg: pl.Series, sizes: Ints) -> Floats:
    totals = steps.explode().to_numpy().cumsum(dtype=np.int64)
    before_ring = np.r_[0, totals[sizes.cumsum()[:-1] - 1]]
    corner = corner_deg.to_numpy().astype(np.int64) * UNITS_PER_DEGREE
    return (totals + np.repeat(corner - before_ring, sizes)) / UNITS_PER_DEGREE
