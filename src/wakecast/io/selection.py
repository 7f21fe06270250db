"""Filters reports by place, time and ship."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from wakecast.core.clock import Moment, moment_s, to_datetime
from wakecast.core.errors import SettingError

type Box = str | Sequence[float]
type Ships = int | str | Iterable[int | str]


def conditions(
    bbox: Box | None, start: Moment | None, end: Moment | None, mmsi: Ships | None
) -> list[pl.Expr]:
    """An expression for each filter that is given. A report must pass all of them."""
    found = [] if bbox is None else [_inside(bbox)]
    if start is not None:
        found.append(pl.col("time") >= to_datetime(moment_s(start, "start")))
    if end is not None:
        found.append(pl.col("time") < to_datetime(moment_s(end, "end")))
    if start is not None and end is not None and moment_s(start, "start") >= moment_s(end, "end"):
        raise SettingError(f"start {start} must come before end {end}")
    if mmsi is not None:
        found.append(pl.col("mmsi").cast(pl.String).str.strip_chars_start("0").is_in(_ids(mmsi)))
    return found


def parse_box(bbox: Box) -> tuple[float, float, float, float]:
    wrong = SettingError(
        f"bbox must be WEST,SOUTH,EAST,NORTH in degrees, such as -74.3,40.4,-73.7,40.9, not {bbox!r}"
    )
    try:
        west, south, east, north = map(float, _parts(bbox) if isinstance(bbox, str) else bbox)
    except TypeError, ValueError:
        raise wrong from None
    if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise wrong
    return west, south, east, north


def _inside(bbox: Box) -> pl.Expr:
    west, south, east, north = parse_box(bbox)
    lon = pl.col("lon")
    # As in GeoJSON, a box whose west is beyond its east spans 180 degrees.
    across = lon.is_between(west, east) if west <= east else (lon >= west) | (lon <= east)
    return across & pl.col("lat").is_between(south, north)


def _ids(mmsi: Ships) -> list[str]:
    listed = mmsi if isinstance(mmsi, Iterable) and not isinstance(mmsi, str) else [mmsi]
    parts = [part.strip() for text in listed for part in re.split(r"[,;]|(?<=\d)\s+(?=-?\d)", str(text))]
    return [part.lstrip("0") for part in parts if part]


def _parts(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)
