"""Route memory as gaps need it: each ship's passages strung together over its waits, and found by place."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints, length, run_bounds
from wakecast.memory.passages import TICK_S, Passages, passage_of_each_point
from wakecast.parallel.compiled import compiled, inlined

BLOCK_POINTS = 32

# A ship's next passage goes on from its last, after a wait, if it starts this near to where that ended.
_SAME_BERTH_M = 400.0
_AT_REST_M_S = 0.25


class Logbook(NamedTuple):
    # Per point:
    xyz: Floats
    time_s: Floats
    unheard_s: Floats  # between the reports before and after it; 0 if the ship lay still
    chain: Ints
    # Per chain of passages:
    bounds: Ints
    mmsi: Ints
    ship_type: Ints
    length_m: Floats
    # Per block of points, a ball that holds them:
    centre_xyz: Floats
    radius_m: Floats

    @classmethod
    def of(cls, memory: Passages) -> Logbook:
        passage = passage_of_each_point(memory.bounds)
        first = memory.bounds[:-1]
        tick = np.arange(len(passage)) - first[passage]
        leg_m = length(np.diff(memory.xyz, axis=0, prepend=memory.xyz[:1]))
        starts_chain = (np.diff(memory.mmsi, prepend=0) != 0) | (leg_m[first] > _SAME_BERTH_M) | (first == 0)

        # The points between two reports became known at the same moment.
        ticks_unheard = np.diff(run_bounds(passage, memory.known_s))
        unheard_s = TICK_S * np.repeat(ticks_unheard, ticks_unheard) * (leg_m > _AT_REST_M_S * TICK_S)

        blocks = np.arange(0, len(passage), BLOCK_POINTS)
        low_xyz = np.minimum.reduceat(memory.xyz, blocks).astype(np.float64)
        high_xyz = np.maximum.reduceat(memory.xyz, blocks).astype(np.float64)
        return cls(
            xyz=memory.xyz,
            time_s=memory.start_s[passage] + TICK_S * tick,
            unheard_s=unheard_s.astype(np.float32),
            chain=(np.cumsum(starts_chain) - 1)[passage],
            bounds=np.r_[first[starts_chain], len(passage)],
            mmsi=memory.mmsi[starts_chain],
            ship_type=memory.ship_type[starts_chain],
            length_m=memory.length_m[starts_chain],
            centre_xyz=(low_xyz + high_xyz) / 2,
            radius_m=length(high_xyz - low_xyz) / 2,
        )


@inlined
def place_m(xyz: Floats, point: int, frame: Floats) -> complex:
    """A point in a frame, whose rows are its origin, north and east."""
    north_m = east_m = 0.0
    for axis in range(3):
        from_origin_m = xyz[point, axis] - frame[0, axis]
        north_m += from_origin_m * frame[1, axis]
        east_m += from_origin_m * frame[2, axis]
    return complex(north_m, east_m)


@compiled
def between(xyz: Floats, time_s: Floats, point: float, frame: Floats) -> tuple[complex, float]:
    """The place and the time of a fractional point."""
    left = int(point)
    right = int(np.ceil(point))
    share = point - left
    place = (1 - share) * place_m(xyz, left, frame) + share * place_m(xyz, right, frame)
    return place, (1 - share) * time_s[left] + share * time_s[right]


@inlined
def size(vector: complex) -> float:
    """As `abs`, which is several times slower in compiled code."""
    return np.sqrt(vector.real**2 + vector.imag**2)
