"""Groups stays into spots, and spots into berths and anchorages."""

from dataclasses import dataclass, replace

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
_STILL_M = 5.0
_SWINGING_M = 10.0
# A ship that is only hauled along a quay lies still before and after.
_LEAST_UNREST_M = 8.0
# These shift barges, wait on their engines or fish, which looks like swinging.
_RESTLESS_TYPES = [SHIP_TYPES.index(name) for name in ("tug or tow", "service", "fishing")]
# An anchored ship takes up a circle of this radius, and more the further it is from the shore.
_LEAST_ROOM_M = 150.0
_MOST_ROOM_M = 900.0
_ROOM_PER_CLEARANCE = 0.2
_MOORINGS_OF_A_SHORE = 3
_VISITS_OF_A_LANDING = 3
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
    is_moored = moored > anchored
    is_landing = (anchored == 0) & (np.bincount(spot) >= _VISITS_OF_A_LANDING)
    spots = Spots(centres, anchored > moored, _room_m(centres, is_moored | is_landing))
    return replace(spots, is_anchorage=_is_in_an_anchorage(spots, is_moored)), spot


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
    cell_xyz = np.round(stays.xyz / _CELL_M)
    _, one_stay, cell = np.unique(cell_xyz, return_index=True, return_inverse=True, axis=0)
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
    is_working = stays.shifted | np.isin(stays.ship_type, _RESTLESS_TYPES)
    swings = is_telling & ~is_working & (stays.swing_m > _SWINGING_M) & (stays.unrest_m > _LEAST_UNREST_M)
    # Crews forget to set their status, so it counts only where the ship's motion does not deny it.
    is_anchored = (swings & (stays.status != _MOORED)) | (~is_still & (stays.status == _AT_ANCHOR))
    is_moored = (is_still & (stays.status != _AT_ANCHOR)) | (~swings & (stays.status == _MOORED))
    weight_s = np.minimum(stays.watched_s, _LONGEST_VOTE_S)
    return weight_s * is_anchored, weight_s * is_moored


def _room_m(xyz: Floats, is_shore: Bools) -> Floats:
    """By the third nearest mooring, since one or two may be platforms or ships anchored in a calm."""
    clear_m, _ = KDTree(xyz[is_shore]).query(xyz, [_MOORINGS_OF_A_SHORE])
    return np.clip(_ROOM_PER_CLEARANCE * clear_m[:, 0], _LEAST_ROOM_M, _MOST_ROOM_M)


def _is_in_an_anchorage(spots: Spots, is_moored: Bools) -> Bools:
    """A launch that calls at an anchored ship makes no berth, nor does a still ship among those offshore."""
    apart_m, _ = KDTree(spots.xyz[spots.is_anchorage]).query(spots.xyz)
    is_offshore = spots.room_m == _MOST_ROOM_M
    return (apart_m <= _SPACING * spots.room_m) & (is_offshore | ~is_moored)
