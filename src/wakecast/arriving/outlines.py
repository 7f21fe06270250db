"""The edges of places, laid out for compiled code, and the two questions that it asks of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from wakecast.core.arrays import Bools, Floats, Ints, expand_ranges, length
from wakecast.core.geodesy import to_xyz
from wakecast.parallel.compiled import inlined
from wakecast.places.place import Place

# An edge is straight in longitude and latitude. Pieces this short are also straight in space.
_LONGEST_EDGE_DEG = 0.05
NO_CROSSING = 2.0


class Spheres(NamedTuple):
    centre_xyz: Floats
    radius_m: Floats


class Outlines(NamedTuple):
    """Each place has some groups of edges. A sphere around each lets most edges go unseen."""

    start_xyz: Floats
    end_xyz: Floats
    edge_bounds: Ints  # per group
    groups: Spheres
    group_bounds: Ints  # per place
    places: Spheres
    is_area: Bools
    needs_stop: Bools

    @classmethod
    def of(cls, places: Sequence[Place]) -> Outlines:
        is_area = np.array([place.is_area for place in places])
        start_xyz, end_xyz, owner = _edges(places, is_area)
        edge_counts = np.bincount(owner, minlength=len(places))
        place_bounds = np.r_[0, np.cumsum(edge_counts)]
        group_sizes = np.array([math.isqrt(count) + 1 for count in edge_counts])
        group_counts = -(-edge_counts // group_sizes)
        place, rank = expand_ranges(np.zeros(len(places), np.int64), group_counts)
        edge_bounds = np.r_[place_bounds[place] + rank * group_sizes[place], len(owner)]
        return cls(
            start_xyz=start_xyz,
            end_xyz=end_xyz,
            edge_bounds=edge_bounds,
            groups=_spheres(start_xyz, end_xyz, edge_bounds),
            group_bounds=np.r_[0, np.cumsum(group_counts)],
            places=_spheres(start_xyz, end_xyz, place_bounds),
            is_area=is_area,
            needs_stop=np.array([place.needs_stop for place in places]),
        )


def _edges(places: Sequence[Place], is_area: Bools) -> tuple[Floats, Floats, Ints]:
    """The two ends of every edge, and its place."""
    lines = np.array([place.geometry for place in places])
    lines[is_area] = shapely.boundary(lines[is_area])
    parts, place_of_part = shapely.get_parts(shapely.segmentize(lines, _LONGEST_EDGE_DEG), return_index=True)
    lon_lat, part = shapely.get_coordinates(parts, return_index=True)
    xyz = to_xyz(lon_lat[:, 1], lon_lat[:, 0])
    owner = place_of_part[part[1:]]
    # Where an area was cut at 180 degrees, it has no real edge.
    is_on_cut = np.abs(lon_lat[:, 0]) == 180
    is_cut = is_on_cut[:-1] & is_on_cut[1:] & is_area[owner]
    is_edge = (part[:-1] == part[1:]) & ~is_cut & (length(np.diff(xyz, axis=0)) > 0)
    return xyz[:-1][is_edge], xyz[1:][is_edge], owner[is_edge]


def _spheres(start_xyz: Floats, end_xyz: Floats, bounds: Ints) -> Spheres:
    counts = np.diff(bounds)
    centre_xyz = np.add.reduceat((start_xyz + end_xyz) / 2, bounds[:-1]) / counts[:, None]
    own_centre_xyz = np.repeat(centre_xyz, counts, axis=0)
    furthest_m = np.maximum(length(start_xyz - own_centre_xyz), length(end_xyz - own_centre_xyz))
    return Spheres(centre_xyz, np.maximum.reduceat(furthest_m, bounds[:-1]))


Point = tuple[float, float, float]


@inlined
def point_of(xyz: Floats, row: int) -> Point:
    return np.float64(xyz[row, 0]), np.float64(xyz[row, 1]), np.float64(xyz[row, 2])


@inlined
def _minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def outside_m(spheres: Spheres, sphere: int, point: Point) -> float:
    """How far a point is outside a sphere. It is negative inside."""
    apart = _minus(point, point_of(spheres.centre_xyz, sphere))
    return np.sqrt(_dot(apart, apart)) - spheres.radius_m[sphere]


@inlined
def nearest_edge_m(outlines: Outlines, place: int, point: Point) -> float:
    nearest_m = np.inf
    for group in range(outlines.group_bounds[place], outlines.group_bounds[place + 1]):
        if outside_m(outlines.groups, group, point) >= nearest_m:
            continue
        for edge in range(outlines.edge_bounds[group], outlines.edge_bounds[group + 1]):
            start = point_of(outlines.start_xyz, edge)
            along = _minus(point_of(outlines.end_xyz, edge), start)
            apart = _minus(point, start)
            share = min(max(_dot(apart, along) / _dot(along, along), 0.0), 1.0)
            apart = _minus(apart, (share * along[0], share * along[1], share * along[2]))
            nearest_m = min(nearest_m, np.sqrt(_dot(apart, apart)))
    return nearest_m


@inlined
def next_crossing(outlines: Outlines, place: int, start: Point, end: Point, after: float) -> float:
    """The least share of a leg, above `after`, at which it crosses an edge; or else `NO_CROSSING`."""
    leg = _minus(end, start)
    # The edges may lie a little below or above the leg, as the Earth is round.
    reach_m = np.sqrt(_dot(leg, leg)) + 5.0
    across = _level_normal(start, leg)
    first = NO_CROSSING
    for group in range(outlines.group_bounds[place], outlines.group_bounds[place + 1]):
        if outside_m(outlines.groups, group, start) > reach_m:
            continue
        for edge in range(outlines.edge_bounds[group], outlines.edge_bounds[group + 1]):
            to_start = _minus(point_of(outlines.start_xyz, edge), start)
            to_end = _minus(point_of(outlines.end_xyz, edge), start)
            side_of_start = _dot(to_start, across)
            side_of_end = _dot(to_end, across)
            if (side_of_start > 0) == (side_of_end > 0):
                continue
            along_edge = side_of_start / (side_of_start - side_of_end)
            ahead = (1 - along_edge) * _dot(to_start, leg) + along_edge * _dot(to_end, leg)
            share = ahead / _dot(leg, leg)
            if after < share <= 1:
                first = min(first, share)
    return first


@inlined
def _level_normal(up: Point, leg: Point) -> Point:
    return up[1] * leg[2] - up[2] * leg[1], up[2] * leg[0] - up[0] * leg[2], up[0] * leg[1] - up[1] * leg[0]
