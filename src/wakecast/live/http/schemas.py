"""The shapes of the HTTP API, for its OpenAPI description."""

import datetime as dt
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from wakecast.live.sources.replay import MAX_SPEED

Bbox = Annotated[str | None, Query(description="WEST,SOUTH,EAST,NORTH in degrees")]
Regions = Annotated[str | None, Query(description="Also give each ship's regions at these leads: 10m,30m")]


class Step(BaseModel):
    time: dt.datetime
    lat: float
    lon: float
    sog: float
    cog: float
    major_m: float = Field(
        description="With minor_m, the half-axes of the ellipse that holds the ship 9 times in 10"
    )
    minor_m: float
    bearing_deg: float = Field(description="Of the major axis, from north")


class Point(BaseModel):
    time: dt.datetime
    lat: float
    lon: float


class Route(BaseModel):
    probability: float
    path: list[Point]


class Region(BaseModel):
    """The smallest area that holds the ship 9 times in 10."""

    time: dt.datetime
    area_km2: float
    geometry: dict[str, Any] = Field(description="A GeoJSON Polygon or MultiPolygon")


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
    stopped: bool
    leave_probability: float | None = Field(description="That a stopped ship leaves within the horizon")
    leave_time: dt.datetime | None = Field(description="When it is likely to leave, if it does")
    forecast: list[Step]
    alternatives: list[Route] = Field(
        description="Where a fairway forks; the forecast has the remaining probability"
    )
    regions: list[Region] | None = Field(None, description="Only if the request asks for them")


class Alert(BaseModel):
    id: int
    kind: str = Field(description="The rule that raised it")
    title: str = Field(description="A heading for people")
    mmsi: int | str
    name: str | None
    reason: str
    lat: float
    lon: float
    severity: float = Field(description="Its score over the score that opens an alert")
    opened: dt.datetime
    updated: dt.datetime
    closed: dt.datetime | None
    acknowledged: bool
    other_mmsi: int | str | None = None
    other_name: str | None = None
    encounter: Literal["head-on", "crossing", "overtaking"] | None = None
    probability: float | None = None
    closest_m: float | None = None
    closest_time: dt.datetime | None = None


class ReplayControl(BaseModel):
    paused: bool | None = None
    speed: float | None = Field(None, gt=0, le=MAX_SPEED)
    restart: bool = False


class Problem(BaseModel):
    detail: str
