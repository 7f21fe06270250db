"""The table from `locate`, for the terminal and as a map to search by."""

import datetime as dt
from typing import Any

import numpy as np
import polars as pl
import shapely

from wakecast.core.clock import say_duration, spell_moment
from wakecast.core.errors import OutputError
from wakecast.core.geodesy import Frames
from wakecast.core.polygons import ellipses, to_degrees
from wakecast.core.schema import numbers
from wakecast.longrange.examples import LONGEST_LEAD_S
from wakecast.pipeline.model import Model
from wakecast.report.basemap import lon_near
from wakecast.report.events import MAX_EVENTS, Event, Events, Shape, Ship
from wakecast.report.geometry import GEOMETRY, has_shapes, shapes_of
from wakecast.report.tables import Table, format_ship, format_silence, with_hidden_count
from wakecast.tracks.rates import LONG_GAP_S
from wakecast.tracks.tracks import Tracks

_NEEDED = {"mmsi", "time", "lat", "lon", "major_m", "minor_m", "bearing_deg"}
_NEEDED |= {"heard", "unheard_s", "heard_lat", "heard_lon"}
_TRACK_SHOWN_S = 3 * 3600.0
_MAX_REGIONS = 150
_NEEDS_NO_SEARCH_M = 500.0
_IS_KNOWN = (pl.col("unheard_s") <= LONG_GAP_S) | (pl.col("major_m") < _NEEDS_NO_SEARCH_M)
_IS_LONG_GONE = pl.col("unheard_s") > LONGEST_LEAD_S
_M_PER_KM = 1000
_LABELS = {"place": "likeliest position", "dot": "not heard", "faintDot": "heard, or gone for over a day"}
_PAST_A_DAY = "After a day of silence, the position is that of the 24th hour, and only the region grows."


def location_list(located: pl.DataFrame, max_rows: int, zone: dt.tzinfo = dt.UTC) -> Table:
    ships = _silent_first(located)
    shown = ships.head(max_rows)
    has_area = "area_km2" in ships.columns
    rows = [
        [
            format_ship(ship["mmsi"], ship["name"]),
            format_silence(ship["unheard_s"]),
            f"{ship['lat']:.4f}",
            f"{ship['lon']:.4f}",
            _say_half_axes(ship),
            *([_say_number(ship["area_km2"])] if has_area else []),
            f"{ship['heard'].astimezone(zone):%m-%d %H:%M}",
        ]
        for ship in shown.iter_rows(named=True)
    ]
    advice = "For a map to search by, add -o FILE.html. For every row, add -o FILE.xlsx, .csv or .geojson."
    if (shown["unheard_s"] > LONGEST_LEAD_S).any():
        advice = f"{_PAST_A_DAY} {advice}"
    area = ["region, km²"] if has_area else []
    return Table(
        title=f"Where the ships probably are at {spell_moment(ships['time'][0].timestamp(), zone)}",
        header=["ship", "unheard for", "lat", "lon", "90% within, km", *area, "last heard"],
        rows=rows,
        note=with_hidden_count(advice, len(ships) - max_rows),
    )


def location_events(located: pl.DataFrame, tracks: Tracks, zone: dt.tzinfo = dt.UTC) -> Events:
    """`located` are rows of what `wakecast.locate` returns for these tracks."""
    if not set(located.columns) >= _NEEDED:
        raise OutputError("a map takes the table from locate with all of its columns")
    silent = int((located["unheard_s"] > LONG_GAP_S).sum())
    summary = f"Ships: {len(located):,}. Not heard for over {say_duration(LONG_GAP_S)}: {silent:,}."
    if len(located) > MAX_EVENTS:
        summary += f" This page holds the first {MAX_EVENTS:,}."
    if len(located):
        summary += " Pick one to see where to search."
    shown = _silent_first(located).head(MAX_EVENTS)
    regions = _ellipses(shown)
    if has_shapes(shown):
        regions = np.where(shown[GEOMETRY].is_null(), regions, shapes_of(shown))
    events = [_event(ship, region, zone) for ship, region in zip(shown.to_dicts(), regions, strict=True)]
    title = f"Ships at {spell_moment(events[0].time_s, zone)}" if events else "Ships"
    return Events(title, summary, events, tracks, labels=_LABELS)


def with_regions_to_search(located: pl.DataFrame, model: Model, tracks: Tracks) -> pl.DataFrame:
    """Regions are slow, so only the first ships that need a search get one. The rest have ellipses."""
    sought = _silent_first(located).filter(~_IS_LONG_GONE, ~_IS_KNOWN).head(_MAX_REGIONS)
    if sought.is_empty():
        return located
    regions = model.locate(tracks, at=sought["time"][0], mmsi=sought["mmsi"].to_list(), regions=True)
    keys = ["mmsi", "twin"]
    return located.join(regions.select(*keys, GEOMETRY, "area_km2"), keys, "left", maintain_order="left")


def _silent_first(located: pl.DataFrame) -> pl.DataFrame:
    """The ships that need a search, newest first. Then those whose place is known, and those long gone."""
    return located.sort(_IS_LONG_GONE, _IS_KNOWN, "unheard_s", maintain_order=True)


def _event(ship: dict[str, Any], region: shapely.Geometry, zone: dt.tzinfo) -> Event:
    unheard_s = ship["unheard_s"]
    heard_s = ship["heard"].timestamp()
    is_heard = unheard_s <= LONG_GAP_S
    size = f"{_say_number(ship['area_km2'])} km²" if ship.get("area_km2") else f"{_say_half_axes(ship)} km"
    text = (
        f"Probably at {ship['lat']:.4f}, {ship['lon']:.4f}; 90% within {size}. "
        f"Last heard at {ship['heard_lat']:.4f}, {ship['heard_lon']:.4f}."
    )
    if unheard_s > LONGEST_LEAD_S:
        text += f" {_PAST_A_DAY}"
    heard_lon = float(lon_near(np.array(ship["heard_lon"]), ship["lon"]))
    since = shapely.LineString([(heard_lon, ship["heard_lat"]), (ship["lon"], ship["lat"])])
    silence = format_silence(unheard_s)
    return Event(
        title=f"Heard {silence} ago" if is_heard else f"Not heard for {silence}",
        text=text,
        time_s=ship["time"].timestamp(),
        lat=ship["lat"],
        lon=ship["lon"],
        ships=[Ship(ship["mmsi"], ship.get("name"))],
        start_s=heard_s - _TRACK_SHOWN_S,
        end_s=ship["time"].timestamp(),
        shapes=[Shape("region", region, "90% region"), Shape("forecast", since, "from the last report")],
        when=f"last heard {spell_moment(heard_s, zone)}",
        is_faint=is_heard or unheard_s > LONGEST_LEAD_S,
    )


def _ellipses(located: pl.DataFrame) -> Any:
    frames = Frames.at(*(numbers(located, name) for name in ("lat", "lon", "bearing_deg")))
    spread_m = located.select("major_m", "minor_m").to_numpy()[..., None] * np.eye(2)
    return to_degrees(ellipses(np.zeros((len(located), 2)), spread_m), frames)


def _say_half_axes(ship: dict[str, Any]) -> str:
    return " x ".join(_say_number(ship[axis] / _M_PER_KM) for axis in ("major_m", "minor_m"))


def _say_number(value: float) -> str:
    """With at least two digits."""
    return f"{value:,.0f}" if round(value, 1) >= 10 else f"{value:#.2g}"
