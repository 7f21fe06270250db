"""Feed `wakecast serve` made-up ships over TCP on loopback, and see whether it keeps up.

    python benchmarks/load.py --ships 10000 --rate 50000 --minutes 10 --places

Every ship moves. The feed opens with their `--past-minutes`, so that the server has their history from the
start. A client fetches what the page does, once a second, and all forecasts every `--vessels-every` seconds.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import psutil
from circling import Fleet, places_among

HISTORY_STEP_S = 30
STEPS_PER_BURST = 20
FRESH_S = 3


class Sender:
    def __init__(self, connection: socket.socket, options: argparse.Namespace) -> None:
        self.connection = connection
        self.fleet = Fleet(options.ships, options.across_km)
        self.ship_count = options.ships
        self.sent = 0

    def send_history(self, client: httpx.Client, minutes: float) -> None:
        """In bursts, until it has caught up with the present."""
        past_s = time.time() - 60 * minutes
        while past_s < time.time() - HISTORY_STEP_S:
            for _ in range(min(int(time.time() - past_s) // HISTORY_STEP_S, STEPS_PER_BURST)):
                self._send(
                    np.arange(self.ship_count), past_s + np.linspace(0, HISTORY_STEP_S, self.ship_count)
                )
                past_s += HISTORY_STEP_S
            wait_until_taken(client, self.sent, patience_s=200)

    def send_live(self, per_second: float, minutes: float) -> None:
        began_s = time.time()
        done = 0
        while time.time() < began_s + 60 * minutes:
            now_s = time.time()
            due = int((now_s - began_s) * per_second)
            self._send(np.arange(done, due) % self.ship_count, np.full(due - done, now_s))
            done = due
            time.sleep(0.1)

    def _send(self, ships: np.ndarray, time_s: np.ndarray) -> None:
        self.connection.sendall(self.fleet.sentences(ships, time_s))
        self.sent += len(ships)


def measure(
    client: httpx.Client, server: psutil.Process, feeding: threading.Thread, vessels_every_s: float
) -> dict[str, float]:
    ages_s = []
    resident = []
    page_s = []
    vessels_s = []
    began_s = time.monotonic()
    cpu_before_s = sum(server.cpu_times()[:2])

    def fetch(path: str, times_s: list[float], every_s: float) -> None:
        while feeding.is_alive():
            times_s.append(client.get(path).raise_for_status().elapsed.total_seconds())
            time.sleep(max(every_s - times_s[-1], 0))

    for job in (("/page/scene", page_s, 1), ("/api/vessels", vessels_s, vessels_every_s)):
        threading.Thread(target=fetch, args=job, daemon=True).start()
    while feeding.is_alive():
        ages_s.append(client.get("/api/status").json()["forecast_age_s"])
        resident.append(server.memory_info().rss / 2**20)
        time.sleep(0.2)
    return {
        "cores used": (sum(server.cpu_times()[:2]) - cpu_before_s) / (time.monotonic() - began_s),
        "median forecast age, s": np.median(ages_s),
        "worst forecast age, s": max(ages_s),
        "median page update, s": np.median(page_s),
        "median /api/vessels, s": np.median(vessels_s),
        "most memory in the first half, MB": max(resident[: len(resident) // 2]),
        "most memory in the second half, MB": max(resident[len(resident) // 2 :]),
    }


def wait_until_taken(client: httpx.Client, count: int, patience_s: float) -> dict[str, object]:
    """The status once the server has made forecasts from this many reports, or when patience runs out."""
    deadline_s = time.time() + patience_s
    while True:
        status = client.get("/api/status").json()
        is_fresh = status["forecast_age_s"] is not None and status["forecast_age_s"] < FRESH_S
        if (status["reports"] >= count and is_fresh) or time.time() > deadline_s:
            return status
        time.sleep(0.2)


def main(options: argparse.Namespace) -> None:
    with socket.create_server(("127.0.0.1", 0)) as feed, tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "wakecast", "serve", "--port", str(options.port)]
        command += ["--store", store, "--tcp", str(feed.getsockname()[1])]
        if options.places:
            places = Path(store) / "places.geojson"
            places.write_text(places_among(options.across_km))
            command += ["--places", str(places)]
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                if options.one_core:
                    server.cpu_affinity([0])
                url = server.stderr.readline().split()[-1]
                client = httpx.Client(base_url=url, timeout=120, trust_env=False)
                connection, _ = feed.accept()
                sender = Sender(connection, options)
                sender.send_history(client, options.past_minutes)
                feeding = threading.Thread(target=sender.send_live, args=[options.rate, options.minutes])
                feeding.start()
                figures = measure(client, server, feeding, options.vessels_every)
                status = wait_until_taken(client, sender.sent, patience_s=60)
            finally:
                server.kill()
    counts = {"sent": sender.sent, "lost": sender.sent - status["reports"]}
    counts |= {key: status[key] for key in ("moving", "open_alerts", "errors", "problems", "dropped")}
    print(json.dumps(counts | {name: round(value, 2) for name, value in figures.items()}, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ships", type=int, default=10_000)
    parser.add_argument("--rate", type=float, default=5000.0, help="reports a second")
    parser.add_argument("--minutes", type=float, default=10.0)
    parser.add_argument("--past-minutes", type=float, default=30.0)
    parser.add_argument("--across-km", type=float, default=500.0)
    parser.add_argument("--places", action="store_true", help="with three zones and all their alerts")
    parser.add_argument("--vessels-every", type=float, default=10.0, help="seconds")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--one-core", action="store_true")
    main(parser.parse_args())
