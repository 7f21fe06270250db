"""What the network is told about each ship, each place that it may reach, and each trip that comes near."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakecast.arriving.approaches import NEAR_M, Approaches, Pairs, find_approaches
from wakecast.arriving.candidates import LEAST_SPEED_M_S, STRAIGHT, TRIPS, Candidates, find_candidates
from wakecast.arriving.question import Question
from wakecast.core.arrays import Arrays, Floats, Ints, length, squash
from wakecast.core.history import SLOW, History
from wakecast.core.schema import SHIP_TYPES
from wakecast.memory.passages import TICK_S, Passages

# Times are given as log((time + this) / unit), so that the first minutes are not stretched without end.
TIME_SOFTENING_S = 120.0
TIME_UNIT_S = 1800.0

_SPEED_FROM_BERTH_M_S = 4.0
# A place that no trip comes near is left out if the ship would need to be this much faster to get there.
_MOST_SPEEDING_UP = 1.3
_MOTION_LAGS_S = np.array([60.0, 240.0, 720.0, 1500.0])


class Evidence(NamedTuple):
    """The network's inputs. `approaches` has a row for each trip that comes near its pair's place."""

    candidates: Candidates
    pairs: Pairs
    approaches: Approaches
    inputs: Arrays


def to_log_time(time_s: Floats) -> Floats:
    return np.log((time_s + TIME_SOFTENING_S) / TIME_UNIT_S, dtype=np.float32)


def from_log_time_s(log_time: Floats) -> Floats:
    return np.exp(log_time, dtype=np.float64) * TIME_UNIT_S - TIME_SOFTENING_S


def gather_evidence(memories: Sequence[Passages], question: Question, keep_far: bool = False) -> Evidence:
    """With `keep_far`, every ship is paired with every place."""
    history = question.history
    until_s = question.until_s
    candidates = find_candidates(memories, history, question.cutoff_s, question.leaving, until_s)
    trips = candidates.trips
    speed_m_s = np.where(
        history.moving, np.maximum(history.speed_m_s, LEAST_SPEED_M_S), _SPEED_FROM_BERTH_M_S
    )
    own_reach_m = _MOST_SPEEDING_UP * speed_m_s * until_s + NEAR_M
    if keep_far:
        own_reach_m[:] = np.inf
    run_m = trips.run_m[np.arange(len(trips.ticks)), trips.ticks - 1].reshape(-1, TRIPS)
    reach_m = np.maximum(run_m[:, STRAIGHT + 1 :].max(axis=1), own_reach_m)
    pairs = Pairs.within(reach_m, history, question.places, question.outlines)

    near_m = np.where(np.arange(TRIPS) == STRAIGHT, np.inf, NEAR_M)
    approaches = find_approaches(trips, candidates.rows[pairs.case], pairs, question.outlines, near_m)
    is_near = np.isfinite(approaches.miss_m)
    is_near[:, STRAIGHT] = False
    is_kept = is_near.any(axis=1) | pairs.is_inside | (pairs.straight_m <= own_reach_m[pairs.case])
    is_near[:, STRAIGHT] = True
    pairs = pairs[is_kept]
    pair, trip = np.nonzero(is_near[is_kept])
    is_near[~is_kept] = False
    approaches = Approaches._make(part[is_near] for part in approaches)
    approaches = _with_straight_runs(approaches, pairs, trip, speed_m_s)

    leaves = question.sets_out
    times = _times(candidates, approaches, pairs.case[pair], trip, speed_m_s, history)
    window = to_log_time(np.column_stack([question.from_s(pairs), until_s[pairs.case]]))
    inputs = {
        "ship": _ship_features(question, leaves),
        "log_leaves": np.log(leaves, dtype=np.float32),
        "trip": candidates.features,
        "is_present": candidates.is_present.astype(np.float32),
        "pair_case": pairs.case,
        "pair": _pair_features(question, pairs, approaches.miss_m[trip == STRAIGHT], speed_m_s),
        "window": window,
        "approach_pair": pair,
        "approach_trip": trip,
        "approach": _approach_features(candidates, approaches, pairs[pair], trip),
        "times": times,
    }
    return Evidence(candidates, pairs, approaches, inputs)


def _with_straight_runs(approaches: Approaches, pairs: Pairs, trip: Ints, speed_m_s: Floats) -> Approaches:
    """Where the straight trip misses, it stands for a ship that turns and makes straight for the place."""
    straight = np.flatnonzero(trip == STRAIGHT)
    misses = ~approaches.arrives[straight]
    turning = straight[misses]
    approaches.miss_m[turning] = np.minimum(approaches.miss_m[turning], pairs.straight_m[misses])
    approaches.run_m[turning] = pairs.straight_m[misses]
    approaches.tick[turning] = (pairs.straight_m / speed_m_s[pairs.case])[misses] / TICK_S
    return approaches


def _times(
    candidates: Candidates,
    approaches: Approaches,
    case: Ints,
    trip: Ints,
    speed_m_s: Floats,
    history: History,
) -> Floats:
    """[approach, 4]: the log time as sailed, and what three other ways to reckon it add to that."""
    sailed_s = TICK_S * approaches.tick
    delay_s = candidates.delay_s[case, trip]
    as_sailed = to_log_time(delay_s + sailed_s)
    at_own_speed = np.where(history.moving[case], to_log_time(approaches.run_m / speed_m_s[case]), as_sailed)
    at_own_pace = to_log_time(delay_s[:, None] + sailed_s[:, None] * np.exp(-candidates.log_pace[case, trip]))
    return np.column_stack([as_sailed, at_own_speed - as_sailed, at_own_pace - as_sailed[:, None]])


def _ship_features(question: Question, leaves: Floats) -> Floats:
    history = question.history
    past_m = history.position_ago_m(_MOTION_LAGS_S)
    columns = [
        history.moving,
        history.state == SLOW,
        np.log(leaves) / 2,
        to_log_time(question.until_s),
        squash(question.cutoff_s - history.issued_s, 120),
        squash(history.speed_m_s, 1),
        history.tracked_s / history.timing.history_s,
        squash(past_m[..., 0] / _MOTION_LAGS_S + history.speed_m_s[:, None], 0.3),
        squash(np.abs(past_m[..., 1]) / _MOTION_LAGS_S, 0.3),
        squash(history.past_velocity_m_s[..., 0].std(axis=1), 0.2),
        squash(length(history.past_velocity_m_s).max(axis=1), 1),
        history.ship_type[:, None] == np.arange(len(SHIP_TYPES)),
    ]
    return np.column_stack(columns).astype(np.float32)


def _pair_features(question: Question, pairs: Pairs, straight_miss_m: Floats, speed_m_s: Floats) -> Floats:
    outlines = question.outlines
    history = question.history[pairs.case]
    centre_m = history.frames.project(outlines.places.centre_xyz[pairs.place, None])[:, 0]
    bearing = centre_m / np.maximum(length(centre_m), 1)[:, None] * history.moving[:, None]
    straight_s = pairs.straight_m / speed_m_s[pairs.case]
    radius_m = outlines.places.radius_m[pairs.place]
    columns = [
        outlines.is_area[pairs.place],
        outlines.needs_stop[pairs.place],
        pairs.is_inside,
        pairs.is_there,
        squash(radius_m, 300),
        squash(pairs.straight_m, 1000),
        to_log_time(straight_s) - to_log_time(question.until_s[pairs.case]),
        bearing[:, 0],
        np.abs(bearing[:, 1]),
        squash(straight_miss_m, 200),
        squash(straight_miss_m / (pairs.straight_m + 100), 0.05),
        # At sea, a course through the middle of a place is surer to reach it than one that grazes it.
        squash(np.abs(centre_m[:, 1]) / (radius_m + 1), 0.5) * history.moving,
    ]
    return np.column_stack(columns).astype(np.float32)


def _approach_features(candidates: Candidates, approaches: Approaches, pairs: Pairs, trip: Ints) -> Floats:
    """`pairs` has a row for each approach."""
    trips = candidates.trips
    row = candidates.rows[pairs.case, trip]
    tick = np.minimum(approaches.tick.astype(np.intp), trips.ticks[row] - 1)
    columns = [
        approaches.arrives,
        squash(approaches.miss_m, 100),
        squash(approaches.run_m, 1000),
        np.log((approaches.run_m + 200) / (pairs.straight_m + 200)),
        np.log1p(trips.joins[row, tick], dtype=np.float32),
        squash(np.maximum(tick - trips.guided_ticks[row], 0), 5),
        # The trip ends there, at rest.
        (trips.run_m[row, trips.ticks[row] - 1] - approaches.run_m) < 200,
    ]
    return np.column_stack(columns).astype(np.float32)
