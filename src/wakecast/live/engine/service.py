"""Runs a watch on its sources, in threads, and says how it is doing."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from wakecast.core.clock import to_datetime
from wakecast.live.engine.intake import Delivery, Intake
from wakecast.live.engine.machine_clock import MachineClock
from wakecast.live.engine.monitor import FORECAST, Monitor
from wakecast.live.engine.roster import on_time
from wakecast.live.sinks.recorder import Recorder
from wakecast.live.sinks.webhook import Webhook
from wakecast.live.sources.feed import Feed
from wakecast.live.sources.replay import Replay

TICK_S = 1.0

_SHORTEST_REST_S = 0.02
_STALLED_S = 300.0
# While nothing is heard, ships still age and alerts still lapse.
_IDLE_REFRESH_S = 10.0
# For the feeds to close their sockets, and for a post that is under way.
_PARTING_S = 5.0


class Service:
    def __init__(
        self,
        monitor: Monitor,
        feeds: Sequence[Feed] = (),
        replay: Replay | None = None,
        recorder: Recorder | None = None,
        webhook: Webhook | None = None,
        machine: MachineClock | None = None,
    ) -> None:
        self.monitor = monitor
        self.replay = replay
        self.webhook = webhook
        self.intake = Intake(feeds, recorder, monitor.problems, machine or MachineClock())
        self.reports = 0
        self.stop = threading.Event()
        self.started_s = time.monotonic()
        self.ticked_s = self.started_s
        self.tick_took_s = 0.0
        self._forecast_s = self.started_s  # when the forecasts were last known to be up to date
        self._refreshed_s = -np.inf
        self._restarts = 0
        if webhook:
            monitor.log.start_posting()

    @property
    def feeds(self) -> Sequence[Feed]:
        return self.intake.feeds

    @contextmanager
    def running(self) -> Iterator[None]:
        # These wait on other machines, which must not be able to keep the process alive.
        callers = [threading.Thread(target=feed.run, args=[self.stop], daemon=True) for feed in self.feeds]
        if self.webhook:
            callers.append(
                threading.Thread(target=self._repeat, args=["webhook thread", self._post], daemon=True)
            )
        workers = [
            threading.Thread(target=self._repeat, args=["update", self.tick]),
            threading.Thread(target=self._repeat, args=["anomaly thread", self.monitor.check_minutes]),
        ]
        for thread in callers + workers:
            thread.start()
        try:
            yield
        finally:
            self.stop.set()
            deadline_s = time.monotonic() + _PARTING_S
            for caller in callers:
                caller.join(max(deadline_s - time.monotonic(), 0))
            for worker in workers:
                worker.join()
            self._finish()

    def close(self) -> None:
        """Let another server have the store and the recording."""
        if self.monitor.store:
            self.monitor.store.close()
        if self.intake.recorder:
            self.intake.recorder.close()

    def tick(self) -> None:
        started_s = time.monotonic()
        delivery = self._play(self.replay) if self.replay else self.intake.take()
        count = 0 if delivery.reports is None else len(delivery.reports)
        steady_s = self.intake.machine.steady_s
        due = steady_s - self._refreshed_s >= _IDLE_REFRESH_S or FORECAST in self.monitor.problems
        if np.isfinite(delivery.now_s) and (count or due or delivery.now_s != self.monitor.now_s):
            self.monitor.refresh(delivery, started_s)
            self.reports += count
            self._refreshed_s = steady_s
        self.monitor.log.save()
        if FORECAST not in self.monitor.problems:
            self._forecast_s = started_s
        self.ticked_s = started_s
        self.tick_took_s = time.monotonic() - started_s

    def status(self) -> dict[str, Any]:
        monitor = self.monitor
        snapshot = monitor.snapshot
        feeds = [
            feed.health(self.started_s) | clock.health()
            for feed, clock in zip(self.feeds, self.intake.clocks, strict=True)
        ]
        problems = monitor.problems.by_job()
        dropped = sum((feed["dropped"] for feed in feeds), self.intake.dropped + monitor.fleet.dropped)
        # A snapshot is as good as new for as long as ticks find nothing to add to it.
        age_s = time.monotonic() - max(snapshot.heard_s, self._forecast_s) if snapshot else None
        return {
            "state": self._state(feeds, problems),
            "time": to_datetime(snapshot.prediction.cutoff_s) if snapshot else None,
            "model": monitor.model.name,
            "ships": len(snapshot.prediction.cases) if snapshot else 0,
            "moving": int(snapshot.prediction.batches[0][0].moving.sum()) if snapshot else 0,
            "forecast_age_s": age_s and round(age_s, 2),
            "tick_s": round(self.tick_took_s, 3),
            "reports": self.reports,
            "dropped": dict(dropped + Counter(self.replay.dropped if self.replay else {})),
            "open_alerts": monitor.log.open_count(),
            "alerts_not_opened": monitor.log.book.overflow,
            "learned_minutes": len(monitor.learned.xyz) if monitor.learned else 0,
            "webhook_waiting": len(monitor.log.outbox),
            "webhook_failures": self.webhook.failed if self.webhook else 0,
            "webhook_dropped": monitor.log.outbox.dropped + (self.webhook.given_up if self.webhook else 0),
            "errors": monitor.problems.errors,
            "failing": list(problems),
            "problems": list(problems.values()),
            "feeds": feeds,
            "replay": self.replay and self.replay.health(),
        }

    def _state(self, feeds: list[dict[str, Any]], problems: dict[str, str]) -> str:
        if time.monotonic() - self._forecast_s > _STALLED_S:
            return "stalled"
        return "degraded" if problems or any(feed["state"] != "connected" for feed in feeds) else "ok"

    def _play(self, replay: Replay) -> Delivery:
        reports, now_s, restarts = replay.take()
        if restarts != self._restarts:
            self._restarts = restarts
            self.monitor.restart()
        return Delivery(on_time(reports) if len(reports) else None, now_s, {0: now_s})

    def _post(self) -> None:
        assert self.webhook is not None
        self.webhook.deliver(self.monitor.log, self.stop)

    def _repeat(self, name: str, job: Callable[[], None]) -> None:
        while not self.stop.is_set():
            due_s = time.monotonic() + TICK_S
            with self.monitor.problems.surviving(name):
                job()
            self.stop.wait(max(due_s - time.monotonic(), _SHORTEST_REST_S))

    def _finish(self) -> None:
        """Record and check the last reports, and learn from the ships that are left."""
        if self.monitor.store:
            for job in (self.tick, self.monitor.check_minutes, self.monitor.clear):
                with self.monitor.problems.surviving("last update"):
                    job()
        self.close()
