"""Where the ships are that are no longer heard. It has its own thread and pace, and raises no alert."""

import threading
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from wakecast.alerts.scene import MAX_AGE_S
from wakecast.core.arrays import Bools, Ints
from wakecast.core.schema import join_reports, ship_numbers, unix_seconds
from wakecast.live.engine.monitor import Monitor
from wakecast.live.engine.pace import Pace
from wakecast.live.engine.ship_times import ShipTimes
from wakecast.pipeline.locating import located_table
from wakecast.pipeline.long_range import Voyaging, near_model
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.cleaning import to_tracks
from wakecast.tracks.windows import Cases, cases_at

KEPT_S = 6 * 3600.0
MAX_LOST_SHIPS = 5000

_JOB = "search for lost ships"
_REST_FACTOR = 9.0
# The hours before a ship was lost say where it was going, and those of other ships say where ships go.
_PAST_S = KEPT_S + 2 * 3600.0
_PAST_EVERY_S = 600
_MAX_PAST_REPORTS = 1_000_000


@dataclass(frozen=True, eq=False)
class Located:
    """The lost ships at one moment."""

    table: pl.DataFrame
    cutoff_s: float
    predictor: Predictor
    voyaging: Voyaging
    cases: Cases
    _regions: dict[int, pl.DataFrame] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def regions(self, rows: Ints) -> pl.DataFrame:
        """The `geometry` and `area_km2` of some rows. Each is drawn once, however many clients ask."""
        with self._lock:
            new = [row for row in rows.tolist() if row not in self._regions]
            if new:
                drawn = located_table(self.predictor, self.cases[np.array(new)], True, self.voyaging)
                regions = drawn.select("geometry", "area_km2").iter_slices(1)
                self._regions.update(zip(new, regions, strict=True))
            return pl.concat(self._regions[row] for row in rows.tolist())


class LostShips:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self._model = near_model(monitor.model)
        self._pace = Pace(_REST_FACTOR)
        self._past: pl.DataFrame | None = None  # older than the fleet's reports, and thinned
        self._located: Located | None = None
        self._times = ShipTimes()  # of the last round

    @property
    def located(self) -> Located | None:
        """The last round's, unless the clock has gone back, as when a replay has begun again."""
        located = self._located
        return None if located is None or self._times.now_s > self.monitor.now_s else located

    def unheard_rows(self, located: Located) -> Ints:
        """The rows of the ships that have not been heard again since that round."""
        snapshot = self.monitor.snapshot
        heard = snapshot.mmsi if snapshot else np.zeros(0, np.int64)
        return np.flatnonzero(~np.isin(ship_numbers(located.table["mmsi"]), heard))

    def refresh_if_due(self) -> None:
        times = self.monitor.times
        if times is not self._times and self._pace.is_due(abs(times.now_s - self._times.now_s)):
            self.refresh()

    def refresh(self) -> None:
        times, recent, expired = self.monitor.take_reports()
        with self._pace.round(), self.monitor.problems.surviving(_JOB):
            self._remember(expired, times.now_s)
            held = [reports for reports in (self._past, recent) if reports is not None]
            self._located = self._locate(join_reports(held), times) if held else None
            self._times = times

    def _remember(self, expired: list[pl.DataFrame], now_s: float) -> None:
        held = expired if self._past is None else [self._past, *expired]
        if held:
            past = join_reports(held).sort("time", maintain_order=True)
            age_s = now_s - unix_seconds(past["time"])
            past = past.filter((age_s >= 0) & (age_s <= _PAST_S))
            self._past = past.filter(_is_last_of_its_span()).tail(_MAX_PAST_REPORTS)

    def _locate(self, reports: pl.DataFrame, times: ShipTimes) -> Located | None:
        snapshot = self.monitor.snapshot
        # While no feed sends anything, the watch's time stands still, but each ship's goes on.
        moment_s = times.now_s if snapshot else float(times.present_s.max(initial=times.now_s))
        reports = reports.filter(unix_seconds(reports["time"]) <= moment_s)
        if not _is_lost(reports, times, moment_s).any():
            return None
        reports = reports.sort("time")
        is_lost = _is_lost(reports, times, moment_s)
        lost_ships = ship_numbers(reports["mmsi"])[is_lost]
        reports = reports.filter(pl.Series(is_lost) | _is_last_of_its_span())
        tracks = to_tracks(reports, self._model.cleaning, allow_empty=True)
        cases = cases_at(tracks, np.array([moment_s]), KEPT_S, among=np.isin(tracks.mmsi, lost_ships))
        if not len(cases):
            return None
        cases = cases[np.argsort(-tracks.time_s[cases.row], kind="stable")[:MAX_LOST_SHIPS]]

        predictor = Predictor.of(self._model, tracks, self.monitor.learned, self.monitor.recent)
        predictor = replace(predictor, checks=self.monitor.self_checks if snapshot else None)
        voyaging = Voyaging.of(self._model, tracks)
        table = located_table(predictor, cases, voyaging=voyaging)
        return Located(table, moment_s, predictor, voyaging, cases)


def _is_last_of_its_span() -> pl.Expr:
    return pl.struct("mmsi", pl.col("time").dt.epoch("s") // _PAST_EVERY_S).is_last_distinct()


def _is_lost(reports: pl.DataFrame, times: ShipTimes, moment_s: float) -> Bools:
    """By each ship's own clock, so that the ships of a late feed are not taken for lost."""
    heard_s = unix_seconds(reports.select(pl.max("time").over("mmsi")).to_series())
    unheard_s = times.of(ship_numbers(reports["mmsi"])) - heard_s
    return (unheard_s > MAX_AGE_S) & (moment_s - heard_s <= KEPT_S)
