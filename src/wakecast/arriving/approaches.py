"""Where and when trips reach places, or how near they come."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from wakecast.arriving.outlines import (
    NO_CROSSING,
    Outlines,
    nearest_edge_m,
    next_crossing,
    outside_m,
    point_of,
)
from wakecast.core.arrays import Bools, Floats, Ints, Rows
from wakecast.core.history import History
from wakecast.memory.trips import Trips
from wakecast.parallel.compiled import compiled, inlined
from wakecast.places.place import Place

# A trip that passes further from a place says nothing about reaching it.
NEAR_M = 1500.0

# A ship has stopped if it sails less than this in so many ticks: under a knot.
_STOP_M = 75.0
_STOP_TICKS = 3
# Far from an edge, the nearest approach is found to within this share of the distance.
_STEP_SHARE = 0.3


@dataclass(frozen=True)
class Pairs(Rows):
    """Ships and places that they may reach, sorted by case.

    For a ship that is there already, the question is when it leaves.
    """

    case: Ints
    place: Ints
    straight_m: Floats  # from the ship to the nearest edge
    is_inside: Bools
    is_there: Bools  # inside, and stopped if the place needs that

    @classmethod
    def within(cls, reach_m: Floats, history: History, places: Sequence[Place], outlines: Outlines) -> Pairs:
        """Each place that is within a ship's reach, or that holds it."""
        frames = history.frames
        spheres = outlines.places
        beyond_m = cdist(frames.origin_xyz, spheres.centre_xyz) - spheres.radius_m
        case, place = np.nonzero(beyond_m <= reach_m[:, None])
        is_inside = outlines.is_area[place] & (beyond_m[case, place] <= 0)
        shapes = np.array([places[number].geometry for number in place[is_inside]], object)
        is_inside[is_inside] = shapely.intersects_xy(
            shapes, frames.lon[case[is_inside]], frames.lat[case[is_inside]]
        )
        is_there = is_inside & ~(outlines.needs_stop[place] & history.moving[case])
        straight_m = nearest_edges_m(outlines, place.copy(), frames.origin_xyz[case])
        pairs = cls(case, place, straight_m, is_inside, is_there)
        return pairs[is_inside | (straight_m <= reach_m[case])]


class Approaches(NamedTuple):
    """For each trip and place that were asked about."""

    arrives: Bools
    miss_m: Floats  # zero if it arrives or passes through, and infinite if it does not come near
    tick: Floats  # of the arrival, or else of the nearest approach
    run_m: Floats  # up to that tick
    leave_tick: Floats  # when it is out of an area again, or infinite


def find_approaches(trips: Trips, trip: Ints, pairs: Pairs, outlines: Outlines, near_m: Floats) -> Approaches:
    """[pair, n]: how each of the n trips in `trip` approaches its pair's place. `near_m` is per column."""
    approaches = Approaches(
        arrives=np.zeros(trip.shape, bool),
        miss_m=np.full(trip.shape, np.inf, np.float32),
        tick=np.zeros(trip.shape, np.float32),
        run_m=np.zeros(trip.shape, np.float32),
        leave_tick=np.full(trip.shape, np.inf, np.float32),
    )
    needs_stop = outlines.needs_stop[pairs.place] & ~pairs.is_there
    _approach(
        trips, trip, outlines, pairs.place.copy(), pairs.is_inside.copy(), needs_stop, near_m, approaches
    )
    return approaches


@compiled
def nearest_edges_m(outlines: Outlines, place: Ints, xyz: Floats) -> Floats:
    nearest_m = np.empty(len(place))
    for row in range(len(place)):
        nearest_m[row] = nearest_edge_m(outlines, place[row], point_of(xyz, row))
    return nearest_m


@inlined
def _last_tick_before(run_m: Floats, tick: int, last: int, until_m: float) -> int:
    """The last tick from `tick` on by which the trip has not sailed further than `until_m`."""
    while tick < last:
        middle = (tick + last + 1) // 2
        if run_m[middle] <= until_m:
            tick = middle
        else:
            last = middle - 1
    return tick


@inlined
def _stops_at(run_m: Floats, tick: int, last: int) -> bool:
    later = tick + _STOP_TICKS
    return later < len(run_m) and run_m[min(later, last)] - run_m[tick] < _STOP_M


@compiled
def _approach(
    trips: Trips,
    trip: Ints,
    outlines: Outlines,
    places: Ints,
    starts_inside: Bools,
    needs_stop: Bools,
    near_m: Floats,
    out: Approaches,
) -> None:
    """Each trip is followed in steps as long as its distance from the place allows."""
    for pair in range(len(trip)):
        place = places[pair]
        for column in range(trip.shape[1]):
            row = trip[pair, column]
            xyz = trips.xyz[row]
            run_m = trips.run_m[row]
            last = trips.ticks[row] - 1
            is_inside = starts_inside[pair]
            has_arrived = False
            nearest_m = near_m[column]
            tick = 0
            while last > 0:
                if needs_stop[pair] and is_inside and not has_arrived:
                    has_arrived = _stops_at(run_m, tick, last)
                    nearest_m = 0.0
                    _note(out, pair, column, has_arrived, 0.0, tick, run_m[tick])
                if tick == last:
                    break

                here = point_of(xyz, tick)
                apart_m = outside_m(outlines.places, place, here)
                leg_m = run_m[tick + 1] - run_m[tick]
                if apart_m < nearest_m + leg_m:
                    apart_m = nearest_edge_m(outlines, place, here)
                    if apart_m < nearest_m:
                        nearest_m = apart_m
                        _note(out, pair, column, False, apart_m, tick, run_m[tick])

                share = -1e-9
                while apart_m <= leg_m and leg_m > 0:
                    share = next_crossing(outlines, place, here, point_of(xyz, tick + 1), share)
                    if share == NO_CROSSING:
                        break
                    if has_arrived:
                        out.leave_tick[pair, column] = tick + share
                        break
                    is_inside = not is_inside
                    has_arrived = not needs_stop[pair]
                    nearest_m = 0.0
                    _note(out, pair, column, has_arrived, 0.0, tick + share, run_m[tick] + share * leg_m)
                    if has_arrived and not (outlines.is_area[place] and is_inside):
                        break
                awaits_leaving = (
                    outlines.is_area[place] and is_inside and np.isinf(out.leave_tick[pair, column])
                )
                if has_arrived and not awaits_leaving:
                    break

                step_m = max(apart_m - nearest_m, _STEP_SHARE * apart_m)
                if needs_stop[pair] and is_inside and not has_arrived:
                    tick += 1
                else:
                    tick = max(_last_tick_before(run_m, tick, last, run_m[tick] + step_m), tick + 1)


@inlined
def _note(
    out: Approaches, pair: int, column: int, arrives: bool, miss_m: float, tick: float, run_m: float
) -> None:
    out.arrives[pair, column] = arrives
    out.miss_m[pair, column] = miss_m
    out.tick[pair, column] = tick
    out.run_m[pair, column] = run_m
