"""The shapes of the HTTP API, for its OpenAPI description."""

import datetime as dt
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import AfterValidator, BaseModel, Field

from wakecast.live.sources.replay import MAX_SPEED

MAX_ARRIVALS = 100_000

Bbox = Annotated[str | None, Query(description="WEST,SOUTH,EAST,NORTH in degrees")]
Regions = Annotated[str | None, Query(description="Also give each ship's regions at these leads: 10m,30m")]


def _in_utc(time: dt.datetime) -> dt.datetime:
    """A time with no zone is in UTC, as everywhere in wakecast."""
    return time if time.tzinfo else time.replace(tzinfo=dt.UTC)


Time = Annotated[dt.datetime, AfterValidator(_in_utc)]
At = Annotated[Time | None, Query(description="An earlier moment of a live watch, in place of now")]

Who = Literal["a", "b", "both", "neither"]

_HALF_AXES = "With minor_m, the half-axes of the ellipse that holds the ship 9 times in 10"


class Step(BaseModel):
    time: dt.datetime
    lat: float
    lon: float
    sog: float
    cog: float
    major_m: float = Field(description=_HALF_AXES)
    minor_m: float
    bearing_deg: float = Field(description="Of the major axis, from north")


class Point(BaseModel):
    time: dt.datetime
    lat: float
    lon: float


class Route(BaseModel):
    probability: float
    path: list[Point]


class Geometry(BaseModel):
    """As in GeoJSON."""

    type: Literal["Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon"]
    coordinates: list[Any] = Field(description="Pairs of longitude and latitude, nested as the type says")


class Region(BaseModel):
    """The smallest area that holds the ship 9 times in 10."""

    time: dt.datetime
    area_km2: float
    geometry: Geometry = Field(description="A Polygon or MultiPolygon")


class Vessel(BaseModel):
    """A ship's last report, and what is forecast from it."""

    mmsi: int | str
    name: str | None
    time: dt.datetime
    lat: float
    lon: float
    sog: float | None
    cog: float | None
    heading: float | None
    vessel_type: int | None
    length: float | None
    destination: str | None = Field(description="As the crew declared it, like eta and draught")
    eta: dt.datetime | None
    draught: float | None
    stopped: bool
    leave_probability: float | None = Field(description="That a stopped ship leaves within the horizon")
    leave_time: dt.datetime | None = Field(description="When it is likely to leave, if it does")
    forecast: list[Step]
    alternatives: list[Route] = Field(
        description="Where a fairway forks; the forecast has the remaining probability"
    )
    regions: list[Region] | None = Field(None, description="Only if the request asks for them")


class LostShip(BaseModel):
    """A ship that is no longer heard. Its position is an estimate, and not a report."""

    mmsi: int | str
    name: str | None
    time: dt.datetime = Field(description="The moment that the position is for")
    lat: float
    lon: float
    major_m: float = Field(description=_HALF_AXES)
    minor_m: float
    bearing_deg: float = Field(description="Of the major axis, from north")
    heard: dt.datetime = Field(
        description="The time of its last report, which was at heard_lat and heard_lon"
    )
    unheard_s: float
    heard_lat: float
    heard_lon: float
    vessel_type: int | None
    length: float | None
    twin: int = Field(description="Numbers ships that share an MMSI")
    geometry: Geometry | None = Field(None, description="Its 90% region as GeoJSON, if that is asked for")
    area_km2: float | None = None


class Arrival(BaseModel):
    """A ship and a place that it may reach. The times hold if it gets there."""

    mmsi: int | str
    name: str | None
    place: str
    probability: float = Field(description="That it gets there in the time that the watch looks ahead")
    time: dt.datetime = Field(description="The median time of arrival; the cut-off, if it is inside")
    earliest: dt.datetime = Field(description="With latest, the window that holds 9 arrivals in 10")
    latest: dt.datetime
    distance_m: float = Field(description="Along the route")
    leaves: dt.datetime | None = Field(description="When it leaves a zone, if that is known")
    inside: bool = Field(description="Whether it is in the place now")
    issued: dt.datetime = Field(description="The time of its last report, which was at lat and lon")
    lat: float
    lon: float
    vessel_type: int | None
    length: float | None
    destination: str | None = Field(description="As the crew declared it, like eta and draught")
    eta: dt.datetime | None
    draught: float | None
    twin: int = Field(description="Numbers ships that share an MMSI")
    cutoff: dt.datetime = Field(description="The watch's time when this row was computed")
    age_s: float = Field(description="The time that has passed since then")


class Hull(BaseModel):
    """A hull at the closest approach, if nobody acts. Its position is that of its middle."""

    lat: float
    lon: float
    heading: float | None
    length_m: float
    beam_m: float


class Place(BaseModel):
    name: str
    kind: str
    alerts: list[str] = Field(description="The kinds of alert that it asks for")


class ExemptZone(BaseModel):
    name: str
    kind: str
    exempt: list[str] = Field(description="The kinds of alert that are not raised in it")


class Feature[Properties](BaseModel):
    type: Literal["Feature"]
    properties: Properties
    geometry: Geometry


class FeatureCollection[Properties](BaseModel):
    type: Literal["FeatureCollection"]
    features: list[Feature[Properties]]


class Alert(BaseModel):
    id: int
    kind: str = Field(description="The rule that raised it")
    title: str = Field(description="A heading for people")
    mmsi: int | str
    name: str | None
    reason: str
    lat: float | None = Field(description="Null only for a distress beacon that has sent no position")
    lon: float | None
    severity: float = Field(description="Its score over the score that opens an alert")
    opened: dt.datetime
    updated: dt.datetime
    closed: dt.datetime | None
    acknowledged: bool
    other_mmsi: int | str | None = None
    other_name: str | None = None
    encounter: Literal["head-on", "crossing", "overtaking", "stopped"] | None = None
    gives_way: Who | None = Field(None, description="Which ship must keep clear: a is mmsi, b is other_mmsi")
    probability: float | None = None
    close_m: float | None = Field(
        None, description="The distance that the probability of an encounter is for"
    )
    clearance_m: float | None = Field(None, description="The CPA between the hulls, if nobody acts")
    size_assumed: Who | None = None
    closest_m: float | None = Field(None, description="The CPA between the reported positions")
    closest_time: dt.datetime | None = None
    hulls: list[Hull] | None = Field(None, description="Those of mmsi and other_mmsi")
    place: str | None = None
    place_time: dt.datetime | None = Field(None, description="When it entered or left, or is likely to enter")
    earliest: dt.datetime | None = None
    latest: dt.datetime | None = None


class Beacon(BaseModel):
    """A distress beacon's newest report, with its last known position."""

    mmsi: int
    type: Literal["AIS-SART", "MOB", "EPIRB"]
    test: bool = Field(description="Whether it is in a test, which raises no alert")
    time: dt.datetime
    lat: float | None
    lon: float | None
    sog: float | None
    cog: float | None


class SnoozeRequest(BaseModel):
    duration: str = Field(max_length=40, description="Such as 30m or 8h, by the watch's clock; up to 7d")


class Snooze(BaseModel):
    mmsi: int | str
    name: str | None
    since: dt.datetime
    until: dt.datetime


class ReplayControl(BaseModel):
    paused: bool | None = None
    speed: float | None = Field(None, gt=0, le=MAX_SPEED)
    restart: bool = False
    time: Time | None = Field(None, description="Go to this moment, or to the replay's nearer end")


class Past(BaseModel):
    start: dt.datetime | None = Field(description="Null until a ship has been heard")
    end: dt.datetime | None
    recorded: bool = Field(description="Whether the watch has a recording, or only its memory")


class Moment(BaseModel):
    time: dt.datetime
    ships: int = Field(description="Heard in the ten minutes before it")
    alerts: list[Alert] = Field(description="Those that were open then, each as `/api/alerts` gives it now")


class Problem(BaseModel):
    detail: str


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The `responses` of an endpoint that may refuse with these statuses."""
    return {int(status): {"model": Problem} for status in statuses}
