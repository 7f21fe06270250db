"""Time each stage on a file of reports, through Python and through the command line.

python benchmarks/speed.py AIS_2020_01_01.csv

The last hour is forecast, by a `wake` with the earlier hours in its memory. It trains for one epoch, since
the weights' values make no difference to the time.
"""

import datetime as dt
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import wakecast
from wakecast.forecasters.mpc import steer


def report(what: str, job: Callable[[], object], repeats: int = 3) -> None:
    """The median, after one run that fills the caches."""
    seconds = timeit.repeat(job, number=1, repeat=1 + repeats)[1:]
    print(f"{statistics.median(seconds):8.3f} s  {what}", flush=True)


def command(*arguments: object) -> Callable[[], object]:
    line = [sys.executable, "-m", "wakecast", *map(str, arguments)]
    return lambda: subprocess.run(line, check=True, capture_output=True)


def main(path: Path, scratch: Path) -> None:
    reports = wakecast.read(path)
    tracks = wakecast.clean(reports)
    report(f"read {len(reports):,} reports", lambda: wakecast.read(path), repeats=1)
    report("clean them", lambda: wakecast.clean(reports), repeats=1)
    report("resample them to 1m, cubic", lambda: wakecast.resample(tracks, "1m", "cubic"), repeats=1)

    is_recent = pl.col("time") > pl.col("time").max() - dt.timedelta(hours=1)
    model, fleet = wakecast.train(reports.filter(~is_recent), epochs=1), reports.filter(is_recent)
    ships = model.forecast(fleet).ships
    one = fleet.filter(mmsi=ships.filter(~pl.col("stopped"))["mmsi"][0])
    report(
        f"predict {len(ships):,} ships, {(~ships['stopped']).sum():,} moving", lambda: model.predict(fleet)
    )
    report("predict one ship", lambda: model.predict(one), repeats=21)
    points_m = np.random.default_rng(0).normal([300, 0], 100, (1000, 20, 2)).cumsum(axis=1)
    report("MPC on 1,000 forecasts of 20 steps", lambda: steer(points_m, np.full(1000, 5.0), 60.0))

    model.save(saved := scratch / "model.wake")
    fleet.write_csv(scratch / "fleet.csv")
    one.write_csv(scratch / "one.csv")
    report("wakecast --help", command("--help"))
    report("wakecast predict, one ship", command("predict", scratch / "one.csv", "-m", saved))
    for name in ("out.csv", "out.html"):
        job = command("predict", scratch / "fleet.csv", "-m", saved, "-o", scratch / name)
        report(f"wakecast predict, all ships, to {name}", job, repeats=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
