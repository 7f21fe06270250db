"""The map under the ships: a coastline, and the water that ships have used.

Positions are arrays that end in (lon, lat). A leg is a straight piece of track: [leg, end, (lon, lat)].
"""

from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats
from wakecast.core.geodesy import EARTH_RADIUS_M, angle_deg, unit_vector, wrap_180
from wakecast.pipeline.regions.land import Land
from wakecast.report.coastline import LAT, LON, outline
from wakecast.tracks.rates import is_mostly_sparse, next_gap_s
from wakecast.tracks.resampling import make_grid
from wakecast.tracks.tracks import Tracks

_UNITS_PER_DEGREE = 100_000
_MAX_MERCATOR_LAT = 85
_MIN_MARGIN_DEG = 1.0
_POSITIONS_FOR_MIDDLE = 10_000
_POSITIONS_FOR_DETAIL = 200_000
# The share of positions that a view may leave out on each side.
_OUTSIDE_TRAFFIC = 0.001
_OUTSIDE_BUSIEST = 0.04

_LEG_STEP_S = 60.0
# Longer legs between reports cut corners, and would paint land as water.
_MAX_LEG_S = 200.0
_MAX_WATER_LEGS = 60_000
_FINEST_CELL_DEG = 0.0005
_MIN_CELL_GROWTH = 1.5
_MAX_CELL_GROWTH = 3.0


def basemap_data(tracks: Tracks, land: Land | None, legs: Floats) -> dict[str, Any]:
    """The area of the tracks, with `legs` painted as water, as JSON values for the page's scripts."""
    positions = _positions(tracks)
    middle_lon = _middle_lon(positions)
    positions = _centred(positions, middle_lon)
    legs = _centred(legs, middle_lon)
    crosses_seam = np.abs(legs[:, 0, LON] - legs[:, 1, LON]) >= 180
    south_west, north_east = _area(positions, middle_lon)
    water = _thinned(legs[~crosses_seam]).reshape(-1, 2)
    ships = np.concatenate([positions[:: 1 + len(positions) // _POSITIONS_FOR_DETAIL], water])
    rings = outline(south_west, north_east, ships, None if land is None else land.rings)
    return {
        "unitsPerDegree": _UNITS_PER_DEGREE,
        "earthRadiusM": EARTH_RADIUS_M,
        "middleLon": middle_lon,
        "area": _box(south_west, north_east),
        "traffic": _box_around_most(positions, _OUTSIDE_TRAFFIC),
        "busiest": _box_around_most(positions, _OUTSIDE_BUSIEST),
        "outlineIsLand": land is not None,
        "outline": pack_lines(rings.points),
        "ringSizes": rings.sizes.tolist(),
        "water": pack_lines(water),
    }


def sailed_legs(tracks: Tracks) -> Floats:
    """About one leg a minute of every moving ship. In sparse data, a dot at each of its reports too."""
    moving = tracks.moving & ~tracks.stray
    ends_a_run = next_gap_s(tracks) > _MAX_LEG_S
    ticked = make_grid(tracks, _LEG_STEP_S, np.flatnonzero(moving & ~ends_a_run)).left
    rows = np.union1d(ticked, np.flatnonzero(moving & ends_a_run))
    start = rows[:-1]
    end = rows[1:]
    same_track = tracks.track[start] == tracks.track[end]
    is_leg = same_track & (tracks.time_s[end] - tracks.time_s[start] <= _MAX_LEG_S)
    positions = _positions(tracks)
    dots = np.flatnonzero(moving & ends_a_run & is_mostly_sparse(tracks))
    return np.stack([positions[np.r_[start[is_leg], dots]], positions[np.r_[end[is_leg], dots]]], axis=1)


def report_dots(tracks: Tracks) -> Floats:
    """A leg of no length at every report, so that stopped and rarely heard ships show too."""
    positions = _positions(tracks)[~tracks.stray]
    return np.stack([positions, positions], axis=1)


def pack_lines(lines: Floats) -> Any:
    """Lines [..., point, (lon, lat)] as flat lists of whole-number steps: a third of the size of degrees."""
    units = np.round(lines * _UNITS_PER_DEGREE).astype(np.int64)
    steps = np.diff(units, axis=-2, prepend=0)
    *line_shape, points, coordinates = steps.shape
    return steps.reshape(*line_shape, points * coordinates).tolist()


def lon_near(lon: Floats, middle_lon: Floats | float) -> Floats:
    """The same longitudes, within half a turn of `middle_lon`, so that a map has no seam at 180 degrees."""
    return middle_lon + wrap_180(lon - middle_lon)


def _positions(tracks: Tracks) -> Floats:
    return tracks.reports.select("lon", "lat").to_numpy()


def _middle_lon(positions: Floats) -> float:
    stride = 1 + len(positions) // _POSITIONS_FOR_MIDDLE
    mean_direction = unit_vector(positions[::stride, LON]).mean(axis=0)
    return float(wrap_180(angle_deg(mean_direction)))


def _centred(positions: Floats, middle_lon: float) -> Floats:
    return np.stack([lon_near(positions[..., LON], middle_lon), positions[..., LAT]], axis=-1)


def _area(positions: Floats, middle_lon: float) -> tuple[Floats, Floats]:
    """The corners of the traffic, with a margin all round that fills a wide screen."""
    south_west = positions.min(axis=0)
    north_east = positions.max(axis=0)
    margin_deg = max((north_east - south_west).max(), _MIN_MARGIN_DEG) * np.array([2, 1])
    return (
        np.maximum(south_west - margin_deg, [middle_lon - 180, -_MAX_MERCATOR_LAT]),
        np.minimum(north_east + margin_deg, [middle_lon + 180, _MAX_MERCATOR_LAT]),
    )


def _box(south_west: Floats, north_east: Floats) -> dict[str, float]:
    west, south = south_west.tolist()
    east, north = north_east.tolist()
    return {"west": west, "south": south, "east": east, "north": north}


def _box_around_most(positions: Floats, outside_share: float) -> dict[str, float]:
    south_west, north_east = np.quantile(positions, [outside_share, 1 - outside_share], axis=0)
    return _box(south_west, north_east)


def _thinned(legs: Floats) -> Floats:
    """Keep two legs in each cell of an ever coarser grid, so a busy lane costs no more than a quiet one."""
    cell_deg = _FINEST_CELL_DEG
    while len(legs) > _MAX_WATER_LEGS:
        midpoints = (legs[:, 0] + legs[:, 1]) / 2
        column, row = (midpoints / cell_deg).astype(np.int64).T
        cell = pl.Series(column * 2**32 + row)
        kept = cell.is_first_distinct() | cell.is_last_distinct()
        legs = legs[kept.to_numpy()]
        growth = np.sqrt(len(legs) / _MAX_WATER_LEGS)
        cell_deg *= np.clip(growth, _MIN_CELL_GROWTH, _MAX_CELL_GROWTH)
    return legs
