"""Linear, quadratic and cubic interpolation of many series at once."""

import numpy as np
from scipy.linalg import solve_banded

from wakecast.core.arrays import Floats, Ints, batches
from wakecast.core.errors import require_choice

METHODS = ("linear", "quadratic", "cubic")

# Small enough for the intermediate arrays to stay in the processor's cache.
_BATCH_ROWS = 2**14


def interpolate(times: Floats, values: Floats, bounds: Ints, left: Ints, at: Floats, method: str) -> Floats:
    """The values [row, column] at the times `at`, each of which lies between row `left` and the next.

    `bounds` marks where each series starts. `cubic` is the natural spline; `quadratic` bends each interval
    by the mean curvature of the parabolas through its two ends, so it reproduces a parabola exactly.
    """
    require_choice("interpolation", method, METHODS)
    curvature = None if method == "linear" or len(times) < 3 else _curvature(times, values, bounds, method)
    result = np.empty((len(at), values.shape[1]))
    for part in batches(len(at), _BATCH_ROWS):
        ends = np.stack([left[part], np.minimum(left[part] + 1, len(times) - 1)])
        (start, stop), (first, second) = times[ends][..., None], values.take(ends, axis=0)
        span = stop - start
        share = np.divide(at[part, None] - start, span, out=np.zeros_like(span), where=span > 0)
        result[part] = first + share * (second - first)
        if curvature is not None:
            first, second = curvature.take(ends, axis=0)
            if method == "cubic":
                bend = (first * (2 - share) + second * (1 + share)) / 6
            else:
                # At the end of a series, only the other side of the interval has a parabola.
                bend = np.nan_to_num(np.fmin(first, second) + np.fmax(first, second)) / 4
            result[part] -= share * (1 - share) * span**2 * bend
    return result


def _curvature(times: Floats, values: Floats, bounds: Ints, method: str) -> Floats:
    """The second derivative at each row; at the ends of a series, zero for a spline and NaN for parabolas."""
    edges, spans = np.r_[bounds[:-1], bounds[1:] - 1], np.diff(times)
    spans[bounds[1:-1] - 1] = 1
    both = spans[:-1] + spans[1:]
    curvature = np.empty(values.shape, order="F")
    for column in range(values.shape[1]):
        curvature[1:-1, column] = 2 * np.diff(np.diff(values[:, column]) / spans) / both
    curvature[edges] = 0 if method == "cubic" else np.nan
    if method == "cubic":
        # One tridiagonal system serves all series, since the rows at their ends link to no other.
        bands = np.zeros((3, len(times)))
        bands[0, 2:], bands[1], bands[2, :-2] = spans[1:] / both / 3, 2 / 3, spans[:-1] / both / 3
        bands[0, (edges + 1) % len(times)] = bands[2, edges - 1] = 0
        curvature = solve_banded(
            (1, 1), bands, curvature, overwrite_ab=True, overwrite_b=True, check_finite=False
        )
    return np.ascontiguousarray(curvature)


def weights(knots: Floats, at: Floats, method: str) -> Floats:
    """The matrix [at, knot] that interpolates any one series known at the knots; held level beyond them."""
    at = np.clip(at, knots[0], knots[-1])
    left = np.searchsorted(knots, at, side="right") - 1
    return interpolate(knots, np.eye(len(knots)), np.array([0, len(knots)]), left, at, method)
