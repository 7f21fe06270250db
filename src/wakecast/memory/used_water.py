"""The water that ships have used: a grid of cells, each with the time at which it was first known as used."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.geodesy import EARTH_RADIUS_M, Frames
from wakecast.memory.derived import once_per_memory
from wakecast.memory.passages import Passages
from wakecast.parallel.compiled import compiled, inlined

# Cells are cubes in Earth-centred coordinates. A passage marks all that it comes this near to.
_CELL_M = 120.0
_MARGIN_M = 50.0
_SPACING_M = 2 * _MARGIN_M

_EMPTY = -1
_BITS_PER_AXIS = 20
_FIRST_SIZE = 2**14
_HASH_FACTOR = 0x2545F4914F6CDD1D
_HASH_SHIFT = 32


class UsedWater(NamedTuple):
    """A hash table with open addressing, which is at most half full."""

    cell: Ints
    known_s: Floats


@once_per_memory
def _of_memory(memory: Passages) -> UsedWater:
    size = _FIRST_SIZE
    while True:
        water = UsedWater(np.full(size, _EMPTY), np.full(size, np.inf))
        if _mark(memory.xyz, memory.known_s, memory.bounds, water):
            return water
        size *= 4


@inlined
def _index(coordinate_m: float) -> int:
    return int((coordinate_m + 2 * EARTH_RADIUS_M) / _CELL_M)


@inlined
def _slot(cells: Ints, x: int, y: int, z: int) -> tuple[int, int]:
    """Where a cell is in the table, or would go; and its key."""
    key = (x << _BITS_PER_AXIS | y) << _BITS_PER_AXIS | z
    mask = len(cells) - 1
    slot = (key * _HASH_FACTOR) >> _HASH_SHIFT & mask
    while cells[slot] != key and cells[slot] != _EMPTY:
        slot = (slot + 1) & mask
    return slot, key


@inlined
def _is_used(
    cells: Ints,
    known_s: Floats,
    origin: Floats,
    axes: Floats,
    ahead_m: float,
    abeam_m: float,
    cutoff_s: float,
) -> bool:
    """Whether a place in a ship's frame was known as used at a cut-off. The arrays are a `UsedWater`."""
    # The frame is flat, and the Earth falls away from it.
    height = 1 - (ahead_m**2 + abeam_m**2) / (2 * EARTH_RADIUS_M**2)
    x = _index(height * origin[0] + ahead_m * axes[0, 0] + abeam_m * axes[1, 0])
    y = _index(height * origin[1] + ahead_m * axes[0, 1] + abeam_m * axes[1, 1])
    z = _index(height * origin[2] + ahead_m * axes[0, 2] + abeam_m * axes[1, 2])
    slot, _ = _slot(cells, x, y, z)
    return known_s[slot] <= cutoff_s


@compiled
def _mark(xyz: Floats, point_known_s: Floats, bounds: Ints, water: UsedWater) -> bool:
    """Enter every leg of every passage. Returns False if the table is too small."""
    cells, known_s = water
    count = 0
    for passage in range(len(bounds) - 1):
        for end in range(bounds[passage] + 1, bounds[passage + 1]):
            leg_x = np.float64(xyz[end, 0]) - xyz[end - 1, 0]
            leg_y = np.float64(xyz[end, 1]) - xyz[end - 1, 1]
            leg_z = np.float64(xyz[end, 2]) - xyz[end - 1, 2]
            parts = 1 + int(np.sqrt(leg_x**2 + leg_y**2 + leg_z**2) / _SPACING_M)
            for part in range(parts):
                x_m = xyz[end, 0] - leg_x * part / parts
                y_m = xyz[end, 1] - leg_y * part / parts
                z_m = xyz[end, 2] - leg_z * part / parts
                for x in range(_index(x_m - _MARGIN_M), _index(x_m + _MARGIN_M) + 1):
                    for y in range(_index(y_m - _MARGIN_M), _index(y_m + _MARGIN_M) + 1):
                        for z in range(_index(z_m - _MARGIN_M), _index(z_m + _MARGIN_M) + 1):
                            slot, key = _slot(cells, x, y, z)
                            if cells[slot] == _EMPTY:
                                cells[slot] = key
                                count += 1
                            known_s[slot] = min(known_s[slot], point_known_s[end])
                if 2 * count > len(cells):
                    return False
    return True


@compiled
def _find_used(
    water: UsedWater, origin_xyz: Floats, axes: Floats, cutoff_s: Floats, points_m: Floats, used: Bools
) -> None:
    cells, known_s = water
    for case in range(len(points_m)):
        origin = origin_xyz[case]
        own_axes = axes[case]
        for point in range(points_m.shape[1]):
            ahead_m = points_m[case, point, 0]
            abeam_m = points_m[case, point, 1]
            used[case, point] |= _is_used(cells, known_s, origin, own_axes, ahead_m, abeam_m, cutoff_s[case])


def on_used_water(memories: Sequence[Passages], frames: Frames, cutoff_s: Floats, points_m: Floats) -> Bools:
    """[case, point]: whether each point of a ship's frame was known as used at its cut-off."""
    used = np.zeros(points_m.shape[:2], bool)
    points_m = np.ascontiguousarray(points_m, np.float32)
    origin_xyz = np.ascontiguousarray(frames.origin_xyz)
    axes = np.ascontiguousarray(frames.axes)
    for memory in memories:
        _find_used(_of_memory(memory), origin_xyz, axes, np.ascontiguousarray(cutoff_s), points_m, used)
    return used
