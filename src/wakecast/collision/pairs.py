"""Finds the pairs of paths that may come close, without comparing every ship with every other."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.parallel.compiled import compiled, inlined

# In a crowd, a ship is only paired with those that it is likeliest to meet.
MAX_PARTNERS = 32

_TINY_M2 = 1e-6


class _Boxes(NamedTuple):
    """A box around each path. `order` sorts them by moment, and then by their low side on `axis`."""

    low: Floats
    high: Floats
    moment: Floats
    order: Ints
    axis: int


def find_pairs(xyz: Floats, radius_m: Floats, moment: Floats, is_moving: Bools) -> Ints:
    """[pair, 2]: paths of one `moment` that come within the sum of their radii. At least one of them moves.

    `xyz` is [path, tick, 3] and `radius_m` is [path, tick]. The method is sweep and prune: each path has a
    box, and boxes are compared only while they overlap on the axis that they are sorted by.
    """
    xyz = np.ascontiguousarray(xyz, np.float32)
    radius_m = np.ascontiguousarray(radius_m, np.float32)
    low = np.full((len(xyz), 3), np.inf, np.float32)
    high = -low
    _widen_bounds(xyz, radius_m, low, high)
    some = low[:: len(low) // 1000 + 1]
    widest_axis = int(some.std(axis=0).argmax()) if len(low) else 0
    order = np.lexsort([low[:, widest_axis], moment])
    boxes = _Boxes(low[order], high[order], np.asarray(moment, np.float64)[order], order, widest_axis)
    path, partner = _list_partners(xyz, radius_m, is_moving[order], boxes)
    # Both ships of a pair may list each other. As one number, a pair is quick to make unique.
    count = max(len(xyz), 1)
    unique = np.unique(np.minimum(path, partner) * count + np.maximum(path, partner))
    return np.stack(np.divmod(unique, count), axis=1)


@compiled
def closest(one: Floats, other: Floats) -> tuple[float, float]:
    """The least distance between two paths [tick, xyz], and the fractional tick at which it comes."""
    least_m2 = np.inf
    closest_tick = 0.0
    # The place of one ship relative to the other, at the start of each leg.
    x, y, z = _offset_m(one, other, 0)
    for tick in range(1, len(one)):
        end_x, end_y, end_z = _offset_m(one, other, tick)
        leg_x = end_x - x
        leg_y = end_y - y
        leg_z = end_z - z
        share = -(x * leg_x + y * leg_y + z * leg_z) / (leg_x**2 + leg_y**2 + leg_z**2 + _TINY_M2)
        share = min(max(share, 0.0), 1.0)
        apart_m2 = (x + share * leg_x) ** 2 + (y + share * leg_y) ** 2 + (z + share * leg_z) ** 2
        if apart_m2 < least_m2:
            least_m2 = apart_m2
            closest_tick = tick - 1 + share
        x = end_x
        y = end_y
        z = end_z
    return np.sqrt(least_m2), closest_tick


@inlined
def _offset_m(one: Floats, other: Floats, tick: int) -> tuple[float, float, float]:
    return one[tick, 0] - other[tick, 0], one[tick, 1] - other[tick, 1], one[tick, 2] - other[tick, 2]


@compiled
def _widen_bounds(xyz: Floats, radius_m: Floats, low: Floats, high: Floats) -> None:
    for path in range(len(xyz)):
        for tick in range(xyz.shape[1]):
            for part in range(3):
                low[path, part] = min(low[path, part], xyz[path, tick, part] - radius_m[path, tick])
                high[path, part] = max(high[path, part], xyz[path, tick, part] + radius_m[path, tick])


def _list_partners(xyz: Floats, radius_m: Floats, is_moving: Bools, boxes: _Boxes) -> tuple[Ints, Ints]:
    """Each path, as often as it has partners, and those partners."""
    counts = np.zeros(len(xyz), np.int64)
    partners = np.empty((len(xyz), MAX_PARTNERS), np.int32)
    misses = np.empty((len(xyz), MAX_PARTNERS), np.float32)
    _sweep(xyz, radius_m, is_moving, boxes, counts, partners, misses)
    box = np.repeat(np.arange(len(xyz)), counts)
    slot = np.arange(len(box)) - (counts.cumsum() - counts)[box]
    return boxes.order[box], boxes.order[partners[box, slot]]


@compiled
def _sweep(
    xyz: Floats,
    radius_m: Floats,
    is_moving: Bools,
    boxes: _Boxes,
    counts: Ints,
    partners: Ints,
    misses: Floats,
) -> None:
    """Count and list each box's partners, with their misses as shares of the sum of the radii."""
    low, high, moment, order, axis = boxes
    for one in range(len(xyz)):
        for other in range(one + 1, len(xyz)):
            if moment[other] != moment[one] or low[other, axis] > high[one, axis]:
                break
            overlap = is_moving[one] | is_moving[other]
            for part in range(3):
                overlap &= (low[other, part] <= high[one, part]) & (low[one, part] <= high[other, part])
            if not overlap:
                continue
            least_m, tick = closest(xyz[order[one]], xyz[order[other]])
            miss = least_m / (_at(radius_m[order[one]], tick) + _at(radius_m[order[other]], tick))
            # A ship at rest lists the pair itself, so a row of moored ones pushes no moving one out.
            for path, partner in ((one, other), (other, one)):
                if miss < 1 and is_moving[partner]:
                    counts[path] = _list(partners[path], misses[path], counts[path], partner, miss)


@inlined
def _list(partners: Ints, misses: Floats, count: int, partner: int, miss: float) -> int:
    """Keep the partners sorted by their miss, and drop the last when all slots are full. Gives the count."""
    slot = count
    while slot > 0 and misses[slot - 1] > miss:
        if slot < MAX_PARTNERS:
            partners[slot] = partners[slot - 1]
            misses[slot] = misses[slot - 1]
        slot -= 1
    if slot < MAX_PARTNERS:
        partners[slot] = partner
        misses[slot] = miss
    return min(count + 1, MAX_PARTNERS)


@inlined
def _at(values: Floats, tick: float) -> float:
    before = min(int(tick), len(values) - 2)
    return values[before] + (tick - before) * (values[before + 1] - values[before])
