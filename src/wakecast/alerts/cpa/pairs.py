"""Compiled geometry on pairs of paths: which may come close, how close, and how likely that is."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.parallel.compiled import compiled

# In a crowd, a ship is only paired with those that it is likeliest to meet.
MAX_PARTNERS = 32

_NO_PARTNER = -1
_TINY_M2 = 1e-6
# Sample `n` of one ship meets the samples `_STRIDE * n + shift` of the other, so their errors are unrelated.
_STRIDE = 11
_SHIFTS = (7, 18, 29, 41)
# A pass near the distance counts in part, which smooths a count of few samples. Higher is sharper.
_SHARPNESS = 7


class _Boxes(NamedTuple):
    """A box around each path, sorted by moment and then by their low side on `axis`."""

    low: Floats
    high: Floats
    moment: Floats
    axis: int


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


@compiled
def _offset_m(one: Floats, other: Floats, tick: int) -> tuple[float, float, float]:
    return one[tick, 0] - other[tick, 0], one[tick, 1] - other[tick, 1], one[tick, 2] - other[tick, 2]


def find_pairs(xyz: Floats, uncertainty_m: Floats, moment: Floats, within_m: float, margin: float) -> Ints:
    """[2, pair]: paths of one `moment` that come within the distance, plus `margin` times their uncertainty.

    The method is sweep and prune. Each path has a box, and boxes are compared only while they overlap on the
    axis that they are sorted by.
    """
    padding_m = within_m / 2 + margin * uncertainty_m[..., None]
    low = (xyz - padding_m).min(axis=1)
    high = (xyz + padding_m).max(axis=1)
    widest_axis = int(low.std(axis=0).argmax()) if len(low) else 0
    order = np.lexsort([low[:, widest_axis], moment])
    boxes = _Boxes(low=low[order], high=high[order], moment=moment[order], axis=widest_axis)
    partners = _sweep(xyz[order], uncertainty_m[order], boxes, within_m, margin)

    path, slot = np.nonzero(partners != _NO_PARTNER)
    first, second = np.sort([order[path], order[partners[path, slot]]], axis=0)
    # Both ships of a pair may list each other. As one number, a pair is quick to make unique.
    count = max(len(xyz), 1)
    return np.stack(np.divmod(np.unique(first * count + second), count))


@compiled
def _sweep(xyz: Floats, uncertainty_m: Floats, boxes: _Boxes, within_m: float, margin: float) -> Ints:
    """[path, slot]: the partners of each path. When its slots are full, the widest miss makes room."""
    low, high, moment, axis = boxes
    partners = np.full((len(xyz), MAX_PARTNERS), _NO_PARTNER)
    misses = np.full((len(xyz), MAX_PARTNERS), margin)  # in units of the joint uncertainty
    widest_slot = np.zeros(len(xyz), np.int64)
    for one in range(len(xyz)):
        for other in range(one + 1, len(xyz)):
            if moment[other] != moment[one] or low[other, axis] > high[one, axis]:
                break
            overlap = True
            for part in range(3):
                overlap &= (low[other, part] <= high[one, part]) & (low[one, part] <= high[other, part])
            if not overlap:
                continue
            least_m, closest_tick = closest(xyz[one], xyz[other])
            tick = int(np.ceil(closest_tick))
            miss = (least_m - within_m) / (uncertainty_m[one, tick] + uncertainty_m[other, tick] + 1)
            for path, partner in ((one, other), (other, one)):
                slot = widest_slot[path]
                if miss < misses[path, slot]:
                    partners[path, slot] = partner
                    misses[path, slot] = miss
                    widest_slot[path] = misses[path].argmax()
    return partners


@compiled
def closest_approaches(xyz: Floats, pairs: Ints) -> tuple[Floats, Floats]:
    """The distance and the fractional tick of each pair's closest approach."""
    distance_m = np.empty(pairs.shape[1])
    tick = np.empty(pairs.shape[1])
    for pair in range(pairs.shape[1]):
        distance_m[pair], tick[pair] = closest(xyz[pairs[0, pair]], xyz[pairs[1, pair]])
    return distance_m, tick


@compiled
def close_pass_probability(samples_xyz: Floats, pairs: Ints, within_m: Floats) -> Floats:
    """The share of each pair's sampled paths [ship, sample, tick, xyz] that pass within its distance."""
    passes = np.zeros(pairs.shape[1])
    sample_count = samples_xyz.shape[1]
    for pair in range(pairs.shape[1]):
        one = samples_xyz[pairs[0, pair]]
        other = samples_xyz[pairs[1, pair]]
        for sample in range(sample_count):
            for shift in _SHIFTS:
                least_m, _ = closest(one[sample], other[(_STRIDE * sample + shift) % sample_count])
                passes[pair] += 1 / (1 + (least_m / within_m[pair]) ** _SHARPNESS)
    return passes / (sample_count * len(_SHIFTS))
