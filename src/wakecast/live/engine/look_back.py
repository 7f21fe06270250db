"""The ships of a live watch at an earlier moment. It only reads, so it raises no alert and stores nothing."""

import threading
import time

import numpy as np
import polars as pl

from wakecast.alerts.book import Alert
from wakecast.core.clock import spell_moment
from wakecast.core.errors import SettingError
from wakecast.core.schema import unix_seconds
from wakecast.live.engine.fleet import Fleet
from wakecast.live.engine.monitor import Monitor
from wakecast.live.engine.recording import Recording
from wakecast.live.engine.ship_times import ShipTimes
from wakecast.live.engine.snapshot import Snapshot

MAX_WAITING = 4

_KEPT_MOMENTS = 2
# The start of what is in memory moves on while a request for it is under way.
_SLACK_S = 60.0
# However fast an operator steps back, the watch has the machine to itself most of the time.
_REST_FACTOR = 2.0
_LONGEST_REST_S = 15.0


class BusyError(Exception):
    """Too many moments are waiting to be made."""


class LookBack:
    def __init__(self, monitor: Monitor, recording: Recording | None) -> None:
        self.monitor = monitor
        self.recording = recording
        self._snapshots: dict[float, Snapshot | None] = {}  # by moment, the one that was made last at the end
        self._waiting = threading.Semaphore(MAX_WAITING)
        self._making = threading.Lock()
        self._rested_s = 0.0  # on the monotonic clock

    def span_s(self) -> tuple[float, float] | None:
        """The first and last moment that can be shown. None if nothing has been heard."""
        spans_s = [self._held_span_s(), self.recording.span_s() if self.recording else None]
        edges_s = [edge_s for span_s in spans_s if span_s for edge_s in span_s]
        return (min(edges_s), max(edges_s)) if edges_s else None

    def snapshot(self, moment_s: float) -> Snapshot | None:
        """Every ship then, forecast again from the reports up to then. None if no ship was heard."""
        snapshots = self._snapshots
        if moment_s in snapshots:
            return snapshots[moment_s]
        self._require_in_span(moment_s)
        if not self._waiting.acquire(blocking=False):
            raise BusyError
        try:
            with self._making:
                if moment_s not in self._snapshots:
                    kept = list(self._snapshots.items())[1 - _KEPT_MOMENTS :]
                    self._snapshots = dict([*kept, (moment_s, self._make_at_pace(moment_s))])
                return self._snapshots[moment_s]
        finally:
            self._waiting.release()

    def alerts(self, moment_s: float) -> list[Alert]:
        """Those that had opened by then, and had not yet closed for the last time."""
        opened = [alert for alert in self.monitor.alerts() if alert.opened_s <= moment_s]
        return [alert for alert in opened if alert.closed_s is None or alert.closed_s > moment_s]

    def _require_in_span(self, moment_s: float) -> None:
        span_s = self.span_s()
        if span_s is None:
            raise SettingError("there is no past to show: no ship has been heard yet")
        start_s, end_s = span_s
        if not start_s - _SLACK_S <= moment_s <= end_s:
            advice = "" if self.recording else ": --record keeps more"
            raise SettingError(
                f"the watch holds the time from {spell_moment(start_s)} to {spell_moment(end_s)}{advice}"
            )

    def _held_span_s(self) -> tuple[float, float] | None:
        """Of the reports that the watch has in memory."""
        reports = self.monitor.fleet.reports
        now_s = self.monitor.now_s
        if reports is None or reports.is_empty() or not np.isfinite(now_s):
            return None
        first_s = float(unix_seconds(reports.select(pl.min("time")).to_series())[0])
        return max(first_s, now_s - self.monitor.fleet.keep_s), now_s

    def _make_at_pace(self, moment_s: float) -> Snapshot | None:
        time.sleep(max(self._rested_s - time.monotonic(), 0))
        started_s = time.monotonic()
        reports = self._reports_until(moment_s)
        snapshot = None if reports is None else self.monitor.snapshot_from(reports, moment_s, started_s)
        if snapshot:
            # Now, so that the rest below pays for the forecasts too.
            snapshot.prediction_of(snapshot.mmsi)
        took_s = time.monotonic() - started_s
        self._rested_s = time.monotonic() + min(_REST_FACTOR * took_s, _LONGEST_REST_S)
        return snapshot

    def _reports_until(self, moment_s: float) -> pl.DataFrame | None:
        """Those in memory are preferred, since their wrong stamps have been corrected."""
        live = self.monitor.fleet
        held_s = self._held_span_s()
        is_held = held_s is not None and held_s[0] + self.monitor.history_s <= moment_s <= held_s[1]
        if is_held or self.recording is None:
            reports = live.reports
            return None if reports is None else reports.filter(unix_seconds(reports["time"]) <= moment_s)
        fleet = Fleet(live.keep_s, live.whole_s, live.every_s)
        for block in self.recording.reports(moment_s - live.keep_s, moment_s):
            fleet.add(block, ShipTimes(moment_s))
        return fleet.reports
