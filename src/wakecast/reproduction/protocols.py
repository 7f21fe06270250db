"""How each paper picks and splits its traffic. Where one splits at random, we split by time."""

import datetime as dt

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats
from wakecast.core.clock import to_datetime
from wakecast.core.errors import TooLittleDataError
from wakecast.core.history import UNDER_WAY
from wakecast.core.schema import unix_seconds
from wakecast.reproduction.subjects import StudyData, Subject
from wakecast.reproduction.traffic import Traffic
from wakecast.tracks.clustering import typical_routes
from wakecast.tracks.splits import make_folds
from wakecast.tracks.tracks import Tracks

CURVED = "the curved route"
STRAIGHT = "the straight route"

# Where a test begins, as a share of the reports under way.
_LAST_FIFTH = 0.8
_LAST_TENTH = 0.9
_AFTER_SEVENTY = 0.7

_DAY_S = 86_400
_TEST_DAYS = 2
_MIN_DAYS = 5
_TEST_VOYAGES = 100
_FULL_FOLDS = 10
_SHORT_FOLDS = 3
_SHIPS = 5
_QUICK_SHIPS = 1

# A regular ship spends nearly all its later time in cells that it visited early.
_CELL_DEG = 0.01
_CELLS_PER_ROW = 2**20
_EARLY_SHARE = 0.6
_REGULAR_SHARE = 0.95
_CANDIDATES_PER_SHIP = 4

_ROUTE_TOLERANCES = (0.1, 0.15, 0.2, 0.3, 0.5)
_MIN_TRIP = dt.timedelta(minutes=20)
_MIN_TRIPS = 5
_ROUTES_CONSIDERED = 6
# The paper's routes lie in one port. On longer ones, a step of five seconds is lost in the scale 0..1.
_MIN_ROUTE_M = 4000.0
_MAX_ROUTE_M = 40_000.0
_MAX_SINUOSITY = 3  # a trip that comes back to where it began is no route


def one_ship_two_days(data: StudyData) -> list[Subject]:
    """The busiest ship; its last two days test. With under five days, the two halves of its last fifth."""
    [(name, reports)] = _busiest_ships(data.tracks, 1)
    days_s = np.unique(_times_under_way(reports) // _DAY_S) * _DAY_S
    if len(days_s) >= _MIN_DAYS:
        return [Traffic(name, reports, days_s[-_TEST_DAYS:].tolist())]
    return [Traffic(name, reports, _times_at(reports, _LAST_FIFTH, _LAST_TENTH))]


def hundred_voyages(data: StudyData) -> list[Subject]:
    """All ships; a hundred random voyages from the last fifth test."""
    reports = data.tracks.table
    return [Traffic("all ships", reports, _times_at(reports, _LAST_FIFTH), max_voyages=_TEST_VOYAGES)]


def two_routes(data: StudyData) -> list[Subject]:
    """Of the busiest harbour routes, the most and the least sinuous; the last fifth of each tests."""
    routes, trips = _common_routes(data.tracks)
    straightest, *_, most_curved = routes.sort("sinuosity").iter_rows(named=True)
    subjects: list[Subject] = []
    for name, route in ((CURVED, most_curved), (STRAIGHT, straightest)):
        reports = _reports_during(data.tracks, trips.filter(route=route["route"]))
        subject = Traffic(name, reports, _times_at(reports, _LAST_FIFTH))
        length_km = route["length_m"] / 1000
        subject.note += f"; {route['trips']} trips of {length_km:.0f} km, sinuosity {route['sinuosity']:.2f}"
        subjects.append(subject)
    return subjects


def seventy_thirty(data: StudyData) -> list[Subject]:
    reports = data.tracks.table
    return [Traffic("all ships", reports, _times_at(reports, _AFTER_SEVENTY))]


def folds_of_the_seventy(data: StudyData) -> list[Subject]:
    """Ten folds of the training part, or three in a short run. Each trains on what came before it."""
    [end_s] = _times_at(data.tracks.table, _AFTER_SEVENTY)
    reports = data.tracks.table.filter(pl.col("time") < to_datetime(end_s))
    count = _FULL_FOLDS if data.full else _SHORT_FOLDS
    folds = make_folds(_times_under_way(reports), reports["mmsi"].to_numpy(), "time", count, seed=0)
    time_s = unix_seconds(reports["time"])
    return [
        Traffic(f"fold {number}", reports.filter(time_s < fold.end_s), [fold.start_s])
        for number, fold in enumerate(folds, start=1)
    ]


def five_ships(data: StudyData, at_most: int = _SHIPS) -> list[Subject]:
    """The five busiest ships, or one by default, each by itself; the last fifth of each tests."""
    ships = _busiest_ships(data.tracks, _QUICK_SHIPS if data.quick else _SHIPS)
    return [Traffic(name, reports, _times_at(reports, _LAST_FIFTH)) for name, reports in ships[:at_most]]


def first_ship(data: StudyData) -> list[Subject]:
    return five_ships(data, at_most=1)


def first_ship_unless_full(data: StudyData) -> list[Subject]:
    return five_ships(data) if data.full else first_ship(data)


def _common_routes(tracks: Tracks) -> tuple[pl.DataFrame, pl.DataFrame]:
    """At least two often sailed routes, and all trips. Trips are grouped more loosely until there are two."""
    for tolerance in _ROUTE_TOLERANCES:
        routes, trips = typical_routes(tracks, tolerance=tolerance, min_length_m=_MIN_ROUTE_M)
        long_trips = trips.filter(pl.col("end") - pl.col("start") >= _MIN_TRIP)
        use = long_trips.group_by("route").agg(count=pl.len(), sailed=(pl.col("end") - pl.col("start")).sum())
        use = use.filter(pl.col("count") >= _MIN_TRIPS).sort("sailed", "route", descending=True)
        suits = (pl.col("sinuosity") < _MAX_SINUOSITY) & (pl.col("length_m") <= _MAX_ROUTE_M)
        common = routes[use["route"]].filter(suits).head(_ROUTES_CONSIDERED)
        if len(common) > 1:
            return common, trips
    raise TooLittleDataError(f"no two routes of 4 to 40 km are each sailed {_MIN_TRIPS} times")


def _reports_during(tracks: Tracks, trips: pl.DataFrame) -> pl.DataFrame:
    periods = trips.select("track", "start", "end")
    reports = tracks.table.join_asof(
        periods, left_on="time", right_on="start", by="track", check_sortedness=False
    )
    return reports.filter(pl.col("time") <= pl.col("end")).drop("start", "end")


def _busiest_ships(tracks: Tracks, count: int) -> list[tuple[str, pl.DataFrame]]:
    """By minutes under way. Regular ships come first, since absolute coordinates fail in new water."""
    under_way = tracks.reports.filter(tracks.state == UNDER_WAY)
    if under_way.is_empty():
        raise TooLittleDataError("no ship is under way")
    cell = (pl.col("lat") / _CELL_DEG).floor() * _CELLS_PER_ROW + (pl.col("lon") / _CELL_DEG).floor()
    late = pl.col("time").rank() > _EARLY_SHARE * pl.len()
    visited_early = cell.filter(late).is_in(cell.filter(~late).implode())
    ships = under_way.group_by("mmsi").agg(
        minutes=pl.col("time").dt.truncate("1m").n_unique(),
        regular=visited_early.mean() >= _REGULAR_SHARE,
    )
    candidates = ships.top_k(_CANDIDATES_PER_SHIP * count, by=["minutes", "mmsi"])
    chosen = candidates.sort("regular", "minutes", "mmsi", descending=True)["mmsi"].head(count)
    table = tracks.table
    return [(f"ship {mmsi}", table.filter(mmsi=mmsi)) for mmsi in chosen]


def _times_under_way(reports: pl.DataFrame) -> Floats:
    moving = reports.filter(~pl.col("stopped"))
    if moving.is_empty():
        raise TooLittleDataError("no ship is under way")
    return unix_seconds(moving["time"])


def _times_at(reports: pl.DataFrame, *shares: float) -> list[float]:
    """The moments by which these shares of the reports under way were made."""
    return np.quantile(_times_under_way(reports), shares).tolist()
