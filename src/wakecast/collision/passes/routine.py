"""What ships do all the time at a place, and so is no sign of trouble there."""

import numpy as np
from scipy.spatial import KDTree

from wakecast.collision.passes.timeline import Timeline
from wakecast.core.arrays import Bools, Floats, Ints, Points, run_bounds
from wakecast.core.geodesy import compass_axes, to_lat_lon

_WITHIN_M = 500.0
_LEAST_COUNT = 4
# In a long file everything happens a few times everywhere, so it must also be this share of the visits.
_LEAST_SHARE = 0.05
# A ship that sails through the circle enters about this many cells as wide as its radius.
_CELLS_PER_VISIT = 2.5

_LANE_WITHIN_M = 800.0
_LEAST_SHIPS_IN_LANE = 3
_LANE_EDGES = (0.05, 0.95)


class Routine:
    def __init__(self, timeline: Timeline) -> None:
        tracks = timeline.tracks
        begins_to_slow = timeline.loses_speed & ~np.roll(timeline.loses_speed, 1)
        self._slowing = KDTree(tracks.xyz[begins_to_slow])
        last = tracks.bounds[1:] - 1
        self._last_heard = KDTree(tracks.xyz[last[tracks.moving[last]]])
        moving_xyz = tracks.xyz[tracks.moving]
        enters_cell = run_bounds(tracks.track[tracks.moving], *(moving_xyz // _WITHIN_M).T)[:-1]
        self._sailing = KDTree(moving_xyz[enters_cell])
        self._sailing_mmsi = tracks.mmsi[tracks.moving][enters_cell]

    def is_landing(self, xyz: Floats) -> Bools:
        """Whether ships often slow down sharply there, as ferries do at a pier."""
        return self._is_often(self._slowing, xyz)

    def is_out_of_range(self, xyz: Floats) -> Bools:
        """Whether moving ships are often last heard there, as at the edge of a receiver's range."""
        return self._is_often(self._last_heard, xyz)

    def lane_width_m(self, xyz: Floats, course: Points, own_mmsi: Ints) -> Floats:
        """Across each course, the width of the water that other ships use. It is infinite if few do."""
        across = np.stack([-course.imag, course.real], axis=-1)
        across_xyz = np.einsum("pa,pai->pi", across, compass_axes(*to_lat_lon(xyz)))
        width_m = np.full(len(xyz), np.inf)
        for place, found in enumerate(self._sailing.query_ball_point(xyz, _LANE_WITHIN_M)):
            ships = self._sailing_mmsi[found]
            is_other = ~np.isin(ships, own_mmsi[place])
            if len(np.unique(ships[is_other])) >= _LEAST_SHIPS_IN_LANE:
                offsets_m = (self._sailing.data[found] - xyz[place]) @ across_xyz[place]
                width_m[place] = np.ptp(np.quantile(offsets_m, _LANE_EDGES))
        return width_m

    def _is_often(self, seen: KDTree, xyz: Floats) -> Bools:
        count = seen.query_ball_point(xyz, _WITHIN_M, return_length=True)
        is_often: Bools = count >= _LEAST_COUNT
        cells = self._sailing.query_ball_point(xyz[is_often], _WITHIN_M, return_length=True)
        is_often[is_often] = count[is_often] >= _LEAST_SHARE * cells / _CELLS_PER_VISIT
        return is_often
