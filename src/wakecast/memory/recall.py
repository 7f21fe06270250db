"""Adds precedents from route memory to histories."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.forecast import Support
from wakecast.core.geodesy import Frames
from wakecast.core.history import History
from wakecast.memory import search as found
from wakecast.memory.passages import Passages
from wakecast.memory.precedents import BEYOND, MATCH_LAGS_S, REPLAYS, Matching, Precedents
from wakecast.memory.replay import OFFSET, PAST, VELOCITY, replay
from wakecast.memory.search import Matches, Queries, search
from wakecast.parallel.compiled import in_threads

_MOST_SHOWN, _LEAST_WEIGHT = 5, 0.01


def recall(
    memories: Sequence[Passages],
    history: History,
    cutoff_s: Floats,
    count: int,
    matching: Matching,
) -> History:
    """The history, with the best passages of each case as they were known at its cut-off."""
    if not count:
        return history
    timing, shape = history.timing, (len(history), count)
    asked = Queries(
        history.frames.lat,
        history.frames.lon,
        history.frames.origin_xyz,
        history.frames.axes,
        history.speed_m_s,
        history.position_ago_m(np.array(found.PAST_LAGS_S)),
        history.mmsi,
        history.ship_type,
        cutoff_s,
    )
    mismatch, place = np.full(shape, np.inf), np.zeros((*shape, len(found.PLACE_FIELDS)))
    context = np.zeros((*shape, PAST + len(MATCH_LAGS_S), 2), np.float32)
    future_m = np.zeros((*shape, len(REPLAYS), len(timing.nodes_s), 2), np.float32)
    beyond_m = np.zeros((*shape, len(BEYOND), 2), np.float32)
    known_share = np.zeros((*shape, len(REPLAYS)), np.float32)

    def answer(rows: slice) -> None:
        matches = Matches(mismatch[rows], place[rows])
        queries = _search(memories, asked, rows, timing.horizon_s, matching, matches)
        for number, memory in enumerate(memories):
            replay(
                memory.xyz,
                number,
                queries,
                matches,
                timing.nodes_s,
                context[rows],
                future_m[rows],
                beyond_m[rows],
                known_share[rows],
            )

    in_threads(answer, len(history), batch_size=256)

    present = np.isfinite(mismatch)
    mmsi = np.zeros(shape, np.int64)
    ship_type = np.zeros(shape, np.int8)
    length_m = np.zeros(shape, np.float32)
    for number, memory in enumerate(memories):
        own = present & (place[..., found.MEMORY] == number)
        passage = place[own, found.PASSAGE].astype(np.intp)
        mmsi[own] = memory.mmsi[passage]
        ship_type[own] = memory.ship_type[passage]
        length_m[own] = memory.length_m[passage]
    precedents = Precedents(
        mismatch=mismatch,
        offset_m=context[:, :, OFFSET],
        velocity_m_s=context[:, :, VELOCITY],
        past_m=context[:, :, PAST:],
        future_m=future_m,
        beyond_m=beyond_m,
        known_share=known_share,
        age_s=np.where(present, np.abs(history.issued_s[:, None] - place[..., found.TIME]), 0),
        backwards=place[..., found.DIRECTION] < 0,
        mmsi=mmsi,
        ship_type=ship_type,
        length_m=length_m,
    )
    return dataclasses.replace(history, precedents=precedents)


def unused_m(
    memories: Sequence[Passages], frames: Frames, cutoff_s: Floats, most_m: float, rank: int = 1
) -> Floats:
    """How far each place is from the passage of that rank by nearness, of those known at its cut-off."""
    none = np.zeros(len(frames))
    past_m = np.zeros((len(frames), len(found.PAST_LAGS_S), 2), np.float32)
    asked = Queries(
        frames.lat,
        frames.lon,
        frames.origin_xyz,
        frames.axes,
        none,
        past_m,
        none.astype(np.int64),
        none.astype(np.int8),
        cutoff_s,
    )
    by_place = Matching(1.0, np.inf, np.inf, np.inf, 0.0, 0.0, 0.0, 0.0, worst=most_m)
    mismatch = np.full((len(frames), rank), np.inf)
    place = np.zeros((len(frames), rank, len(found.PLACE_FIELDS)))
    in_threads(
        lambda rows: _search(memories, asked, rows, 1.0, by_place, Matches(mismatch[rows], place[rows])),
        len(frames),
        batch_size=1024,
    )
    return np.minimum(mismatch[:, -1], most_m)


def _search(
    memories: Sequence[Passages],
    asked: Queries,
    rows: slice,
    horizon_s: float,
    rules: Matching,
    matches: Matches,
) -> Queries:
    # Copies have one memory layout whatever their source, so the kernels compile once.
    queries = Queries._make(part[rows].copy() for part in asked)
    for number, memory in enumerate(memories):
        search(memory, number, queries, horizon_s, rules, matches)
    return queries


def support_of(found: Precedents, weights: Floats) -> Support:
    """The few passages that weigh most, as they were sailed."""
    best = np.arange(len(found))[:, None], np.argsort(-weights, axis=1, kind="stable")[:, :_MOST_SHOWN]
    path_m = (
        np.pad(found.future_m[:, :, 0][best], ((0, 0), (0, 0), (1, 0), (0, 0)))
        + found.offset_m[best][:, :, None]
    )
    weight = weights[best] * (weights[best] >= _LEAST_WEIGHT)
    return Support(weight, path_m, found.mmsi[best], found.age_s[best], found.backwards[best])
