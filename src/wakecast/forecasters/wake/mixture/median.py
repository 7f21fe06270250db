"""Moves the path network's forecast towards the mixture's median, the point of least mean error."""

from __future__ import annotations

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.forecasters.wake.mixture.weighed import Weighed
from wakecast.parallel.compiled import compiled

# The mean distance from the middle of a component, in units of its scales.
_DISTANCE_PER_SCALE = 1.5


def towards_median_m(weighed: Weighed, forecast_m: Floats) -> Floats:
    """One step of Weiszfeld's method at each node. More steps would let a path jump between routes."""
    shapes = weighed.shapes
    return _step(forecast_m, weighed.weight, weighed.centres_m, shapes.along_scale_m, shapes.across_scale_m)


@compiled
def _step(start_m: Floats, weight: Floats, centres_m: Floats, along_m: Floats, across_m: Floats) -> Floats:
    """The mean of the centres, each weighed by its probability over its mean distance from the start."""
    cases, lines, paces, nodes = along_m.shape
    moved_m = np.zeros_like(start_m)
    for case in range(cases):
        total = np.zeros(nodes)
        for line, pace in np.ndindex(lines, paces):
            for node in range(nodes):
                ahead_m, abeam_m = centres_m[case, line, pace, node]
                apart_m2 = (ahead_m - start_m[case, node, 0]) ** 2 + (abeam_m - start_m[case, node, 1]) ** 2
                scale_m2 = along_m[case, line, pace, node] ** 2 + across_m[case, line, pace, node] ** 2
                pull = weight[case, line, pace] / np.sqrt(apart_m2 + _DISTANCE_PER_SCALE**2 * scale_m2)
                moved_m[case, node, 0] += pull * ahead_m
                moved_m[case, node, 1] += pull * abeam_m
                total[node] += pull
        moved_m[case] /= total[:, None]
    return moved_m
