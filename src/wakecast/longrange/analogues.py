"""Finds the remembered fixes that are most like a ship's: some of its own, and more of other ships."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.longrange.voyages import Fixes, VoyageMemory
from wakecast.parallel.compiled import compiled

OWN = 6
OTHERS = 22
ANALOGUES = OWN + OTHERS
NONE = -1

_SEARCHED = 128
MOST_UNLIKE = 25.0
# Two fixes of one ship within this time are the same visit, and only the more alike counts.
_SAME_VISIT_S = 5400.0
# The ship's own last hours say nothing about what comes next.
_OWN_EARLIER_S = 3600.0


class Analogues(NamedTuple):
    """[case, rank]: the ship's own first, then those of others. Each part has its best first."""

    memory: Ints  # NONE where there is none
    fix: Ints
    unlike: Floats


def find_analogues(memories: Sequence[VoyageMemory], ships: Fixes, cutoff_s: Floats) -> Analogues:
    shape = (len(ships), ANALOGUES)
    found = Analogues(np.full(shape, NONE), np.zeros(shape, np.int64), np.full(shape, MOST_UNLIKE))
    visits = np.zeros((*shape, 2))
    coordinates = ships.coordinates()
    for number, memory in enumerate(memories):
        fixes = memory.fixes
        _, near = memory.tree.query(coordinates, _SEARCHED, distance_upper_bound=MOST_UNLIKE)
        own = np.column_stack([np.searchsorted(fixes.mmsi, ships.mmsi, side) for side in ("left", "right")])
        asked = (coordinates, ships.mmsi, ships.time_s, np.ascontiguousarray(cutoff_s, np.float64))
        _improve(found, visits, number, (memory.tree.data, fixes.mmsi, fixes.time_s), asked, near, own)
    return found


@compiled
def _improve(
    found: Analogues,
    visits: Floats,
    number: int,
    remembered: tuple[Floats, Ints, Floats],
    asked: tuple[Floats, Ints, Floats, Floats],
    near: Ints,
    own: Ints,
) -> None:
    """`visits` has the ship and the time of each analogue. `own` bounds each ship's own fixes."""
    points, ships, times_s = remembered
    coordinates, mmsi, issued_s, cutoff_s = asked
    for case in range(len(near)):
        for index in range(_SEARCHED + own[case, 1] - own[case, 0]):
            is_own = index >= _SEARCHED
            fix = own[case, 0] + index - _SEARCHED if is_own else near[case, index]
            if fix == len(points) or is_own != (ships[fix] == mmsi[case]):
                continue
            if times_s[fix] > (issued_s[case] - _OWN_EARLIER_S if is_own else cutoff_s[case]):
                continue
            squared = 0.0
            for part in range(points.shape[1]):
                squared += (points[fix, part] - coordinates[case, part]) ** 2
            unlike = np.sqrt(squared)

            first = 0 if is_own else OWN
            slot = OWN - 1 if is_own else ANALOGUES - 1
            if unlike >= found.unlike[case, slot]:
                continue
            for other in range(first, slot):
                ship, time_s = visits[case, other]
                is_taken = found.memory[case, other] != NONE
                if is_taken and ship == ships[fix] and abs(time_s - times_s[fix]) < _SAME_VISIT_S:
                    slot = other
                    break
            if unlike >= found.unlike[case, slot]:
                continue
            while slot > first and found.unlike[case, slot - 1] > unlike:
                found.memory[case, slot] = found.memory[case, slot - 1]
                found.fix[case, slot] = found.fix[case, slot - 1]
                found.unlike[case, slot] = found.unlike[case, slot - 1]
                visits[case, slot, 0] = visits[case, slot - 1, 0]
                visits[case, slot, 1] = visits[case, slot - 1, 1]
                slot -= 1
            found.memory[case, slot] = number
            found.fix[case, slot] = fix
            found.unlike[case, slot] = unlike
            visits[case, slot, 0] = ships[fix]
            visits[case, slot, 1] = times_s[fix]


def gathered(memories: Sequence[VoyageMemory], memory: Ints, fix: Ints, blank: Fixes) -> Fixes:
    """The fixes at these places, which are flat arrays. `blank` has a row for each, used where it is NONE."""
    columns = {name: column.copy() for name, column in vars(blank).items()}
    for number, source in enumerate(memories):
        here = np.flatnonzero(memory == number)
        for name, column in vars(source.fixes[fix[here]]).items():
            columns[name][here] = column
    return Fixes(**columns)
