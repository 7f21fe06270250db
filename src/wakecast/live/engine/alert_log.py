"""A live watch's alerts, posts and snoozes, safe between threads and saved as they change."""

import copy
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl

from wakecast.alerts.book import Alert, AlertBook, TimesByShip
from wakecast.alerts.protocol import Rule
from wakecast.alerts.screening import Screen, Suppressed, is_among
from wakecast.core.errors import SettingError
from wakecast.core.schema import ship_numbers
from wakecast.live.engine.fleet import Fleet
from wakecast.live.engine.ship_times import ShipTimes
from wakecast.live.engine.snoozes import MAX_SNOOZES, Snooze
from wakecast.live.engine.store import MAX_ALERTS, Store
from wakecast.live.problems import Problems
from wakecast.live.sinks.outbox import Outbox

MAX_OPEN_ALERTS = 250  # of each kind

# After a restart, a stored alert waits this long for its ships to be heard, since their feed may be late.
_GRACE_S = 180.0


class AlertLog:
    def __init__(
        self, rules: Sequence[Rule], store: Store | None, problems: Problems, screen: Screen, fleet: Fleet
    ) -> None:
        """The `fleet` gives the ships' types and lengths to the `screen`."""
        self.book = AlertBook(rules, MAX_OPEN_ALERTS)
        self.book.restore(store.alerts() if store else [])
        # The webhook's posts, which are stored with the alerts.
        self.outbox = Outbox(store.posts() if store else [], replay=store is None)
        self.screen = replace(screen, picks_unknown=True)
        self._fleet = fleet
        self._suppressed = Suppressed(rules)
        self._snoozes = {snooze.mmsi: snooze for snooze in store.snoozes()} if store else {}
        self._saved_snoozes = dict(self._snoozes)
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

    def suppressed_alerts(self) -> list[Alert]:
        """Those that are open, or closed lately."""
        with self._lock:
            return list(map(copy.copy, self._suppressed.book.alerts.values()))

    def suppressed_counts(self) -> dict[str, int]:
        with self._lock:
            return dict(self._suppressed.counts)

    def open_count(self) -> int:
        with self._lock:
            return len([alert for alert in self.book.alerts.values() if alert.is_open])

    def enter(self, findings: pl.DataFrame, kinds: Collection[str], until_s: float, times: ShipTimes) -> None:
        with self._changing():
            self._end_snoozes_due(times.now_s)
            screen = replace(self.screen, snoozed=tuple(self._snoozes))
            parts = screen.split(findings, self.book.rules, self._fleet.reports)
            for book, part in zip(self._books, parts, strict=True):
                ids = [*book.ships(), *part["mmsi"].unique()]
                if ids:
                    book.enter(part, kinds, until_s, self._times_by_mmsi(ids, times))
                    book.forget_oldest(MAX_ALERTS)

    def expire(self, times: ShipTimes) -> None:
        """Close the alerts that have run out by their ships' time, and those that lie ahead of it."""
        with self._changing():
            self._end_snoozes_due(times.now_s)
            for book in self._books:
                book.expire(self._times_by_mmsi(book.ships(), times), also_ahead=not self._in_grace())

    def expire_restored(self, wall_s: float) -> None:
        if not self._in_grace():
            with self._changing():
                self.book.expire(dict.fromkeys(self.book.ships(), wall_s), also_ahead=False)

    def acknowledge(self, alert_id: int, acknowledged: bool = True) -> Alert:
        with self._changing():
            return self.book.acknowledge(alert_id, acknowledged)

    def take_names(self, reports: pl.DataFrame) -> None:
        """Name the ships whose alerts opened before their names were heard."""
        with self._changing():
            nameless = self.book.nameless_ships()
            if nameless and "name" in reports.columns:
                theirs = reports.filter(is_among(reports["mmsi"], nameless), pl.col("name").is_not_null())
                self.book.give_names(dict(theirs.select(pl.col("mmsi").cast(pl.String), "name").rows()))

    def discard_all(self) -> None:
        """Close and forget every alert, and end every snooze."""
        with self._changing():
            for book in self._books:
                book.close_all()
                book.forget_oldest(0)
            self._snoozes.clear()

    def snoozes(self) -> list[Snooze]:
        with self._lock:
            return sorted(self._snoozes.values(), key=lambda snooze: snooze.until_s)

    def snooze(self, snooze: Snooze) -> None:
        with self._changing():
            if snooze.mmsi not in self._snoozes and len(self._snoozes) >= MAX_SNOOZES:
                raise SettingError(
                    f"{MAX_SNOOZES:,} ships are snoozed already: use a filter or an exempt zone"
                )
            self._snoozes[snooze.mmsi] = snooze
            self.book.close_for_ship(snooze.mmsi)

    def end_snooze(self, mmsi: int | str) -> Snooze:
        with self._changing():
            return self._snoozes.pop(mmsi)

    def find_own_among(self, senders: Collection[int]) -> None:
        with self._lock:
            self.screen = self.screen.with_own_among(senders)

    def save(self) -> None:
        self._save_alerts()
        with self._lock:
            if self._store and self._snoozes != self._saved_snoozes:
                with self.problems.surviving("saving of snoozes"):
                    self._store.save_snoozes(self._snoozes.values())
                    self._saved_snoozes = dict(self._snoozes)

    @property
    def _books(self) -> tuple[AlertBook, AlertBook]:
        return self.book, self._suppressed.book

    def _end_snoozes_due(self, now_s: float) -> None:
        if np.isfinite(now_s):
            self._snoozes = {mmsi: snooze for mmsi, snooze in self._snoozes.items() if snooze.holds_at(now_s)}

    def _save_alerts(self) -> None:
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
