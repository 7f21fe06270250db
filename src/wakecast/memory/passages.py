"""Moving tracks, minute by minute, indexed by place."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, run_bounds
from wakecast.core.geodesy import to_lat_lon
from wakecast.core.interpolation import interpolate
from wakecast.core.schema import numbers, ship_numbers, ship_type
from wakecast.tracks.resampling import lay_grid
from wakecast.tracks.tracks import Tracks

TICK_S = 60.0
# Points are sorted by band of latitude, then by longitude: key = band * BAND_STRIDE + longitude + 180.
BAND_DEG, BAND_STRIDE = 0.002, 512.0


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
        lately = (last_moving >= tracks.first_row(rows)) & (
            tracks.time_s - tracks.time_s[last_moving] <= horizon_s
        )
        next_usable = np.minimum.accumulate(np.where(tracks.usable, rows, len(rows))[::-1])[::-1][1:]
        kept = (lately[:-1] | tracks.moving[1:]) & (next_usable <= tracks.last_row(rows[:-1]))

        left, time_s = lay_grid(tracks, TICK_S, np.flatnonzero(kept))
        breaks = (np.diff(time_s, prepend=-np.inf) != TICK_S) | (np.diff(tracks.track[left], prepend=-1) != 0)
        bounds = run_bounds(np.cumsum(breaks))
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
        return {name: getattr(self, name) for name in self._fields if name not in ("key", "point", "passage")}

    @classmethod
    def restore(cls, state: Arrays) -> Passages:
        """Index stored arrays. Their sizes are checked here, because the compiled search checks none."""
        bounds, sizes = state["bounds"], np.diff(state["bounds"])
        shapes = {"xyz": (bounds[-1], 3), "known_s": (bounds[-1],), "moving": (bounds[-1],)}
        shapes |= dict.fromkeys(("start_s", "mmsi", "ship_type", "length_m"), sizes.shape)
        finite = all(np.isfinite(state[name]).all() for name in ("xyz", "known_s", "start_s"))
        if (
            bounds[0]
            or (sizes <= 0).any()
            or not finite
            or any(state[n].shape != s for n, s in shapes.items())
        ):
            raise ValueError("the route memory is inconsistent")
        inner = state["moving"].copy()
        inner[bounds[:-1]] = inner[bounds[1:] - 1] = False
        point = np.flatnonzero(inner)
        lat, lon = to_lat_lon(state["xyz"][point].astype(np.float64))
        key = np.floor(lat / BAND_DEG) * BAND_STRIDE + lon + 180
        order = np.argsort(key, kind="stable")
        passage = np.repeat(np.arange(len(sizes)), sizes)[point]
        return cls(**state, key=key[order], point=point[order], passage=passage[order])
