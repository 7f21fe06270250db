"""Outlines of water or land, cut to the area of a map, and thinned where no ship is near."""

import numpy as np
from scipy.ndimage import maximum_filter

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.report.waters import Rings, bundled_waters

LON = 0
LAT = 1

_MAX_POINTS_NEAR_SHIPS = 100_000
_MAX_POINTS_ELSEWHERE = 50_000
_MIN_RING_POINTS = 3
# A point is near ships if one has been in its square of this size, or in the next.
_SQUARE_DEG = 0.2
_FINEST_CELL_DEG = 0.005
_MIN_CELL_GROWTH = 1.5
_MAX_CELL_GROWTH = 8.0


def outline(south_west: Floats, north_east: Floats, ships: Floats, land: list[Floats] | None = None) -> Rings:
    """The land's rings, or else the bundled waters, between two corners, whose longitudes may pass 180.

    `ships` are positions [ship, (lon, lat)], near which the outline keeps its detail.
    """
    parts = []
    for shift_deg in (-360, 0, 360):
        if south_west[LON] < 180 + shift_deg and north_east[LON] > shift_deg - 180:
            shift = np.array([shift_deg, 0])
            whole = bundled_waters(south_west - shift, north_east - shift) if land is None else _joined(land)
            parts.append(_cut(Rings(whole.points + shift, whole.sizes), south_west, north_east))
    points, sizes = map(np.concatenate, zip(*parts, strict=True))
    rings = Rings(points, sizes)
    return _thinned(rings, _is_near(points, ships, south_west, north_east), south_west, north_east)


def _joined(rings: list[Floats]) -> Rings:
    return Rings(np.concatenate(rings), np.array([len(ring) for ring in rings]))


def _cut(rings: Rings, south_west: Floats, north_east: Floats) -> Rings:
    """Points outside are pressed onto the edge, which keeps what is inside a ring inside it."""
    # The edges of the area cut the plane into three by three zones.
    column, row = ((rings.points > south_west).view(np.int8) + (rings.points > north_east).view(np.int8)).T
    is_inside = (column == 1) & (row == 1)
    points, sizes = _only(rings, is_inside | _ends_a_run(3 * column + row, rings.sizes))
    return Rings(np.clip(points, south_west, north_east), sizes)


def _is_near(points: Floats, ships: Floats, south_west: Floats, north_east: Floats) -> Bools:
    def square_of(positions: Floats) -> tuple[Ints, ...]:
        return tuple(((np.clip(positions, south_west, north_east) - south_west) / _SQUARE_DEG).astype(int).T)

    has_ships = np.zeros(np.add(square_of(north_east), 1), bool)
    has_ships[square_of(ships)] = True
    return maximum_filter(has_ships, size=3)[square_of(points)]


def _thinned(rings: Rings, is_near: Bools, south_west: Floats, north_east: Floats) -> Rings:
    """Of each run of points through a cell of a grid, only the two ends are kept.

    So no shore moves by more than a cell, and long edges stay. The cells grow until few points are left.
    """
    for near, max_points in ((False, _MAX_POINTS_ELSEWHERE), (True, _MAX_POINTS_NEAR_SHIPS)):
        cell_deg = _FINEST_CELL_DEG
        widest_deg = (north_east - south_west).max()
        while (count := np.count_nonzero(is_near == near)) > max_points and cell_deg < widest_deg:
            cell_deg *= np.clip(np.sqrt(count / max_points), _MIN_CELL_GROWTH, _MAX_CELL_GROWTH)
            column, row = np.floor(rings.points / cell_deg).astype(np.int64).T
            # Rings are cut in two at 180 degrees, and the halves must still meet.
            is_fixed = (is_near != near) | (np.abs(rings.points[:, LON]) == 180)
            kept = is_fixed | _ends_a_run(column * 2**32 + row, rings.sizes)
            kept &= _in_large_rings(rings, cell_deg, is_near != near)
            kept = _in_whole_rings(kept, rings.sizes)
            rings = _only(rings, kept)
            is_near = is_near[kept]
    return rings


def _in_large_rings(rings: Rings, cell_deg: float, is_spared: Bools) -> Bools:
    """A pond that is smaller than a cell would otherwise stay, if it lay across the edge of one."""
    starts = _starts(rings.sizes)
    size_deg = np.maximum.reduceat(rings.points, starts) - np.minimum.reduceat(rings.points, starts)
    stays = (size_deg.max(axis=1) >= cell_deg) | np.logical_or.reduceat(is_spared, starts)
    return np.repeat(stays, rings.sizes)


def _ends_a_run(zone: Ints, sizes: Ints) -> Bools:
    """Whether each point is the first or the last of a run of its ring's points through one zone."""
    is_break = np.ones(len(zone) + 1, bool)
    is_break[1:-1] = zone[1:] != zone[:-1]
    is_break[_starts(sizes)] = True
    return is_break[:-1] | is_break[1:]


def _in_whole_rings(kept: Bools, sizes: Ints) -> Bools:
    return kept & np.repeat(_counts(kept, sizes) >= _MIN_RING_POINTS, sizes)


def _only(rings: Rings, kept: Bools) -> Rings:
    """Without the other points, and without the rings that are left with too few."""
    kept = _in_whole_rings(kept, rings.sizes)
    sizes = _counts(kept, rings.sizes)
    return Rings(rings.points[kept], sizes[sizes > 0])


def _counts(kept: Bools, sizes: Ints) -> Ints:
    return np.add.reduceat(kept, _starts(sizes), dtype=np.int64)


def _starts(sizes: Ints) -> Ints:
    return sizes.cumsum() - sizes
