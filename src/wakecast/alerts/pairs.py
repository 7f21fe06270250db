"""Finds the pairs of ships that may come close, and how likely they are to."""

from __future__ import annotations

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.parallel.compiled import compiled

# In a crowd, a ship is only weighed against those that it is likeliest to meet.
MAX_PARTNERS = 32

# Each way that one ship may sail meets this many of the other's.
_PAIRINGS = (7, 18, 29, 41)
# A pass counts by degrees around the distance, which smooths the count of a few draws.
_SHARPNESS = 7


@compiled
def closest(one: Floats, other: Floats) -> tuple[float, float]:
    """The least distance between two paths [tick, xyz], and the fractional tick at which it comes."""
    least, when = np.inf, 0.0
    x, y, z = one[0, 0] - other[0, 0], one[0, 1] - other[0, 1], one[0, 2] - other[0, 2]
    for tick in range(1, len(one)):
        to_x = one[tick, 0] - other[tick, 0]
        to_y = one[tick, 1] - other[tick, 1]
        to_z = one[tick, 2] - other[tick, 2]
        by_x, by_y, by_z = to_x - x, to_y - y, to_z - z
        share = min(max(-(x * by_x + y * by_y + z * by_z) / (by_x**2 + by_y**2 + by_z**2 + 1e-6), 0.0), 1.0)
        apart = (x + share * by_x) ** 2 + (y + share * by_y) ** 2 + (z + share * by_z) ** 2
        if apart < least:
            least, when = apart, tick - 1 + share
        x, y, z = to_x, to_y, to_z
    return np.sqrt(least), when


def find_pairs(xyz: Floats, doubt_m: Floats, moment: Floats, within_m: float, reach: float) -> Ints:
    """[2, pair]: paths of one `moment` that come within the distance, plus `reach` times their doubt.

    The index is sweep and prune: each path has a box, and boxes are compared only while they overlap on the
    axis that they are sorted by.
    """
    margin_m = within_m / 2 + reach * doubt_m[..., None]
    low, high = (xyz - margin_m).min(axis=1), (xyz + margin_m).max(axis=1)
    axis = int(low.std(axis=0).argmax()) if len(low) else 0
    order = np.lexsort([low[:, axis], moment])
    partners = _sweep(
        xyz[order], doubt_m[order], low[order], high[order], moment[order], axis, within_m, reach
    )
    one, rank = np.nonzero(partners >= 0)
    one, other = np.sort([order[one], order[partners[one, rank]]], axis=0)
    return np.stack(np.divmod(np.unique(one * len(xyz) + other), max(len(xyz), 1)))


@compiled
def _sweep(
    xyz: Floats,
    doubt_m: Floats,
    low: Floats,
    high: Floats,
    moment: Floats,
    axis: int,
    within_m: float,
    reach: float,
) -> Ints:
    partners, gaps = np.full((len(xyz), MAX_PARTNERS), -1), np.full((len(xyz), MAX_PARTNERS), reach)
    worst = np.zeros(len(xyz), np.int64)
    for one in range(len(xyz)):
        for other in range(one + 1, len(xyz)):
            if moment[other] != moment[one] or low[other, axis] > high[one, axis]:
                break
            overlap = True
            for part in range(3):
                overlap &= (low[other, part] <= high[one, part]) & (low[one, part] <= high[other, part])
            if not overlap:
                continue
            least_m, when = closest(xyz[one], xyz[other])
            tick = int(np.ceil(when))
            gap = (least_m - within_m) / (doubt_m[one, tick] + doubt_m[other, tick] + 1)
            for own, partner in ((one, other), (other, one)):
                if gap < gaps[own, worst[own]]:
                    partners[own, worst[own]], gaps[own, worst[own]] = partner, gap
                    worst[own] = gaps[own].argmax()
    return partners


@compiled
def approaches(xyz: Floats, pairs: Ints) -> Floats:
    """[(distance, tick), pair] of each closest approach."""
    result = np.empty((2, pairs.shape[1]))
    for pair in range(pairs.shape[1]):
        result[0, pair], result[1, pair] = closest(xyz[pairs[0, pair]], xyz[pairs[1, pair]])
    return result


@compiled
def weigh(drawn_xyz: Floats, pairs: Ints, within_m: Floats) -> Floats:
    """The share of the ways that each pair may sail in which they pass within its distance."""
    passes, draws = np.zeros(pairs.shape[1]), drawn_xyz.shape[1]
    for pair in range(pairs.shape[1]):
        one, other = drawn_xyz[pairs[0, pair]], drawn_xyz[pairs[1, pair]]
        for draw in range(draws):
            for shift in _PAIRINGS:
                least_m = closest(one[draw], other[(11 * draw + shift) % draws])[0]
                passes[pair] += 1 / (1 + (least_m / within_m[pair]) ** _SHARPNESS)
    return passes / (draws * len(_PAIRINGS))
