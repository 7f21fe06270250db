"""Runs a watch on its sources, in threads, and says how it is doing."""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_json

from wakecast.core.clock import to_datetime
from wakecast.core.errors import first_line
from wakecast.core.schema import join_reports
from wakecast.io.ships import StaticData
from wakecast.live.clock import DataClock
from wakecast.live.feeds import Feed
from wakecast.live.recorder import Recorder
from wakecast.live.replay import Replay
from wakecast.live.watch import Watch
from wakecast.live.webhook import Webhook
from wakecast.tracks.cleaning import drop_incomplete
from wakecast.watch.scene import MAX_AGE_S

log = logging.getLogger(__name__)

TICK_S = 1.0

_STALLED_S, _MAX_NAMED_SHIPS = 300.0, 200_000


class Station:
    def __init__(
        self,
        watch: Watch,
        feeds: Sequence[Feed] = (),
        replay: Replay | None = None,
        recorder: Recorder | None = None,
        webhook: Webhook | None = None,
    ) -> None:
        self.watch = watch
        self.feeds = feeds
        self.replay = replay
        self.recorder = recorder
        self.webhook = webhook
        self.clock, self.static, self.dropped = DataClock(), StaticData(), Counter[str]()
        self.reports = self.errors = self._restarts = 0
        self.started_s = self.ticked_s = self._heard_s = time.monotonic()
        self.tick_took_s, self.stop = 0.0, threading.Event()
        self._told_revision, self._told_id = watch.book.revision, max(watch.book.alerts, default=0)
        self._told_open = {alert.id for alert in watch.alerts() if alert.closed_s is None}

    @contextmanager
    def running(self) -> Iterator[None]:
        listeners = [part.run for part in (*self.feeds, self.webhook) if part]
        for listen in listeners:
            threading.Thread(target=listen, args=[self.stop], daemon=True).start()
        workers = [
            threading.Thread(target=self._repeat, args=[job]) for job in (self.tick, self.watch.patrol)
        ]
        for worker in workers:
            worker.start()
        try:
            yield
        finally:
            self.stop.set()
            for worker in workers:
                worker.join()
            if self.watch.store:
                self.tick()
                self.watch.patrol()
                self.watch.clear()
                self.watch.store.close()

    def tick(self) -> None:
        started_s = time.monotonic()
        reports, now_s, restarts = self.replay.take() if self.replay else self._hear()
        if restarts != self._restarts:
            self._restarts = restarts
            self.watch.restart()
        if reports is not None and np.isfinite(now_s) and (len(reports) or now_s != self.watch.now_s):
            self.watch.refresh(reports, now_s, started_s)
            self.reports, self._heard_s = self.reports + len(reports), started_s
        elif self.watch.picture and not self.replay and started_s - self._heard_s > MAX_AGE_S:
            # Nothing moves the clock of a silent feed, but its ships are lost all the same.
            self.watch.restart()
        self._tell_webhook()
        self.ticked_s, self.tick_took_s = started_s, time.monotonic() - started_s

    def status(self) -> dict[str, Any]:
        watch, picture = self.watch, self.watch.picture
        feeds = [feed.health(self.started_s) for feed in self.feeds]
        problems = [*watch.problems.values()]
        state = "degraded" if problems or any(feed["state"] != "connected" for feed in feeds) else "ok"
        dropped = sum(
            (feed["dropped"] for feed in feeds), self.dropped + self.clock.dropped + watch.fleet.dropped
        )
        # A picture is as good as new for as long as ticks find nothing to add to it.
        age_s = time.monotonic() - max(picture.heard_s, self.ticked_s) if picture else None
        return {
            "state": "stalled" if time.monotonic() - self.ticked_s > _STALLED_S else state,
            "time": to_datetime(picture.prediction.cutoff_s) if picture else None,
            "model": watch.model.name,
            "ships": len(picture.prediction.cases) if picture else 0,
            "moving": int(picture.prediction.batches[0][0].moving.sum()) if picture else 0,
            "forecast_age_s": age_s and round(age_s, 2),
            "tick_s": round(self.tick_took_s, 3),
            "reports": self.reports,
            "dropped": dict(dropped + Counter(self.replay.dropped if self.replay else {})),
            "open_alerts": watch.open_alerts(),
            "alerts_not_opened": watch.book.overflow,
            "learned_minutes": len(watch.learned.xyz) if watch.learned else 0,
            "webhook_failures": self.webhook.failed if self.webhook else 0,
            "errors": self.errors,
            "problems": problems,
            "feeds": feeds,
            "replay": self.replay and self.replay.health(),
        }

    def _hear(self) -> tuple[pl.DataFrame | None, float, int]:
        batches = [batch for feed in self.feeds for batch in feed.take()]
        if statics := [static for _, static in batches if static is not None and len(static)]:
            self.static.keep_latest(pl.concat(statics), _MAX_NAMED_SHIPS)
        heard = [reports for reports, _ in batches if len(reports)]
        reports = None
        if heard:
            reports, dropped = drop_incomplete(join_reports(heard), check_future=False)
            self.dropped += Counter(dropped)
        if reports is not None and len(reports):
            reports = self.static.fill(self.clock.admit(reports, time.time()))
            if self.recorder:
                with self.watch.surviving("record"):
                    self.recorder.add(reports)
        return reports, self.clock.now_s, self.clock.restarts

    def _tell_webhook(self) -> None:
        """Only when an alert opens and when it closes."""
        for alert in self.watch.alerts(self._told_revision) if self.webhook else ():
            is_new, self._told_revision = alert.id > self._told_id, max(self._told_revision, alert.revision)
            was_open, is_open = alert.id in self._told_open, alert.closed_s is None
            events = ["opened"] * (not was_open and (is_open or is_new))
            events += ["closed"] * (not is_open and (was_open or is_new))
            (self._told_open.add if is_open else self._told_open.discard)(alert.id)
            self._told_id = max(self._told_id, alert.id)
            for event in events:
                assert self.webhook is not None
                self.webhook.send(
                    to_json({"event": event, "replay": bool(self.replay), "alert": alert.record()})
                )

    def _repeat(self, job: Callable[[], None]) -> None:
        while not self.stop.is_set():
            due_s = time.monotonic() + TICK_S
            try:
                job()
            except Exception as error:  # One bad second must not end a watch that runs for months.
                self.errors += 1
                if self.errors.bit_count() == 1:
                    log.exception("The watch skipped a step (%d so far): %s", self.errors, first_line(error))
            self.stop.wait(max(due_s - time.monotonic(), 0.02))
