"""Linear, quadratic and cubic interpolation of many series at once."""

import numpy as np
from scipy.linalg import solve_banded

from wakecast.core.arrays import Floats, Ints
from wakecast.core.errors import require_choice

METHODS = ("linear", "quadratic", "cubic")


def interpolate(times: Floats, values: Floats, bounds: Ints, left: Ints, at: Floats, method: str) -> Floats:
    """The values [row, column] at the times `at`, each of which lies between row `left` and the next.

    `bounds` marks where each series starts. `cubic` is the natural spline; `quadratic` bends each interval
    by the mean curvature of the parabolas through its two ends, so it reproduces a parabola exactly.
    """
    require_choice("interpolation", method, METHODS)
    right = np.minimum(left + 1, len(times) - 1)
    span = (times[right] - times[left])[:, None]
    share = np.divide((at - times[left])[:, None], span, out=np.zeros_like(span), where=span > 0)
    line = values[left] + share * (values[right] - values[left])
    if method == "linear" or len(times) < 3:
        return line

    inner = np.ones(len(times), bool)
    inner[bounds[:-1]] = inner[bounds[1:] - 1] = False
    rows = np.flatnonzero(inner)
    before, after = times[rows] - times[rows - 1], times[rows + 1] - times[rows]
    curvature = np.zeros_like(values)
    slope_change = (values[rows + 1] - values[rows]) / after[:, None]
    slope_change -= (values[rows] - values[rows - 1]) / before[:, None]
    curvature[rows] = 2 * slope_change / (before + after)[:, None]
    if method == "quadratic":
        ends = np.maximum(inner[left].astype(int) + inner[right], 1)[:, None]
        bend = (curvature[left] + curvature[right]) / ends / 2
    else:
        # One tridiagonal system serves all series: rows at their ends say only that the curvature is zero.
        bands = np.zeros((3, len(times)))
        bands[0, rows + 1], bands[1], bands[2, rows - 1] = (
            after / (before + after),
            2,
            before / (before + after),
        )
        curvature = solve_banded((1, 1), bands, 3 * curvature)
        bend = (curvature[left] * (2 - share) + curvature[right] * (1 + share)) / 6
    return line - share * (1 - share) * span**2 * bend


def weights(knots: Floats, at: Floats, method: str) -> Floats:
    """The matrix [at, knot] that interpolates any one series known at the knots; held level beyond them."""
    at = np.clip(at, knots[0], knots[-1])
    left = np.searchsorted(knots, at, side="right") - 1
    return interpolate(knots, np.eye(len(knots)), np.array([0, len(knots)]), left, at, method)
