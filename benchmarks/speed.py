"""Time every command, its Python and HTTP forms, and its peers.

    python benchmarks/speed.py [DAY.csv] [--publish]

From a day of reports it cuts a small input (an hour of 100 ships), a usual one (that hour, all ships) and a
tenfold one (ten hours). The model remembers the hours before. Peers that are not installed are skipped.
"""

import argparse
import contextlib
import datetime as dt
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import peers
import polars as pl
import psutil
from circling import Fleet
from results import kept, publish, table

import wakecast

SIZES = ("small", "usual", "tenfold")
# Past this, a job's Python form is not run too, as it would differ from the command's by a second.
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
    "remember": Job("-m model.wake -o out.wake", lambda reports, model: model.remember(reports)),
    "train --horizon 10m --epochs 0": Job(
        "-o out.wake", lambda reports, _: wakecast.train(reports, horizon="10m", epochs=0)
    ),
    "train --horizon 10m --epochs 1": Job(
        "-o out.wake", lambda reports, _: wakecast.train(reports, horizon="10m", epochs=1)
    ),
    "evaluate": Job("-m model.wake", lambda reports, model: wakecast.evaluate(reports, model), SIZES[:2]),
    "compare --horizon 5m --epochs 0": Job(
        "", lambda reports, _: wakecast.compare(reports, horizon="5m", epochs=0)
    ),
    "tune -m routes --horizon 10m --trials 2": Job(
        "-o out.wake", lambda reports, _: wakecast.tune(reports, "routes", horizon="10m", trials=2)
    ),
    "encounters": Job("-m model.wake", lambda reports, model: wakecast.encounters(reports, model)),
    "anomalies": Job("-m model.wake", lambda reports, model: wakecast.anomalies(reports, model)),
}
COLD = ("inspect", "predict", "encounters")


def cut_inputs(path: Path | None) -> None:
    fleet = Fleet(10_000, 500.0)
    Path("feed.nmea").write_bytes(
        fleet.sentences(np.arange(200_000) % 10_000, 1.7e9 + np.arange(200_000) / 5000)
    )
    if path is None:
        (path := Path("day.nmea")).write_bytes(
            fleet.sentences(np.arange(1_440_000) % 1000, 1.7e9 + np.arange(1_440_000) * 0.06)
        )
    reports = wakecast.read(path).sort("time")
    start = reports["time"].min() + dt.timedelta(hours=20)
    hour = reports.filter(pl.col("time").is_between(start, start + dt.timedelta(hours=1), closed="left"))
    some = hour.filter(pl.col("sog") > 2)["mmsi"].unique().sort().sample(100, seed=0)
    inputs = {
        "one": hour.filter(mmsi=some[0]),
        "small": hour.filter(pl.col("mmsi").is_in(some.implode())),
        "usual": hour,
        "tenfold": reports.filter(pl.col("time") >= start - dt.timedelta(hours=6)),
    }
    for name, rows in inputs.items():
        rows.write_csv(f"{name}.csv", datetime_format="%Y-%m-%dT%H:%M:%S")
    wakecast.train(reports.filter(pl.col("time") < start), epochs=0).save("model.wake")


def run_command(line: str, **environment: str) -> str:
    """The seconds and the peak memory of the whole process."""
    Path("out.wake.study").unlink(missing_ok=True)
    started_s, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(
        [sys.executable, "-m", "wakecast", *line.split()], env=os.environ | environment, **quiet
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"wakecast {line} failed")
    return f"{time.perf_counter() - started_s:.2f} s, {peak / 2**20:,.0f} MB"


def warm_s(job: Callable[[], object]) -> float:
    """The median of up to a few seconds' calls, or one, after a call that fills the caches."""
    job()
    times_s = [timeit.timeit(job, number=1)]
    times_s += timeit.repeat(job, number=1, repeat=min(int(2.5 / times_s[0]), 50))
    return statistics.median(times_s)


def time_job(name: str, size: str) -> list[str]:
    command, _, options = name.partition(" ")
    whole = run_command(f"{command} {size}.csv {options} {JOBS[name].arguments}")
    if float(whole.split()[0]) > LONG_S:
        return [whole, ""]
    reports, model = wakecast.read(f"{size}.csv"), wakecast.load("model.wake")
    return [whole, f"{warm_s(lambda: JOBS[name].call(reports, model)):.3f} s"]


def time_cold(name: str) -> str:
    with tempfile.TemporaryDirectory() as empty:
        return run_command(f"{name} small.csv {JOBS[name].arguments}", NUMBA_CACHE_DIR=empty)


def time_http() -> dict[str, str]:
    line = [sys.executable, "-m", "wakecast", "serve", "--port", "0", "-m", "model.wake", "--speed", "0.001"]
    started_s = time.perf_counter()
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            client = httpx.Client(base_url=server.stderr.readline().split()[-1], timeout=120, trust_env=False)
            while not client.get("/api/vessels").json():
                time.sleep(0.05)
            times_s = {"`serve`, to its first forecasts": time.perf_counter() - started_s}
            times_s["`GET /api/vessels`, 275 ships"] = warm_s(lambda: client.get("/api/vessels"))
            for size, text in {
                "one": "one ship",
                "small": "small",
                "usual": "usual, without names and sizes",
            }.items():
                body = (
                    pl.read_csv(f"{size}.csv")
                    .select("mmsi", "time", "lat", "lon", "sog", "cog")
                    .write_csv()
                    .encode()
                )
                times_s[f"`POST /api/forecast`, {text}"] = warm_s(
                    lambda body=body: client.post("/api/forecast", content=body).raise_for_status()
                )
        finally:
            server.kill()
    return {name: f"{seconds:.3f} s" for name, seconds in times_s.items()}


def time_peers() -> list[list[str]]:
    model, usual, one = wakecast.load("model.wake"), wakecast.read("usual.csv"), wakecast.read("one.csv")
    contests = {
        "Forecast the usual input; NeuralForecast's NHITS": (
            lambda: model.predict(usual),
            peers.nhits_predict,
            "usual.csv",
        ),
        "Forecast one ship; the same": (lambda: model.predict(one), peers.nhits_predict, "one.csv"),
        "Prepare the tenfold input; pandas": (
            lambda: wakecast.prepare("tenfold.csv", "out.parquet", step="1m"),
            peers.pandas_prepare,
            "tenfold.csv",
        ),
        "Read 200,000 NMEA messages; pyais": (
            lambda: wakecast.read("feed.nmea"),
            peers.pyais_read,
            "feed.nmea",
        ),
    }
    rows = []
    for name, (ours, peer, path) in contests.items():
        with contextlib.suppress(ImportError):
            theirs = peer(Path(path))
            ours_s, theirs_s = warm_s(ours), warm_s(theirs)
            rows.append([name, f"{ours_s:.3f} s", f"{theirs_s:.3f} s", f"{theirs_s / ours_s:.1f}"])
    return rows


def main(path: Path | None, to_manual: bool) -> None:
    # In a process of its own, whose memory is then given back.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(cut_inputs, [path])
    for name in COLD:
        run_command(f"{name} small.csv {JOBS[name].arguments}")
    label, commands = f"speed-{path.stem if path else 'made-up'}", []
    for name, job in JOBS.items():
        times = kept(
            f"{label}-{name}", lambda name=name, job=job: {size: time_job(name, size) for size in job.sizes}
        )
        commands.append([f"`{name}`", *(cell for size in SIZES for cell in times.get(size, ["", ""]))])
    others = {f"`wakecast {line}`": run_command(line) for line in ("--help", "models", "predict one.csv")}
    others |= kept(
        f"{label}-cold",
        lambda: {f"The first `{name}` after installing, small": time_cold(name) for name in COLD},
    )
    tables = {
        "peers": table(["Job; peer", "wakecast", "Peer", "Times as fast"], time_peers()),
        "commands": table(
            ["", *(f"{size.capitalize()}: {form}" for size in SIZES for form in ("command", "Python"))],
            commands,
        ),
        "others": table(["", "Time"], (others | time_http()).items()),
    }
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
