"""Adds precedents from route memory to histories."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.compiled import in_threads
from wakecast.core.history import MATCH_LAGS_S, REPLAYS, History, Precedents
from wakecast.forecasters.memory import search as found
from wakecast.forecasters.memory.passages import Passages
from wakecast.forecasters.memory.replay import OFFSET, PAST, VELOCITY, replay
from wakecast.forecasters.memory.search import Matches, Queries, search


def recall(
    memories: Sequence[Passages],
    history: History,
    cutoff_s: Floats,
    count: int,
) -> History:
    """The history, with the `count` best passages of each case as they were known at its cut-off."""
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
    future_m = np.zeros((*shape, len(REPLAYS), len(timing.knots_s), 2), np.float32)
    known_share = np.zeros((*shape, len(REPLAYS)), np.float32)

    def answer(rows: slice) -> None:
        # Copies have one memory layout whatever their source, so the kernels compile once.
        queries, matches = (
            Queries._make(part[rows].copy() for part in asked),
            Matches(mismatch[rows], place[rows]),
        )
        for number, memory in enumerate(memories):
            search(memory, number, queries, timing.horizon_s, matches)
        for number, memory in enumerate(memories):
            replay(
                memory.xyz,
                number,
                queries,
                matches,
                timing.knots_s,
                context[rows],
                future_m[rows],
                known_share[rows],
            )

    in_threads(answer, len(history), batch_size=256)

    present = np.isfinite(mismatch)
    mmsi, ship_type, length_m = (
        np.zeros(shape, np.int64),
        np.zeros(shape, np.int8),
        np.zeros(shape, np.float32),
    )
    for number, memory in enumerate(memories):
        own = present & (place[..., found.MEMORY] == number)
        passage = place[own, found.PASSAGE].astype(np.intp)
        mmsi[own], ship_type[own], length_m[own] = (
            memory.mmsi[passage],
            memory.ship_type[passage],
            memory.length_m[passage],
        )
    precedents = Precedents(
        mismatch=mismatch,
        offset_m=context[:, :, OFFSET],
        velocity_m_s=context[:, :, VELOCITY],
        past_m=context[:, :, PAST:],
        future_m=future_m,
        known_share=known_share,
        age_s=np.where(present, np.abs(history.issued_s[:, None] - place[..., found.TIME]), 0),
        backwards=place[..., found.DIRECTION] < 0,
        mmsi=mmsi,
        ship_type=ship_type,
        length_m=length_m,
    )
    return dataclasses.replace(history, precedents=precedents)
