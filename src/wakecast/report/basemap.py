"""The chart under the ships: a coastline, and the water that ships have used."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats
from wakecast.core.geodesy import EARTH_RADIUS_M, angle_deg, unit_vector, wrap_180
from wakecast.report.coastline import outline
from wakecast.tracks.resampling import lay_grid
from wakecast.tracks.tracks import Tracks

_UNITS_PER_DEGREE = 100_000
_MAX_WATER_LEGS, _FINEST_CELL_DEG = 60_000, 0.0005
# Longer legs between reports cut corners, and would paint land as water.
_MAX_LEG_S = 200.0


def basemap_data(tracks: Tracks, land: list[Floats] | None, legs: Floats) -> dict[str, Any]:
    """The area of the tracks, with `legs` [leg, end, (lon, lat)] painted as water."""
    places = _places(tracks)
    # Longitudes are kept within half a turn of the middle of the traffic, so that 180 degrees is no seam.
    middle = float(wrap_180(angle_deg(unit_vector(places[:: 1 + len(places) // 10_000, 0]).mean(axis=0))))
    places, legs = (
        np.stack([middle + wrap_180(part[..., 0] - middle), part[..., 1]], axis=-1) for part in (places, legs)
    )
    low, high = places.min(axis=0), places.max(axis=0)
    margin = np.maximum(high - low, 1.0).max()
    low, high = np.maximum(low - margin, [middle - 180, -85]), np.minimum(high + margin, [middle + 180, 85])
    return {
        "unitsPerDegree": _UNITS_PER_DEGREE,
        "earthRadiusM": EARTH_RADIUS_M,
        "area": [low[::-1].tolist(), high[::-1].tolist()],
        "outlineIsLand": land is not None,
        "outline": [pack(ring) for ring in outline(low, high, land)],
        "water": pack(_thinned(legs[np.abs(legs[:, 0, 0] - legs[:, 1, 0]) < 180]).reshape(-1, 2)),
        "traffic": np.quantile(places[:, ::-1], [0.001, 0.999], axis=0).tolist(),
        "busiest": np.quantile(places[:, ::-1], [0.04, 0.96], axis=0).tolist(),
        "middleLon": middle,
    }


def sailed_legs(tracks: Tracks, every_report: bool = False) -> Floats:
    """With `every_report`, also a leg of no length wherever a ship lay or was heard."""
    places = _places(tracks)
    ends = np.unique(lay_grid(tracks, 60.0, np.flatnonzero(tracks.moving & ~tracks.stray)).left)
    start, end = ends[:-1], ends[1:]
    joined = (tracks.track[start] == tracks.track[end]) & (
        tracks.time_s[end] - tracks.time_s[start] <= _MAX_LEG_S
    )
    legs = np.stack([places[start[joined]], places[end[joined]]], axis=1)
    return np.concatenate([legs, np.repeat(places[~tracks.stray, None], 2, axis=1)]) if every_report else legs


def pack(lon_lat: Floats) -> Any:
    """Lines [..., point, 2] as whole-number steps, which take a third of the space of degrees."""
    steps = np.diff(np.round(lon_lat * _UNITS_PER_DEGREE).astype(np.int64), axis=-2, prepend=0)
    return steps.reshape(*steps.shape[:-2], 2 * steps.shape[-2]).tolist()


def _places(tracks: Tracks) -> Floats:
    return tracks.reports.select("lon", "lat").to_numpy()


def _thinned(legs: Floats) -> Floats:
    """So that a busy lane costs no more than a quiet one."""
    cell_deg = _FINEST_CELL_DEG
    while len(legs) > _MAX_WATER_LEGS:
        x, y = ((legs[:, 0] + legs[:, 1]) / (2 * cell_deg)).astype(np.int64).T
        cell = pl.Series(x * 2**32 + y)
        legs = legs[(cell.is_first_distinct() | cell.is_last_distinct()).to_numpy()]
        cell_deg *= np.clip(np.sqrt(len(legs) / _MAX_WATER_LEGS), 1.5, 3)
    return legs
