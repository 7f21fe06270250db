"""Trips: past passages followed for hours, and joined end to end where one stops short.

A trip is a way and a pace that a ship may go. It has a position for each tick.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.memory.joining import Cursors, continuations
from wakecast.memory.passages import TICK_S, Passages
from wakecast.memory.search import last_known_point
from wakecast.parallel.compiled import compiled, inlined

MOST_JOINS = 40

# A ship's next passage goes on from its last, after a wait, if it starts this near to where that ended.
_SAME_BERTH_M = 300.0


class Trips(NamedTuple):
    """[trip] or [trip, tick]. A trip with fewer ticks than there is room for ends at rest."""

    xyz: Floats
    run_m: Floats  # the distance sailed up to each tick
    joins: Ints  # how many times it has changed to another ship's passage by each tick
    ticks: Ints
    guided_ticks: Ints  # after these, no passage went on, and the trip is carried straight on

    @classmethod
    def starting_at(cls, origin_xyz: Floats, room: int) -> Trips:
        count = len(origin_xyz)
        trips = cls(
            xyz=np.empty((count, room, 3), np.float32),
            run_m=np.empty((count, room), np.float32),
            joins=np.empty((count, room), np.int8),
            ticks=np.ones(count, np.int64),
            guided_ticks=np.full(count, room),
        )
        trips.xyz[:, 0] = origin_xyz
        trips.run_m[:, 0] = 0
        trips.joins[:, 0] = 0
        return trips


def follow_passages(
    memories: Sequence[Passages], trips: Trips, rows: Ints, cursors: Cursors, cutoff_s: Floats, slope: Floats
) -> None:
    """Extend these rows of `trips` from their cursors, with what was known at each one's cut-off.

    A trip starts beside its passage, and nears it by `slope` metres for each metre sailed.
    """
    for joins in range(MOST_JOINS + 1):
        is_cut_short = np.zeros(len(rows), bool)
        for number, memory in enumerate(memories):
            _follow(memory, number, cursors, cutoff_s, slope, rows, joins, trips, is_cut_short)
        ends = cursors.take(is_cut_short)
        rows = rows[is_cut_short]
        cutoff_s = cutoff_s[is_cut_short]
        slope = slope[is_cut_short]
        if joins == MOST_JOINS or not len(rows):
            break
        goes_on, cursors = continuations(memories, ends, cutoff_s, joins)
        _carry_on(trips, rows[~goes_on])
        rows = rows[goes_on]
        cutoff_s = cutoff_s[goes_on]
        slope = slope[goes_on]
    _carry_on(trips, rows)


def sail_straight(trips: Trips, rows: Ints, velocity_xyz_m_s: Floats) -> None:
    """Extend these rows along a great circle, to the last tick."""
    _sail_straight(trips, rows, np.ascontiguousarray(TICK_S * velocity_xyz_m_s, np.float64))


def _carry_on(trips: Trips, rows: Ints) -> None:
    last = trips.ticks[rows] - 1
    before = np.maximum(last - 2, 0)
    elapsed_s = TICK_S * np.maximum(last - before, 1)[:, None]
    sail_straight(trips, rows, (trips.xyz[rows, last] - trips.xyz[rows, before]) / elapsed_s)


@compiled
def _sail_straight(trips: Trips, rows: Ints, leg_xyz: Floats) -> None:
    xyz, run_m, joins, ticks, guided_ticks = trips
    for index, row in enumerate(rows):
        last = ticks[row] - 1
        leg_m = np.sqrt(leg_xyz[index, 0] ** 2 + leg_xyz[index, 1] ** 2 + leg_xyz[index, 2] ** 2)
        radius_m = np.sqrt(
            np.float64(xyz[row, last, 0]) ** 2 + xyz[row, last, 1] ** 2 + xyz[row, last, 2] ** 2
        )
        for tick in range(last + 1, xyz.shape[1]):
            # The point on the tangent, brought down to the Earth.
            down = 1 / np.sqrt(1 + ((tick - last) * leg_m / radius_m) ** 2)
            for part in range(3):
                xyz[row, tick, part] = (xyz[row, last, part] + (tick - last) * leg_xyz[index, part]) * down
            run_m[row, tick] = run_m[row, last] + (tick - last) * leg_m
            joins[row, tick] = joins[row, last]
        guided_ticks[row] = ticks[row]
        ticks[row] = xyz.shape[1]


@inlined
def _between(xyz: Floats, point: float, last: int, part: int) -> float:
    left = min(int(point), last)
    start = np.float64(xyz[left, part])
    return start + (point - left) * (xyz[min(left + 1, last), part] - start)


@inlined
def _wait_ticks(memory: Passages, passage: int, cutoff_s: float) -> int:
    """How long the ship lay still between this passage and its next; -1 if no next is known to go on."""
    following = passage + 1
    if following == len(memory.mmsi) or memory.mmsi[following] != memory.mmsi[passage]:
        return -1
    first = memory.bounds[following]
    apart_m2 = 0.0
    for part in range(3):
        apart_m2 += (memory.xyz[first, part] - memory.xyz[first - 1, part]) ** 2
    if apart_m2 > _SAME_BERTH_M**2 or memory.known_s[first] > cutoff_s:
        return -1
    sailed_ticks = first - memory.bounds[passage]
    return round((memory.start_s[following] - memory.start_s[passage]) / TICK_S) - sailed_ticks


@compiled
def _follow(
    memory: Passages,
    number: int,
    cursors: Cursors,
    cutoff_s: Floats,
    slope: Floats,
    rows: Ints,
    join_count: int,
    trips: Trips,
    is_cut_short: Bools,
) -> None:
    """Copy from one memory until each trip is full, or its passage ends. The cursors move along."""
    source = memory.xyz
    bounds = memory.bounds
    xyz, run_m, joins, ticks, _ = trips
    room = xyz.shape[1]
    offset = np.empty(3)
    for index, row in enumerate(rows):
        if cursors.memory[index] != number:
            continue
        passage = cursors.passage[index]
        point = cursors.point[index]
        direction = cursors.direction[index]
        tick = ticks[row]
        while True:
            first = bounds[passage]
            last = last_known_point(memory.known_s, first, bounds[passage + 1] - 1, cutoff_s[index])
            point = min(max(point, first), last)
            for part in range(3):
                offset[part] = xyz[row, tick - 1, part] - _between(source, point, last, part)
            fade_m = np.sqrt(offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2) / slope[index] + 1
            start_m = run_m[row, tick - 1]
            while tick < room and first <= point + direction <= last:
                point += direction
                kept = max(1 - (run_m[row, tick - 1] - start_m) / fade_m, 0.0)
                leg_m2 = 0.0
                for part in range(3):
                    xyz[row, tick, part] = _between(source, point, last, part) + kept * offset[part]
                    leg_m2 += (xyz[row, tick, part] - xyz[row, tick - 1, part]) ** 2
                run_m[row, tick] = run_m[row, tick - 1] + np.sqrt(leg_m2)
                joins[row, tick] = join_count
                tick += 1

            has_ended = direction > 0 and last == bounds[passage + 1] - 1
            wait_ticks = _wait_ticks(memory, passage, cutoff_s[index]) if has_ended else -1
            if wait_ticks < 0 or tick + wait_ticks >= room:
                is_under_way = memory.moving[last if direction > 0 else first]
                is_cut_short[index] = tick < room and wait_ticks < 0 and is_under_way
                break
            for _ in range(wait_ticks):
                for part in range(3):
                    xyz[row, tick, part] = xyz[row, tick - 1, part]
                run_m[row, tick] = run_m[row, tick - 1]
                joins[row, tick] = join_count
                tick += 1
            passage += 1
            point = float(bounds[passage])
        ticks[row] = tick
        cursors.passage[index] = passage
        cursors.point[index] = point
