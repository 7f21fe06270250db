"""Moving tracks, minute by minute, indexed by place."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, run_bounds
from wakecast.core.geodesy import to_lat_lon
from wakecast.core.interpolation import interpolate
from wakecast.core.schema import numbers, ship_numbers, ship_type
from wakecast.memory.forgetting import least_crowded
from wakecast.tracks.rates import LONG_GAP_S
from wakecast.tracks.resampling import make_grid
from wakecast.tracks.tracks import Tracks

TICK_S = 60.0
# Points are sorted by band of latitude, then by longitude: key = band * BAND_STRIDE + longitude + 180.
BAND_DEG = 0.002
BAND_STRIDE = 512.0
# An hourly report makes sixty points, so years of sparse traffic would not fit in memory.
MAX_MINUTES_IN_LONG_GAPS = 2_000_000

# About an hour's sailing.
_SPARSE_CELL_M = 25_000.0
# A ship that never stops is kept or forgotten in parts of this length.
_LONGEST_PART_S = 10 * 86_400.0
_PER_POINT = ("xyz", "known_s", "moving")
_PER_PASSAGE = ("start_s", "mmsi", "ship_type", "length_m")


class Passages(NamedTuple):
    # Per point:
    xyz: Floats
    known_s: Floats  # when the report came that fixed it; a search at an earlier cut-off cannot see it
    moving: Bools
    # Per passage:
    bounds: Ints
    start_s: Floats
    mmsi: Ints
    ship_type: Ints
    length_m: Floats
    # The index, per moving point:
    key: Floats
    point: Ints
    passage: Ints

    @classmethod
    def from_tracks(cls, tracks: Tracks, horizon_s: float) -> Passages:
        """Keep each ship while it moves, and for a horizon after: waiting at a berth is part of a route."""
        rows = np.arange(len(tracks))
        last_moving = np.maximum.accumulate(np.where(tracks.moving, rows, -1))
        has_moved = last_moving >= tracks.first_row(rows)
        moved_lately = has_moved & (tracks.time_s - tracks.time_s[last_moving] <= horizon_s)
        # A leg runs from a row to the next, and is known once a usable report has ended it.
        next_usable = np.minimum.accumulate(np.where(tracks.usable, rows, len(rows))[::-1])[::-1][1:]
        is_known = next_usable <= tracks.last_row(rows[:-1])
        legs = np.flatnonzero((moved_lately[:-1] | tracks.moving[1:]) & is_known)

        left, time_s = make_grid(tracks, TICK_S, _within_size(tracks, legs))
        skips_a_tick = np.diff(time_s, prepend=-np.inf) != TICK_S
        starts_a_track = np.diff(tracks.track[left], prepend=-1) != 0
        bounds = run_bounds(np.cumsum(skips_a_tick | starts_a_track))
        opening = tracks.reports[left[bounds[:-1]]]
        xyz = interpolate(tracks.time_s, tracks.xyz, tracks.bounds, left, time_s, "linear")
        return cls.restore(
            {
                "xyz": xyz.astype(np.float32),
                "known_s": tracks.time_s[next_usable[left]],
                "moving": tracks.moving[left],
                "bounds": bounds,
                "start_s": time_s[bounds[:-1]],
                "mmsi": ship_numbers(opening["mmsi"]),
                "ship_type": ship_type(numbers(opening, "vessel_type")),
                "length_m": numbers(opening, "length").copy(),
            }
        )

    def state(self) -> Arrays:
        """The arrays that are stored. The index is made again from them."""
        return {name: getattr(self, name) for name in (*_PER_POINT, "bounds", *_PER_PASSAGE)}

    @classmethod
    def restore(cls, state: Arrays) -> Passages:
        """Index stored arrays."""
        _check(state)
        bounds = state["bounds"]
        # The search looks at a point's two neighbours, so the ends of a passage are not in the index.
        is_indexed = state["moving"].copy()
        is_indexed[bounds[:-1]] = False
        is_indexed[bounds[1:] - 1] = False
        point = np.flatnonzero(is_indexed)
        lat, lon = to_lat_lon(state["xyz"][point].astype(np.float64))
        key = np.floor(lat / BAND_DEG) * BAND_STRIDE + lon + 180
        order = np.argsort(key, kind="stable")
        passage = passage_of_each_point(bounds)[point]
        return cls(**state, key=key[order], point=point[order], passage=passage[order])


def passage_of_each_point(bounds: Ints) -> Ints:
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def passage_of(memory: Passages, points: Ints) -> Ints:
    return np.searchsorted(memory.bounds, points, side="right") - 1


def point_times_s(memory: Passages, passage: Ints, points: Ints) -> Floats:
    """When the ship was at each of these points. `passage` is that of each point."""
    return memory.start_s[passage] + TICK_S * (points - memory.bounds[passage])


def _within_size(tracks: Tracks, legs: Ints) -> Ints:
    """All short legs, and the long ones of as many passages as fit."""
    span_s = tracks.time_s[legs + 1] - tracks.time_s[legs]
    is_long = span_s > LONG_GAP_S
    minutes = span_s[is_long] / TICK_S
    if minutes.sum() <= MAX_MINUTES_IN_LONG_GAPS:
        return legs
    time_s = tracks.time_s[legs]
    starts_a_passage = (np.diff(legs, prepend=-1) != 1) | (np.diff(time_s // _LONGEST_PART_S, prepend=0) != 0)
    passage = np.cumsum(starts_a_passage)[is_long]
    cell = tracks.xyz[legs[is_long]] // _SPARSE_CELL_M
    is_kept = ~is_long
    is_kept[is_long] = least_crowded(cell, time_s[is_long], passage, minutes, MAX_MINUTES_IN_LONG_GAPS)
    return legs[is_kept]


def _check(state: Arrays) -> None:
    """Sizes are checked here, because the compiled search checks none."""
    bounds = state["bounds"]
    sizes = np.diff(bounds)
    shapes = {"xyz": (bounds[-1], 3), "known_s": (bounds[-1],), "moving": (bounds[-1],)}
    shapes |= dict.fromkeys(_PER_PASSAGE, sizes.shape)
    is_ordered = bounds[0] == 0 and (sizes > 0).all()
    is_finite = all(np.isfinite(state[name]).all() for name in ("xyz", "known_s", "start_s"))
    has_right_shapes = all(state[name].shape == shape for name, shape in shapes.items())
    if not (is_ordered and is_finite and has_right_shapes):
        raise ValueError("the route memory is inconsistent")
