"""Keeps a forecast's own path and its other routes off a user's land."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wakecast.core.arrays import Floats, length
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.pipeline.regions.coasting import coast
from wakecast.pipeline.regions.drawing import draw_batches
from wakecast.pipeline.regions.land import Land
from wakecast.pipeline.regions.shore import Shore
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

_CANDIDATE_PATHS = 100


def afloat_forecast(
    predictor: Predictor, cases: Cases, history: History, forecast: Forecast, land: Land
) -> Forecast:
    """A route that the land blocks ends at the shore, unless a drawn path stays nearer to it."""
    wanted_m = forecast.path_m[:, None]
    if forecast.branches is not None:
        wanted_m = np.concatenate([wanted_m, forecast.branches.path_m], axis=1)
    routes_m = wanted_m.copy()
    is_blocked = np.zeros(routes_m.shape[:2], bool)
    for case in np.flatnonzero(wanted_m.any(axis=(1, 2, 3))):
        shore = Shore.near(land, history.frames[case : case + 1], wanted_m[case])
        if shore is not None:
            routes_m[case], is_blocked[case] = coast(shore.edges, wanted_m[case], enough=wanted_m.shape[1])

    blocked = np.flatnonzero(is_blocked.any(axis=1))
    leads_s = history.timing.leads_s
    for drawn in draw_batches(predictor, cases[blocked], _CANDIDATE_PATHS, leads_s, seed=0, land=land):
        for case, drawn_m in zip(blocked[drawn.rows], drawn.paths_m, strict=True):
            for route in np.flatnonzero(is_blocked[case]):
                candidates_m = np.concatenate([routes_m[case, route][None], drawn_m])
                routes_m[case, route] = _nearest(candidates_m, wanted_m[case, route])

    forecast = forecast.moved_to(routes_m[:, 0])
    if forecast.branches is None:
        return forecast
    return replace(forecast, branches=replace(forecast.branches, path_m=routes_m[:, 1:]))


def _nearest(paths_m: Floats, wanted_m: Floats) -> Floats:
    return paths_m[length(paths_m - wanted_m).mean(axis=1).argmin()]
