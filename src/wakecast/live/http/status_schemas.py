"""The shapes of the answers that say how the watch is doing."""

import datetime as dt
from typing import Literal

from pydantic import BaseModel, Field

State = Literal["ok", "degraded", "stalled"]


class FeedHealth(BaseModel):
    name: str
    state: Literal[
        "connecting", "connected", "silent", "no positions", "reconnecting", "restarted", "stopped"
    ]
    problem: str
    silent_s: float = Field(description="Since its last report")
    reports: int
    reconnections: int
    restarts: int
    dropped: dict[str, int] = Field(description="Messages that gave no report, by reason")
    delay_s: float | None = Field(description="How late its reports are, by the machine's clock")
    stamps_corrected: int


class ReplayState(BaseModel):
    paused: bool
    speed: float
    finished: bool
    progress: float = Field(description="From 0 to 1")
    start: dt.datetime
    end: dt.datetime
    time: dt.datetime
    seeking: bool = Field(description="Whether the ships and alerts have yet to reach `time`")
    jumps: int = Field(description="Each one discards all alerts, and finds those of its own time")


class Status(BaseModel):
    state: State
    model: str
    now: dt.datetime = Field(description="As `time`, but it goes on while no report comes")
    time: dt.datetime | None = Field(description="The watch's time, by the reports' stamps")
    ships: int = Field(description="Heard in the last ten minutes")
    moving: int
    forecast_age_s: float | None = Field(description="The longest that a report has waited for a forecast")
    lost_ships: int
    lost_time: dt.datetime | None = Field(description="When the lost ships were last located")
    places: int
    arrivals_within_s: float | None
    arrivals_age_s: float | None
    time_zone: str = Field(description="Of the page")
    utc_offset_s: float
    tick_s: float = Field(description="How long the last round of forecasts took")
    reports: int
    dropped: dict[str, int] = Field(description="Messages that gave no report, by reason")
    open_alerts: int
    alerts_not_opened: int = Field(description="Findings that came while too many alerts were open")
    alerts_suppressed: dict[str, int] = Field(description="By cause")
    alert_filters: list[str]
    own: int | str | None = Field(description="The MMSI of own ship")
    snoozes: int
    beacons: int
    learned_minutes: int
    webhook_waiting: int
    webhook_failures: int
    webhook_dropped: int
    errors: int = Field(description="Steps that the watch had to skip")
    failing: list[str] = Field(description="The jobs that are failing")
    problems: list[str] = Field(description="Why each of them fails")
    feeds: list[FeedHealth]
    replay: ReplayState | None


class Health(BaseModel):
    status: State
    problems: list[str] = Field([], description="Left out if there are none")
