"""Outlines of water or land, cut to the area of a map. A ring is an array [point, (lon, lat)]."""

import numpy as np

from wakecast.core.arrays import Floats, Ints, run_bounds
from wakecast.places.seas import bundled_seas

LON = 0
LAT = 1

_MAX_POINTS = 150_000
_MIN_RING_POINTS = 4
# The edges of an area cut the plane into three by three zones, numbered from 0.
_ZONES_PER_SIDE = 3
_INSIDE_ZONE = 4


def outline(south_west: Floats, north_east: Floats, rings: list[Floats] | None = None) -> list[Floats]:
    """The rings, or else the bundled seas, between two corners, whose longitudes may pass 180."""
    if rings is None:
        points, ring_of_point = bundled_seas()
    else:
        points = np.concatenate(rings)
        ring_of_point = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])

    cut_rings = []
    for shift_deg in (-360, 0, 360):
        west = points[:, LON].min() + shift_deg
        east = points[:, LON].max() + shift_deg
        if south_west[LON] < east and west < north_east[LON]:
            shifted = points + np.array([shift_deg, 0])
            cut_rings += _cut(shifted, ring_of_point, south_west, north_east)
    return cut_rings


def _cut(points: Floats, ring_of_point: Ints, south_west: Floats, north_east: Floats) -> list[Floats]:
    """Points outside are pressed onto the edge, which keeps what is inside a ring inside it."""
    column = np.searchsorted([south_west[LON], north_east[LON]], points[:, LON])
    row = np.searchsorted([south_west[LAT], north_east[LAT]], points[:, LAT])
    zone = _ZONES_PER_SIDE * column + row

    # Of each run of points through one of the eight outer zones, only the two ends matter.
    run_changes = (np.diff(zone) != 0) | (np.diff(ring_of_point) != 0)
    starts_run = np.r_[True, run_changes]
    ends_run = np.r_[run_changes, True]
    kept = starts_run | ends_run
    inside = np.flatnonzero(zone == _INSIDE_ZONE)
    stride = 1 + len(inside) // _MAX_POINTS
    kept[inside[::stride]] = True

    pressed = np.clip(points[kept], south_west, north_east)
    rings = np.split(pressed, run_bounds(ring_of_point[kept])[1:-1])
    return [ring for ring in rings if len(ring) >= _MIN_RING_POINTS]
