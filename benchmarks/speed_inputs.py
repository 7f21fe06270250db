"""Writes the files that the speed benchmark reads."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl
from circling import Fleet

import wakecast

# The model remembers the day up to here, and the timed hour starts here.
MEMORY = dt.timedelta(hours=20)
HOUR = dt.timedelta(hours=1)
# With the four hours that are left of the day, this makes ten.
TENFOLD_EARLIER = dt.timedelta(hours=6)
SMALL_SHIPS = 100
UNDER_WAY_KN = 2

FLEET_SHIPS = 10_000
FLEET_ACROSS_KM = 500.0
FLEET_START_S = 1.7e9


def write_inputs(day: Path | None) -> None:
    """Write the inputs into the current folder. Without a day of real reports, make one up."""
    write_made_up(Path("feed.nmea"), ships=FLEET_SHIPS, messages=200_000, duration=dt.timedelta(seconds=40))
    if day is None:
        day = Path("day.nmea")
        write_made_up(day, ships=1000, messages=1_440_000, duration=dt.timedelta(days=1))

    reports = wakecast.read(day).sort("time")
    start = reports["time"].min() + MEMORY
    hour = reports.filter(pl.col("time").is_between(start, start + HOUR, closed="left"))
    moving = hour.filter(pl.col("sog") > UNDER_WAY_KN)["mmsi"].unique().sort()
    chosen = moving.sample(SMALL_SHIPS, seed=0)
    inputs = {
        "one": hour.filter(mmsi=chosen[0]),
        "small": hour.filter(pl.col("mmsi").is_in(chosen.implode())),
        "usual": hour,
        "tenfold": reports.filter(pl.col("time") >= start - TENFOLD_EARLIER),
    }
    for name, rows in inputs.items():
        rows.write_csv(f"{name}.csv", datetime_format="%Y-%m-%dT%H:%M:%S")
    wakecast.train(reports.filter(pl.col("time") < start), epochs=0).save("model.wake")


def write_made_up(path: Path, ships: int, messages: int, duration: dt.timedelta) -> None:
    """NMEA in which the ships report in turn, at an even rate."""
    senders = np.arange(messages) % ships
    time_s = FLEET_START_S + np.linspace(0, duration.total_seconds(), messages, endpoint=False)
    path.write_bytes(Fleet(FLEET_SHIPS, FLEET_ACROSS_KM).sentences(senders, time_s))
