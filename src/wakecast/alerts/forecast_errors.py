"""Compares where ships are with what was forecast for them a while ago."""

from dataclasses import dataclass

import numpy as np

from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Floats, Ints, Rows, length
from wakecast.core.history import UNDER_WAY
from wakecast.tracks.windows import Cases, rows_before

_LEAST_LEAD_S = 240.0
# Keep a leg of no length from causing a division by zero.
_TINY_LEG_M = (1e-3, 0.0)


@dataclass(frozen=True)
class ForecastErrors(Rows):
    short_m: Floats  # how much nearer to its start the ship is than forecast
    along_m: Floats  # the half-width of the ellipse along the path


def under_way_before(scene: Scene, cases: Cases, lead_s: float) -> tuple[Cases, Ints]:
    """The cases whose ships were under way about that long before, and the rows of their reports then."""
    tracks = scene.tracks
    horizon_s = scene.model.timing.horizon_s
    # The earlier report may be older than asked for, and must still be within the horizon.
    lead_s = min(lead_s, horizon_s * 2 / 3)
    earlier = rows_before(tracks, cases.row, lead_s)
    elapsed_s = tracks.time_s[cases.row] - tracks.time_s[earlier]
    in_range = (elapsed_s >= min(_LEAST_LEAD_S, lead_s)) & (elapsed_s <= horizon_s)
    chosen = np.flatnonzero(in_range & (tracks.state[earlier] == UNDER_WAY))
    return cases[chosen], earlier[chosen]


def forecast_errors(scene: Scene, rows: Ints, earlier: Ints) -> ForecastErrors:
    """How the forecasts from the `earlier` reports turned out at the reports in `rows`."""
    tracks = scene.tracks
    history, forecast = scene.forecast(Cases(earlier, tracks.time_s[earlier]))
    here_m = history.frames.project(tracks.xyz[rows, None])
    lead_s = tracks.time_s[rows] - tracks.time_s[earlier]

    case = np.arange(len(rows))
    step_count = forecast.path_m.shape[1]
    step = (lead_s / history.timing.step_s).round().clip(1, step_count).astype(np.intp) - 1
    due_m = forecast.path_m[case, step]
    spread_m = forecast.spread_m[case, step]
    previous_m = np.where((step > 0)[:, None], forecast.path_m[case, step - 1], 0)
    leg_m = due_m - previous_m + _TINY_LEG_M
    direction = leg_m / length(leg_m)[:, None]
    along_m = length(np.einsum("ci,cij->cj", direction, spread_m))
    return ForecastErrors(short_m=length(due_m) - length(here_m[:, 0]), along_m=along_m)
