"""Sizes ellipses so that they held nine in ten validation cases, step by step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.forecast import COVERAGE, Forecast
from wakecast.core.history import STATES, Examples

_MIN_CASES = 20
_MIN_HALF_AXIS_M = 5.0
# Ellipses that were sized on other waters count for as much as this many voyages here.
_PRIOR_VOYAGES = 10


def stretched(forecast: Forecast, stretch: Floats) -> Forecast:
    """The forecast with each ellipse's two own axes lengthened by `stretch`: [..., step, 2]."""
    return replace(forecast, spread_m=forecast.spread_m * stretch[..., None, :])


def fit_stretch(checked: Sequence[tuple[Forecast, Examples, bool]]) -> Floats:
    """[state, step, axis]: a ship at a crawl, or at a berth, misses in its own way, so each has its own.

    Each forecast comes with its truth, and with whether its ellipses were already sized on other waters.
    """
    stretch = np.ones((len(STATES), checked[0][1].truth_m.shape[1], 2))
    for forecast, examples, sized in checked:
        for state in np.unique(examples.history.state):
            cases = examples.history.state == state
            voyages = len(np.unique(examples.voyage[cases]))
            say = voyages / (voyages + _PRIOR_VOYAGES * sized)
            stretch[state] = _fit(forecast[cases], examples.truth_m[cases]) ** say
    return stretch


def _fit(forecast: Forecast, truth_m: Floats) -> Floats:
    """First the shape, from each axis alone; then the size, as a split-conformal quantile of the reach.

    A step with too few cases takes the stretch of the step before, and the first keeps the model's own size.
    """
    stretch = np.ones(truth_m.shape[1:])
    for step in range(len(stretch)):
        known = np.isfinite(truth_m[:, step, 0])
        if known.sum() < _MIN_CASES:
            stretch[step] = stretch[max(step - 1, 0)]
            continue
        spread_m, miss_m = forecast.spread_m[known, step], truth_m[known, step] - forecast.path_m[known, step]
        misses = np.abs(np.linalg.solve(spread_m, miss_m[..., None])[..., 0])
        # Ships that never moved would otherwise shrink the ellipse to less than a GPS fix is good for.
        least = _MIN_HALF_AXIS_M / np.median(np.abs(np.diagonal(spread_m, axis1=1, axis2=2)), axis=0)
        shape = np.maximum(np.quantile(misses, COVERAGE, axis=0), least / 100)
        level = min(COVERAGE * (1 + 1 / len(misses)), 1)
        stretch[step] = np.maximum(
            shape * np.quantile(np.hypot(*(misses / shape).T), level, method="higher"), least
        )
    return stretch
