"""Linear, quadratic and cubic interpolation of many series at once."""

import numpy as np

from wakecast.core.arrays import Floats, Ints, batches
from wakecast.core.errors import require_choice

METHODS = ("linear", "quadratic", "cubic")

# Small enough for the intermediate arrays to stay in the processor's cache.
_BATCH_ROWS = 2**14
_MIN_ROWS_FOR_CURVE = 3


def interpolate(times: Floats, values: Floats, bounds: Ints, left: Ints, at: Floats, method: str) -> Floats:
    """The values [row, column] at the times `at`, each of which lies between row `left` and the next.

    `bounds` marks where each series starts. `cubic` is the natural spline; `quadratic` bends each interval
    by the mean curvature of the parabolas through its two ends, so it reproduces a parabola exactly.
    """
    require_choice("interpolation", method, METHODS)
    is_curved = method != "linear" and len(times) >= _MIN_ROWS_FOR_CURVE
    curvature = _curvature(times, values, bounds, method) if is_curved else None
    result = np.empty((len(at), values.shape[1]))
    for part in batches(len(at), _BATCH_ROWS):
        right = np.minimum(left[part] + 1, len(times) - 1)
        ends = np.stack([left[part], right])
        start, stop = times[ends][..., None]
        first, second = values.take(ends, axis=0)
        span = stop - start
        share = np.divide(at[part, None] - start, span, out=np.zeros_like(span), where=span > 0)
        result[part] = first + share * (second - first)
        if curvature is not None:
            bend = _bend(curvature.take(ends, axis=0), share, method)
            result[part] -= share * (1 - share) * span**2 * bend
    return result


def _bend(curvature_at_ends: Floats, share: Floats, method: str) -> Floats:
    """The factor by which the curve leaves the straight line, at this share of an interval."""
    first, second = curvature_at_ends
    if method == "cubic":
        return (first * (2 - share) + second * (1 + share)) / 6
    # At the end of a series, only the other side of the interval has a parabola.
    return np.nan_to_num(np.fmin(first, second) + np.fmax(first, second)) / 4


def _curvature(times: Floats, values: Floats, bounds: Ints, method: str) -> Floats:
    """The second derivative at each row; at the ends of a series, zero for a spline and NaN for parabolas."""
    end_rows = np.r_[bounds[:-1], bounds[1:] - 1]
    spans = np.diff(times)
    # The span between two series is not used, but must not be zero.
    spans[bounds[1:-1] - 1] = 1
    double_spans = spans[:-1] + spans[1:]
    curvature: Floats = np.empty(values.shape, order="F")
    for column in range(values.shape[1]):
        slopes = np.diff(values[:, column]) / spans
        curvature[1:-1, column] = 2 * np.diff(slopes) / double_spans
    if method == "cubic":
        curvature[end_rows] = 0
        curvature = _solve_natural_spline(curvature, spans, end_rows)
    else:
        curvature[end_rows] = np.nan
    return np.ascontiguousarray(curvature)


def _solve_natural_spline(parabola_curvature: Floats, spans: Floats, end_rows: Ints) -> Floats:
    """One tridiagonal system serves all series, since the rows at their ends link to no other."""
    # SciPy is slow to import, and nothing else in reading or cleaning needs it.
    from scipy.linalg import solve_banded

    count = len(parabola_curvature)
    double_spans = spans[:-1] + spans[1:]
    bands = np.zeros((3, count))
    upper, diagonal, lower = bands
    upper[2:] = spans[1:] / double_spans / 3
    diagonal[:] = 2 / 3
    lower[:-2] = spans[:-1] / double_spans / 3
    upper[(end_rows + 1) % count] = 0
    lower[end_rows - 1] = 0
    return solve_banded(
        (1, 1), bands, parabola_curvature, overwrite_ab=True, overwrite_b=True, check_finite=False
    )


def weights(nodes: Floats, at: Floats, method: str) -> Floats:
    """The matrix [at, node] that interpolates any one series known at the nodes; held level beyond them."""
    at = np.clip(at, nodes[0], nodes[-1])
    left = np.searchsorted(nodes, at, side="right") - 1
    one_series = np.array([0, len(nodes)])
    return interpolate(nodes, np.eye(len(nodes)), one_series, left, at, method)
