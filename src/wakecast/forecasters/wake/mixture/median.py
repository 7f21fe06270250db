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
    return _step(forecast_m, weighed.weight, weighed.shapes, weighed.scene.lines.vertices)


@compiled
def _step(start_m: Floats, weight: Floats, shapes: Shapes, vertices: Floats) -> Floats:
    """The mean of the components' centres, weighed by probability over distance from the start."""
    cases, lines, paces, nodes = shapes.along_m.shape
    moved_m = np.zeros_like(start_m)
    for case in range(cases):
        total = np.zeros(nodes)
        least_weight = min(_LEAST_WEIGHT, weight[case].max())
        for line, pace in np.ndindex(lines, paces):
            if weight[case, line, pace] < least_weight:
                continue
            for node in range(nodes):
                at = (case, line, pace, node)
                ahead_m, abeam_m = point_on(vertices[case, line], shapes.along_m[at], shapes.across_m[at])
                apart_m2 = (ahead_m - start_m[case, node, 0]) ** 2 + (abeam_m - start_m[case, node, 1]) ** 2
                scale_m2 = shapes.along_scale_m[at] ** 2 + shapes.across_scale_m[at] ** 2
                pull = weight[case, line, pace] / np.sqrt(apart_m2 + _DISTANCE_PER_SCALE**2 * scale_m2)
                moved_m[case, node, 0] += pull * ahead_m
                moved_m[case, node, 1] += pull * abeam_m
                total[node] += pull
        moved_m[case] /= total[:, None]
    return moved_m
