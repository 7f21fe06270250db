"""Takes reports, and keeps the ships, alerts and learned passages up to date.

`refresh` is quick and runs every second. Beside it, `check_minutes` runs the other rules once in each minute
of the data's clock.
"""

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from wakecast.alerts.book import Alert
from wakecast.alerts.check import LOOKS_BACK_S, Check
from wakecast.alerts.findings import as_findings, run_rules
from wakecast.alerts.protocol import Rule
from wakecast.alerts.rules.encounter import EncounterRule
from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S, MOMENT_S, Scene
from wakecast.alerts.screening import Screen
from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.schema import ship_numbers, unix_seconds
from wakecast.live import heap
from wakecast.live.engine.alert_log import AlertLog
from wakecast.live.engine.beacons import Beacons, split_off_beacons
from wakecast.live.engine.collision_check import CollisionCheck
from wakecast.live.engine.fleet import Fleet, Held
from wakecast.live.engine.intake import Delivery
from wakecast.live.engine.kept_forecasts import KeptForecasts
from wakecast.live.engine.older_passages import OlderPassages
from wakecast.live.engine.present import Present
from wakecast.live.engine.roster import Roster
from wakecast.live.engine.schedule import Schedule
from wakecast.live.engine.ship_times import ShipTimes
from wakecast.live.engine.snapshot import Snapshot
from wakecast.live.engine.store import MAX_MINUTES, Store
from wakecast.live.machine_clock import SLACK_S
from wakecast.live.problems import Problems
from wakecast.memory.merging import merged, to_minutes
from wakecast.memory.passages import Passages
from wakecast.pipeline.model import Model
from wakecast.pipeline.predictor import Predictor
from wakecast.pipeline.self_check import SelfChecks, check_window_s, last_check_s
from wakecast.tracks.cleaning import to_tracks
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import regular_cutoffs_s

FORECAST = "forecast"
_ANOMALY_CHECK = "anomaly check"

_LONGEST_STRIDE_S = 600.0
_LEARN_EVERY_S = 600.0
_TRIAL_EVERY_S = 10.0
# For this long, forecasts reuse the passages that the last check found in the tracks.
_REUSE_PASSAGES_S = 3 * CHECK_EVERY_S
# A track is learned once every check that could flag it has been made.
_LEARNING_DELAY_S = LOOKS_BACK_S


class Monitor:
    def __init__(
        self,
        model: Model,
        encounter_rule: EncounterRule,
        minute_rules: Sequence[Rule],
        store: Store | None = None,
        screen: Screen | None = None,
    ) -> None:
        self.model = model
        self.encounter_rule = encounter_rule
        self.minute_rules = minute_rules
        self.store = store
        timing = model.forecaster.needs.timing or model.timing
        self.history_s = max(timing.history_s, MAX_AGE_S) + 2 * CHECK_EVERY_S
        self.fleet = Fleet(
            keep_s=self.history_s + LOOKS_BACK_S + 2 * _LONGEST_STRIDE_S,
            # A self-check may be ten minutes old, and the oldest forecast that it tries has a history too.
            whole_s=_LONGEST_STRIDE_S + check_window_s(model.timing) + self.history_s,
            every_s=min(timing.step_s, CHECK_EVERY_S),
        )
        self.roster = Roster(self.fleet.keep_s)
        self.times = ShipTimes()
        self.problems = Problems()
        self.beacons = Beacons()
        rules = [self.beacons.rule, encounter_rule, *minute_rules]
        self.log = AlertLog(rules, store, self.problems, screen or Screen(), self.fleet)
        self.beacons.restore(self.log.alerts())
        self.learned = store.passages() if store else None
        self.snapshot: Snapshot | None = None
        self.recent: Passages | None = None
        self.self_checks: SelfChecks | None = None
        self._has_older_passages = self.learned is not None  # than the fleet's first report
        self._older: OlderPassages | None = None
        self._present: Present | None = None
        self._collisions = CollisionCheck(encounter_rule)
        self._forecasts = KeptForecasts()
        self._tried_s = -np.inf
        self._schedule: Schedule | None = None
        self._checked_minutes: list[float] = []
        self._checked_elapsed_s = 0.0
        self._checked_s = -np.inf
        self._learned_s = -np.inf
        self._checking = threading.RLock()
        # Held while the fleet, the roster and the times change, so that a check sees them agree.
        self._changing_ships = threading.Lock()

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
                now_s = min(max(float(unix_seconds(stride["time"]).max()), self.now_s), delivery.now_s)
                self._advance(stride, now_s, None, heard_s)
            reports = reports.filter(strides == 0)
        self._advance(reports, delivery.now_s, delivery.elapsed_s, heard_s)

    def check_minutes(self) -> None:
        """Check each ship's minutes that are complete for abnormal behaviour, and learn from the others."""
        with self._checking:
            feeds = self.roster.feeds
            minutes = np.ceil(feeds["newest_s"].to_numpy() / CHECK_EVERY_S).tolist()
            # A feed's newest stamp stands still while it sends only late reports, but its time goes on.
            elapsed_s = feeds["elapsed_s"].to_numpy().sum() / max(len(feeds), 1)
            overdue = elapsed_s - self._checked_elapsed_s >= 2 * CHECK_EVERY_S
            if minutes != self._checked_minutes or overdue:
                with self.problems.surviving(_ANOMALY_CHECK):
                    self._find_anomalies()
                    self._checked_minutes = minutes
                    self._checked_elapsed_s = elapsed_s
                heap.release_unused()

    def expire_restored(self, wall_s: float) -> None:
        """Until the first report comes, only the machine's clock can end the alerts from the store."""
        self.log.expire_restored(wall_s)
        self.beacons.restore(self.log.alerts())

    def clear(self) -> None:
        """Forget the ships, having learned what can be learned from them."""
        with self._checking:
            scene = self._scene(self.fleet.reports)
            if scene:
                self._learn(scene.recent, self.times, delay_s=0)
            self._forget_ships()
            self._has_older_passages = True

    def restart(self) -> None:
        """Start afresh, as when a replay jumps. What was learned goes too, or it would be learned twice."""
        with self._checking:
            self._forget_ships()
            self.learned = None
            self._has_older_passages = False
            self.log.discard_all()

    def remember(self, reports: pl.DataFrame, until_s: float) -> None:
        """Take the ships' past up to this time, with none of the forecasts that `refresh` would make."""
        ships, beacons = split_off_beacons(reports)
        self._take_ships(reports, ships, until_s, None)
        self._take_beacons(beacons)

    def snapshot_from(self, reports: pl.DataFrame, moment_s: float, heard_s: float) -> Snapshot | None:
        """Another moment, from the reports up to it. The watch itself is not changed."""
        present = Present.of(Held.of(reports), ShipTimes(moment_s), self.history_s, self.model.cleaning)
        return self._snapshot_as_from_a_file(present, heard_s) if len(present.cases) else None

    def take_reports(self) -> tuple[ShipTimes, pl.DataFrame | None, list[pl.DataFrame]]:
        """The times, the fleet's reports, and those that it has let go of since this was last called."""
        with self._changing_ships:
            expired = list(self.fleet.expired)
            self.fleet.expired.clear()
            return self.times, self.fleet.reports, expired

    def alerts(self, after_revision: int = -1) -> list[Alert]:
        return self.log.alerts(after_revision)

    def _forget_ships(self) -> None:
        with self._changing_ships:
            self.fleet.clear()
            self.beacons.clear()
            self.roster = Roster(self.fleet.keep_s)
            self.times = ShipTimes()
            self.snapshot = None
            self.recent = None
            self.self_checks = None
            self._present = None
            self._collisions = CollisionCheck(self.encounter_rule)
            self._forecasts = KeptForecasts()
            self._schedule = None
            self._checked_minutes = []
            self._checked_s = -np.inf
            self._learned_s = -np.inf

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
        # The thread of the checks cannot keep up with a burst.
        if elapsed_s is None or now_s > self._checked_s + _LONGEST_STRIDE_S:
            self.check_minutes()
        before = self.times
        ships, beacons = split_off_beacons(reports)
        self._take_ships(reports, ships, now_s, elapsed_s)
        self._take_beacons(beacons)
        with self.problems.surviving(FORECAST):
            self._forecast(before, heard_s)
            if ships is not None:
                self.log.take_names(ships)

    def _take_ships(
        self,
        reports: pl.DataFrame | None,
        ships: pl.DataFrame | None,
        now_s: float,
        elapsed_s: Mapping[int, float] | None,
    ) -> None:
        with self._changing_ships:
            if reports is not None:
                self.roster, set_back = self.roster.with_reports(reports)
                self.fleet.forget(set_back)
            if elapsed_s is not None:
                self.roster = self.roster.after(elapsed_s)
            self.times = self.roster.times(now_s)
            self.fleet.add(ships, self.times)

    def _take_beacons(self, beacons: pl.DataFrame | None) -> None:
        with self.problems.surviving("check of distress beacons"):
            if beacons is not None:
                self.log.enter(self.beacons.hear(beacons), [self.beacons.rule.kind], np.inf, self.times)
            self.beacons.expire(self.times)

    def _forecast(self, before: ShipTimes, heard_s: float) -> None:
        present = self._renew_present()
        if present and len(present.cases):
            self._watch(present, before, heard_s)
        else:
            self.snapshot = None
        self.log.expire(self.times)

    def _renew_present(self) -> Present | None:
        held = self.fleet.held
        changed = self.fleet.take_changed()
        # If this fails, the changes are gone, so the next try must start afresh.
        earlier, self._present = self._present, None
        if held and earlier and changed is not None:
            self._present = earlier.after(changed, held, self.times)
        elif held:
            self._present = Present.of(held, self.times, self.history_s, self.model.cleaning)
        return self._present

    def _watch(self, present: Present, before: ShipTimes, heard_s: float) -> None:
        times = present.times
        since_s = min(max(before.now_s, times.now_s - _LONGEST_STRIDE_S), times.now_s)
        recent = self.recent if abs(times.now_s - self._checked_s) <= _REUSE_PASSAGES_S else None
        scene_of = functools.partial(Scene.of, self.model, learned=self.learned, recent=recent)

        @functools.cache
        def whole_scene() -> Scene:
            return scene_of(present.with_past(times.now_s - since_s + self.history_s))

        self.snapshot = self._snapshot(present, recent, heard_s)
        rule = self.encounter_rule
        if recent is None or rule.limit or self.model.forecaster.needs.neighbours:
            tables = [rule.find_among(whole_scene(), times.cases(whole_scene().tracks))]
        else:
            tables = [self._collisions.find(present, scene_of)]
        skipped = self._skipped_minutes(before)
        if skipped:
            tables.append(rule.find(Check(whole_scene(), *skipped)))
        self.log.enter(as_findings(pl.concat(tables), rule), [rule.kind], np.inf, times)
        if abs(times.now_s - self._tried_s) >= _TRIAL_EVERY_S:
            _try_forecast(scene_of(present.latest), present)
            self._tried_s = times.now_s

    def _snapshot(self, present: Present, recent: Passages | None, heard_s: float) -> Snapshot:
        if not self.fleet.is_thinned or recent is None or self.model.forecaster.needs.neighbours:
            return self._snapshot_as_from_a_file(present, heard_s)
        learned = self.learned
        checks = self.self_checks

        def predictor_for(tracks: Tracks) -> Predictor:
            return replace(Predictor.of(self.model, tracks, learned, recent), checks=checks)

        return Snapshot(present, predictor_for, heard_s, self._forecasts)

    def _snapshot_as_from_a_file(self, present: Present, heard_s: float) -> Snapshot:
        """Its passages and its self-check are those of this very moment."""
        now_s = present.times.now_s
        as_for_a_file = self._predictor_as_for_a_file(present.times)
        checks = self.self_checks if self._is_checked(now_s) else None

        def predictor_for(tracks: Tracks) -> Predictor:
            predictor = replace(as_for_a_file(tracks), checks=checks)
            return predictor.checked(np.array([now_s]))

        return Snapshot(present, predictor_for, heard_s)

    def _predictor_as_for_a_file(self, times: ShipTimes) -> Callable[[Tracks], Predictor]:
        learned = self.learned
        # While the fleet holds every report, the learned passages are only copies of its own.
        if learned is None or not (self._has_older_passages or self.fleet.has_let_go):
            return functools.partial(Predictor.of, self.model)
        older = self._older
        if older is None or older.learned is not learned:
            held_from_s = self.now_s - self.fleet.whole_s - 2 * CHECK_EVERY_S
            older = self._older = OlderPassages(learned, held_from_s, self.fleet.keep_s)
        return functools.partial(older.predictor, self.model, times)

    def _is_checked(self, now_s: float) -> bool:
        checks = self.self_checks
        return checks is not None and checks.moment_s[-1] == last_check_s(now_s)

    def _skipped_minutes(self, before: ShipTimes) -> tuple[Floats, Callable[[Ints, Floats], Bools]] | None:
        """Where a ship's clock runs fast, as when a log is sent at once, no minute goes unchecked."""
        times = self.times

        def skipped_s(ships: Ints) -> tuple[Floats, Floats]:
            present_s = times.of(ships)
            return np.maximum(before.of(ships), present_s - _LONGEST_STRIDE_S), present_s - CHECK_EVERY_S / 2

        def is_due(ships: Ints, cutoff_s: Floats) -> Bools:
            start_s, end_s = skipped_s(ships)
            return (start_s < cutoff_s) & (cutoff_s <= end_s)

        spans_s = np.column_stack(skipped_s(times.heard))
        spans_s = np.unique(spans_s[spans_s[:, 0] < spans_s[:, 1]] // CHECK_EVERY_S * CHECK_EVERY_S, axis=0)
        minutes_s = [
            regular_cutoffs_s(start_s + MOMENT_S, end_s, CHECK_EVERY_S) for start_s, end_s in spans_s
        ]
        cutoffs_s = np.unique(np.concatenate([np.zeros(0), *minutes_s]))
        return (cutoffs_s, is_due) if len(cutoffs_s) else None

    def _find_anomalies(self) -> None:
        with self._changing_ships:
            roster = self.roster
            times = self.times
            reports = self.fleet.reports
        scene = self._scene(reports)
        if not scene:
            return
        self.recent = scene.recent
        self._checked_s = times.now_s
        self._renew_self_check(scene, times)
        schedule = Schedule.following(self._schedule, roster.known_until(), scene.tracks)
        cutoffs_s = schedule.cutoffs_s
        if len(cutoffs_s):
            self._run_minute_rules(Check(scene, cutoffs_s, schedule.is_due), times)
        self._schedule = schedule
        if abs(times.now_s - self._learned_s) >= _LEARN_EVERY_S:
            self._learn(scene.recent, times, _LEARNING_DELAY_S)

    def _renew_self_check(self, scene: Scene, times: ShipTimes) -> None:
        """It takes all the reports that are kept, and more time than a forecast may, so it is made here."""
        if self._is_checked(times.now_s):
            return
        predictor = scene.predictor
        if not self.fleet.is_thinned:
            predictor = self._predictor_as_for_a_file(times)(scene.tracks)
        self.self_checks = predictor.checked(np.array([times.now_s])).checks

    def _run_minute_rules(self, check: Check, times: ShipTimes) -> None:
        for rule in self.minute_rules:
            # A rule that fails must not cost the alerts of the others.
            with self.problems.surviving(f"rule {rule.kind}"):
                self.log.enter(run_rules([rule], check), [rule.kind], check.cutoffs_s[-1], times)

    def _scene(self, reports: pl.DataFrame | None) -> Scene | None:
        if reports is None or reports.is_empty():
            return None
        tracks = to_tracks(reports, self.model.cleaning, allow_empty=True)
        return Scene.of(self.model, tracks, self.learned) if len(tracks) else None

    def _learn(self, recent: Passages, times: ShipTimes, delay_s: float) -> None:
        self._learned_s = times.now_s
        minutes = to_minutes(recent)
        ships = minutes["mmsi"].to_numpy()
        old_enough = minutes["known_s"].to_numpy() <= times.of(ships) - delay_s
        is_new = minutes["time_s"].to_numpy() >= times.of(ships) - self.fleet.keep_s
        minutes = minutes.filter(is_new & old_enough & ~np.isin(ships, self._flagged_ships(times)))
        if len(minutes):
            earlier = [to_minutes(self.learned)] if self.learned else []
            self.learned = merged([*earlier, minutes], MAX_MINUTES)
            if self.store:
                with self.problems.surviving("saving of passages"):
                    self.store.save_passages(self.learned)

    def _flagged_ships(self, times: ShipTimes) -> Ints:
        """The ships that were abnormal lately. Their tracks must not be learned as normal."""
        kinds = {rule.kind for rule in self.minute_rules if rule.abnormal}
        anomalies = [alert for alert in self.alerts() + self.log.suppressed_alerts() if alert.kind in kinds]
        ships = ship_numbers(pl.Series([alert.latest["mmsi"] for alert in anomalies], strict=False))
        flagged_s = np.array([alert.updated_s for alert in anomalies])
        return ships[flagged_s > times.of(ships) - 2 * self.fleet.keep_s]


def _try_forecast(scene: Scene, present: Present) -> None:
    """One ship in each state, so that a failing model shows even while nobody asks for a forecast."""
    _, first = np.unique(present.latest.state[present.cases.row], return_index=True)
    scene.predictor.forecast(present.cases[first])
