"""Puts made-up anomalies into real tracks."""

from typing import NamedTuple

import numpy as np
import polars as pl

import wakecast
from wakecast.alerts.alerts import ANOMALIES, DEPARTURE, JUMP, SILENCE, STOP
from wakecast.core.geodesy import KNOT_M_S, Frames, angle_deg, sail_rhumb_line, unit_vector
from wakecast.core.schema import numbers
from wakecast.memory.recall import unused_m
from wakecast.tracks.windows import rows_before

DEPARTURE_M = 1500.0
JUMP_M = 2000.0
STOPPING_S = 180.0
LASTING_S = 1800.0
_LEAST_KN = 4.0
_BEFORE_S = 1200.0
_ON_ROUTE_M = 150.0


class Injected(NamedTuple):
    mmsi: int
    kind: str
    start_s: float


def inject(reports: pl.DataFrame, model: wakecast.Model, seed: int) -> tuple[pl.DataFrame, list[Injected]]:
    """Alters half of the ships that are ever well under way on a route in the model's memory, once each."""
    tracks, random = wakecast.clean(reports), np.random.default_rng(seed)
    table, rows = tracks.reports, np.arange(len(tracks))
    frames = Frames.at(numbers(table, "lat"), numbers(table, "lon"), np.zeros(len(rows)))
    unfit = ~(numbers(table, "sog") >= _LEAST_KN)
    unfit[~unfit] = (
        unused_m([model.memory], frames[~unfit], tracks.time_s[~unfit], 2 * _ON_ROUTE_M) > _ON_ROUTE_M
    )
    first, start = rows_before(tracks, rows, _BEFORE_S + LASTING_S), rows_before(tracks, rows, LASTING_S)
    count = np.cumsum(unfit)
    steady = (tracks.time_s - tracks.time_s[first] >= _BEFORE_S + LASTING_S) & (
        count - count[first] <= 0.1 * (rows - first)
    )
    starts = random.permutation(start[steady & ~unfit[start]])
    starts = random.permutation(starts[np.unique(tracks.mmsi[starts], return_index=True)[1]])

    kept, altered, injected = np.ones(len(rows), bool), [], []
    for number, row in enumerate(starts[::2]):
        kind, since_s = ANOMALIES[(number + seed) % len(ANOMALIES)], tracks.time_s - tracks.time_s[row]
        after = (tracks.mmsi == tracks.mmsi[row]) & (since_s >= 0)
        own = after & (tracks.track == tracks.track[row]) & (since_s <= LASTING_S)
        kept &= ~after
        altered.append(_altered(table.filter(own), since_s[own], kind, random.choice([-90, 90])))
        injected.append(Injected(int(tracks.mmsi[row]), kind, tracks.time_s[row]))
    return pl.concat([table.filter(kept), *altered]).select(reports.columns), injected


def _altered(track: pl.DataFrame, since_s: np.ndarray, kind: str, side_deg: float) -> pl.DataFrame:
    lat, lon, sog, cog = (numbers(track, name) for name in ("lat", "lon", "sog", "cog"))
    aside, new_cog = unit_vector(cog[0] + side_deg), cog
    if kind == SILENCE:
        return track.head(1)
    if kind == JUMP:
        lat, lon = sail_rhumb_line(lat, lon, *np.outer(aside, JUMP_M * (since_s > 0)))
    elif kind == DEPARTURE:
        # Sideways at half its speed, which is a turn of about 27 degrees.
        aside_m = np.minimum(sog[0] / 2 * KNOT_M_S * since_s, DEPARTURE_M)
        lat, lon = sail_rhumb_line(lat, lon, *np.outer(aside, aside_m))
        velocity = unit_vector(np.nan_to_num(cog)) * sog[:, None] + np.outer(
            (aside_m < DEPARTURE_M) * sog[0] / 2, aside
        )
        sog, new_cog = np.hypot(*velocity.T), angle_deg(velocity)
    elif kind == STOP:
        slowing_s = np.minimum(since_s, STOPPING_S)
        sailed_s = slowing_s - slowing_s**2 / (2 * STOPPING_S)
        lat, lon, new_cog = (
            np.interp(sailed_s, since_s, part) for part in (lat, lon, np.full(len(cog), cog[0]))
        )
        sog = sog[0] * (1 - slowing_s / STOPPING_S)
    changed = track.with_columns(lat=lat, lon=lon, sog=sog, cog=new_cog)
    return changed.with_columns((pl.col("^heading$") + new_cog - cog).fill_nan(None) % 360)
