"""The gaps in voyages, with how the ship moved at both ends.

Each gap has a frame that touches the Earth at its start. A place in it is a complex number of metres:
north, plus east times i.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, Points, Rows, batches, run_bounds
from wakecast.core.geodesy import KNOT_M_S, Frames, compass_axes
from wakecast.core.history import SPEED_UNKNOWN
from wakecast.core.schema import numbers, ship_type
from wakecast.filling.voyages import Voyages, speed_limit_m_s
from wakecast.tracks.motion import UNDER_WAY_KN
from wakecast.tracks.sampling import sample
from wakecast.tracks.tracks import Tracks

START = 0
END = 1

_VELOCITY_LAG_S = 60.0
_LEAST_LAG_S = 10.0
_CONTEXT_LAG_S = 600.0
_CRUISING_QUANTILE = 0.75
_USUAL_CRUISING_KN = 8.0
# A ship at anchor swings this far.
_STILL_M = 500.0

_LONGEST_LEG_S = 90.0
_FEWEST_LEGS = 8
_LEGS_PER_BATCH = 2**14


@dataclass(frozen=True)
class Gaps(Rows):
    """[gap] or [gap, end]. *Inward* is into the gap: forwards in time at its start, backwards at its end."""

    place: Ints  # of the report before it, in `Voyages`
    frames: Frames
    time_s: Floats
    end_m: Points
    inward_m_s: Points
    context_m: Points  # from where the ship was `context_s` outside the gap, to this end
    context_s: Floats
    mmsi: Ints
    ship_type: Ints
    length_m: Floats
    cruising_m_s: Floats
    most_m_s: Floats

    @property
    def duration_s(self) -> Floats:
        return self.time_s[:, END] - self.time_s[:, START]

    @property
    def distance_m(self) -> Floats:
        return abs(self.end_m[:, END])

    @property
    def is_still(self) -> Bools:
        """Whether the ship lay at one spot before and after."""
        is_slow = abs(self.inward_m_s) < UNDER_WAY_KN * KNOT_M_S
        return is_slow.all(axis=1) & (self.distance_m < _STILL_M)

    @property
    def reach_m(self) -> Floats:
        """Roughly how far the ship sailed, to measure misses against."""
        at_half_speed_m = abs(self.inward_m_s).mean(axis=1) * self.duration_s / 2
        return np.maximum(self.distance_m, at_half_speed_m) + _STILL_M


def as_points(pairs: Floats) -> Points:
    return pairs[..., 0] + 1j * pairs[..., 1]


def as_pairs(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def find_gaps(tracks: Tracks, voyages: Voyages, shortest_s: float) -> Gaps:
    rows = voyages.row
    place = np.flatnonzero((np.diff(voyages.voyage) == 0) & (np.diff(tracks.time_s[rows]) > shortest_s))
    ends = np.column_stack([place, place + 1])
    end_rows = rows[ends]
    start_rows = end_rows[:, START]
    lat = numbers(tracks.reports, "lat")[end_rows]
    lon = numbers(tracks.reports, "lon")[end_rows]
    frames = Frames.at(lat[:, START], lon[:, START], np.zeros(len(place)))
    time_s = tracks.time_s[end_rows]
    end_m = as_points(frames.project(tracks.xyz[end_rows]))

    outside_m, heard_s = _outside(tracks, voyages, place, frames)
    lag_s = np.minimum(heard_s, _VELOCITY_LAG_S)
    moved_m_s = (end_m - outside_m[..., 0]) / np.maximum(lag_s, _LEAST_LAG_S)
    stated_xyz = np.einsum("gea,geax->gex", tracks.velocity_m_s[end_rows], compass_axes(lat, lon))
    stated_m_s = as_points(stated_xyz @ frames.axes.transpose(0, 2, 1))
    across_m_s = end_m[:, END:] / np.diff(time_s)
    is_unknown = tracks.state[end_rows] == SPEED_UNKNOWN
    inward_m_s = np.where(is_unknown, across_m_s, stated_m_s) * [1, -1]
    # Cleaning derives motion from earlier reports only, and at a gap's end those lie across the gap.
    is_derived = is_unknown | (tracks.derived_sog | tracks.derived_cog)[end_rows]
    inward_m_s = np.where(is_derived & (lag_s >= _LEAST_LAG_S), moved_m_s, inward_m_s)

    return Gaps(
        place=place,
        frames=frames,
        time_s=time_s,
        end_m=end_m,
        inward_m_s=inward_m_s,
        context_m=end_m - outside_m[..., 1],
        context_s=np.minimum(heard_s, _CONTEXT_LAG_S),
        mmsi=tracks.mmsi[start_rows],
        ship_type=ship_type(numbers(tracks.reports, "vessel_type")[start_rows]),
        length_m=numbers(tracks.reports, "length")[start_rows],
        cruising_m_s=_cruising_m_s(tracks)[start_rows],
        most_m_s=speed_limit_m_s(tracks)[start_rows],
    )


def _outside(tracks: Tracks, voyages: Voyages, place: Ints, frames: Frames) -> tuple[Points, Floats]:
    """Where the ship was at the two lags from each end, [gap, end, lag], and how long it was heard there."""
    bounds = run_bounds(voyages.piece)
    after = np.searchsorted(bounds, place + 1)
    time_s = tracks.time_s[voyages.row]
    xyz = tracks.xyz[voyages.row]
    lags_s = np.array([_VELOCITY_LAG_S, _CONTEXT_LAG_S])
    sides = ((place, bounds[after - 1], -lags_s), (place + 1, bounds[after + 1] - 1, lags_s))
    outside_m = [sample(time_s, xyz, *side, frames.origin_xyz, frames.axes) for side in sides]
    heard_s = [abs(time_s[near] - time_s[far]) for near, far, _ in sides]
    return as_points(np.stack(outside_m, axis=1)), np.stack(heard_s, axis=1)


def _cruising_m_s(tracks: Tracks) -> Floats:
    under_way_kn = pl.col("sog").filter(pl.col("sog") >= UNDER_WAY_KN)
    cruising_kn = under_way_kn.quantile(_CRUISING_QUANTILE).over("mmsi").fill_null(_USUAL_CRUISING_KN)
    return tracks.reports.select(cruising_kn).to_series().to_numpy() * KNOT_M_S


def in_batches(gaps: Gaps) -> Iterator[tuple[Gaps, int]]:
    """Gaps of like length, and the number of nodes, evenly spaced in time, that their paths have."""
    legs = 2 ** np.ceil(np.log2(np.maximum(gaps.duration_s / _LONGEST_LEG_S, _FEWEST_LEGS))).astype(int)
    for count in np.unique(legs):
        alike = gaps[legs == count]
        for part in batches(len(alike), _LEGS_PER_BATCH // int(count)):
            yield alike[part], int(count) + 1
