"""Stand-ins for the two ends of a live watch, all on loopback."""

import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager

import httpx
import polars as pl
import uvicorn
from traffic import START, minute

from wakecast.live.engine.service import Service
from wakecast.live.http.app import make_app
from wakecast.live.http.guard import Access
from wakecast.live.machine_clock import MachineClock
from wakecast.live.serving import make_service
from wakecast.live.sinks.recorder import Recorder
from wakecast.live.sources.tcp import TcpSource


def eventually(check, patience_s=90):
    """The patience is for a first run, which compiles."""
    deadline_s = time.monotonic() + patience_s
    while not (result := check()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.05)
    return result


def paused_replay(traffic, at_minute, **options):
    service = make_service(replay=traffic, **options)
    service.replay.now_s = minute(at_minute).timestamp()
    service.replay.control(paused=True)
    return service


def fed_by_hand(folder, **options):
    """A service with no threads, and a function that gives it bytes and lets it work."""
    service = make_service(sources=[TcpSource("127.0.0.1:1")], store=folder, **options)
    [feed] = service.feeds

    def hear(data):
        feed.put(data)
        service.tick()
        service.monitor.check_minutes()

    return service, hear


class HandFeed:
    """Gives tables of reports, as a feed does once it has decoded them."""

    def __init__(self):
        self.waiting = []
        self.own_ships = set()

    def take(self):
        while self.waiting:
            yield self.waiting.pop(0), None

    def health(self, _):
        return {"name": "by hand", "state": "connected", "problem": "", "dropped": Counter()}


class Simulation:
    """A service on a made-up clock. `second` is the true time since `START`."""

    def __init__(self, folder, second, feeds=2, machine_error_s=0, model="wake"):
        self.second = second
        self.machine_error_s = machine_error_s
        machine = MachineClock(
            lambda: START.timestamp() + self.second + self.machine_error_s, lambda: self.second
        )
        made = make_service(model, sources=[TcpSource("1")], store=folder / "store")
        by_hand = [HandFeed() for _ in range(feeds)]
        self.service = Service(
            made.monitor, by_hand, sinks=[Recorder(folder / "heard", machine)], machine=machine
        )
        self.given = 0

    def give(self, feed, reports):
        self.service.feeds[feed].waiting.append(reports)
        self.given += len(reports)

    def step(self, seconds):
        self.second += seconds
        self.service.tick()
        self.service.monitor.check_minutes()
        assert self.service.status()["problems"] == []

    def run(self, until, *sources, step_s=60):
        """Each source is (feed, reports, delay_s, clock_error_s). It sends what has come due in each step."""
        while self.second < until:
            for feed, reports, delay_s, clock_error_s in sources:
                sent_s = (pl.col("time") - START).dt.total_seconds() + delay_s
                due = reports.filter(sent_s > self.second, sent_s <= self.second + step_s).sort("time")
                self.give(feed, due.with_columns(pl.col("time") + pl.duration(seconds=clock_error_s)))
            self.step(step_s)

    @property
    def ships(self):
        snapshot = self.service.monitor.snapshot
        return sorted(snapshot.prediction.ships["mmsi"]) if snapshot else []

    @property
    def alerts(self):
        """Each as (kind, mmsi, whether it is open)."""
        return [(one.kind, one.latest["mmsi"], one.closed_s is None) for one in self.service.monitor.alerts()]


@contextmanager
def served(service, token=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(
            uvicorn.Config(
                make_app(service, Access.of("127.0.0.1", token)),
                log_level="error",
                ws="none",
                timeout_graceful_shutdown=1,
            )
        )
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=90, trust_env=False
            ) as client:
                yield client
        finally:
            service.stop.set()
            server.should_exit = True
            thread.join()
