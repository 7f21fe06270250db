"""Compares where ships are with what was forecast for them a while ago."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Floats, Ints, Rows, length
from wakecast.core.history import UNDER_WAY
from wakecast.tracks.windows import Cases, rows_before

_LEAST_LEAD_S = 240.0


@dataclass(frozen=True)
class Hindsight(Rows):
    lead_s: Floats
    stray_m: Floats  # from the nearest of the forecast's routes, however early or late the ship is on it
    short_m: Floats  # how much less far from its start it is than forecast
    along_m: Floats  # the half-widths of the ellipse,
    across_m: Floats  # along the path and across it
    due_xyz: Floats  # where it should be by now


def earlier(scene: Scene, cases: Cases, lead_s: float) -> tuple[Cases, Ints]:
    """The cases of ships that were under way about that long before, and their reports then."""
    tracks, rows = scene.tracks, cases.row
    lead_s = min(lead_s, scene.model.timing.horizon_s * 2 / 3)
    then = rows_before(tracks, rows, lead_s)
    elapsed_s = tracks.time_s[rows] - tracks.time_s[then]
    fit = (elapsed_s >= min(_LEAST_LEAD_S, lead_s)) & (elapsed_s <= scene.model.timing.horizon_s)
    chosen = np.flatnonzero(fit & (tracks.state[then] == UNDER_WAY))
    return cases[chosen], then[chosen]


def look_back(scene: Scene, rows: Ints, then: Ints) -> Hindsight:
    tracks = scene.tracks
    history, forecast = scene.forecast(Cases(then, tracks.time_s[then]))
    here_m, lead_s = history.frames.project(tracks.xyz[rows, None]), tracks.time_s[rows] - tracks.time_s[then]
    stray_m = _distance_m(here_m, forecast.path_m[:, None])[:, 0]
    if forecast.branches:
        others_m = np.where(
            forecast.branches.probability > 0, _distance_m(here_m, forecast.branches.path_m), np.inf
        )
        stray_m = np.minimum(stray_m, others_m.min(axis=1, initial=np.inf))

    cases, steps = np.arange(len(rows)), forecast.path_m.shape[1]
    step = (lead_s / history.timing.step_s).round().clip(1, steps).astype(np.intp) - 1
    due_m, spread_m = forecast.path_m[cases, step], forecast.spread_m[cases, step]
    leg_m = due_m - forecast.path_m[cases, step - 1] * (step > 0)[:, None] + [1e-3, 0]
    along_m = length(np.einsum("ci,cij->cj", leg_m / length(leg_m)[:, None], spread_m))
    return Hindsight(
        lead_s,
        stray_m,
        length(due_m) - length(here_m[:, 0]),
        along_m,
        np.abs(np.linalg.det(spread_m)) / along_m,
        history.frames.unproject(due_m[:, None])[:, 0],
    )


def _distance_m(point_m: Floats, lines_m: Floats) -> Floats:
    """[case, line]: from each point [case, 1, 2] to lines [case, line, step, 2] that start at the origin."""
    legs_m = np.diff(lines_m, axis=2, prepend=0)
    from_end_m = point_m[:, None] - lines_m
    share = ((from_end_m * legs_m).sum(axis=-1) / (length(legs_m) ** 2 + 1e-6)).clip(-1, 0)
    return length(from_end_m - share[..., None] * legs_m).min(axis=2)
