"""A forecast in the ship's frame, and its conversion to the table that users get."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Rows, length
from wakecast.core.geodesy import KNOT_M_S, angle_deg, compass_axes
from wakecast.core.history import SPEED_UNKNOWN, STOPPED, History
from wakecast.core.schema import time_column

COVERAGE = 0.9

# The stated default: each half-axis grows by a share of the distance sailed, and by a drift.
_FLOOR_M = 15.0
_SHARE_OF_RUN = np.array([0.45, 0.35])
_DRIFT_M_S = 0.3
_STOPPED_DRIFT_M_S = 0.03
_UNKNOWN_SPEED_M_S = 8.0


@dataclass(frozen=True)
class Forecast(Rows):
    path_m: Floats  # [case, step, 2]
    spread_m: Floats  # [case, step, 2, 2]: maps the unit circle to the 90% ellipse around the path

    def reach(self, truth_m: Floats) -> Floats:
        """How far out the truth lies, in ellipses: at most 1 is inside."""
        (a, b), (c, d) = np.moveaxis(self.spread_m, (-2, -1), (0, 1))
        ahead, starboard = np.moveaxis(truth_m - self.path_m, -1, 0)
        return np.hypot(d * ahead - b * starboard, a * starboard - c * ahead) / np.abs(a * d - b * c)

    def ellipses(self) -> tuple[Floats, Floats, Floats]:
        """The major and minor half-axes in metres, and the major one's angle off the bow in radians."""
        (a, b), (c, d) = np.moveaxis(self.spread_m.astype(np.float64), (-2, -1), (0, 1))
        along, across, joint = a * a + b * b, c * c + d * d, a * c + b * d
        major_m = np.sqrt((along + across) / 2 + np.hypot((along - across) / 2, joint))
        minor_m = np.minimum(np.abs(a * d - b * c) / major_m, major_m)
        return major_m, minor_m, np.arctan2(2 * joint, along - across) / 2


def default_spread_m(history: History) -> Floats:
    """Ellipses for a forecaster that has no opinion of its own."""
    growth_m_s = history.speed_m_s[:, None] * _SHARE_OF_RUN + _DRIFT_M_S
    growth_m_s[history.state == STOPPED] = _STOPPED_DRIFT_M_S
    growth_m_s[history.state == SPEED_UNKNOWN] = _UNKNOWN_SPEED_M_S
    half_axes_m = _FLOOR_M + growth_m_s[:, None] * history.timing.leads_s[:, None]
    return half_axes_m[..., None] * np.eye(2)


def to_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per case and step, in degrees, knots and UTC."""
    leads_s = history.timing.leads_s
    lat, lon = history.frames.locate(forecast.path_m)
    from_start_m = np.pad(forecast.path_m, ((0, 0), (1, 0), (0, 0)))
    velocity_m_s = np.gradient(from_start_m, history.timing.step_s, axis=1)[:, 1:]
    major_m, minor_m, angle = forecast.ellipses()

    # North at the forecast position is not north at the ship, least of all near a pole.
    compass = compass_axes(lat, lon)

    def bearing_deg(direction: Floats) -> Floats:
        return angle_deg(np.einsum("csij,csj->csi", compass, direction @ history.frames.axes))

    speed_m_s = length(velocity_m_s)
    course_deg = np.where(speed_m_s > 0, bearing_deg(velocity_m_s), history.frames.course_deg[:, None])
    return pl.DataFrame(
        {
            "mmsi": np.repeat(history.mmsi, len(leads_s)),
            "issued": time_column(np.repeat(history.issued_s, len(leads_s))),
            "time": time_column((history.issued_s[:, None] + leads_s).ravel()),
            "lat": lat.ravel(),
            "lon": lon.ravel(),
            "sog": speed_m_s.ravel() / KNOT_M_S,
            "cog": course_deg.ravel(),
            "major_m": major_m.ravel(),
            "minor_m": minor_m.ravel(),
            "bearing_deg": bearing_deg(np.stack([np.cos(angle), np.sin(angle)], axis=-1)).ravel() % 180,
        }
    )
