"""Forecasts as tables in degrees, knots and UTC. Each row names its `case`."""

from __future__ import annotations

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.forecast import Branches, Forecast, Support
from wakecast.core.geodesy import KNOT_M_S, Frames, angle_deg, compass_axes, wrap_360
from wakecast.core.history import History
from wakecast.core.schema import time_column


def step_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per case and step."""
    major_m, minor_m, angle = forecast.ellipses()
    path, bearing_deg = _path_table(np.arange(len(history)), history, forecast.path_m, angle)
    return path.with_columns(
        major_m=major_m.ravel(), minor_m=minor_m.ravel(), bearing_deg=wrap_360(2 * bearing_deg.ravel()) / 2
    )


def branch_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per step of each other `route`, numbered from 1, with its `probability`."""
    steps = forecast.path_m.shape[1]
    branches = forecast.branches or Branches(np.zeros((0, 0)), np.zeros((0, 0, steps, 2)))
    case, branch = found = np.nonzero(branches.probability)
    paths, _ = _path_table(case, history[case], branches.path_m[found], np.zeros((len(case), steps)))
    return paths.with_columns(
        route=np.repeat(branch + 1, steps).astype(np.int8),
        probability=np.repeat(branches.probability[found], steps).astype(np.float64),
    )


def support_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per passage that a case leaned on."""
    none = np.zeros((0, 0))
    support = forecast.support or Support(none, np.zeros((0, 0, 1, 2)), none.astype(int), none, none > 0)
    case, _ = found = np.nonzero(support.weight)
    lat, lon = history.frames[case].locate(support.path_m[found])
    table = {
        "case": case,
        "issued": time_column(history.issued_s[case]),
        "weight": support.weight[found].astype(np.float64),
        "passed": time_column((history.issued_s[case] - support.age_s[found]).round()),
        "same_ship": support.mmsi[found] == history.mmsi[case],
        "backwards": support.backwards[found],
    }
    return pl.DataFrame(table | {"lat": lat, "lon": lon}).cast(
        {name: pl.List(pl.Float64) for name in ("lat", "lon")}
    )


def _path_table(case: Ints, history: History, path_m: Floats, angle: Floats) -> tuple[pl.DataFrame, Floats]:
    """The steps of paths, and the bearings of the given angles off the bow at each."""
    leads_s = history.timing.leads_s
    frames, columns = history.frames, np.empty((5, *angle.shape))
    # Most ships lie still, and need no geometry.
    columns[:4] = np.stack([frames.lat, frames.lon, np.zeros(len(case)), frames.course_deg])[..., None]
    columns[4] = frames.course_deg[:, None] + np.degrees(angle)
    moves = np.flatnonzero(path_m.any(axis=(1, 2)))
    columns[:, moves] = _sailed(frames[moves], path_m[moves], angle[moves], history.timing.step_s)
    table = {
        "case": np.repeat(case, len(leads_s)),
        "issued": time_column(np.repeat(history.issued_s, len(leads_s))),
        "time": time_column((history.issued_s[:, None] + leads_s).ravel()),
    }
    table |= {name: columns[place].ravel() for place, name in enumerate(("lat", "lon", "sog", "cog"))}
    return pl.DataFrame(table), columns[4]


def _sailed(frames: Frames, path_m: Floats, angle: Floats, step_s: float) -> tuple[Floats, ...]:
    lat, lon = frames.locate(path_m)
    from_start_m = np.pad(path_m.astype(np.float64), ((0, 0), (1, 0), (0, 0)))
    velocity_m_s = np.gradient(from_start_m, step_s, axis=1)[:, 1:]
    # North at the forecast position is not north at the ship, least of all near a pole.
    bow_deg = angle_deg(np.einsum("csij,cj->csi", compass_axes(lat, lon), frames.axes[:, 0]))
    speed_m_s = length(velocity_m_s)
    course_deg = np.where(
        speed_m_s > 0, wrap_360(bow_deg + angle_deg(velocity_m_s)), frames.course_deg[:, None]
    )
    return lat, lon, speed_m_s / KNOT_M_S, course_deg, bow_deg + np.degrees(angle)
