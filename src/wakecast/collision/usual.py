"""How close ships normally pass at a place, from the passes in a route memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakecast.collision.pairs import find_pairs
from wakecast.core.arrays import Floats, length
from wakecast.core.geodesy import KNOT_M_S
from wakecast.memory.derived import once_per_memory
from wakecast.memory.passages import TICK_S, Passages, passage_of_each_point
from wakecast.parallel.bisection import first_at_least
from wakecast.parallel.compiled import compiled

WIDEST_PASS_M = 500.0

# Ships that travel together do not pass each other.
_LEAST_CLOSING_M_S = 2 * KNOT_M_S


class EarlierPasses(NamedTuple):
    """Of two moving ships, sorted by `xyz[:, 0]`."""

    xyz: Floats
    apart_m: Floats  # between the reported positions
    known_s: Floats


def count_passes(
    memories: Sequence[Passages], xyz: Floats, known_s: Floats, around_m: float, within_m: Floats
) -> Floats:
    """[place, limit]: the passes around each place that were nearer than each of its limits `within_m`."""
    counts = np.zeros(within_m.shape)
    for memory in memories:
        _count(_passes_in(memory), xyz, known_s, around_m, np.ascontiguousarray(within_m), counts)
    return counts


@once_per_memory
def _passes_in(memory: Passages) -> EarlierPasses:
    passage = passage_of_each_point(memory.bounds)
    start = np.flatnonzero(memory.moving[:-1] & (passage[:-1] == passage[1:]))
    time_s = memory.start_s[passage[start]] + TICK_S * (start - memory.bounds[passage[start]])
    legs_xyz = memory.xyz[start[:, None] + np.arange(2)]
    radius_m = np.full((len(start), 2), WIDEST_PASS_M / 2)
    pairs = find_pairs(legs_xyz, radius_m, time_s, np.ones(len(start), bool))

    one, other = legs_xyz[pairs.T].astype(np.float64)
    offset_m = other[:, 0] - one[:, 0]
    run_m = other[:, 1] - one[:, 1] - offset_m
    closing_m = length(run_m)
    share = -np.einsum("pi,pi->p", offset_m, run_m) / np.maximum(closing_m, 1) ** 2
    ships = memory.mmsi[passage[start[pairs]]]
    passes = (share >= 0) & (share < 1) & (closing_m >= _LEAST_CLOSING_M_S * TICK_S)
    passes = np.flatnonzero(passes & (ships[:, 0] != ships[:, 1]))
    passes = passes[np.argsort(one[passes, 0, 0])]
    return EarlierPasses(
        xyz=np.ascontiguousarray(one[passes, 0]),
        apart_m=length(offset_m + share[:, None] * run_m)[passes],
        known_s=memory.known_s[start[pairs[passes]] + 1].max(axis=1),
    )


@compiled
def _count(
    passes: EarlierPasses, xyz: Floats, known_s: Floats, around_m: float, within_m: Floats, counts: Floats
) -> None:
    sorted_m = passes.xyz[:, 0]
    for place in range(len(xyz)):
        first = first_at_least(sorted_m, xyz[place, 0] - around_m, 0, len(sorted_m))
        end = first_at_least(sorted_m, xyz[place, 0] + around_m, first, len(sorted_m))
        for index in range(first, end):
            away_m2 = 0.0
            for part in range(3):
                away_m2 += (passes.xyz[index, part] - xyz[place, part]) ** 2
            if away_m2 <= around_m**2 and passes.known_s[index] <= known_s[place]:
                for limit in range(within_m.shape[1]):
                    counts[place, limit] += passes.apart_m[index] < within_m[place, limit]
