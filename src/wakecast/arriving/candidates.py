"""The trips that each ship may make, with what is known about how well each suits it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, length, squash
from wakecast.core.history import History
from wakecast.leaving.distribution import USUAL_CASTING_OFF_S, Leaving
from wakecast.leaving.hazard import LEFT_M
from wakecast.leaving.ways import Guides, find_guides
from wakecast.memory.joining import Cursors, ticks_ahead
from wakecast.memory.passages import TICK_S, Passages, passage_of, point_times_s
from wakecast.memory.precedents import MATCH_LAGS_S, Matching, Precedents
from wakecast.memory.recall import recall
from wakecast.memory.trips import Trips, follow_passages, sail_straight

# Each ship has this many trips. The first goes straight on, and the others follow passages.
TRIPS = 33
STRAIGHT = 0
TRIP_FEATURES = 24
_IS_STRAIGHT = 0  # the first feature. The others describe a passage
# The last axis of `log_pace`.
PACE_NOW = 0
# Stands in for the speed of a ship that is stopped, or nearly.
LEAST_SPEED_M_S = 1.0

_MATCHING = Matching(position_m=200.0, unseen_future=1.5, worst=30.0)
# Trips are longer than the time that was asked about, as the ship may be faster.
_LONGER = 1.5
_EXTRA_S = 900.0
# At sea a ship keeps its distance from another's track. From a berth, it soon joins the fairway.
_SLOPE_UNDER_WAY = 0.04
_SLOPE_FROM_BERTH = 0.4
_TRIPS_FROM_BERTH = 12
_MOST_TICKS_TO_CLEAR = 15
_PACE_LAG = MATCH_LAGS_S.index(720.0)
_DAY_S = 86_400.0


@dataclass(frozen=True)
class Candidates:
    """Shapes start [case, trip]. `trips` has a row for each of those."""

    trips: Trips
    is_present: Bools
    delay_s: Floats  # from the last report until the trip starts
    log_pace: Floats  # [.., 2]: the ship's speed over the passage's, now and in the last 12 minutes
    features: Floats  # [.., TRIP_FEATURES]

    @property
    def rows(self) -> Ints:
        return np.arange(self.is_present.size).reshape(self.is_present.shape)


def find_candidates(
    memories: Sequence[Passages], history: History, cutoff_s: Floats, leaving: Leaving | None, until_s: Floats
) -> Candidates:
    """`leaving` has a row for each ship that is not moving. `until_s` counts from each last report."""
    shape = (len(history), TRIPS)
    room = int((_LONGER * until_s.max() + _EXTRA_S) / TICK_S)
    candidates = Candidates(
        trips=Trips.starting_at(np.repeat(history.frames.origin_xyz, TRIPS, axis=0), room),
        is_present=np.zeros(shape, bool),
        delay_s=np.zeros(shape, np.float32),
        log_pace=np.zeros((*shape, 2), np.float32),
        features=np.zeros((*shape, TRIP_FEATURES), np.float32),
    )
    candidates.is_present[:, STRAIGHT] = True
    candidates.features[:, STRAIGHT, _IS_STRAIGHT] = 1
    moving = np.flatnonzero(history.moving)
    if len(moving):
        _add_under_way(candidates, moving, memories, history[moving], cutoff_s[moving])
    if leaving is not None:
        stopped = np.flatnonzero(~history.moving)
        _add_from_berths(candidates, stopped, history[stopped], leaving, until_s[stopped])
    return candidates


def _add_under_way(
    candidates: Candidates, cases: Ints, memories: Sequence[Passages], history: History, cutoff_s: Floats
) -> None:
    velocity_xyz_m_s = history.frames.axes[:, 0] * np.maximum(history.speed_m_s, LEAST_SPEED_M_S)[:, None]
    sail_straight(candidates.trips, candidates.rows[cases, STRAIGHT], velocity_xyz_m_s)

    found = recall(memories, history, cutoff_s, TRIPS - 1, _MATCHING).precedents
    assert found is not None
    is_present = np.isfinite(found.mismatch) & (ticks_ahead(found.place) >= 2)
    case, rank = np.nonzero(is_present)
    rows = candidates.rows[cases[case], rank + 1]
    slope = np.full(len(rows), _SLOPE_UNDER_WAY)
    follow_passages(
        memories, candidates.trips, rows, Cursors.at(found.place[is_present], rank), cutoff_s[case], slope
    )

    past_m = history.position_ago_m(np.array(MATCH_LAGS_S))[:, None]
    pace_now = _log_ratio(history.speed_m_s[:, None], length(found.velocity_m_s), LEAST_SPEED_M_S / 2)
    lately_m = LEAST_SPEED_M_S * MATCH_LAGS_S[_PACE_LAG]
    pace_lately = _log_ratio(length(past_m[:, :, _PACE_LAG]), length(found.past_m[:, :, _PACE_LAG]), lately_m)
    log_pace = np.stack([pace_now, pace_lately], axis=-1)
    candidates.is_present[cases, 1:] = is_present
    candidates.log_pace[cases, 1:] = log_pace
    features = np.concatenate([_match_features(history, found, is_present, past_m), log_pace], axis=-1)
    candidates.features[cases, 1:, 1:] = np.where(is_present[..., None], features, 0)


def _match_features(history: History, found: Precedents, is_present: Bools, past_m: Floats) -> Floats:
    mismatch = np.where(is_present, found.mismatch, _MATCHING.worst)
    apart_then_m = length(found.past_m - past_m)
    return np.concatenate(
        [
            _similarity(history, found.mmsi, found.ship_type, found.length_m, found.age_s, found.backwards),
            np.stack(
                [
                    squash(length(found.offset_m), 50),
                    mismatch / 10,
                    squash(mismatch - mismatch.min(axis=1, keepdims=True), 1),
                    np.broadcast_to(np.log1p(np.arange(TRIPS - 1)) / 2, mismatch.shape),
                    squash(np.abs(found.velocity_m_s[..., 1]), 0.2),
                    squash(np.abs(found.velocity_m_s[..., 0] - history.speed_m_s[:, None]), 0.2),
                    squash(ticks_ahead(found.place), 20),
                ],
                axis=-1,
            ),
            squash(apart_then_m / np.array(MATCH_LAGS_S), 0.2),
        ],
        axis=-1,
    )


def _similarity(
    history: History, mmsi: Ints, ship_type: Ints, length_m: Floats, age_s: Floats, backwards: Bools
) -> Floats:
    """[case, trip, 10]: how like this ship, and this hour, each passage's were."""
    is_same_ship = mmsi == history.mmsi[:, None]
    day_angle = 2 * np.pi * age_s / _DAY_S
    is_other_day = age_s > _DAY_S / 2
    columns = [
        is_same_ship,
        is_same_ship & backwards,
        backwards,
        (ship_type == history.ship_type[:, None]) & (ship_type > 0),
        (ship_type != history.ship_type[:, None]) & (ship_type > 0),
        np.nan_to_num(np.abs(_log_ratio(history.length_m[:, None], length_m, 10))),
        squash(np.minimum(age_s, _DAY_S), 1800),
        is_other_day * np.cos(day_angle),
        is_other_day * np.exp(200 * (np.cos(day_angle) - 1)),
        # Ships in company, such as a tug and its tow, go to the same place.
        np.exp(-age_s / 600),
    ]
    return np.stack(columns, axis=-1, dtype=np.float32)


def _log_ratio(own: Floats, other: Floats, softening: float) -> Floats:
    return np.log((own + softening) / (other + softening))


def _add_from_berths(
    candidates: Candidates, cases: Ints, history: History, leaving: Leaving, until_s: Floats
) -> None:
    """Each trip leaves at another time, and by a way that is drawn by its odds."""
    count = _TRIPS_FROM_BERTH
    leaves = leaving.probability_within(until_s)
    shares = np.r_[0.5, (np.random.default_rng(0).permutation(count) + 0.5) / count]
    left_s = leaving.quantiles_s(shares, leaves)

    guides = find_guides(leaving.berths)
    case, rank = np.divmod(np.arange(len(cases) * count), count)
    has_guide, picked = guides.pick(case, (rank + 0.5) / count)
    case = case[has_guide]
    rank = rank[has_guide]
    memories = leaving.berths.past.memories
    cursors, features = _cursors_and_features(guides[picked], rank, memories, history[case])
    rows = candidates.rows[cases[case], rank + 1]
    slope = np.full(len(rows), _SLOPE_FROM_BERTH)
    follow_passages(memories, candidates.trips, rows, cursors, leaving.berths.cutoff_s[case], slope)
    # A ship counts as having left once it is clear of its berth, so its trip starts that much earlier.
    casting_off_s = np.full(left_s.shape, USUAL_CASTING_OFF_S)
    casting_off_s[case, rank + 1] = _time_to_clear_s(candidates.trips, rows)
    candidates.delay_s[cases, : len(shares)] = np.maximum(left_s - casting_off_s, 0)
    candidates.is_present[cases[case], rank + 1] = True
    candidates.features[cases[case], rank + 1, 1 : 1 + features.shape[1]] = features


def _time_to_clear_s(trips: Trips, rows: Ints) -> Floats:
    """When each trip is first `LEFT_M` from its start, or the usual time if that is not soon."""
    xyz = trips.xyz[rows, :_MOST_TICKS_TO_CLEAR]
    is_clear = length(xyz - xyz[:, :1]) >= LEFT_M
    is_clear &= np.arange(xyz.shape[1]) < trips.ticks[rows, None]
    return np.where(is_clear.any(axis=1), TICK_S * (is_clear.argmax(axis=1) - 0.5), USUAL_CASTING_OFF_S)


def _cursors_and_features(
    guides: Guides, variant: Ints, memories: Sequence[Passages], history: History
) -> tuple[Cursors, Floats]:
    """`history` has a row for each guide."""
    count = len(guides)
    cursors = Cursors(
        memory=guides.memory.astype(np.int64),
        passage=np.zeros(count, np.int64),
        point=guides.point.astype(np.float64),
        direction=guides.direction.astype(np.int64),
        variant=variant,
    )
    features = []
    order = []
    for number, memory in enumerate(memories):
        own = np.flatnonzero(guides.memory == number)
        point = guides.point[own]
        passage = passage_of(memory, point)
        cursors.passage[own] = passage
        age_s = history.issued_s[own] - point_times_s(memory, passage, point)
        similarity = _similarity(
            history[own],
            memory.mmsi[passage, None],
            memory.ship_type[passage, None],
            memory.length_m[passage, None],
            np.abs(age_s)[:, None],
            guides.direction[own, None] < 0,
        )
        offset_m = length(memory.xyz[point] - history.frames.origin_xyz[own])
        others = [squash(offset_m, 50), guides.is_under_way[own], np.log(guides.odds[own]) / 5]
        features.append(np.column_stack([similarity[:, 0], *others]))
        order.append(own)
    return cursors, np.concatenate(features)[np.argsort(np.concatenate(order))]
