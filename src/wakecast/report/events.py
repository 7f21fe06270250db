"""A page of events, such as alerts or close passes: a list beside a map that shows the chosen one."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
import shapely

from wakecast.core.arrays import Floats, Ints, run_bounds
from wakecast.core.clock import spell_moment, to_datetime
from wakecast.core.schema import numbers, ship_numbers
from wakecast.pipeline.regions.land import Land
from wakecast.report.basemap import basemap_data, lon_near, pack_lines, sailed_legs
from wakecast.report.ship_shapes import DEGREE_DECIMALS
from wakecast.report.tables import format_ship
from wakecast.tracks.tracks import Tracks

# Each event takes some kilobytes of the page.
MAX_EVENTS = 1000

_MAX_REPORTS_PER_SHIP = 200


class Shape(NamedTuple):
    """Polygons or lines, in degrees of longitude and latitude."""

    kind: Literal["region", "forecast", "hull"]  # sets its style
    geometry: shapely.Geometry
    label: str  # for the legend; shapes with the same label share an entry
    ship: int = 0  # a hull has the colour of this one of the event's ships


class Ship(NamedTuple):
    mmsi: int | str
    name: str | None = None


@dataclass(frozen=True)
class Event:
    title: str
    text: str
    time_s: float
    lat: float
    lon: float
    ships: Sequence[Ship]  # one or two
    # Their tracks are drawn from this time to that.
    start_s: float
    end_s: float
    shapes: Sequence[Shape] = ()
    when: str = ""  # is listed in place of its time
    is_faint: bool = False  # on the map of all events


@dataclass(frozen=True)
class Events:
    """What one page shows. The events are listed in the order given."""

    title: str
    summary: str
    events: Sequence[Event]  # at most `MAX_EVENTS`
    tracks: Tracks
    # For the legend: what an event's `place`, a `dot` and a `faintDot` stand for, where that is not plain.
    labels: dict[str, str] = field(default_factory=dict)


def events_data(listed: Events, land: Land | None, zone: dt.tzinfo) -> dict[str, Any]:
    """As JSON values for the page's script."""
    basemap = basemap_data(listed.tracks, land, sailed_legs(listed.tracks))
    drawing = _Drawing(listed.tracks, basemap["middleLon"], zone)
    events = [drawing.event(event) for event in listed.events]
    return {"basemap": basemap, "events": events, "labels": listed.labels}


class _Drawing:
    def __init__(self, tracks: Tracks, middle_lon: float, zone: dt.tzinfo) -> None:
        self._tracks = tracks
        self._middle_lon = middle_lon
        self._zone = zone
        # A ship's tracks follow each other.
        bounds = run_bounds(tracks.mmsi)
        self._rows_of = dict(
            zip(
                tracks.mmsi[bounds[:-1]].tolist(),
                map(slice, bounds[:-1], bounds[1:], strict=True),
                strict=True,
            )
        )

    def event(self, event: Event) -> dict[str, Any]:
        lon = float(lon_near(np.array(event.lon), self._middle_lon))
        return {
            "title": event.title,
            "text": event.text,
            "time": event.when or spell_moment(event.time_s, self._zone),
            "isFaint": event.is_faint,
            "position": {"lat": round(event.lat, DEGREE_DECIMALS), "lon": round(lon, DEGREE_DECIMALS)},
            "ships": [self._ship(ship, event, lon) for ship in event.ships],
            "shapes": [_shape(shape, lon) for shape in event.shapes],
        }

    def _ship(self, ship: Ship, event: Event, event_lon: float) -> dict[str, Any]:
        """Its reports as one line, with a note on each, and the points at which the line is broken."""
        tracks = self._tracks
        rows = self._rows_around(ship, event)
        reports = tracks.reports[rows]
        points = reports.select("lon", "lat").to_numpy()
        return {
            "label": format_ship(*ship),
            "names": [str(name) for name in ship if name],
            "line": _packed(points, event_lon),
            "clocks": [
                f"{to_datetime(time_s).astimezone(self._zone):%H:%M:%S}" for time_s in tracks.time_s[rows]
            ],
            "knots": pl.Series(numbers(reports, "sog"), dtype=pl.Float64).round(1).fill_nan(None).to_list(),
            "breaks": run_bounds(tracks.track[rows])[1:-1].tolist(),
            "reportsBefore": int(np.count_nonzero(tracks.time_s[rows] <= event.time_s)),
        }

    def _rows_around(self, ship: Ship, event: Event) -> Ints:
        """In order of time, with strays, as a jump is one. Thinning keeps those beside the event."""
        [number] = ship_numbers(pl.Series([ship.mmsi])).tolist()
        own = self._rows_of.get(number, slice(0, 0))
        rows = own.start + np.argsort(self._tracks.time_s[own], kind="stable")
        time_s = self._tracks.time_s[rows]
        start, middle, stop = np.searchsorted(
            time_s, [event.start_s, event.time_s, event.end_s], side="right"
        )
        # A ship that reports rarely still gets the leg that led to the event.
        start = max(min(start, middle - 2), 0)
        before = np.linspace(start, middle - 1, min(middle - start, _MAX_REPORTS_PER_SHIP // 2))
        after = np.linspace(middle, stop - 1, min(stop - middle, _MAX_REPORTS_PER_SHIP // 2))
        return rows[np.concatenate([before, after]).round().astype(np.intp)]


def _shape(shape: Shape, event_lon: float) -> dict[str, Any]:
    parts = shapely.get_parts(shape.geometry)
    is_area = bool(shapely.get_dimensions(shape.geometry) == 2)
    lines = shapely.get_rings(parts) if is_area else parts
    return {
        "kind": shape.kind,
        "label": shape.label,
        "ship": shape.ship,
        "isArea": is_area,
        "lines": [_packed(shapely.get_coordinates(line), event_lon) for line in lines],
    }


def _packed(lon_lat: Floats, near_lon: float) -> list[int]:
    lon, lat = lon_lat.T
    packed: list[int] = pack_lines(np.stack([lon_near(lon, near_lon), lat], axis=-1))
    return packed
