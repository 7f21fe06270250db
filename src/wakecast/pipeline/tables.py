"""Forecasts as tables in degrees, knots and UTC. Each row names its `case`."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.forecast import Branches, Forecast, Support
from wakecast.core.geodesy import KNOT_M_S, Frames, angle_deg, compass_axes, wrap_360
from wakecast.core.history import STOPPED, History
from wakecast.core.schema import COLUMNS, time_column


class _Steps(NamedTuple):
    """[case, step]"""

    lat: Floats
    lon: Floats
    sog: Floats
    cog: Floats
    bow_deg: Floats  # the bearing there of the frame's first axis


def step_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per case and step."""
    major_m, minor_m, angle = forecast.ellipses()
    steps = _steps(history, forecast.path_m)
    bearing_deg = axis_bearing_deg(steps.bow_deg, angle)
    table = _path_table(np.arange(len(history)), history, steps)
    return table.with_columns(
        major_m=major_m.ravel(), minor_m=minor_m.ravel(), bearing_deg=bearing_deg.ravel()
    )


def axis_bearing_deg(bow_deg: Floats, off_bow_rad: Floats) -> Floats:
    """An axis points both ways, so its bearing is below 180 degrees."""
    return wrap_360(2 * (bow_deg + np.degrees(off_bow_rad))) / 2


def branch_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per step of each other `route`, numbered from 1, with its `probability`."""
    step_count = forecast.path_m.shape[1]
    branches = forecast.branches or Branches(np.zeros((0, 0)), np.zeros((0, 0, step_count, 2)))
    case, branch = np.nonzero(branches.probability)
    owners = history[case]
    table = _path_table(case, owners, _steps(owners, branches.path_m[case, branch]))
    return table.with_columns(
        route=np.repeat(branch + 1, step_count).astype(np.int8),
        probability=np.repeat(branches.probability[case, branch], step_count).astype(np.float64),
    )


def route_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """For each case, its steps as `route` 0 and then its other routes."""
    steps = step_table(history, forecast)
    branches = branch_table(history, forecast)
    others = branches.gather_every(len(history.timing.leads_s))
    taken = np.bincount(others["case"], others["probability"], minlength=len(history))
    first = steps.with_columns(route=pl.lit(0, pl.Int8), probability=1.0 - taken[steps["case"]])
    return pl.concat([first, branches], how="diagonal_relaxed").sort("case", maintain_order=True)


def support_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per passage that a case is based on."""
    support = forecast.support or _no_support()
    case, passage = np.nonzero(support.weight)
    lat, lon = history.frames[case].locate(support.path_m[case, passage])
    table = pl.DataFrame(
        {
            "case": case,
            "issued": time_column(history.issued_s[case]),
            "weight": support.weight[case, passage].astype(np.float64),
            "passed": time_column((history.issued_s[case] - support.age_s[case, passage]).round()),
            "same_ship": support.mmsi[case, passage] == history.mmsi[case],
            "backwards": support.backwards[case, passage],
            "lat": lat,
            "lon": lon,
        }
    )
    return table.cast({"lat": pl.List(pl.Float64), "lon": pl.List(pl.Float64)})


def leaving_table(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per case. Only a stopped ship whose leaving is forecast has values."""
    unknown = np.full(len(history), np.nan)
    probability = unknown if forecast.leave_probability is None else forecast.leave_probability
    leave_s = unknown if forecast.leave_s is None else forecast.leave_s
    has_values = pl.Series((history.state == STOPPED) & np.isfinite(probability) & np.isfinite(leave_s))
    leave_time = time_column((history.issued_s + np.where(has_values, leave_s, 0)).round())
    return pl.select(
        leave_probability=pl.when(has_values).then(pl.Series(probability, dtype=pl.Float64)),
        leave_time=pl.when(has_values).then(leave_time),
    )


def arrival_times(history: History, forecast: Forecast) -> pl.DataFrame:
    """One row per case of a forecast with a destination. A ship that is there has no values."""
    assert forecast.arrival_s is not None
    is_bound = pl.Series(np.isfinite(forecast.arrival_s[:, 0]))
    earliest, likely, latest = (
        pl.when(is_bound).then(time_column((history.issued_s + lead_s).round()))
        for lead_s in np.nan_to_num(forecast.arrival_s).T
    )
    return pl.select(arrival_time=likely, arrival_earliest=earliest, arrival_latest=latest)


def _no_support() -> Support:
    empty = np.zeros((0, 0))
    return Support(
        weight=empty,
        path_m=np.zeros((0, 0, 1, 2)),
        mmsi=empty.astype(int),
        age_s=empty,
        backwards=empty.astype(bool),
    )


def _path_table(case: Ints, history: History, steps: _Steps) -> pl.DataFrame:
    leads_s = history.timing.leads_s
    return pl.DataFrame(
        {
            "case": np.repeat(case, len(leads_s)),
            "issued": time_column(np.repeat(history.issued_s, len(leads_s))),
            "time": time_column((history.issued_s[:, None] + leads_s).ravel()),
            "lat": steps.lat.ravel(),
            "lon": steps.lon.ravel(),
            "sog": steps.sog.ravel(),
            "cog": steps.cog.ravel(),
        }
    )


def _steps(history: History, path_m: Floats) -> _Steps:
    frames = history.frames
    # Most ships lie still, and need no geometry.
    at_rest = [frames.lat, frames.lon, np.zeros(len(frames)), frames.course_deg, frames.course_deg]
    columns = np.repeat(np.stack(at_rest)[..., None], path_m.shape[1], axis=-1)
    moves = np.flatnonzero(path_m.any(axis=(1, 2)))
    columns[:, moves] = _steps_under_way(frames[moves], path_m[moves], history.timing.step_s)
    return _Steps(*columns)


def _steps_under_way(frames: Frames, path_m: Floats, step_s: float) -> _Steps:
    lat, lon = frames.locate(path_m)
    from_start_m = np.pad(path_m.astype(np.float64), ((0, 0), (1, 0), (0, 0)))
    velocity_m_s = np.gradient(from_start_m, step_s, axis=1)[:, 1:]
    speed_m_s = length(velocity_m_s)
    # North at the forecast position is not north at the ship, least of all near a pole.
    bow_deg = angle_deg(np.einsum("csij,cj->csi", compass_axes(lat, lon), frames.axes[:, 0]))
    cog = np.where(speed_m_s > 0, wrap_360(bow_deg + angle_deg(velocity_m_s)), frames.course_deg[:, None])
    return _Steps(lat, lon, speed_m_s / KNOT_M_S, cog, bow_deg)


def with_twins(last_reports: pl.DataFrame, cutoff_s: Floats) -> pl.DataFrame:
    """Add each case's `cutoff`, and `twin`, which numbers the ships that share an MMSI at one cut-off."""
    ships = last_reports.with_columns(cutoff=time_column(cutoff_s))
    if ships["mmsi"].n_unique() == len(ships):
        return ships.with_columns(twin=pl.lit(0, pl.Int8))
    return ships.with_columns(twin=pl.int_range(pl.len(), dtype=pl.Int8).over("cutoff", "mmsi"))


def with_blanks(reports: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Add an empty column for each of these names that the reports lack."""
    missing = [name for name in names if name not in reports]
    return reports.with_columns(pl.lit(None, COLUMNS[name]).alias(name) for name in missing)
