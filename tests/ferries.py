"""Made-up ferries that keep a timetable, beside a ship that never leaves."""

import numpy as np
import polars as pl
from traffic import KNOT, reports

SPEED_M_MIN = 250.0
# From the home berth, a ferry sails north for four minutes, and then east for six.
NORTH_MIN, EAST_MIN, TURNAROUND_MIN = 4, 6, 8
SAILINGS_H = (6, 7, 9, 12, 13, 17, 20)
DAY_MIN = 1440


def ferry(days, *, mmsi=1, late_min=0, **options):
    """A report a minute. The ferry casts off from the origin `late_min` after each of `SAILINGS_H`."""
    minutes = np.arange(days * DAY_MIN)
    crossing_min = NORTH_MIN + EAST_MIN
    sailed_min = np.zeros(len(minutes))
    for hour in SAILINGS_H:
        since_min = minutes % DAY_MIN - 60 * hour - late_min
        back_min = since_min - crossing_min - TURNAROUND_MIN
        sailed_min += np.clip(since_min, 0, crossing_min) - np.clip(back_min, 0, crossing_min)
    north_m = SPEED_M_MIN * np.minimum(sailed_min, NORTH_MIN)
    east_m = SPEED_M_MIN * np.maximum(sailed_min - NORTH_MIN, 0)
    step_north_m = np.diff(north_m, prepend=0)
    step_east_m = np.diff(east_m, prepend=0)
    sog = np.hypot(step_north_m, step_east_m) / 60 / KNOT
    cog = np.degrees(np.arctan2(step_east_m, step_north_m)) % 360
    return reports(minutes * 60, north_m, east_m, mmsi=mmsi, sog=sog, cog=cog, vessel_type=60, **options)


def moored(days, *, mmsi=99, north_m=-3000.0, **options):
    minutes = np.arange(0, days * DAY_MIN, 3)
    return reports(minutes * 60, north_m, mmsi=mmsi, sog=0.0, cog=0.0, vessel_type=70, **options)


def harbour(days):
    """Three ferries, each on its own line, and the moored ship."""
    ferries = [ferry(days, mmsi=1 + line, late_min=20 * line, origin=(50.0, 4.0 + line)) for line in range(3)]
    return pl.concat([*ferries, moored(days)])
