"""Train the weights that `wake` starts from.

    python scripts/make_base_weights.py AIS_2020_01_01.zip

Run it again to resume. The same files and seed give the same weights on the same machine.
"""

import argparse
import logging
from pathlib import Path

import polars as pl
from pretraining import MAX_CASES, pretrain

import wakecast
from wakecast.core.clock import spell_moment
from wakecast.core.schema import unix_seconds
from wakecast.forecasters.wake.forecaster import BASE_FILE, BASE_FORMAT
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
    outside = (~pl.all_horizontal(conditions(box, None, None, None)) for box in LEFT_OUT.values())
    return wakecast.read(files).filter(*outside)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", help="NOAA's daily files, or any others that wakecast reads")
    parser.add_argument("--out", type=Path, default=BASE_FILE)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")

    reports = read_unseen(arguments.files)
    checkpoint = arguments.out.with_suffix(".checkpoint")
    run = Run(arguments.seed, arguments.epochs, checkpoint=checkpoint, max_cases=MAX_CASES, on_epoch=print)
    time_s = unix_seconds(reports["time"].drop_nulls())
    header = {
        "reports": len(reports),
        "period": [spell_moment(time_s.min()), spell_moment(time_s.max())],
        "left out": LEFT_OUT,
        "seed": arguments.seed,
    }
    BASE_FORMAT.write(arguments.out, header, pretrain(reports, run))


if __name__ == "__main__":
    main()
