"""The closest point of approach (CPA) of two moving hulls.

Points and directions in a plane are complex numbers: north, plus east times i. Multiplying by a direction
turns a point of the ship's own frame (ahead, plus starboard times i) into that plane.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wakecast.collision.hulls import Hulls
from wakecast.core.arrays import Floats, Points, Rows
from wakecast.parallel.compiled import compiled, inlined

_TINY_M2 = 1e-9
# Of two approaches that are this alike, the earlier one counts.
_ALIKE_M = 0.01


class Motion(NamedTuple):
    """How both ships of each pair move. Between two ticks, each sails straight and keeps its heading."""

    ticks_s: Floats  # after the cut-off
    position_m: Points  # [pair, ship, tick], of the antenna
    bow: Points  # [pair, ship, leg]; zero where a ship's heading is not known


@dataclass(frozen=True)
class Approaches(Rows):
    clearance_m: Floats  # between the hulls; negative where they overlap
    time_s: Floats  # of that, after the cut-off
    position_m: Points  # [pair, ship], of the antennas then
    bow: Points  # [pair, ship], then
    velocity_m_s: Points  # [pair, ship], then
    antennas_m: Floats  # the least distance between the reported positions

    @property
    def place_m(self) -> Points:
        """Half way between the antennas."""
        return self.position_m.mean(axis=1)


def closest_approaches(motion: Motion, hulls: Hulls) -> Approaches:
    position_m = np.ascontiguousarray(motion.position_m, np.complex128)
    lines_m, tick, antennas_m = _closest(
        position_m,
        np.ascontiguousarray(motion.bow, np.complex128),
        hulls.ahead_m + 1j * hulls.starboard_m,
        (hulls.length_m - hulls.beam_m) / 2,
    )
    pair = np.arange(len(tick))
    leg = np.minimum(tick.astype(np.intp), len(motion.ticks_s) - 2)
    start_m = position_m[pair, :, leg]
    legs_m = position_m[pair, :, leg + 1] - start_m
    leg_s = np.diff(motion.ticks_s)[leg]
    share = tick - leg
    return Approaches(
        clearance_m=lines_m - hulls.beam_m.mean(axis=1),
        time_s=motion.ticks_s[leg] + share * leg_s,
        position_m=start_m + share[:, None] * legs_m,
        bow=motion.bow[pair, :, leg],
        velocity_m_s=legs_m / leg_s[:, None],
        antennas_m=antennas_m,
    )


@compiled
def _closest(
    position_m: Points, bow: Points, middle_m: Points, half_line_m: Floats
) -> tuple[Floats, Floats, Floats]:
    """The least distance between the centre lines, its fractional tick, and that between the antennas."""
    lines_m = np.empty(len(position_m))
    tick = np.empty(len(position_m))
    antennas_m = np.empty(len(position_m))
    for pair in range(len(position_m)):
        lines_m[pair] = antennas_m[pair] = np.inf
        tick[pair] = 0.0
        reach_m = half_line_m[pair, 0] + half_line_m[pair, 1]
        reach_m += _size(middle_m[pair, 0]) + _size(middle_m[pair, 1])
        for leg in range(bow.shape[2]):
            start_m = position_m[pair, 1, leg] - position_m[pair, 0, leg]
            run_m = position_m[pair, 1, leg + 1] - position_m[pair, 0, leg + 1] - start_m
            apart_m, _ = _nearest(start_m, run_m)
            antennas_m[pair] = min(antennas_m[pair], apart_m)
            if apart_m - reach_m >= lines_m[pair]:
                continue
            one = bow[pair, 0, leg]
            other = bow[pair, 1, leg]
            start_m += other * middle_m[pair, 1] - one * middle_m[pair, 0]
            apart_m, share = _to_parallelogram(
                start_m, run_m, one * half_line_m[pair, 0], other * half_line_m[pair, 1]
            )
            if apart_m < lines_m[pair] - _ALIKE_M:
                lines_m[pair] = apart_m
                tick[pair] = leg + share
    return lines_m, tick, antennas_m


@inlined
def _to_parallelogram(start: complex, run: complex, one: complex, other: complex) -> tuple[float, float]:
    """From a leg to the parallelogram with the corners ±one ±other, and at what share of the leg.

    Two lines touch exactly when the offset between their middles is inside it.
    """
    area = abs(_cross(one, other))
    if abs(_cross(start, one)) < area and abs(_cross(start, other)) < area:
        return 0.0, 0.0
    least = np.inf
    first_share = 0.0
    for corner, edge in (
        (one + other, -one),
        (other - one, -other),
        (-one - other, one),
        (one - other, other),
    ):
        apart, share = _between(start - corner, run, 2 * edge)
        if apart < least - _ALIKE_M or (apart < least + _ALIKE_M and share < first_share):
            least = apart
            first_share = share
    return least, first_share


@inlined
def _between(start: complex, run: complex, edge: complex) -> tuple[float, float]:
    """From a leg to an edge that starts at the origin, and at what share of the leg."""
    turn = _cross(run, edge)
    if turn != 0:
        share = _cross(edge, start) / turn
        if 0 <= share <= 1 and 0 <= _cross(run, start) / turn <= 1:
            return 0.0, share
    # They do not cross, so an end of one of them is nearest.
    least = _nearest(-start, edge)[0]
    share = 0.0
    from_end = _nearest(-start - run, edge)[0]
    for apart, at_share in (_nearest(start, run), _nearest(start - edge, run), (from_end, 1.0)):
        if apart < least:
            least = apart
            share = at_share
    return least, share


@inlined
def _nearest(start: complex, run: complex) -> tuple[float, float]:
    """From the origin to a leg, and at what share of the leg."""
    share = -(start.real * run.real + start.imag * run.imag) / (run.real**2 + run.imag**2 + _TINY_M2)
    share = min(max(share, 0.0), 1.0)
    return _size(start + share * run), share


@inlined
def _cross(one: complex, other: complex) -> float:
    return one.real * other.imag - one.imag * other.real


@inlined
def _size(point: complex) -> float:
    """Quicker than `abs`, which guards against overflow."""
    return np.sqrt(point.real**2 + point.imag**2)
