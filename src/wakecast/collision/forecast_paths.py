"""Ships' forecast and sampled paths, on a clock that all ships of a cut-off share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from wakecast.collision.meetings import is_making_way
from wakecast.core.arrays import Floats
from wakecast.core.geodesy import Frames
from wakecast.core.schema import numbers
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

SAMPLES = 32

_TICK_S = 60.0
_MAX_LEGS = 40


def ticks_between(start_s: float, end_s: float) -> Floats:
    """The times after the cut-off at which paths are compared. Between them, ships sail straight."""
    legs = min(math.ceil((end_s - start_s) / _TICK_S), _MAX_LEGS)
    return np.linspace(start_s, end_s, legs + 1)


def route_xyz(predictor: Predictor, ships: Cases, ticks_s: Floats) -> Floats:
    """[ship, tick, 3]: the likeliest path of each. A ship that makes no way stays where it is."""
    return _paths_xyz(predictor, ships, ticks_s, sampled=False)[:, 0]


def sampled_xyz(predictor: Predictor, ships: Cases, ticks_s: Floats) -> Floats:
    """[ship, sample, tick, 3]: equally likely paths, over all the routes that each ship may take."""
    return _paths_xyz(predictor, ships, ticks_s, sampled=True)


def _paths_xyz(predictor: Predictor, ships: Cases, ticks_s: Floats, sampled: bool) -> Floats:
    tracks = predictor.builder.tracks
    xyz = np.empty((len(ships), SAMPLES if sampled else 1, len(ticks_s), 3), np.float32)
    xyz[:] = tracks.xyz[ships.row, None, None]
    moves = is_making_way(tracks, ships.row)
    if not moves.any():
        return xyz

    # A ship in several pairs is forecast once.
    keys = np.column_stack([ships.row, ships.cutoff_s])[moves]
    _, first, repeated = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    cases = ships[moves][first]
    times_s = (cases.cutoff_s - tracks.time_s[cases.row])[:, None] + ticks_s
    leads_s = predictor.model.timing.leads_s
    needed = np.searchsorted(leads_s, times_s.max()) + 1
    if sampled:
        paths_m = predictor.draw(cases, SAMPLES, leads_s[:needed], seed=0)
    else:
        paths_m = predictor.plain_forecast(cases)[1].path_m[:, None, :needed]

    offsets_m = _at_times(paths_m, leads_s[:needed], times_s)
    reports = tracks.reports["lat", "lon", "cog"][cases.row]
    frames = Frames.at(*(numbers(reports, name) for name in reports.columns))
    on_earth = frames.unproject(offsets_m.reshape(len(cases), -1, 2))
    xyz[moves] = on_earth.reshape(len(cases), *xyz.shape[1:])[repeated]
    return xyz


def _at_times(paths_m: Floats, leads_s: Floats, times_s: Floats) -> Floats:
    """Paths [case, path, lead, 2] at each case's own times. Past the end, the last leg goes on."""
    paths_m = np.pad(paths_m, ((0, 0), (0, 0), (1, 0), (0, 0)))
    leads_s = np.r_[0.0, leads_s]
    leg = np.clip(np.searchsorted(leads_s, times_s) - 1, 0, len(leads_s) - 2)
    share = (times_s - leads_s[leg]) / np.diff(leads_s)[leg]
    start_m = np.take_along_axis(paths_m, leg[:, None, :, None], axis=2)
    end_m = np.take_along_axis(paths_m, leg[:, None, :, None] + 1, axis=2)
    return start_m + share[:, None, :, None] * (end_m - start_m)
