"""The ways by which each ship may get to its destination: past trips, a route, and the straight line."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.special import expit

from wakecast.arriving.candidates import PACE_NOW, STRAIGHT, TRIPS
from wakecast.arriving.features import Evidence, from_log_time_s
from wakecast.arriving.network import Outputs
from wakecast.core.arrays import Floats, Ints, Rows, length
from wakecast.core.geodesy import Frames, to_lat_lon
from wakecast.core.history import History
from wakecast.memory.passages import TICK_S
from wakecast.memory.routing import Route, Router
from wakecast.pipeline.bound.destination import Destination

# A ship's ways are its trips, of which the first goes straight there, and then the route.
ROUTED = TRIPS
_WAYS = TRIPS + 1

# A way is kept for this many horizons, as a ship may sail it faster.
_HORIZONS = 2.5
# A ship holds its course for this long before it turns for the destination.
_TURNING_S = 60.0
_USUAL_SPEED_M_S = 4.0
_LEAST_SPEED_M_S = 1.0
# On a route, a ship at full speed mostly keeps its own, and a slow one takes that of the others.
_OWN_SPEED_SHARE = 0.8
_BRAKING_M_S2 = 0.02
_BRAKING_FROM_M = np.linspace(0, 2000, 21)

# How far a ship strays from its way, for each metre that it is from both ends.
_STRAYING_ON_TRIP = 0.02
_STRAYING_ON_ROUTE = 0.04
_STRAYING_IN_UNUSED_WATER = 0.15
_TIME_SCALE_ON_ROUTE = 0.15
# A ship goes straight there only if it heads about this nearly for the place.
_HEADING_FOR_RAD = 0.25
# A trip that misses the place by about this much, or by this share of its run, is bent to reach it.
_BENT_M = 300.0
_BENT_SHARE = 0.04
_BENDING_RUNS = 8
_LEAST_SHARE = 1e-6


@dataclass(frozen=True)
class Ways(Rows):
    """Shapes start [case, way]. Positions are in each ship's frame."""

    share: Floats
    path_m: Floats  # [.., tick, 2]
    end_m: Floats  # [.., 2]: where it gets to the place
    sailed_s: Floats  # how long that takes, by the ticks of the path
    first_pace: Floats  # the ship's speed now, over that of the path
    # The time that this ship takes, over `sailed_s`: its logarithm has a logistic distribution.
    log_slowness: Floats
    time_scale: Floats
    in_time: Floats  # the share of that distribution that is soon enough to count
    straying: Floats


def plain_ways(history: History, destination: Destination, router: Router) -> Ways:
    """The route and the straight line, which every ship has. The ships share one cut-off."""
    shape = (len(history), _WAYS)
    tick_count = int(_HORIZONS * history.timing.horizon_s / TICK_S) + 2
    ways = Ways(
        share=np.zeros(shape),
        path_m=np.zeros((*shape, tick_count, 2), np.float32),
        end_m=np.zeros((*shape, 2)),
        sailed_s=np.full(shape, TICK_S),
        first_pace=np.ones(shape),
        log_slowness=np.zeros(shape),
        time_scale=np.full(shape, _TIME_SCALE_ON_ROUTE),
        in_time=np.ones(shape),
        straying=np.full(shape, _STRAYING_ON_TRIP),
    )
    frames = history.frames
    ends_m = _towards_m(
        frames, np.broadcast_to(destination.ends_xyz, (len(history), *destination.ends_xyz.shape))
    )
    ahead_m = np.minimum(_TURNING_S * history.speed_m_s, length(ends_m).min(axis=1) / 3)
    turns_xyz = frames.unproject(ahead_m[:, None, None] * np.array([1.0, 0.0]))[:, 0]
    off_bow_rad = np.abs(np.arctan2(ends_m[..., 1], ends_m[..., 0]))
    heads_for = np.exp(-((off_bow_rad.min(axis=1) / _HEADING_FOR_RAD) ** 2)) * history.moving
    ways.share[:, STRAIGHT] = heads_for
    ways.share[:, ROUTED] = 1 - heads_for

    for case, onwards in enumerate(router.routes(turns_xyz, destination.ends_xyz)):
        origin_xyz = frames.origin_xyz[case]
        end_xyz = destination.ends_xyz[off_bow_rad[case].argmin()]
        route = Route(np.vstack([origin_xyz, onwards.xyz]), np.r_[np.nan, onwards.speed_m_s])
        straight = Route.through(origin_xyz, turns_xyz[case], end_xyz)
        _put_route(ways, (case, ROUTED), route, frames[case : case + 1], history, destination)
        _put_route(ways, (case, STRAIGHT), straight, frames[case : case + 1], history, destination)
    # A ship that heads for the place, where others have sailed too, has little reason to stray.
    ways.straying[:, STRAIGHT] = ways.straying[:, ROUTED]
    return ways


def _put_route(
    ways: Ways,
    index: tuple[int, int],
    route: Route,
    frame: Frames,
    history: History,
    destination: Destination,
) -> None:
    own_m_s = history.speed_m_s[index[0]]
    place = destination.place
    points_m = route.run_m
    whole_m = points_m[-1]
    run_m = np.union1d(points_m, np.maximum(whole_m - _BRAKING_FROM_M, 0))
    speed_m_s = np.interp(run_m, points_m, _speeds_m_s(route, own_m_s))
    if place.needs_stop:
        braking_m_s = np.sqrt(_LEAST_SPEED_M_S**2 + 2 * _BRAKING_M_S2 * (whole_m - run_m))
        speed_m_s = np.minimum(speed_m_s, braking_m_s)
    time_s = np.r_[0.0, np.cumsum(2 * np.diff(run_m) / (speed_m_s[1:] + speed_m_s[:-1]))]

    ticks_s = TICK_S * np.arange(ways.path_m.shape[2])
    sailed_m = np.interp(ticks_s, time_s, run_m)
    if not place.is_area:
        sailed_m += speed_m_s[-1] * np.maximum(ticks_s - time_s[-1], 0)
    arrival = -1
    if place.kind == "zone":
        lat, lon = to_lat_lon(route.at(run_m))
        arrival = int(np.argmax(shapely.intersects_xy(place.geometry, lon, lat) | (run_m == whole_m)))

    is_unused = np.isnan(route.speed_m_s[1:] + route.speed_m_s[:-1])
    unused_share = np.diff(points_m)[is_unused].sum() / max(whole_m, 1)
    ways.path_m[index] = frame.project(route.at(sailed_m)[None])[0]
    ways.end_m[index] = _towards_m(frame, route.xyz[None, -1:])[0, 0]
    ways.sailed_s[index] = max(time_s[arrival], 1)
    ways.first_pace[index] = own_m_s / speed_m_s[0]
    ways.straying[index] = np.interp(unused_share, [0, 1], [_STRAYING_ON_ROUTE, _STRAYING_IN_UNUSED_WATER])


def _speeds_m_s(route: Route, own_m_s: float) -> Floats:
    """This ship's speed at each point of a route."""
    usual_m_s = np.nan_to_num(route.speed_m_s, nan=max(own_m_s, _USUAL_SPEED_M_S))
    own_share = _OWN_SPEED_SHARE * min(own_m_s / _USUAL_SPEED_M_S, 1)
    return np.maximum(own_share * own_m_s + (1 - own_share) * usual_m_s, _LEAST_SPEED_M_S)


def _towards_m(frames: Frames, xyz: Floats) -> Floats:
    """`project`, but a point on the far side of the Earth stays far away."""
    flat_m = frames.project(xyz)
    stretch = length(xyz - frames.origin_xyz[:, None]) / np.maximum(length(flat_m), 1e-9)
    return flat_m * stretch[..., None]


def add_trips(
    ways: Ways, cases: Ints, frames: Frames, destination: Destination, evidence: Evidence, outputs: Outputs
) -> None:
    """Give these cases the trips that get there. What the network gave the rest is left to the plain ways."""
    near = np.flatnonzero(evidence.inputs["approach_trip"] != STRAIGHT)
    pair = evidence.inputs["approach_pair"][near]
    asked = evidence.pairs.case[pair]
    trip = evidence.inputs["approach_trip"][near]
    tick = evidence.approaches.tick[near]
    arrives = evidence.approaches.arrives[near]
    trips = evidence.candidates.trips
    row = evidence.candidates.rows[asked, trip]
    last = trips.ticks[row] - 1

    if destination.place.needs_stop:
        # A trip that only passes through is cut off where it is nearest.
        ticks = np.arange(trips.xyz.shape[1])
        held = np.minimum(ticks, np.minimum(np.ceil(tick), last).astype(np.intp)[:, None])
        to_end_m = length(trips.xyz[row[:, None], held] - destination.ends_xyz[0].astype(np.float32))
        last = np.where(arrives, held[:, -1], to_end_m.argmin(axis=1))
    at_place = np.minimum(tick.astype(np.intp), last)
    reached_xyz = trips.xyz[row, at_place].astype(np.float64)
    nearest_end = length(reached_xyz[:, None] - destination.ends_xyz).argmin(axis=1)
    keeps_end = arrives & ~np.bool_(destination.is_point)
    end_xyz = np.where(keeps_end[:, None], reached_xyz, destination.ends_xyz[nearest_end])

    whole_m = trips.run_m[row, at_place]
    kept = np.minimum(np.arange(ways.path_m.shape[2]), last[:, None])
    bend_xyz = end_xyz - reached_xyz
    bending_m = np.minimum(_BENDING_RUNS * length(bend_xyz), whole_m) + 1e-3
    bent = np.clip(1 - (whole_m[:, None] - trips.run_m[row[:, None], kept]) / bending_m[:, None], 0, 1)
    bent[:, 0] = 0
    path_xyz = trips.xyz[row[:, None], kept] + bent[..., None] * bend_xyz[:, None]

    index = (cases[asked], trip)
    as_sailed_s = evidence.candidates.delay_s[asked, trip] + TICK_S * tick
    expected_s = from_log_time_s(outputs.log_time[near])
    ways.path_m[index] = frames[asked].project(path_xyz)
    ways.end_m[index] = frames[asked].project(end_xyz[:, None])[:, 0]
    ways.sailed_s[index] = TICK_S * np.maximum(np.minimum(tick, last), 0.1)
    ways.first_pace[index] = np.exp(evidence.candidates.log_pace[asked, trip, PACE_NOW])
    ways.log_slowness[index] = np.log(np.maximum(expected_s, TICK_S) / np.maximum(as_sailed_s, TICK_S))
    ways.time_scale[index] = outputs.scale[near]
    _, latest_log_time = evidence.inputs["window"][pair].T
    in_time = expit((latest_log_time - outputs.log_time[near]) / outputs.scale[near])
    ways.in_time[index] = np.maximum(in_time, _LEAST_SHARE)

    miss = evidence.approaches.miss_m[near] / (_BENT_M + _BENT_SHARE * whole_m)
    share = outputs.share[near] * np.exp(-(miss**2))
    left = 1 - np.bincount(asked, share, len(cases))
    ways.share[cases] *= np.maximum(left, _LEAST_SHARE)[:, None]
    ways.share[index] = share
