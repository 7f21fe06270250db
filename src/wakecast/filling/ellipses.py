"""The ellipse that holds the ship nine times in ten, at each node of a filled path."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Arrays, Floats, Points
from wakecast.filling.candidates import Candidates, gap_features
from wakecast.filling.gaps import Gaps
from wakecast.filling.network import ellipse_factors

_NOISE_M = 10.0
# The network is a little too sure in waters that it did not learn from.
_NEW_WATERS_FACTOR = 1.1
# The first features of a candidate say how well it lies in the water and fits the time.
_PATH_FEATURES = 13
# A ship that lay still: the radius for a fix's noise, for each metre that it shifted, and for its swinging.
_STILL_NOISE_M = 2.0
_STILL_SHIFT_SHARE = 0.7
_STILL_SWING_M = 2.0


class Scatter(NamedTuple):
    """Of the candidates about the path: [gap, node]."""

    along: Points  # a unit vector, in the direction in which they lie furthest
    along_m: Floats
    across_m: Floats
    features: Floats


class Ellipses(NamedTuple):
    major_m: Floats
    minor_m: Floats
    along: Points


def scatter_of(gaps: Gaps, paths_m: Points, candidates: Candidates, probability: Floats) -> Scatter:
    def expected(values: Floats) -> Floats:
        return (probability[:, None] @ values)[:, 0]

    miss_m = candidates.paths_m - paths_m[:, None]
    distance_m = abs(miss_m)
    # Squaring doubles an angle, so misses to opposite sides add up.
    along = np.exp(0.5j * np.angle(expected(miss_m**2 / (distance_m + _NOISE_M))))
    turned_m = miss_m * along.conj()[:, None]
    along_m = expected(abs(turned_m.real)) + _NOISE_M
    across_m = expected(abs(turned_m.imag)) + _NOISE_M

    share = np.linspace(0, 1, paths_m.shape[1])
    nearer_share = np.minimum(share, 1 - share) + 0.01
    velocity_m_s = np.gradient(paths_m, axis=1) / gaps.duration_s[:, None] * (len(share) - 1)
    per_node = [
        np.log(along_m),
        np.log(across_m),
        np.log(expected(distance_m**2) + _NOISE_M**2) / 2 - np.log(along_m),
        expected(np.log(distance_m + _NOISE_M)) - np.log(along_m),
        np.log(along_m.mean(axis=1, keepdims=True) / along_m),
        np.log(nearer_share),
        share,
        np.log(nearer_share * gaps.duration_s[:, None]),
        np.log1p(abs(velocity_m_s)),
        abs((velocity_m_s * along.conj()).real) / (abs(velocity_m_s) + 0.1),
        np.log((probability**2).sum(axis=1, keepdims=True)),
    ]
    per_gap = np.hstack([gap_features(gaps), expected(candidates.features[..., :_PATH_FEATURES])])
    parts = [np.stack(np.broadcast_arrays(*per_node), axis=-1), per_gap[:, None].repeat(len(share), axis=1)]
    return Scatter(along, along_m, across_m, np.concatenate(parts, axis=-1, dtype=np.float32))


def sized(weights: Arrays, scatter: Scatter) -> Ellipses:
    size, elongation = np.moveaxis(ellipse_factors(weights, scatter.features), -1, 0)
    along_m = _NEW_WATERS_FACTOR * scatter.along_m * np.exp(size + elongation)
    across_m = _NEW_WATERS_FACTOR * scatter.across_m * np.exp(size - elongation)
    along = np.where(along_m >= across_m, scatter.along, 1j * scatter.along)
    return Ellipses(np.maximum(along_m, across_m), np.minimum(along_m, across_m), along)


def still_radius_m(gaps: Gaps) -> Floats:
    hours = gaps.duration_s / 3600
    return _STILL_NOISE_M + _STILL_SHIFT_SHARE * gaps.distance_m + _STILL_SWING_M * np.sqrt(hours)
