"""Sizes ellipses so that they hold nine in ten calibration cases, step by step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.forecast import COVERAGE, Forecast
from wakecast.core.history import STATES, Examples

_MIN_CASES = 20
_MIN_HALF_AXIS_M = 5.0
# Keeps an axis with no error at all from dividing by zero.
_MIN_SHAPE_DIVISOR = 100
# Ellipses that were sized on other waters count for as much as this many voyages here.
_PRIOR_VOYAGES = 10


def stretched(forecast: Forecast, stretch: Floats) -> Forecast:
    """The forecast with each ellipse's two own axes lengthened by `stretch`: [..., step, 2]."""
    return replace(forecast, spread_m=forecast.spread_m * stretch[..., None, :])


def fit_stretch(validated: Sequence[tuple[Forecast, Examples, bool]]) -> Floats:
    """The factors [state, step, axis]. Each state has its own, as slow and stopped ships miss differently.

    Each forecast comes with its truth, and with whether its ellipses were already sized on other waters.
    """
    _, first_examples, _ = validated[0]
    step_count = first_examples.truth_m.shape[1]
    stretch = np.ones((len(STATES), step_count, 2))
    for forecast, examples, is_pretrained in validated:
        prior_voyages = _PRIOR_VOYAGES if is_pretrained else 0
        for state in np.unique(examples.history.state):
            cases = examples.history.state == state
            voyages = len(np.unique(examples.voyage[cases]))
            weight = voyages / (voyages + prior_voyages)
            stretch[state] = _fit_steps(forecast[cases], examples.truth_m[cases]) ** weight
    return stretch


def _fit_steps(forecast: Forecast, truth_m: Floats) -> Floats:
    """A step with too few cases takes the stretch of the step before. The first keeps the model's size."""
    stretch = np.ones(truth_m.shape[1:])
    for step in range(len(stretch)):
        known = np.isfinite(truth_m[:, step, 0])
        if known.sum() >= _MIN_CASES:
            error_m = truth_m[known, step] - forecast.path_m[known, step]
            stretch[step] = _fit_step(forecast.spread_m[known, step], error_m)
        elif step > 0:
            stretch[step] = stretch[step - 1]
    return stretch


def _fit_step(spread_m: Floats, error_m: Floats) -> Floats:
    """First the shape, from each axis alone; then the size, as a split-conformal quantile."""
    errors_in_axes = np.abs(np.linalg.solve(spread_m, error_m[..., None])[..., 0])
    # Ships that never moved would otherwise shrink the ellipse to less than the error of a GPS fix.
    half_axes_m = np.abs(np.diagonal(spread_m, axis1=1, axis2=2))
    min_stretch = _MIN_HALF_AXIS_M / np.median(half_axes_m, axis=0)

    shape = np.maximum(np.quantile(errors_in_axes, COVERAGE, axis=0), min_stretch / _MIN_SHAPE_DIVISOR)
    distances = np.hypot(*(errors_in_axes / shape).T)
    level = min(COVERAGE * (1 + 1 / len(distances)), 1)
    size = np.quantile(distances, level, method="higher")
    return np.maximum(shape * size, min_stretch)
