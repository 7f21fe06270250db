"""The watch itself: takes reports, and keeps forecasts, alerts and learned routes up to date.

`refresh` is quick and runs every second. `patrol` runs once in each minute of the data's clock, beside it.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from wakecast.core.errors import OutputError
from wakecast.core.schema import ship_numbers, unix_seconds
from wakecast.forecasters.memory.merging import merged, to_minutes
from wakecast.forecasters.memory.passages import Passages
from wakecast.forecasters.model import Model
from wakecast.forecasters.prediction import Prediction
from wakecast.live.fleet import Fleet
from wakecast.live.store import MAX_ALERTS, MAX_MINUTES, Store
from wakecast.tracks.cleaning import to_tracks
from wakecast.tracks.windows import cases_at, regular_cutoffs_s
from wakecast.watch.alerts import ANOMALIES, ENCOUNTER, Alert, AlertBook
from wakecast.watch.anomalies.checking import LOOKS_BACK_S, find_anomalies
from wakecast.watch.encounters import EncounterRule, at_risk, find_encounters, review_encounters
from wakecast.watch.scene import CHECK_EVERY_S, MAX_AGE_S, Scene

log = logging.getLogger(__name__)

MAX_OPEN_ALERTS = 250  # of each kind

_LONGEST_STRIDE_S = 600.0
# A track is learned once every check that could flag it has been made.
_LEARN_EVERY_S, _PROBATION_S = 600.0, LOOKS_BACK_S


@dataclass(frozen=True, eq=False)
class Picture:
    """Every ship and its forecast at one moment."""

    prediction: Prediction
    heard_s: float  # on the monotonic clock: it holds everything that had come by then
    _views: dict[object, bytes] = field(default_factory=dict)
    _making: threading.Lock = field(default_factory=threading.Lock)

    def view(self, make: Callable[[Prediction], bytes]) -> bytes:
        """Made once, however many clients ask."""
        with self._making:
            if make not in self._views:
                self._views[make] = make(self.prediction)
            return self._views[make]


class Watch:
    def __init__(
        self, model: Model, rule: EncounterRule, levels: Mapping[str, float], store: Store | None = None
    ) -> None:
        self.model, self.rule, self.store = model, rule, store
        sight = model.forecaster.needs.timing or model.timing
        self._history_s = max(sight.history_s, MAX_AGE_S) + 2 * CHECK_EVERY_S
        self.fleet = Fleet(
            self._history_s + LOOKS_BACK_S + 2 * _LONGEST_STRIDE_S, min(sight.step_s, CHECK_EVERY_S)
        )
        self.book = AlertBook({ENCOUNTER: rule.probability, **levels}, MAX_OPEN_ALERTS)
        self.book.restore(store.alerts() if store else [])
        self.learned = store.routes() if store else None
        self.problems: dict[str, str] = {}
        self.picture: Picture | None = None
        self.recent: Passages | None = None
        self.now_s = self._patrolled_s = self._learned_s = -np.inf
        self._saved_revision = self.book.revision
        self._patrolling, self._writing = threading.RLock(), threading.RLock()

    def refresh(self, reports: pl.DataFrame, now_s: float, heard_s: float | None = None) -> None:
        """Take new reports and move the clock. A burst of hours is gone through in order."""
        heard_s, time_s = heard_s or time.monotonic(), unix_seconds(reports["time"])
        # How many strides before the present each report is. One that is merely late needs none of its own.
        strides = ((now_s - np.maximum(time_s, self.now_s)) // _LONGEST_STRIDE_S).clip(0)
        for number in np.unique(strides[strides > 0])[::-1]:
            own = strides == number
            self._advance(reports.filter(own), max(time_s[own].max(), self.now_s), heard_s)
        self._advance(reports.filter(strides == 0), now_s, heard_s)

    def patrol(self) -> None:
        """Check every minute that has passed for abnormal ships, and learn from the others."""
        with self._patrolling:
            if not np.isfinite(now_s := self.now_s):
                return
            since_s = max(self._patrolled_s, now_s - 2 * _LONGEST_STRIDE_S)
            cutoffs_s = regular_cutoffs_s(since_s + 1e-3, now_s - 1e-3, CHECK_EVERY_S)
            if not len(cutoffs_s) or not (scene := self._scene(now_s - self.fleet.keep_s, now_s)):
                return
            self.recent, self._patrolled_s = scene.recent, cutoffs_s[-1]
            self._enter(find_anomalies(scene, cutoffs_s, self.book.levels), ANOMALIES, cutoffs_s[-1])
            if now_s >= self._learned_s + _LEARN_EVERY_S:
                self._learn(now_s - _PROBATION_S)

    def clear(self) -> None:
        """Forget the ships and close their alerts, having learned what can be learned from them."""
        with self._patrolling:
            if np.isfinite(self.now_s) and (scene := self._scene(self.now_s - self.fleet.keep_s, self.now_s)):
                self.recent = scene.recent
                self._learn(self.now_s)
            self.fleet.reports = self.picture = self.recent = None
            self.now_s = self._patrolled_s = self._learned_s = -np.inf

    def restart(self) -> None:
        """Start afresh on another clock."""
        self.clear()
        with self._changing_alerts():
            self.book.close_all()

    def alerts(self, after_revision: int = -1) -> list[Alert]:
        with self._writing:
            return [
                Alert(**vars(alert)) for alert in self.book.alerts.values() if alert.revision > after_revision
            ]

    def open_alerts(self) -> int:
        with self._writing:
            return sum(alert.closed_s is None for alert in self.book.alerts.values())

    def acknowledge(self, alert_id: int) -> Alert:
        with self._changing_alerts():
            return self.book.acknowledge(alert_id)

    @contextmanager
    def surviving(self, job: str) -> Iterator[None]:
        """A full disk must not end the watch. It is logged once, and shown until it is mended."""
        try:
            yield
        except OutputError as error:
            if job not in self.problems:
                log.warning("%s. The watch goes on", error)
            self.problems = self.problems | {job: str(error)}
        else:
            self.problems = {name: text for name, text in self.problems.items() if name != job}

    def _advance(self, reports: pl.DataFrame, now_s: float, heard_s: float) -> None:
        if now_s > self._patrolled_s + _LONGEST_STRIDE_S:
            self.patrol()
        self.fleet.add(reports, now_s)
        # Where the clock runs fast, no minute goes unchecked.
        since_s = max(self.now_s, now_s - _LONGEST_STRIDE_S)
        skipped_s = regular_cutoffs_s(since_s + 1e-3, now_s - CHECK_EVERY_S / 2, CHECK_EVERY_S)
        self.now_s = now_s
        recent = self.recent if now_s <= self._patrolled_s + 3 * CHECK_EVERY_S else None
        if not (scene := self._scene(since_s - self._history_s, now_s, recent)):
            self.picture = None
            return
        earlier = cases_at(scene.tracks, skipped_s, MAX_AGE_S)
        cases = cases_at(scene.tracks, np.array([now_s]), MAX_AGE_S)
        answer = scene.forecast(cases)
        prediction = Prediction(
            self.model.name, self.model.timing, scene.tracks, cases, [answer], now_s, False
        )
        self.picture = Picture(prediction, heard_s)
        found = [find_encounters(scene, cases, *answer, self.rule.close)]
        if len(earlier := earlier[at_risk(scene, earlier)]):
            found.append(review_encounters(scene, self.rule.close, earlier))
        self._enter(pl.concat(found), [ENCOUNTER], now_s)

    def _scene(self, start_s: float, end_s: float, recent: Passages | None = None) -> Scene | None:
        if (reports := self.fleet.between(start_s, end_s)) is None:
            return None
        return Scene.of(self.model, to_tracks(reports, self.model.cleaning), self.learned, recent)

    def _enter(self, found: pl.DataFrame, kinds: Collection[str], until_s: float) -> None:
        with self._changing_alerts():
            self.book.enter(found, kinds, until_s)
            self.book.forget(MAX_ALERTS)

    @contextmanager
    def _changing_alerts(self) -> Iterator[None]:
        with self._writing:
            yield
            if self.store and self.book.revision > self._saved_revision:
                with self.surviving("alerts"):
                    self.store.save_alerts(self.alerts(self._saved_revision))
                    self._saved_revision = self.book.revision

    def _learn(self, until_s: float) -> None:
        assert self.recent is not None
        since_s, self._learned_s = self.now_s - 2 * self.fleet.keep_s, self.now_s
        flagged = [
            alert.latest["mmsi"]
            for alert in self.alerts()
            if alert.kind != ENCOUNTER and alert.latest["cutoff_s"] > since_s
        ]
        minutes = to_minutes(self.recent).filter(pl.col("known_s") <= until_s)
        minutes = minutes.filter(~np.isin(minutes["mmsi"], ship_numbers(pl.Series(flagged))))
        if len(minutes):
            self.learned = merged(
                [*(to_minutes(known) for known in [self.learned] if known), minutes], MAX_MINUTES
            )
            if self.store:
                with self.surviving("routes"):
                    self.store.save_routes(self.learned)
