"""How each paper picks and splits its traffic. Where one splits at random, we split by time."""

from __future__ import annotations

import datetime as dt

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats
from wakecast.core.clock import to_datetime
from wakecast.core.errors import TooLittleDataError
from wakecast.core.history import UNDER_WAY
from wakecast.core.schema import unix_seconds
from wakecast.reproduction.subjects import Material, Subject
from wakecast.reproduction.traffic import Traffic
from wakecast.tracks.clustering import typical_routes
from wakecast.tracks.splits import make_folds
from wakecast.tracks.tracks import Tracks

CURVED, STRAIGHT = "the curved route", "the straight route"

_DAY_S = 86_400
# A regular ship spends nearly all its later time in cells that it visited early.
_CELL_DEG = 0.01
_EARLY_SHARE = 0.6
_REGULAR_SHARE = 0.95
_MIN_TRIP = dt.timedelta(minutes=20)
_MIN_TRIPS = 5
_ROUTES_CONSIDERED = 6
_MIN_ROUTE_M = 4000.0


def one_ship_two_days(material: Material) -> list[Subject]:
    """The busiest ship; its last two days test. With under five days, the two halves of its last fifth."""
    name, reports = _busiest(material.tracks, 1)[0]
    days = np.unique(_times_under_way(reports) // _DAY_S) * _DAY_S
    return [Traffic(name, reports, days[-2:].tolist() if len(days) >= 5 else _after(reports, 0.8, 0.9))]


def hundred_voyages(material: Material) -> list[Subject]:
    """All ships; a hundred random voyages from the last fifth test."""
    reports = material.tracks.table
    return [Traffic("all ships", reports, _after(reports, 0.8), most_voyages=100)]


def two_routes(material: Material) -> list[Subject]:
    """Of the commonest long routes, the most and the least sinuous; the last fifth of each tests."""
    for tolerance in (0.1, 0.15, 0.2, 0.3, 0.5):
        routes, trips = typical_routes(material.tracks, tolerance=tolerance, min_length_m=_MIN_ROUTE_M)
        long_trips = trips.filter(pl.col("end") - pl.col("start") >= _MIN_TRIP)["route"].value_counts()
        enough = long_trips.filter(pl.col("count") >= _MIN_TRIPS).sort("count", "route", descending=True)
        # A trip that comes back to where it began is an errand, not a route.
        common = routes[enough["route"]].filter(pl.col("sinuosity") < 3).head(_ROUTES_CONSIDERED)
        if len(common) >= 2:
            break
    else:
        raise TooLittleDataError(f"no two routes are each sailed {_MIN_TRIPS} times")
    subjects: list[Subject] = []
    for name, route in zip(
        (CURVED, STRAIGHT), common.sort("sinuosity")[[-1, 0]].iter_rows(named=True), strict=True
    ):
        sailed = trips.filter(route=route["route"]).select("track", "start", "end")
        reports = material.tracks.table.join_asof(
            sailed, left_on="time", right_on="start", by="track", check_sortedness=False
        )
        reports = reports.filter(pl.col("time") <= pl.col("end")).drop("start", "end")
        subjects.append(Traffic(name, reports, _after(reports, 0.8)))
        trip = f"{route['length_m'] / 1000:.0f} km, sinuosity {route['sinuosity']:.2f}"
        subjects[-1].note += f"; {route['trips']} trips of {trip}"
    return subjects


def seventy_thirty(material: Material) -> list[Subject]:
    reports = material.tracks.table
    return [Traffic("all ships", reports, _after(reports, 0.7))]


def folds_of_the_seventy(material: Material) -> list[Subject]:
    """Ten folds of the training part, or three in a short run. Each trains on what came before it."""
    reports = material.tracks.table
    reports = reports.filter(pl.col("time") < to_datetime(_after(reports, 0.7)[0]))
    folds = make_folds(
        _times_under_way(reports), reports["mmsi"].to_numpy(), "time", 10 if material.full else 3, seed=0
    )
    seconds = pl.col("time").dt.epoch("us") / 1e6
    return [
        Traffic(f"fold {n}", reports.filter(seconds < fold.end_s), [fold.start_s])
        for n, fold in enumerate(folds, 1)
    ]


def five_ships(material: Material, most: int = 5) -> list[Subject]:
    """The five busiest ships, or two by default, each by itself; the last fifth of each tests."""
    ships = _busiest(material.tracks, 2 if material.quick else 5)
    return [Traffic(name, reports, _after(reports, 0.8)) for name, reports in ships[:most]]


def first_ship(material: Material) -> list[Subject]:
    return five_ships(material, most=1)


def first_ship_unless_full(material: Material) -> list[Subject]:
    return five_ships(material) if material.full else first_ship(material)


def _busiest(tracks: Tracks, count: int) -> list[tuple[str, pl.DataFrame]]:
    """By minutes under way. Regular ships come first, since absolute coordinates fail in new water."""
    under_way = tracks.reports.filter(tracks.state == UNDER_WAY)
    if under_way.is_empty():
        raise TooLittleDataError("no ship is under way")
    cell = (pl.col("lat") / _CELL_DEG).floor() * 2**20 + (pl.col("lon") / _CELL_DEG).floor()
    late = pl.col("time").rank() > _EARLY_SHARE * pl.len()
    ranked = under_way.group_by("mmsi").agg(
        minutes=pl.col("time").dt.truncate("1m").n_unique(),
        regular=cell.filter(late).is_in(cell.filter(~late).implode()).mean() >= _REGULAR_SHARE,
    )
    busy = ranked.top_k(4 * count, by=["minutes", "mmsi"])
    ships = busy.sort("regular", "minutes", "mmsi", descending=True)["mmsi"].head(count)
    table = tracks.table
    return [(f"ship {mmsi}", table.filter(mmsi=mmsi)) for mmsi in ships]


def _times_under_way(reports: pl.DataFrame) -> Floats:
    if (moving := reports.filter(~pl.col("stopped"))).is_empty():
        raise TooLittleDataError("no ship is under way")
    return unix_seconds(moving["time"])


def _after(reports: pl.DataFrame, *shares: float) -> list[float]:
    return np.quantile(_times_under_way(reports), shares).tolist()
