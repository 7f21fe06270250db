"""Train the weights that `wake` starts from.

    python scripts/make_base_weights.py AIS_2020_01_01.zip denmark-fishing.parquet smaaland-ferries.parquet

Each finished stage is kept in `--work`, so running it again resumes. The same files and seed give the same
weights on the same machine.
"""

import argparse
import functools
import logging
from collections.abc import Callable
from pathlib import Path

import polars as pl
from pretraining import mixture, path

import wakecast
from wakecast.core.arrays import Arrays
from wakecast.core.schema import join_reports
from wakecast.forecasters.wake.weights import BASE_FILE, BASE_FORMAT, Weights
from wakecast.io.selection import conditions
from wakecast.training.run import Run

# The waters of docs/accuracy.md, which the weights must never have seen: west, south, east, north.
LEFT_OUT = {
    "Houston": (-95.4, 29.0, -94.4, 29.9),
    "Mississippi": (-91.4, 28.8, -89.0, 30.6),
    "Southern California": (-122.0, 32.0, -117.0, 35.5),
    "New York": (-74.4, 40.3, -73.6, 41.0),
}


def read_unseen(files: list[str]) -> pl.DataFrame:
    outside = [~pl.all_horizontal(conditions(box, None, None, None)) for box in LEFT_OUT.values()]
    reports = join_reports([wakecast.read(file) for file in files])
    return reports.drop_nulls(["mmsi", "time"]).filter(outside)


def stage(work: Path, name: str, seed: int, cases: int, train: Callable[[Run], Arrays]) -> Arrays:
    """The weights of one stage, trained unless they are there already."""
    kept = work / f"{name}.safetensors"
    if not kept.exists():
        run = Run(seed, checkpoint=work / f"{name}.checkpoint", max_cases=cases, on_epoch=print)
        BASE_FORMAT.write(kept, {}, train(run))
    _, weights = BASE_FORMAT.read(kept)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", help="NOAA's daily files, or any others that wakecast reads")
    parser.add_argument("--out", type=Path, default=BASE_FILE)
    parser.add_argument("--work", type=Path, default=Path("build/base-weights"))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    arguments.work.mkdir(parents=True, exist_ok=True)

    reports = read_unseen(arguments.files)
    train_path = functools.partial(path.pretrain_path, reports)
    path_weights = stage(arguments.work, "path", arguments.seed, path.CASES, train_path)
    train_mixture = functools.partial(mixture.pretrain_mixture, reports, path_weights)
    mixture_weights = stage(arguments.work, "mixture", arguments.seed, mixture.CASES, train_mixture)
    header = {
        "files": [Path(file).name for file in arguments.files],
        "reports": len(reports),
        "left out": LEFT_OUT,
        "seed": arguments.seed,
    }
    BASE_FORMAT.write(arguments.out, header, Weights(path_weights, mixture_weights).arrays())


if __name__ == "__main__":
    main()
