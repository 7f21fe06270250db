"""A live watch's alerts and the posts about them, safe between threads and saved as they change."""

from __future__ import annotations

import copy
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import polars as pl

from wakecast.alerts.book import Alert, AlertBook, TimesByShip
from wakecast.alerts.protocol import Rule
from wakecast.core.schema import ship_numbers
from wakecast.live.engine.ship_times import ShipTimes
from wakecast.live.engine.store import MAX_ALERTS, Store
from wakecast.live.problems import Problems
from wakecast.live.sinks.outbox import Outbox

MAX_OPEN_ALERTS = 250  # of each kind

# After a restart, a stored alert waits this long for its ships to be heard, since their feed may be late.
_GRACE_S = 180.0


class AlertLog:
    def __init__(self, rules: Sequence[Rule], store: Store | None, problems: Problems) -> None:
        self.book = AlertBook(rules, MAX_OPEN_ALERTS)
        self.book.restore(store.alerts() if store else [])
        # The webhook's posts, which are stored with the alerts.
        self.outbox = Outbox(store.posts() if store else [], replay=store is None)
        self._store = store
        self.problems = problems
        self._saved_revision = self.book.revision
        self._saved_posts = self.outbox.ids()
        self._started_s = time.monotonic()
        self._lock = threading.RLock()

    def alerts(self, after_revision: int = -1) -> list[Alert]:
        with self._lock:
            return [
                copy.copy(alert) for alert in self.book.alerts.values() if alert.revision > after_revision
            ]

    def open_count(self) -> int:
        with self._lock:
            return len([alert for alert in self.book.alerts.values() if alert.is_open])

    def enter(self, findings: pl.DataFrame, kinds: Collection[str], until_s: float, times: ShipTimes) -> None:
        with self._changing():
            ids = [*self.book.ships(), *findings["mmsi"].unique()]
            self.book.enter(findings, kinds, until_s, self._times_by_mmsi(ids, times))
            self.book.forget_oldest(MAX_ALERTS)

    def expire(self, times: ShipTimes) -> None:
        """Close the alerts that have run out by their ships' time, and those that lie ahead of it."""
        with self._changing():
            self.book.expire(self._times_by_mmsi(self.book.ships(), times), also_ahead=not self._in_grace())

    def acknowledge(self, alert_id: int) -> Alert:
        with self._changing():
            return self.book.acknowledge(alert_id)

    def close_all(self) -> None:
        with self._changing():
            self.book.close_all()

    def save(self) -> None:
        """Alerts and their posts go in one transaction, so a kill cannot part them."""
        with self._lock:
            waiting = self.outbox.ids()
            is_saved = self.book.revision == self._saved_revision and waiting == self._saved_posts
            if is_saved or not self._store:
                return
            with self.problems.surviving("saving of alerts"):
                new_posts = self.outbox.since(self._saved_posts.stop)
                self._store.save_alerts(self.alerts(self._saved_revision), new_posts, waiting.start)
                self._saved_revision = self.book.revision
                self._saved_posts = waiting

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self.save()

    def _in_grace(self) -> bool:
        return time.monotonic() - self._started_s < _GRACE_S

    def _times_by_mmsi(self, ids: list[int | str], times: ShipTimes) -> TimesByShip:
        ships = ship_numbers(pl.Series(ids, strict=False))
        present_s = times.of(ships)
        if self._in_grace():
            present_s[~np.isin(ships, times.heard)] = -np.inf
        return dict(zip(ids, present_s.tolist(), strict=True))
