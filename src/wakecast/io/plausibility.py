"""Checks a table's units and axes against itself, before any value is taken for a code."""

from __future__ import annotations

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.geodesy import KNOT_M_S, angle_deg, distance_m, wrap_180
from wakecast.core.schema import numbers, ship_numbers, unix_seconds

# Each column's highest value or code, and the scales that are met with.
_RANGES = {
    "lat": (91, "position=1/600000 (raw AIS) or position=1e-6"),
    "lon": (181, "position=1/600000 (raw AIS) or position=1e-6"),
    "sog": (102.4, "sog=0.1 (tenths of a knot) or sog=1/514.4 (mm/s)"),
    "cog": (511, "cog=0.1 or cog=0.01"),
    "heading": (511, "heading=0.1 or heading=0.01"),
}
_RAW_CODE = 1023  # no speed, which some decoders leave unscaled
_SPEED_UNITS = {
    "tenths of a knot": 0.1,
    "hundredths of a knot": 0.01,
    "m/s": 1 / KNOT_M_S,
    "km/h": 1 / 1.852,
    "mm/s": 0.001 / KNOT_M_S,
}
_SWAPPED = "latitude and longitude seem to be swapped; say which is which, as in --columns lat=NAME,lon=NAME"
_SAMPLE_ROWS = 50_000
_MIN_LEGS = 20
_TOLERANCE = 0.1


def check_ranges(table: pl.DataFrame, names: tuple[str, ...]) -> None:
    """Refuse a column in which most values, zeros apart, are out of range."""
    for name in names:
        values = numbers(table, name)
        limit, scales = _RANGES[name]
        beyond = values[np.abs(values) > limit + 1e-3]
        if len(beyond) <= np.count_nonzero(np.nan_to_num(values)) / 2 or (beyond == _RAW_CODE).all():
            continue
        if (
            name == "lat"
            and np.nanmedian(np.abs(values)) <= 180
            and np.nanmedian(np.abs(numbers(table, "lon"))) <= 90
        ):
            raise InputError(f"lat holds values such as {beyond[0]:g}: {_SWAPPED}")
        kind = "scaled coordinates, not degrees" if name in ("lat", "lon") else "scaled values"
        raise InputError(f"{name} holds {kind}, such as {beyond[0]:.10g}: give --scale, as in {scales}")


class Legs:
    """Pairs of successive reports of moving ships, to compare what they say with what they did."""

    def __init__(self, table: pl.DataFrame) -> None:
        table = (
            table.head(_SAMPLE_ROWS)
            .select("^(mmsi|time|lat|lon|sog|cog)$")
            .drop_nulls(["mmsi", "time", "lat", "lon"])
            .sort("mmsi", "time")
        )
        lat, lon, span_s = numbers(table, "lat"), numbers(table, "lon"), np.diff(unix_seconds(table["time"]))
        with np.errstate(invalid="ignore"):
            run_m = distance_m(lat[:-1], lon[:-1], lat[1:], lon[1:])
        moving = (run_m > 50) & (run_m > span_s) & (run_m < 30 * span_s) & (span_s >= 10) & (span_s <= 600)
        self.rows = rows = np.flatnonzero(moving & (np.diff(ship_numbers(table["mmsi"])) == 0))
        self.table, self.speed_kn = table, run_m[rows] / span_s[rows] / KNOT_M_S

    def speed_unit(self) -> tuple[str, float] | None:
        """The unit of the reported speeds and its factor to knots, if most legs agree that it is another."""
        sog = numbers(self.table, "sog")[self.rows]
        needed = self.speed_kn[sog > 0] / sog[sog > 0]
        for unit, factor in _SPEED_UNITS.items() if len(needed) >= _MIN_LEGS else ():
            if np.mean(np.abs(needed / factor - 1) < _TOLERANCE) > 0.5:
                return unit, factor
        return None

    def check_axes(self) -> None:
        """Refuse positions that fit the reported courses only with latitude and longitude exchanged."""
        cog = numbers(self.table, "cog")[self.rows]
        agreement = []
        for north, east in (("lat", "lon"), ("lon", "lat")):
            lat, lon = numbers(self.table, north), numbers(self.table, east)
            step = [
                np.diff(lat)[self.rows],
                wrap_180(np.diff(lon))[self.rows] * np.cos(np.radians(lat[self.rows])),
            ]
            agreement.append(int(np.sum(np.abs(wrap_180(angle_deg(np.stack(step, -1)) - cog)) < 15)))
        if agreement[1] >= max(_MIN_LEGS, 0.6 * len(cog), 3 * agreement[0]):
            raise InputError(f"the positions contradict the courses: {_SWAPPED}")
