"""The watch itself: takes reports, and keeps forecasts, alerts and learned routes up to date.

`refresh` is quick and runs every second. `patrol` runs once in each minute of the data's clock, beside it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from wakecast.alerts.alerts import ANOMALIES, ENCOUNTER, Alert
from wakecast.alerts.anomalies.checking import LOOKS_BACK_S, find_anomalies
from wakecast.alerts.encounters import EncounterRule, at_risk, find_encounters, review_encounters
from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S, Scene
from wakecast.core.schema import ship_numbers, unix_seconds
from wakecast.live.engine.alert_log import AlertLog
from wakecast.live.engine.fleet import Fleet
from wakecast.live.engine.intake import Delivery
from wakecast.live.engine.machine_clock import SLACK_S
from wakecast.live.engine.roster import Roster
from wakecast.live.engine.schedule import Schedule
from wakecast.live.engine.ship_times import ShipTimes
from wakecast.live.engine.store import MAX_MINUTES, Store
from wakecast.live.problems import Problems
from wakecast.memory.merging import merged, to_minutes
from wakecast.memory.passages import Passages
from wakecast.pipeline.model import Model
from wakecast.pipeline.prediction import Prediction
from wakecast.tracks.cleaning import to_tracks
from wakecast.tracks.windows import cases_at, regular_cutoffs_s

FORECAST = "forecast"
_ANOMALY_CHECK = "anomaly check"

_LONGEST_STRIDE_S = 600.0
_LEARN_EVERY_S = 600.0
# A track is learned once every check that could flag it has been made.
_PROBATION_S = LOOKS_BACK_S


@dataclass(frozen=True, eq=False)
class Snapshot:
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


class Monitor:
    def __init__(
        self, model: Model, rule: EncounterRule, levels: Mapping[str, float], store: Store | None = None
    ) -> None:
        self.model = model
        self.rule = rule
        self.store = store
        sight = model.forecaster.needs.timing or model.timing
        self._history_s = max(sight.history_s, MAX_AGE_S) + 2 * CHECK_EVERY_S
        self.fleet = Fleet(
            self._history_s + LOOKS_BACK_S + 2 * _LONGEST_STRIDE_S, min(sight.step_s, CHECK_EVERY_S)
        )
        self.roster = Roster(self.fleet.keep_s)
        self.times = ShipTimes()
        self.problems = Problems()
        self.log = AlertLog({ENCOUNTER: rule.probability, **levels}, store, self.problems)
        self.learned = store.routes() if store else None
        self.snapshot: Snapshot | None = None
        self.recent: Passages | None = None
        self._checked: Schedule | None = None
        self._patrolled_minutes: list[float] = []
        self._patrolled_elapsed_s = 0.0
        self._patrolled_s = -np.inf
        self._learned_s = -np.inf
        self._patrolling = threading.RLock()
        # Held while the fleet, the roster and the times change, so that a patrol sees them agree.
        self._changing_ships = threading.Lock()

    @property
    def picture(self) -> Snapshot | None:
        return self.snapshot

    @property
    def now_s(self) -> float:
        return self.times.now_s

    def refresh(self, delivery: Delivery, heard_s: float) -> None:
        """Take new reports and move the clock. A burst of hours is gone through in order."""
        if delivery.proven_s is not None:
            self._correct_fast_clocks(delivery.proven_s, delivery.elapsed_s)
        reports = delivery.reports
        if reports is not None:
            before_end_s = pl.col("heard_s").max().over("feed") - pl.col("heard_s")
            strides = reports.select(before_end_s // _LONGEST_STRIDE_S).to_series().to_numpy()
            for number in np.unique(strides[strides > 0])[::-1]:
                stride = reports.filter(strides == number)
                now_s = min(max(unix_seconds(stride["time"]).max(), self.now_s), delivery.now_s)
                self._advance(stride, now_s, None, heard_s)
            reports = reports.filter(strides == 0)
        self._advance(reports, delivery.now_s, delivery.elapsed_s, heard_s)

    def check_minutes(self) -> None:
        """Check each ship's minutes that are complete for abnormal behaviour, and learn from the others."""
        with self._patrolling:
            feeds = self.roster.feeds
            minutes = np.ceil(feeds["newest_s"].to_numpy() / CHECK_EVERY_S).tolist()
            # A feed's newest stamp stands still while it sends only late reports, but its time goes on.
            elapsed_s = feeds["elapsed_s"].to_numpy().sum() / max(len(feeds), 1)
            overdue = elapsed_s - self._patrolled_elapsed_s >= 2 * CHECK_EVERY_S
            if minutes != self._patrolled_minutes or overdue:
                with self.problems.surviving(_ANOMALY_CHECK):
                    self._find_anomalies()
                    self._patrolled_minutes = minutes
                    self._patrolled_elapsed_s = elapsed_s

    def clear(self) -> None:
        """Forget the ships, having learned what can be learned from them."""
        with self._patrolling:
            if scene := self._scene(self.fleet.last(self.fleet.keep_s, self.times)):
                self._learn(scene.recent, self.times, probation_s=0)
            self.fleet.reports = None
            self.roster = Roster(self.fleet.keep_s)
            self.times = ShipTimes()
            self.snapshot = None
            self.recent = None
            self._checked = None
            self._patrolled_minutes = []
            self._patrolled_s = -np.inf
            self._learned_s = -np.inf

    def restart(self) -> None:
        """Start afresh, as when a replay begins again."""
        self.clear()
        self.log.close_all()

    def alerts(self, after_revision: int = -1) -> list[Alert]:
        return self.log.alerts(after_revision)

    def acknowledge(self, alert_id: int) -> Alert:
        return self.log.acknowledge(alert_id)

    def _correct_fast_clocks(self, wall_s: float, elapsed_s: Mapping[int, float]) -> None:
        with self._changing_ships:
            self.roster, leads_s = self.roster.after(elapsed_s).moved_back(wall_s + SLACK_S, wall_s)
            self.fleet.move_back(leads_s)
            self.times = self.roster.times(min(self.now_s, wall_s))

    def _advance(
        self,
        reports: pl.DataFrame | None,
        now_s: float,
        elapsed_s: Mapping[int, float] | None,
        heard_s: float,
    ) -> None:
        # The patrol's own thread cannot keep up with a burst.
        if elapsed_s is None or now_s > self._patrolled_s + _LONGEST_STRIDE_S:
            self.check_minutes()
        since_s = min(max(self.now_s, now_s - _LONGEST_STRIDE_S), now_s)
        with self._changing_ships:
            if reports is not None:
                self.roster, set_back = self.roster.hearing(reports)
                self.fleet.forget(set_back)
            if elapsed_s is not None:
                self.roster = self.roster.after(elapsed_s)
            self.times = self.roster.times(now_s)
            self.fleet.add(reports, self.times)
        with self.problems.surviving(FORECAST):
            self._forecast(since_s, heard_s)

    def _forecast(self, since_s: float, heard_s: float) -> None:
        times = self.times
        recent = self.recent if abs(times.now_s - self._patrolled_s) <= 3 * CHECK_EVERY_S else None
        scene = self._scene(self.fleet.last(times.now_s - since_s + self._history_s, times), recent)
        if scene and len(cases := times.cases(scene.tracks)):
            answer = scene.forecast(cases)
            prediction = Prediction(
                self.model.name, self.model.timing, scene.tracks, cases, [answer], times.now_s, False
            )
            self.snapshot = Snapshot(prediction, heard_s)
            found = [find_encounters(scene, cases, *answer, self.rule.close)]
            found += self._encounters_since(scene, since_s)
            self.log.enter(pl.concat(found), [ENCOUNTER], np.inf, times)
        else:
            self.snapshot = None
        self.log.expire(times)

    def _encounters_since(self, scene: Scene, since_s: float) -> list[pl.DataFrame]:
        """Where the clock runs fast, no minute goes unchecked."""
        skipped_s = regular_cutoffs_s(since_s + 1e-3, self.now_s - CHECK_EVERY_S / 2, CHECK_EVERY_S)
        if not len(skipped_s):
            return []
        cases = cases_at(scene.tracks, skipped_s, MAX_AGE_S)
        reached = cases.cutoff_s <= self.times.of(scene.tracks.mmsi[cases.row])
        cases = cases[reached & at_risk(scene, cases)]
        return [review_encounters(scene, self.rule.close, cases)] if len(cases) else []

    def _find_anomalies(self) -> None:
        with self._changing_ships:
            roster = self.roster
            times = self.times
            reports = self.fleet.reports
        if not (scene := self._scene(reports)):
            return
        self.recent = scene.recent
        self._patrolled_s = times.now_s
        schedule = Schedule.following(self._checked, roster.known_until(), scene.tracks)
        if len(cutoffs_s := schedule.cutoffs_s):
            found = find_anomalies(scene, cutoffs_s, self.log.book.levels, schedule.is_due)
            self.log.enter(found, ANOMALIES, cutoffs_s[-1], times)
        self._checked = schedule
        if abs(times.now_s - self._learned_s) >= _LEARN_EVERY_S:
            self._learn(scene.recent, times, _PROBATION_S)

    def _scene(self, reports: pl.DataFrame | None, recent: Passages | None = None) -> Scene | None:
        if reports is None or reports.is_empty():
            return None
        tracks = to_tracks(reports, self.model.cleaning, allow_empty=True)
        return Scene.of(self.model, tracks, self.learned, recent) if len(tracks) else None

    def _learn(self, recent: Passages, times: ShipTimes, probation_s: float) -> None:
        self._learned_s = times.now_s
        anomalies = [alert.latest for alert in self.alerts() if alert.kind != ENCOUNTER]
        flagged = ship_numbers(pl.Series([finding["mmsi"] for finding in anomalies], strict=False))
        flagged_s = np.array([finding["cutoff_s"] for finding in anomalies])
        flagged = flagged[flagged_s > times.of(flagged) - 2 * self.fleet.keep_s]

        minutes = to_minutes(recent)
        ships = minutes["mmsi"].to_numpy()
        proven = minutes["known_s"].to_numpy() <= times.of(ships) - probation_s
        minutes = minutes.filter(proven & ~np.isin(ships, flagged))
        if len(minutes):
            earlier = [to_minutes(self.learned)] if self.learned else []
            self.learned = merged([*earlier, minutes], MAX_MINUTES)
            if self.store:
                with self.problems.surviving("saving of routes"):
                    self.store.save_routes(self.learned)
