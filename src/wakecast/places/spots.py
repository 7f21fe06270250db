"""Groups stays into spots, and spots into berths and anchorages."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from wakecast.core.arrays import Bools, Floats, Ints, Rows, length
from wakecast.core.schema import SHIP_TYPES
from wakecast.places.stays import Stays

SPOT_RADIUS_M = 200.0

_AT_ANCHOR = 1
_MOORED = 5
_CELL_M = 25.0
# Only a stay this long shows whether the ship swings.
_TELLING_S = 1200.0
_LONGEST_VOTE_S = 6 * 3600.0
_STILL_M = 6.0
_SWINGING_M = 12.0
# These shift barges, wait on their engines or fish, which looks like swinging.
_RESTLESS_TYPES = [SHIP_TYPES.index(name) for name in ("tug or tow", "service", "fishing")]
# An anchored ship takes up a circle of this radius, and more the more it swings.
_LEAST_ROOM_M = 150.0
_MOST_ROOM_M = 600.0
_ROOM_PER_SWING = 4.0
# Ships of one anchorage lie up to this many times further apart than their circles need.
_SPACING = 2.5
_NEIGHBOURS = 8


@dataclass(frozen=True)
class Spots(Rows):
    """Circles of `SPOT_RADIUS_M` around the points where most ships lay."""

    xyz: Floats
    is_anchorage: Bools
    room_m: Floats  # the radius that an anchored ship takes up there


def find_spots(stays: Stays) -> tuple[Spots, Ints]:
    """The spots, and the spot of each stay."""
    centres = _densest_points(stays)
    _, spot = KDTree(centres).query(stays.xyz)
    anchored, moored = (np.bincount(spot, votes, len(centres)) for votes in _votes(stays))
    swing_m = np.bincount(spot, stays.swing_m * _votes(stays)[0], len(centres)) / np.maximum(anchored, 1)
    room_m = np.minimum(_LEAST_ROOM_M + _ROOM_PER_SWING * swing_m, _MOST_ROOM_M)
    spots = Spots(centres, anchored > moored, room_m)
    return _with_visitors_of_anchorages(spots, is_undecided=(anchored == 0) & (moored == 0)), spot


def anchorage_links(spots: Spots) -> Ints:
    """[link, 2]: pairs of neighbouring spots of one anchorage. Each such spot is also paired with itself."""
    anchored = np.flatnonzero(spots.is_anchorage)
    reach_m = 2 * _SPACING * _MOST_ROOM_M
    xyz = spots.xyz[anchored]
    apart_m, neighbour = KDTree(xyz).query(xyz, _NEIGHBOURS, distance_upper_bound=reach_m)
    own, rank = np.nonzero(np.isfinite(apart_m))
    links = np.unique(np.sort(anchored[np.stack([own, neighbour[own, rank]], axis=1)]), axis=0)
    link_m = length(spots.xyz[links[:, 0]] - spots.xyz[links[:, 1]])
    return links[link_m <= _SPACING * spots.room_m[links].sum(axis=1)]


def place_of_each_spot(spots: Spots, links: Ints) -> Ints:
    graph = coo_array((np.ones(len(links)), links.T), shape=(len(spots), len(spots)))
    return connected_components(graph, directed=False)[1]


def _densest_points(stays: Stays) -> Floats:
    """Busiest first, each clear of those before it. Unlike linked clusters, they never run along a quay."""
    # In cells, so that the thousands of calls of a ferry are one point.
    _, one_stay, cell = np.unique(np.round(stays.xyz / _CELL_M), True, True, axis=0)
    xyz = stays.xyz[one_stay]
    visits = np.bincount(cell.ravel(), 1 + np.minimum(stays.duration_s / _LONGEST_VOTE_S, 1))
    tree = KDTree(xyz)
    one, other = tree.query_pairs(SPOT_RADIUS_M / 2, output_type="ndarray").T
    density = visits + np.bincount(one, visits[other], len(xyz)) + np.bincount(other, visits[one], len(xyz))

    neighbours = tree.query_ball_point(xyz, SPOT_RADIUS_M)
    is_covered = np.zeros(len(xyz), bool)
    chosen = []
    for point in np.lexsort((-visits, -density)):
        if not is_covered[point]:
            chosen.append(point)
            is_covered[neighbours[point]] = True
    return xyz[chosen]


def _votes(stays: Stays) -> tuple[Floats, Floats]:
    """The seconds for which each stay shows a ship at anchor, and those for which it shows one moored."""
    is_telling = stays.watched_s >= _TELLING_S
    is_still = is_telling & (stays.swing_m < _STILL_M)
    swings = is_telling & (stays.swing_m > _SWINGING_M) & ~np.isin(stays.ship_type, _RESTLESS_TYPES)
    # Crews forget to set their status, so what a ship does counts for more.
    is_anchored = (swings & (stays.status != _MOORED)) | (~is_still & (stays.status == _AT_ANCHOR))
    is_moored = (is_still & (stays.status != _AT_ANCHOR)) | (~swings & (stays.status == _MOORED))
    weight_s = np.minimum(stays.watched_s, _LONGEST_VOTE_S)
    return weight_s * is_anchored, weight_s * is_moored


def _with_visitors_of_anchorages(spots: Spots, is_undecided: Bools) -> Spots:
    """A launch that calls at an anchored ship makes no berth, and nor does a ship that has just anchored."""
    anchored = spots[spots.is_anchorage]
    if not len(anchored):
        return spots
    apart_m, nearest = KDTree(anchored.xyz).query(spots.xyz)
    room_m = anchored.room_m[nearest]
    joins = is_undecided & (apart_m < _SPACING * room_m)
    return Spots(spots.xyz, spots.is_anchorage | joins, np.where(joins, room_m, spots.room_m))
