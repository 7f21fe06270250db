"""Stand-ins for the two ends of a live watch, all on loopback."""

import socket
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from wakecast.live.api import make_app
from wakecast.live.feeds import Feed
from wakecast.live.guard import Access
from wakecast.live.serving import make_station


def eventually(check, patience_s=90):
    """The patience is for a first run, which compiles."""
    deadline_s = time.monotonic() + patience_s
    while not (result := check()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.05)
    return result


def fed_by_hand(folder, **options):
    """A station with no threads, and a function that gives it bytes and lets it work."""
    station = make_station(tcp=["127.0.0.1:1"], store=folder, **options)
    station.feeds = [feed := Feed("by hand", lambda: iter(()))]

    def hear(data):
        feed.put(data)
        station.tick()
        station.watch.patrol()

    return station, hear


@contextmanager
def served(station, token=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(
            uvicorn.Config(
                make_app(station, Access.of("127.0.0.1", token)),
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
            station.stop.set()
            server.should_exit = True
            thread.join()
