"""Calibrates regions: what share of the drawn positions must a region hold, to hold nine true ones in ten?"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.forecast import COVERAGE
from wakecast.pipeline.regions.drawing import draw_batches
from wakecast.pipeline.regions.outline import Cloud
from wakecast.tracks.windows import Cases, build_truth

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

PATHS_PER_REGION = 2000
# For moving ships, with a model that was never calibrated. It is the mean of what the base weights need.
DEFAULT_LEVEL = 0.915

_MAX_CASES = 2000
_MIN_CASES = 20
# Cases of one voyage that are closer in time miss alike, so they add work and tell little.
_CASE_EVERY_S = 300.0
_SHARES_OF_HORIZON = np.array([0.1, 1 / 3, 1])
# The default level counts for as much as this many voyages.
_PRIOR_VOYAGES = 10
# Beyond these, a region would be shaped by a handful of draws.
_LEVEL_LIMITS = (0.5, 0.99)


def fit_levels(predictor: Predictor, rows: Ints) -> Floats | None:
    """The levels [lead, (lead_s, level)] of moving ships, from these reports. None if none is needed."""
    tracks = predictor.builder.tracks
    timing = predictor.model.timing
    steps = np.unique(np.ceil(_SHARES_OF_HORIZON * len(timing.leads_s)).astype(int) - 1)
    leads_s = timing.leads_s[steps]

    rows = np.sort(rows[tracks.moving[rows]])
    slots = np.column_stack([tracks.track[rows], tracks.time_s[rows] // _CASE_EVERY_S])
    rows = rows[np.unique(slots, axis=0, return_index=True)[1]]
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MAX_CASES)).astype(int)]
    cases = Cases(rows, tracks.time_s[rows])
    cases = cases[np.flatnonzero(~predictor.is_elliptic(cases, leads_s).all(axis=1))]
    voyages = tracks.track[cases.row]

    levels = []
    for lead_s, needed in zip(leads_s, _needed_levels(predictor, cases, leads_s).T, strict=True):
        known = np.isfinite(needed)
        if known.sum() >= _MIN_CASES:
            levels.append((lead_s, _level(needed[known], len(np.unique(voyages[known])))))
    return np.array(levels) if levels else None


def levels_at(levels: Floats | None, leads_s: Floats) -> Floats:
    """Between the calibrated leads, levels are interpolated. Outside them, the nearest holds."""
    if levels is None:
        return np.full(len(leads_s), DEFAULT_LEVEL)
    return np.interp(leads_s, *levels.T)


def _needed_levels(predictor: Predictor, cases: Cases, leads_s: Floats) -> Floats:
    """[case, lead]: the least level whose region holds the true position, or NaN where that is unknown."""
    needed = np.full((len(cases), len(leads_s)), np.nan)
    for drawn in draw_batches(predictor, cases, PATHS_PER_REGION, leads_s, seed=0):
        truth_m = build_truth(predictor.builder.tracks, cases.row[drawn.rows], drawn.history.frames, leads_s)
        for case, lead in np.argwhere(np.isfinite(truth_m[..., 0])):
            cloud = Cloud.of(drawn.paths_m[case, :, lead])
            needed[drawn.rows][case, lead] = cloud.share_denser_than(truth_m[case, lead])
    return needed


def _level(needed: Floats, voyage_count: int) -> float:
    weight = voyage_count / (voyage_count + _PRIOR_VOYAGES)
    level = weight * np.quantile(needed, COVERAGE, method="higher") + (1 - weight) * DEFAULT_LEVEL
    return float(np.clip(level, *_LEVEL_LIMITS))
