"""Moves the path network's forecast towards the mixture's median, the point of least mean error."""

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.forecasters.wake.mixture.lines import point_on
from wakecast.forecasters.wake.mixture.sampling import Shapes
from wakecast.forecasters.wake.mixture.weighed import Weighed
from wakecast.parallel.compiled import compiled

# The mean distance from the middle of a component, in units of its scales.
_DISTANCE_PER_SCALE = 1.5
# Most components are lighter than this, and leaving them out saves most of the time.
_LEAST_WEIGHT = 0.002


def towards_median_m(weighed: Weighed, forecast_m: Floats) -> Floats:
    """One step of Weiszfeld's method at each node. More steps would let a path jump between routes."""
    least_weight = np.minimum(weighed.weight.max(axis=(1, 2)), _LEAST_WEIGHT, dtype=np.float64)
    pulled_m = np.zeros_like(forecast_m)
    pulls = np.zeros(forecast_m.shape[:2])
    vertices = weighed.scene.lines.vertices
    _add_pulls(forecast_m, weighed.weight, least_weight, weighed.shapes, vertices, pulled_m, pulls)
    pulled_m /= pulls[..., None]
    return pulled_m


@compiled
def _add_pulls(
    start_m: Floats,
    weight: Floats,
    least_weight: Floats,
    shapes: Shapes,
    vertices: Floats,
    pulled_m: Floats,
    pulls: Floats,
) -> None:
    """Sum each component's pull, its probability over its distance from the start, and centre times pull."""
    cases, lines, paces, nodes = shapes.along_m.shape
    for case in range(cases):
        for line, pace in np.ndindex(lines, paces):
            if weight[case, line, pace] < least_weight[case]:
                continue
            for node in range(nodes):
                at = (case, line, pace, node)
                ahead_m, abeam_m = point_on(vertices[case, line], shapes.along_m[at], shapes.across_m[at])
                apart_m2 = (ahead_m - start_m[case, node, 0]) ** 2 + (abeam_m - start_m[case, node, 1]) ** 2
                scale_m2 = shapes.along_scale_m[at] ** 2 + shapes.across_scale_m[at] ** 2
                pull = weight[case, line, pace] / np.sqrt(apart_m2 + _DISTANCE_PER_SCALE**2 * scale_m2)
                pulled_m[case, node, 0] += pull * ahead_m
                pulled_m[case, node, 1] += pull * abeam_m
                pulls[case, node] += pull
