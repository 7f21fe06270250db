"""The CPU time of each job of the live watch, on a simulated clock and with no threads or sockets.

    python benchmarks/live_cpu.py --ships 10000 --rate 5000

The made-up ships all move, and have half an hour of past.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from circling import KM_PER_DEG, MIDDLE_DEG, Fleet, places_among

from wakecast.live import page_views, views
from wakecast.live.serving import make_service
from wakecast.live.sources.tcp import TcpSource

HISTORY_MINUTES = 30
# The first seconds load compiled code.
UNTIMED_SECONDS = 2
VIEW_KM = 100.0


def cpu_s(job: Callable[[], object]) -> float:
    started_s = time.process_time()
    job()
    return time.process_time() - started_s


def measure(options: argparse.Namespace, folder: Path) -> dict[str, object]:
    places = folder / "places.geojson"
    places.write_text(places_among(options.across_km))
    # The source is never opened: its bytes are put in by hand.
    service = make_service(
        sources=[TcpSource("127.0.0.1:1")], store=folder / "store", places=places if options.places else None
    )
    monitor = service.monitor
    [feed] = service.feeds
    fleet = Fleet(options.ships, options.across_km)
    ships = np.arange(options.ships)
    # The timed seconds end just after a whole minute.
    start_s = time.time() // 600 * 600 - 3600 + 122 - options.seconds - UNTIMED_SECONDS
    for minute in range(-HISTORY_MINUTES, 0):
        feed.put(fleet.sentences(ships, start_s + 60 * minute + np.linspace(0, 59, options.ships)))
    past = service.intake.take()
    monitor.remember(past.reports, past.now_s)
    # The past is not checked, which would take twenty times as long as a minute's check.
    rules, monitor.minute_rules = monitor.minute_rules, []
    monitor.check_minutes()
    monitor.minute_rules = rules

    half_deg = VIEW_KM / KM_PER_DEG / 2
    view = ",".join(str(MIDDLE_DEG + side * half_deg) for side in (-1, -1, 1, 1))
    updates_s = []
    pages_s = []
    for second in range(UNTIMED_SECONDS + options.seconds):
        senders = np.arange(second * options.rate, (second + 1) * options.rate) % options.ships
        feed.put(fleet.sentences(senders, np.full(options.rate, start_s + second)))
        updates_s.append(cpu_s(service.tick))
        pages_s.append(cpu_s(lambda: page_views.scene(monitor.snapshot, view, [], MIDDLE_DEG)))
    figures = {
        "update, each second": statistics.mean(updates_s[UNTIMED_SECONDS:]),
        "checks, each minute": cpu_s(monitor.check_minutes),
        f"a page that shows {VIEW_KM:.0f} km": statistics.mean(pages_s[UNTIMED_SECONDS:]),
        "all forecasts": cpu_s(lambda: views.all_vessels_json(monitor.snapshot)),
        "search for lost ships": cpu_s(service.lost.refresh),
    }
    if service.board:
        figures["board of arrivals"] = cpu_s(service.board.refresh)
    status = service.status()
    service.close()
    counts = {key: status[key] for key in ("ships", "open_alerts", "problems")}
    return counts | {f"{job}, s": round(took_s, 3) for job, took_s in figures.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ships", type=int, default=10_000)
    parser.add_argument("--rate", type=int, default=5000, help="reports a second")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--across-km", type=float, default=500.0)
    parser.add_argument("--places", action="store_true", help="with three zones and all their alerts")
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(parser.parse_args(), Path(scratch)), indent=1))
