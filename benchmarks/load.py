"""Feed `wakecast serve` made-up ships over TCP on loopback, and see whether it keeps up.

    python benchmarks/load.py --ships 10000 --rate 5000 --minutes 10

Every ship moves. The feed opens with their last half hour, so that the server has their history from the
start. A client fetches what the page does, once a second, and all forecasts every ten seconds.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time

import httpx
import numpy as np
import psutil
from circling import Fleet


def send(connection: socket.socket, fleet: Fleet, options: argparse.Namespace, sent: list[int]) -> None:
    began_s, count = time.time(), 0
    while (now_s := time.time()) < began_s + 60 * options.minutes:
        due = int((now_s - began_s) * options.rate)
        connection.sendall(
            fleet.sentences(np.arange(count, due) % options.ships, np.full(due - count, now_s))
        )
        sent[0], count = sent[0] + due - count, due
        time.sleep(0.1)


def watch(client: httpx.Client, server: psutil.Process, feeding: threading.Thread) -> dict[str, float]:
    ages_s = []
    resident = []
    page_s = []
    vessels_s = []

    def fetch(path: str, times_s: list[float], every_s: float) -> None:
        while feeding.is_alive():
            times_s.append(client.get(path).raise_for_status().elapsed.total_seconds())
            time.sleep(max(every_s - times_s[-1], 0))

    for job in (("/page/scene", page_s, 1), ("/api/vessels", vessels_s, 10)):
        threading.Thread(target=fetch, args=job, daemon=True).start()
    while feeding.is_alive():
        ages_s.append(client.get("/api/status").json()["forecast_age_s"])
        resident.append(server.memory_info().rss / 2**20)
        time.sleep(0.2)
    return {
        "median forecast age, s": np.median(ages_s),
        "worst forecast age, s": max(ages_s),
        "median page update, s": np.median(page_s),
        "median /api/vessels, s": np.median(vessels_s),
        "most memory in the first half, MB": max(resident[: len(resident) // 2]),
        "most memory in the second half, MB": max(resident[len(resident) // 2 :]),
    }


def taken_in(client: httpx.Client, count: int, patience_s: float) -> dict[str, object]:
    deadline_s = time.time() + patience_s
    while (
        (status := client.get("/api/status").json())["reports"] < count
        or not (status["forecast_age_s"] or 9) < 3
    ) and time.time() < deadline_s:
        time.sleep(0.2)
    return status


def main(options: argparse.Namespace) -> None:
    fleet, sent = Fleet(options.ships, options.across_km), [0]
    with socket.create_server(("127.0.0.1", 0)) as feed, tempfile.TemporaryDirectory() as store:
        line = [
            sys.executable,
            "-m",
            "wakecast",
            "serve",
            "--port",
            str(options.port),
            "--store",
            store,
            "--tcp",
            str(feed.getsockname()[1]),
        ]
        with psutil.Popen(line, stderr=subprocess.PIPE, text=True) as server:
            try:
                if options.one_core:
                    server.cpu_affinity([0])
                client = httpx.Client(
                    base_url=server.stderr.readline().split()[-1], timeout=120, trust_env=False
                )
                connection, past_s = feed.accept()[0], time.time() - 1800
                # The past goes on until it has caught up with the present.
                while past_s < time.time() - 30:
                    for _ in range(min(int(time.time() - past_s) // 30, 20)):
                        connection.sendall(
                            fleet.sentences(
                                np.arange(options.ships), past_s + np.linspace(0, 30, options.ships)
                            )
                        )
                        sent[0], past_s = sent[0] + options.ships, past_s + 30
                    taken_in(client, sent[0], 200)
                (feeding := threading.Thread(target=send, args=[connection, fleet, options, sent])).start()
                figures, status = watch(client, server, feeding), taken_in(client, sent[0], 20)
            finally:
                server.kill()
    counts = {"sent": sent[0], "lost": sent[0] - status["reports"]} | {
        key: status[key] for key in ("moving", "open_alerts", "errors", "dropped")
    }
    print(json.dumps(counts | {name: round(value, 2) for name, value in figures.items()}, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name, default in {
        "ships": 10_000,
        "rate": 5000.0,
        "minutes": 10.0,
        "across-km": 500.0,
        "port": 0,
    }.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--one-core", action="store_true")
    main(parser.parse_args())
