"""The questions that route memory answers: which passages are like this ship's, and how near any came."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.forecast import Support
from wakecast.core.geodesy import Frames
from wakecast.core.history import History
from wakecast.memory.passages import Passages
from wakecast.memory.precedents import AS_SAILED, Matching, Precedents
from wakecast.memory.replay import Replays, replay
from wakecast.memory.search import (
    DIRECTION,
    MEMORY,
    PASSAGE,
    PAST_LAGS_S,
    PLACE_SIZE,
    TIME,
    Matches,
    Queries,
    search,
)
from wakecast.parallel.compiled import in_threads

_MOST_SHOWN = 5
_LEAST_WEIGHT_SHOWN = 0.01
_SHIPS_PER_BATCH = 256
_PLACES_PER_BATCH = 1024


def recall(
    memories: Sequence[Passages], history: History, cutoff_s: Floats, count: int, matching: Matching
) -> History:
    """The history, with the `count` best passages of each case as they were known at its cut-off."""
    if not count:
        return history
    timing = history.timing
    frames = history.frames
    queries = Queries(
        lat=frames.lat,
        lon=frames.lon,
        origin_xyz=frames.origin_xyz,
        axes=frames.axes,
        speed_m_s=history.speed_m_s,
        past_m=history.position_ago_m(np.array(PAST_LAGS_S)),
        mmsi=history.mmsi,
        ship_type=history.ship_type,
        cutoff_s=cutoff_s,
    )
    matches = _no_matches(len(history), count)
    replays = Replays.blank(len(history), count, len(timing.nodes_s))

    def answer(rows: slice) -> None:
        own_queries, own_matches = _search(memories, queries, matches, rows, timing.horizon_s, matching)
        own_replays = Replays._make(part[rows] for part in replays)
        for number, memory in enumerate(memories):
            replay(memory.xyz, number, own_queries, own_matches, timing.nodes_s, own_replays)

    in_threads(answer, len(history), _SHIPS_PER_BATCH)
    present = np.isfinite(matches.mismatch)
    precedents = Precedents(
        mismatch=matches.mismatch,
        age_s=np.where(present, np.abs(history.issued_s[:, None] - matches.place[..., TIME]), 0),
        backwards=matches.place[..., DIRECTION] < 0,
        mmsi=of_each_match(memories, matches, "mmsi", np.int64),
        ship_type=of_each_match(memories, matches, "ship_type", np.int8),
        length_m=of_each_match(memories, matches, "length_m", np.float32),
        place=matches.place,
        cutoff_s=cutoff_s,
        memories=memories,
        **replays._asdict(),
    )
    return dataclasses.replace(history, precedents=precedents)


def unused_m(
    memories: Sequence[Passages], frames: Frames, cutoff_s: Floats, most_m: float, rank: int = 1
) -> Floats:
    """How far each place is from the passage of that rank by nearness, of those known at its cut-off."""
    return nearest_passages_m(memories, frames, cutoff_s, most_m, rank)[:, -1]


def nearest_passages_m(
    memories: Sequence[Passages], frames: Frames, cutoff_s: Floats, most_m: float, rank: int
) -> Floats:
    """[place, rank]: `unused_m` for every rank up to this one."""
    count = len(frames)
    queries = Queries(
        lat=frames.lat,
        lon=frames.lon,
        origin_xyz=frames.origin_xyz,
        axes=frames.axes,
        speed_m_s=np.zeros(count),
        past_m=np.zeros((count, len(PAST_LAGS_S), 2), np.float32),
        mmsi=np.zeros(count, np.int64),
        ship_type=np.zeros(count, np.int8),
        cutoff_s=cutoff_s,
    )
    distance_alone = Matching(
        position_m=1.0,
        velocity_m_s=np.inf,
        four_minutes_ago_m=np.inf,
        twelve_minutes_ago_m=np.inf,
        other_ship=0.0,
        other_type=0.0,
        backwards=0.0,
        unseen_future=0.0,
        worst=most_m,
    )
    matches = _no_matches(count, rank)
    in_threads(
        lambda rows: _search(memories, queries, matches, rows, 1.0, distance_alone), count, _PLACES_PER_BATCH
    )
    return np.minimum(matches.mismatch, most_m)


def best_matches(
    memories: Sequence[Passages], queries: Queries, count: int, horizon_s: float, rules: Matching
) -> Matches:
    """The `count` best passages for each query, without replaying them."""
    matches = _no_matches(len(queries.lat), count)
    _search(memories, queries, matches, slice(None), horizon_s, rules)
    return matches


def support_of(found: Precedents, weights: Floats) -> Support:
    """The few passages that weigh most, as they were sailed."""
    cases = np.arange(len(found))[:, None]
    best = np.argsort(-weights, axis=1, kind="stable")[:, :_MOST_SHOWN]
    from_closest_m = np.pad(found.future_m[cases, best, AS_SAILED], ((0, 0), (0, 0), (1, 0), (0, 0)))
    weight = weights[cases, best]
    return Support(
        weight=np.where(weight >= _LEAST_WEIGHT_SHOWN, weight, 0),
        path_m=from_closest_m + found.offset_m[cases, best][:, :, None],
        mmsi=found.mmsi[cases, best],
        age_s=found.age_s[cases, best],
        backwards=found.backwards[cases, best],
    )


def _no_matches(cases: int, count: int) -> Matches:
    return Matches(np.full((cases, count), np.inf), np.zeros((cases, count, PLACE_SIZE)))


def _search(
    memories: Sequence[Passages],
    queries: Queries,
    matches: Matches,
    rows: slice,
    horizon_s: float,
    rules: Matching,
) -> tuple[Queries, Matches]:
    """Fill these rows of `matches`, and return those rows of both."""
    # Copies have one memory layout whatever their source, so the kernels compile once.
    own_queries = Queries._make(part[rows].copy() for part in queries)
    own_matches = Matches(matches.mismatch[rows], matches.place[rows])
    for number, memory in enumerate(memories):
        search(memory, number, own_queries, horizon_s, rules, own_matches)
    return own_queries, own_matches


def of_each_match(memories: Sequence[Passages], matches: Matches, field: str, dtype: type) -> Any:
    """A field of each matched passage; zero where there is no match."""
    values: Any = np.zeros(matches.mismatch.shape, dtype)
    for number, memory in enumerate(memories):
        own = np.isfinite(matches.mismatch) & (matches.place[..., MEMORY] == number)
        values[own] = getattr(memory, field)[matches.place[own, PASSAGE].astype(np.intp)]
    return values
