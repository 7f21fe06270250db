"""Time every command, its Python and HTTP forms, and its peers.

    python benchmarks/speed.py [DAY.csv] [--publish]

From a day of reports it cuts a small input (an hour of 100 ships), a usual one (that hour, all ships) and a
tenfold one (ten hours). The model remembers the hours before. Peers that are not installed are skipped.
"""

import argparse
import contextlib
import functools
import multiprocessing
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import httpx
import peers
import polars as pl
from results import kept, publish, table
from speed_inputs import write_inputs
from stopwatch import WAKECAST, time_call, time_command

import wakecast

SIZES = ("small", "usual", "tenfold")
# If a command takes longer, its Python form is not timed: the two would differ by only a second.
LONG_S = 12.0


class Job(NamedTuple):
    arguments: str  # after the input file
    call: Callable[[pl.DataFrame, wakecast.Model], object]
    sizes: tuple[str, ...] = SIZES


JOBS = {
    "inspect": Job("", lambda reports, _: repr(wakecast.inspect(reports))),
    "prepare --step 1m": Job(
        "-o out.parquet", lambda reports, _: wakecast.prepare(reports, "out.parquet", step="1m")
    ),
    "predict": Job("-m model.wake -o out.parquet", lambda reports, model: model.predict(reports)),
    "predict -o map.html": Job(
        "-m model.wake", lambda reports, model: wakecast.write(model.forecast(reports), "map.html")
    ),
    "arrivals": Job("-m model.wake -o out.parquet", lambda reports, model: model.arrivals(reports)),
    "remember": Job("-m model.wake -o out.wake", lambda reports, model: model.remember(reports)),
    "train --horizon 10m --epochs 0": Job(
        "-o out.wake", lambda reports, _: wakecast.train(reports, horizon="10m", epochs=0)
    ),
    "train --horizon 10m --epochs 1": Job(
        "-o out.wake", lambda reports, _: wakecast.train(reports, horizon="10m", epochs=1)
    ),
    "evaluate": Job(
        "-m model.wake", lambda reports, model: wakecast.evaluate(reports, model), sizes=("small", "usual")
    ),
    "compare --horizon 5m --epochs 0": Job(
        "", lambda reports, _: wakecast.compare(reports, horizon="5m", epochs=0)
    ),
    "tune -m routes --horizon 10m --trials 2": Job(
        "-o out.wake", lambda reports, _: wakecast.tune(reports, "routes", horizon="10m", trials=2)
    ),
    "encounters": Job("-m model.wake", lambda reports, model: wakecast.encounters(reports, model)),
    "anomalies": Job("-m model.wake", lambda reports, model: wakecast.anomalies(reports, model)),
}
# These run once before any timing, to fill Numba's cache.
WARMING_JOBS = ("inspect", "predict", "encounters")
POSTED_INPUTS = {"one": "one ship", "small": "small", "usual": "usual, without names and sizes"}
HTTP_TIMEOUT_S = 120
POLLING_S = 0.05


def command_line(name: str, size: str) -> str:
    command, _, options = name.partition(" ")
    return f"{command} {size}.csv {options} {JOBS[name].arguments}"


def time_job(name: str, size: str) -> list[str]:
    """The cells for the command and for its Python form."""
    # Or `tune` would resume the last run.
    Path("out.wake.study").unlink(missing_ok=True)
    cost = time_command(command_line(name, size))
    if cost.seconds > LONG_S:
        return [str(cost), ""]
    reports = wakecast.read(f"{size}.csv")
    model = wakecast.load("model.wake")
    python_s = time_call(lambda: JOBS[name].call(reports, model))
    return [str(cost), f"{python_s:.3f} s"]


def time_sizes(name: str) -> dict[str, list[str]]:
    return {size: time_job(name, size) for size in JOBS[name].sizes}


def commands_table(label: str) -> str:
    header = [""]
    for size in SIZES:
        header += [f"{size.capitalize()}: command", f"{size.capitalize()}: Python"]
    rows = []
    for name in JOBS:
        cells = kept(f"{label}-{name}", functools.partial(time_sizes, name))
        row = [f"`{name}`"]
        for size in SIZES:
            row += cells.get(size, ["", ""])
        rows.append(row)
    return table(header, rows)


def time_post(client: httpx.Client, size: str) -> float:
    reports = pl.read_csv(f"{size}.csv").select("mmsi", "time", "lat", "lon", "sog", "cog")
    body = reports.write_csv().encode()
    return time_call(lambda: client.post("/api/forecast", content=body).raise_for_status())


def time_http() -> dict[str, str]:
    # The replay almost stands still, so that it takes no time from the requests.
    command = [*WAKECAST, "serve", "--port", "0", "-m", "model.wake", "--speed", "0.001"]
    started_s = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stderr.readline().split()[-1]
            client = httpx.Client(base_url=address, timeout=HTTP_TIMEOUT_S, trust_env=False)
            while not client.get("/api/vessels").json():
                time.sleep(POLLING_S)
            times_s = {"`serve`, to its first forecasts": time.perf_counter() - started_s}
            times_s["`GET /api/vessels`, 275 ships"] = time_call(lambda: client.get("/api/vessels"))
            for size, description in POSTED_INPUTS.items():
                times_s[f"`POST /api/forecast`, {description}"] = time_post(client, size)
        finally:
            server.kill()
    return {name: f"{seconds:.3f} s" for name, seconds in times_s.items()}


def others_table() -> str:
    times = {
        f"`wakecast {line}`": str(time_command(line)) for line in ("--help", "models", "predict one.csv")
    }
    times |= time_http()
    return table(["", "Time"], times.items())


class Comparison(NamedTuple):
    ours: peers.Job
    set_up_peer: Callable[[Path], peers.Job]
    file: str


def peers_table() -> str:
    model = wakecast.load("model.wake")
    usual = wakecast.read("usual.csv")
    one = wakecast.read("one.csv")
    comparisons = {
        "Forecast the usual input; NeuralForecast's NHITS": Comparison(
            lambda: model.predict(usual), peers.nhits_predict, "usual.csv"
        ),
        "Forecast one ship; the same": Comparison(lambda: model.predict(one), peers.nhits_predict, "one.csv"),
        "Prepare the tenfold input; pandas": Comparison(
            lambda: wakecast.prepare("tenfold.csv", "out.parquet", step="1m"),
            peers.pandas_prepare,
            "tenfold.csv",
        ),
        "Read 200,000 NMEA messages; pyais": Comparison(
            lambda: wakecast.read("feed.nmea"), peers.pyais_read, "feed.nmea"
        ),
    }
    rows = []
    for name, comparison in comparisons.items():
        try:
            peer = comparison.set_up_peer(Path(comparison.file))
        except ImportError:
            continue
        ours_s = time_call(comparison.ours)
        peer_s = time_call(peer)
        rows.append([name, f"{ours_s:.3f} s", f"{peer_s:.3f} s", f"{peer_s / ours_s:.1f}"])
    return table(["Job; peer", "wakecast", "Peer", "Times as fast"], rows)


def main(day: Path | None, to_manual: bool) -> None:
    # In a process of its own, whose memory is then given back.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(write_inputs, [day])
    for name in WARMING_JOBS:
        time_command(command_line(name, "small"))

    label = f"speed-{day.stem}" if day else "speed-made-up"
    tables = {"commands": commands_table(label), "others": others_table(), "peers": peers_table()}
    print(*tables.values(), sep="\n\n")
    if to_manual:
        publish("docs/speed.md", tables)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reports", nargs="?", type=lambda name: Path(name).absolute())
    parser.add_argument("--publish", action="store_true", help="write the tables into docs/speed.md")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(arguments.reports, arguments.publish)
