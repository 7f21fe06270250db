"""Runs a monitor between its sources and its sinks, in threads."""

import datetime as dt
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from wakecast.alerts.screening import is_among
from wakecast.core.clock import Duration
from wakecast.core.errors import InputError, OutputError
from wakecast.core.schema import unix_seconds
from wakecast.live.engine.board import Board
from wakecast.live.engine.intake import Delivery, Intake
from wakecast.live.engine.look_back import LookBack
from wakecast.live.engine.lost_ships import LostShips
from wakecast.live.engine.monitor import FORECAST, Monitor
from wakecast.live.engine.played_times import PlayedTimes
from wakecast.live.engine.recording import Recording
from wakecast.live.engine.roster import on_time
from wakecast.live.engine.snoozes import Snooze
from wakecast.live.engine.status import status_of
from wakecast.live.machine_clock import MachineClock
from wakecast.live.sinks.dispatcher import Dispatcher
from wakecast.live.sinks.outbox import Outbox
from wakecast.live.sinks.protocol import Sink, implements
from wakecast.live.sinks.recorder import Recorder
from wakecast.live.sources.feed import Feed
from wakecast.live.sources.replay import Replay

TICK_S = 1.0

_SHORTEST_REST_S = 0.02
# While nothing is heard, ships still age and alerts still close.
_IDLE_REFRESH_S = 10.0
# For the feeds to close their sockets, and for a post that is under way.
_SHUTDOWN_S = 5.0
# After a jump in a replay, this is long enough to find the collision risks that are still open.
_PLAYED_LEAD_UP_S = 180.0


class Service:
    def __init__(
        self,
        monitor: Monitor,
        feeds: Sequence[Feed] = (),
        replay: Replay | None = None,
        sinks: Sequence[Sink] = (),
        webhook: Sink | None = None,
        machine: MachineClock | None = None,
        board: Board | None = None,
        time_zone: dt.tzinfo = dt.UTC,
    ) -> None:
        self.monitor = monitor
        self.board = board
        self.lost = LostShips(monitor)
        self.time_zone = time_zone  # of the page
        self.replay = replay
        self.sinks = sinks
        self.intake = Intake(feeds, sinks, monitor.problems, machine or MachineClock())
        self.reports = 0
        self.stop = threading.Event()
        self.started_s = time.monotonic()
        self.ticked_s = self.started_s
        self.tick_took_s = 0.0
        self.up_to_date_s = self.started_s  # when the forecasts were last known to be up to date
        self._refreshed_s = -np.inf
        self.look_back = None if replay else LookBack(monitor, _recording_among(sinks))
        self._played_times = PlayedTimes()
        if replay:
            monitor.log.book.listeners.append(self._played_times.announce)
        self._dispatchers: list[Dispatcher] = []
        # Only the webhook's outbox is stored.
        self.webhook = self._dispatch(webhook, monitor.log.outbox) if webhook else None
        for sink in sinks:
            if implements(sink, "send"):
                self._dispatch(sink, Outbox([], replay=replay is not None))

    @property
    def feeds(self) -> Sequence[Feed]:
        return self.intake.feeds

    @property
    def present_s(self) -> float:
        """The time by which things grow old. Unlike the monitor's, it goes on while no report comes."""
        if not self.replay:
            return self.intake.present_s
        return self.monitor.now_s if np.isfinite(self.monitor.now_s) else self.replay.now_s

    @contextmanager
    def running(self) -> Iterator[None]:
        # These wait on other machines, which must not be able to keep the process alive.
        io_threads = [threading.Thread(target=feed.run, args=[self.stop], daemon=True) for feed in self.feeds]
        for dispatcher in self._dispatchers:
            job = functools.partial(dispatcher.deliver, self.stop)
            name = f"{dispatcher.sink.name} thread"
            io_threads.append(threading.Thread(target=self._repeat, args=[name, job], daemon=True))
        workers = [
            threading.Thread(target=self._repeat, args=["update", self.tick]),
            threading.Thread(target=self._repeat, args=["anomaly thread", self.monitor.check_minutes]),
            threading.Thread(target=self._repeat, args=["lost ships", lambda: self.lost.refresh_if_due()]),
        ]
        if self.board:
            workers.append(threading.Thread(target=self._repeat, args=["board", self.board.refresh_if_due]))
        for thread in io_threads + workers:
            thread.start()
        try:
            yield
        finally:
            self.stop.set()
            deadline_s = time.monotonic() + _SHUTDOWN_S
            for io_thread in io_threads:
                io_thread.join(max(deadline_s - time.monotonic(), 0))
            for worker in workers:
                worker.join()
            self._finish()

    def close(self) -> None:
        """Close the store and the sinks, so that another server can use them."""
        if self.monitor.store:
            self.monitor.store.close()
        for sink in self.sinks:
            with self.monitor.problems.surviving(sink.name):
                sink.close()

    def tick(self) -> None:
        started_s = time.monotonic()
        delivery = self._play(self.replay) if self.replay else self.intake.take()
        self.monitor.log.find_own_among((self.replay or self.intake).own_ships)
        count = 0 if delivery.reports is None else len(delivery.reports)
        steady_s = self.intake.machine.steady_s
        due = steady_s - self._refreshed_s >= _IDLE_REFRESH_S or FORECAST in self.monitor.problems
        if np.isfinite(delivery.now_s) and (count or due or delivery.now_s != self.monitor.now_s):
            self.monitor.refresh(delivery, started_s)
            self.reports += count
            self._refreshed_s = steady_s
            self._check_screen()
        elif not np.isfinite(delivery.now_s):
            self.monitor.expire_restored(self.present_s)
        self.monitor.log.save()
        if self.replay:
            self.replay.confirm_shown()
        if FORECAST not in self.monitor.problems:
            self.up_to_date_s = started_s
        self.ticked_s = started_s
        self.tick_took_s = time.monotonic() - started_s

    def status(self) -> dict[str, Any]:
        return status_of(self)

    def snooze(self, mmsi: int | str, duration: Duration) -> Snooze:
        """From the watch's time or, before the first report, from the machine's."""
        now_s = self.monitor.now_s if np.isfinite(self.monitor.now_s) else self.intake.machine.wall_s
        snooze = Snooze.parse(mmsi, duration, now_s, self.monitor.fleet.reports)
        self.monitor.log.snooze(snooze)
        return snooze

    def _check_screen(self) -> None:
        """A watch that cannot raise the alerts that it was set up for must say so."""
        screen = self.monitor.log.screen
        snapshot = self.monitor.snapshot
        with self.monitor.problems.surviving("check of own ship and exempt zones"):
            if snapshot is None or (screen.own is None and not screen.exempt):
                return
            ships = snapshot.ships
            if screen.own is not None and not is_among(ships["mmsi"], [screen.own]).any():
                raise OutputError(f"own ship {screen.own} is not heard, so no collision alert can be raised")
            try:
                screen.check_against(ships)
            except InputError as error:
                raise OutputError(str(error)) from None

    def _dispatch(self, sink: Sink, outbox: Outbox) -> Dispatcher:
        """From here on, the sink is sent every alert that opens or closes."""
        dispatcher = Dispatcher(sink, outbox, self.monitor.problems)
        self._dispatchers.append(dispatcher)
        announcer = self._played_times if self.replay else self.monitor.log.book
        announcer.listeners.append(outbox.add)
        return dispatcher

    def _play(self, replay: Replay) -> Delivery:
        reports, now_s, jumped = replay.take(self.monitor.fleet.keep_s)
        if jumped:
            reports = self._jump(reports, now_s)
        return Delivery(on_time(reports) if len(reports) else None, now_s, {0: now_s})

    def _jump(self, lead_up: pl.DataFrame, now_s: float) -> pl.DataFrame:
        """Start afresh. Most of the lead-up is only remembered, and the rest is returned to be played."""
        left_s = self.monitor.now_s
        self.monitor.restart()
        self._played_times.jump(left_s, now_s)
        self.lost = LostShips(self.monitor)
        played_from_s = now_s - _PLAYED_LEAD_UP_S
        is_played = unix_seconds(lead_up["time"]) > played_from_s
        if not is_played.all():
            self.monitor.remember(on_time(lead_up.filter(~is_played)), played_from_s)
        self.reports += int((~is_played).sum())
        return lead_up.filter(is_played)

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
        self.monitor.log.save()
        self.close()


def _recording_among(sinks: Sequence[Sink]) -> Recording | None:
    return next((Recording(sink.folder) for sink in sinks if isinstance(sink, Recorder)), None)
