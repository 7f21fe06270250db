"""What the map in a page draws, as JSON values."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats
from wakecast.core.clock import say_duration, spell_moment
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import EARTH_RADIUS_M, angle_deg, unit_vector, wrap_180
from wakecast.core.schema import SHIP_TYPES, numbers
from wakecast.forecasters.prediction import Prediction
from wakecast.report.coastline import outline
from wakecast.tracks.resampling import lay_grid
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import build_history, build_truth

MAX_FORECASTS = 50_000

_UNITS_PER_DEGREE = 100_000
_MAX_POINTS_PER_LINE = 60
_ELLIPSES = 3
_MAX_WATER_LEGS, _LEGS_PER_CELL, _FINEST_CELL_DEG = 60_000, 2, 0.0005
# Longer legs between reports cut corners, and would paint land as water.
_MAX_LEG_S = 200.0


def map_data(prediction: Prediction, land: list[Floats] | None, with_truth: bool) -> dict[str, Any]:
    if len(prediction.cases) > MAX_FORECASTS:
        raise SettingError(
            f"a map holds up to {MAX_FORECASTS:,} forecasts: filter the reports, or write a table"
        )
    data = basemap_data(prediction.tracks, land)
    ships = _ships(prediction, data["middleLon"], with_truth)
    return data | {"model": prediction.model_name, "oneAtATime": with_truth, "ships": ships}


def basemap_data(tracks: Tracks, land: list[Floats] | None, every_report: bool = False) -> dict[str, Any]:
    """The coast and the water that ships used; with `every_report`, also where they lay or were heard."""
    lat, lon = numbers(tracks.reports, "lat"), numbers(tracks.reports, "lon")
    # Longitudes are kept within half a turn of the middle of the traffic, so that 180 degrees is no seam.
    middle = float(wrap_180(angle_deg(unit_vector(lon[:: 1 + len(lon) // 10_000]).mean(axis=0))))
    places = np.stack([middle + wrap_180(lon - middle), lat], axis=-1)
    low, high = places.min(axis=0), places.max(axis=0)
    margin = np.maximum(high - low, 1.0).max()
    low, high = np.maximum(low - margin, [middle - 180, -85]), np.minimum(high + margin, [middle + 180, 85])
    return {
        "unitsPerDegree": _UNITS_PER_DEGREE,
        "earthRadiusM": EARTH_RADIUS_M,
        "area": [low[::-1].tolist(), high[::-1].tolist()],
        "outlineIsLand": land is not None,
        "outline": [_pack(ring) for ring in outline(low, high, land)],
        "water": _pack(_used_water(tracks, places, every_report)),
        "traffic": np.quantile(places[:, ::-1], [0.001, 0.999], axis=0).tolist(),
        "middleLon": middle,
    }


def _pack(lon_lat: Floats) -> Any:
    """Lines [..., point, 2] as whole-number steps, which take a third of the space of degrees."""
    steps = np.diff(np.round(lon_lat * _UNITS_PER_DEGREE).astype(np.int64), axis=-2, prepend=0)
    return steps.reshape(*steps.shape[:-2], 2 * steps.shape[-2]).tolist()


def _used_water(tracks: Tracks, places: Floats, every_report: bool) -> Floats:
    """Pairs of points: legs that ships sailed, thinned so that a busy lane costs no more than a quiet one."""
    rows = np.flatnonzero(tracks.moving & ~tracks.stray)
    ends = np.unique(lay_grid(tracks, 60.0, rows).left)
    start, end = ends[:-1], ends[1:]
    joined = (tracks.track[start] == tracks.track[end]) & (
        tracks.time_s[end] - tracks.time_s[start] <= _MAX_LEG_S
    )
    joined &= np.abs(places[start, 0] - places[end, 0]) < 180
    legs = np.stack([places[start[joined]], places[end[joined]]], axis=1)
    if every_report:
        legs = np.concatenate([legs, np.repeat(places[~tracks.stray, None], 2, axis=1)])
    cell_deg = _FINEST_CELL_DEG
    while len(legs) > _MAX_WATER_LEGS:
        cells = pl.DataFrame(legs.mean(axis=1) // cell_deg, schema=["x", "y"], orient="row")
        legs = legs[
            cells.select(pl.int_range(pl.len()).over("x", "y") < _LEGS_PER_CELL).to_series().to_numpy()
        ]
        cell_deg *= 1.5
    return legs.reshape(-1, 2)


def _ships(prediction: Prediction, middle: float, with_truth: bool) -> list[dict[str, Any]]:
    tracks, rows, timing = prediction.tracks, prediction.cases.row, prediction.timing
    history = build_history(tracks, rows, timing)
    start = np.stack([middle + wrap_180(history.frames.lon - middle), history.frames.lat], axis=-1)[:, None]

    def line(lat: Floats, lon: Floats) -> Any:
        points = np.stack([start[..., 0] + wrap_180(lon - start[..., 0]), lat], axis=-1)
        every = 1 + (points.shape[1] - 1) // _MAX_POINTS_PER_LINE
        return _pack(np.concatenate([start, points[:, ::-every][:, ::-1]], axis=1))

    def column(name: str) -> Floats:
        return prediction.steps[name].to_numpy().reshape(len(rows), len(timing.leads_s))

    # The history runs on in a straight line before the track began; the map shows only what was seen.
    seen = np.minimum(
        np.arange(len(timing.lags_s)), (history.tracked_s // timing.step_s).astype(int)[:, None]
    )
    lines = {
        "past": line(*history.frames.locate(np.take_along_axis(history.past_m, seen[..., None], axis=1))),
        "forecast": line(column("lat"), column("lon")),
        "straight": line(*history.frames.locate(history.dead_reckoning_m(timing.leads_s))),
    }
    if with_truth:
        lines["truth"] = line(*history.frames.locate(build_truth(tracks, rows, history)))
    steps = np.unique(np.ceil(np.arange(1, _ELLIPSES + 1) / _ELLIPSES * len(timing.leads_s)).astype(int) - 1)
    lon = start[..., 0] + wrap_180(column("lon") - start[..., 0])
    sizes = [column(name).round() for name in ("major_m", "minor_m", "bearing_deg")]
    ellipses = np.stack([column("lat").round(5), lon.round(5), *sizes], axis=-1)[:, steps].tolist()

    ships = []
    for case, last in enumerate(prediction.ships.iter_rows(named=True)):
        still = history.speed_m_s[case] == 0
        motion = (
            "stopped"
            if last["stopped"]
            else "speed unknown"
            if still
            else f"{last['sog']:.1f} kn, {last['cog']:03.0f}°"
        )
        kind = [SHIP_TYPES[history.ship_type[case]]] if history.ship_type[case] else []
        ships.append(
            {
                "label": " · ".join(filter(None, [last.get("name"), str(last["mmsi"])])),
                "detail": ", ".join([*kind, motion]),
                "issued": spell_moment(history.issued_s[case]),
                "at": start[case, 0, ::-1].round(5).tolist(),
                "course": None if still else round(history.frames.course_deg[case]),
                "lines": {} if still else {name: packed[case] for name, packed in lines.items()},
                "ellipses": [
                    [say_duration(timing.leads_s[s]), *e] for s, e in zip(steps, ellipses[case], strict=True)
                ],
            }
        )
    return ships
