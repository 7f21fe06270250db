"""Follows remembered voyages tick by tick. Where one breaks off at sea, another carries on from there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.seeds import hashed
from wakecast.longrange.analogues import NONE
from wakecast.longrange.voyages import VoyageMemory
from wakecast.parallel.compiled import compiled

TICK_S = 600.0

# Why a voyage could be followed no further.
FULL, AT_REST, LOST, NOT_YET_KNOWN = range(4)

_MOST_JOINS = 3
_JOIN_CANDIDATES = 10
_MOST_UNLIKE_AT_JOIN = 3.0
# The step from one voyage to the next is spread over this many ticks.
_JOIN_TICKS = 12
# A ship that was heard this shortly before the cut-off has not been lost.
_STILL_HEARD_S = 2 * 3600.0


class Followed(NamedTuple):
    xyz: Floats  # [voyage, tick, 3]; the first tick is the start
    ticks: Ints  # how many of them are filled
    ending: Ints
    joins: Ints
    velocity_m_s: Floats  # at the last fix


class _Cursors(NamedTuple):
    memory: Ints
    fix: Ints
    time_s: Floats  # on the remembered ship's clock, of the last tick that is filled


def follow(
    memories: Sequence[VoyageMemory], memory: Ints, fix: Ints, start_s: Floats, known_s: Floats, ticks: int
) -> Followed:
    """Each voyage from a time near its fix, with what was known at `known_s`."""
    count = len(fix)
    followed = Followed(
        xyz=np.zeros((count, ticks, 3), np.float32),
        ticks=np.zeros(count, np.int64),
        ending=np.full(count, AT_REST),
        joins=np.zeros(count, np.int64),
        velocity_m_s=np.zeros((count, 3)),
    )
    cursors = _Cursors(memory.copy(), fix.copy(), start_s.copy())
    for joins in range(_MOST_JOINS + 1):
        for number, source in enumerate(memories):
            fixes = source.fixes
            arrays = (fixes.time_s, fixes.xyz, fixes.velocity_m_s, fixes.under_way, source.goes_on)
            newest_s = np.minimum(known_s, fixes.time_s.max())
            _follow(arrays, np.flatnonzero(cursors.memory == number), cursors, newest_s, followed)
        broken = np.flatnonzero((cursors.memory != NONE) & (followed.ending >= LOST))
        if joins == _MOST_JOINS or not len(broken):
            break
        cursors = _joined(memories, cursors, broken, known_s)
        followed.joins[cursors.memory != NONE] += 1
    return followed


def _joined(memories: Sequence[VoyageMemory], ends: _Cursors, broken: Ints, known_s: Floats) -> _Cursors:
    """Cursors on voyages that go on from the broken ones. They are NONE for all others."""
    coordinates = np.empty((len(broken), memories[0].tree.m))
    for number, source in enumerate(memories):
        here = ends.memory[broken] == number
        coordinates[here] = source.tree.data[ends.fix[broken[here]]]
    # Many voyages break off at the same fix, and one search serves them all.
    _, first, search = np.unique(coordinates[:, 0] + 1j * coordinates[:, 3], True, True)

    joined = _Cursors(np.full(len(ends.fix), NONE), ends.fix.copy(), ends.time_s.copy())
    best = np.full(len(broken), np.inf)
    for number, source in enumerate(memories):
        found = source.tree.query(
            coordinates[first], _JOIN_CANDIDATES, distance_upper_bound=_MOST_UNLIKE_AT_JOIN
        )
        unlike, near = (part[search] for part in found)
        near = np.minimum(near, len(source) - 1)
        after_next = np.minimum(near + 2, len(source) - 1)
        can_go_on = source.goes_on[near] & source.goes_on[after_next - 1]
        can_go_on &= source.fixes.time_s[after_next] <= known_s[broken, None]
        # Voyages that break off at the same place go on in different ways.
        chance = hashed(near, ends.time_s[broken, None].astype(np.int64)) / 2**32
        unlike = np.where(can_go_on, unlike + chance, np.inf)
        is_better = unlike.min(axis=1) < best
        chosen = near[is_better, unlike[is_better].argmin(axis=1)]
        best[is_better] = unlike[is_better].min(axis=1)
        joined.memory[broken[is_better]] = number
        joined.fix[broken[is_better]] = chosen
        joined.time_s[broken[is_better]] = source.fixes.time_s[chosen]
    return joined


@compiled
def _follow(
    arrays: tuple[Floats, Floats, Floats, Bools, Bools],
    voyages: Ints,
    cursors: _Cursors,
    known_s: Floats,
    followed: Followed,
) -> None:
    time_s, xyz, velocity_m_s, under_way, goes_on = arrays
    room = followed.xyz.shape[1]
    step = np.zeros(3)
    for voyage in voyages:
        fix = cursors.fix[voyage]
        at_s = cursors.time_s[voyage]
        start = max(followed.ticks[voyage] - 1, 0)
        tick = start
        while tick < room:
            can_go_on = goes_on[fix] and time_s[fix + 1] <= known_s[voyage]
            if can_go_on and time_s[fix + 1] < at_s:
                fix += 1
                continue
            if not can_go_on and at_s > time_s[fix] and tick > start:
                break
            for part in range(3):
                rate_m_s = np.float64(velocity_m_s[fix, part])
                if can_go_on and at_s > time_s[fix]:
                    rate_m_s = (xyz[fix + 1, part] - xyz[fix, part]) / (time_s[fix + 1] - time_s[fix])
                value = xyz[fix, part] + (at_s - time_s[fix]) * rate_m_s
                if tick == start:
                    step[part] = followed.xyz[voyage, tick, part] - value if followed.ticks[voyage] else 0.0
                followed.xyz[voyage, tick, part] = value + step[part] * max(
                    1 - (tick - start) / _JOIN_TICKS, 0
                )
            tick += 1
            at_s += TICK_S

        cursors.fix[voyage] = fix
        followed.ticks[voyage] = tick
        for part in range(3):
            followed.velocity_m_s[voyage, part] = velocity_m_s[fix, part]
        if tick == room:
            followed.ending[voyage] = FULL
        elif not under_way[fix]:
            followed.ending[voyage] = AT_REST
        else:
            is_lost = time_s[fix] < known_s[voyage] - _STILL_HEARD_S
            followed.ending[voyage] = LOST if is_lost else NOT_YET_KNOWN
