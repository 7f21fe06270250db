"""Puts made-up anomalies into real tracks."""

from typing import NamedTuple

import numpy as np
import polars as pl

import wakecast
from wakecast.core.geodesy import KNOT_M_S, Frames, angle_deg, sail_rhumb_line, unit_vector
from wakecast.core.schema import numbers
from wakecast.memory.recall import unused_m
from wakecast.tracks.windows import rows_before

KINDS = ("departure", "stop", "jump", "silence")
DEPARTURE_M = 1500.0
JUMP_M = 2000.0
STOPPING_S = 180.0
LASTING_S = 1800.0
_LEAST_KN = 4.0
_BEFORE_S = 1200.0
_ON_ROUTE_M = 150.0
_MAX_UNFIT_SHARE = 0.1


class Injected(NamedTuple):
    mmsi: int
    kind: str
    start_s: float


def inject(reports: pl.DataFrame, model: wakecast.Model, seed: int) -> tuple[pl.DataFrame, list[Injected]]:
    """Alters half of the ships that are ever well under way on a route in the model's memory, once each."""
    tracks = wakecast.clean(reports)
    random = np.random.default_rng(seed)
    unchanged = np.ones(len(tracks), bool)
    altered = []
    injected = []
    for number, row in enumerate(_start_rows(tracks, model, random)[::2]):
        kind = KINDS[(number + seed) % len(KINDS)]
        since_s = tracks.time_s - tracks.time_s[row]
        later = (tracks.mmsi == tracks.mmsi[row]) & (since_s >= 0)
        during = later & (tracks.track == tracks.track[row]) & (since_s <= LASTING_S)
        unchanged &= ~later
        side_deg = random.choice([-90, 90])
        altered.append(_altered(tracks.reports.filter(during), since_s[during], kind, side_deg))
        injected.append(Injected(int(tracks.mmsi[row]), kind, tracks.time_s[row]))
    return pl.concat([tracks.reports.filter(unchanged), *altered]).select(reports.columns), injected


def _start_rows(tracks: wakecast.Tracks, model: wakecast.Model, random: np.random.Generator) -> np.ndarray:
    """For each ship that has one, a report in a long stretch of steady sailing in used water. Shuffled."""
    reports = tracks.reports
    rows = np.arange(len(tracks))
    frames = Frames.at(numbers(reports, "lat"), numbers(reports, "lon"), np.zeros(len(rows)))
    is_fast = numbers(reports, "sog") >= _LEAST_KN
    is_fit = is_fast.copy()
    is_fit[is_fast] = (
        unused_m([model.memory], frames[is_fast], tracks.time_s[is_fast], 2 * _ON_ROUTE_M) <= _ON_ROUTE_M
    )

    # Each row is taken as the end of a stretch.
    first = rows_before(tracks, rows, _BEFORE_S + LASTING_S)
    start = rows_before(tracks, rows, LASTING_S)
    unfit_so_far = np.cumsum(~is_fit)
    is_long = tracks.time_s - tracks.time_s[first] >= _BEFORE_S + LASTING_S
    is_steady = unfit_so_far - unfit_so_far[first] <= _MAX_UNFIT_SHARE * (rows - first)
    starts = random.permutation(start[is_long & is_steady & is_fit[start]])
    _, first_of_each_ship = np.unique(tracks.mmsi[starts], return_index=True)
    return random.permutation(starts[first_of_each_ship])


def _altered(track: pl.DataFrame, since_s: np.ndarray, kind: str, side_deg: float) -> pl.DataFrame:
    lat, lon, sog, cog = (numbers(track, name) for name in ("lat", "lon", "sog", "cog"))
    aside = unit_vector(cog[0] + side_deg)
    new_cog = cog
    if kind == "silence":
        return track.head(1)
    if kind == "jump":
        lat, lon = sail_rhumb_line(lat, lon, *np.outer(aside, np.where(since_s > 0, JUMP_M, 0)))
    elif kind == "departure":
        # Sideways at half its speed, which is a turn of about 27 degrees.
        aside_m = np.minimum(sog[0] / 2 * KNOT_M_S * since_s, DEPARTURE_M)
        lat, lon = sail_rhumb_line(lat, lon, *np.outer(aside, aside_m))
        aside_kn = np.where(aside_m < DEPARTURE_M, sog[0] / 2, 0)
        velocity = unit_vector(np.nan_to_num(cog)) * sog[:, None] + np.outer(aside_kn, aside)
        sog = np.hypot(*velocity.T)
        new_cog = angle_deg(velocity)
    elif kind == "stop":
        slowing_s = np.minimum(since_s, STOPPING_S)
        sailed_s = slowing_s - slowing_s**2 / (2 * STOPPING_S)
        lat = np.interp(sailed_s, since_s, lat)
        lon = np.interp(sailed_s, since_s, lon)
        new_cog = np.full(len(cog), cog[0])
        sog = sog[0] * (1 - slowing_s / STOPPING_S)
    changed = track.with_columns(lat=lat, lon=lon, sog=sog, cog=new_cog)
    return changed.with_columns((pl.col("^heading$") + new_cog - cog).fill_nan(None) % 360)
