"""How the scripts that train weights are run: their options, their log, and the work that they resume."""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from wakecast.core.arrays import Arrays
from wakecast.io.files.atomic import replacing


def weights_parser(description: str, out: Path, work: str | None = None) -> argparse.ArgumentParser:
    """The options that all these scripts have. `out` and `work` are the defaults."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", help="NOAA's daily files, or any others that wakecast reads")
    parser.add_argument("--out", type=Path, default=out)
    parser.add_argument("--seed", type=int, default=0)
    if work:
        parser.add_argument("--work", type=Path, default=Path(work))
    return parser


def start(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Read the options, start the log, and make the work folder."""
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    if "work" in arguments:
        arguments.work.mkdir(parents=True, exist_ok=True)
    return arguments


def cached(path: Path, make: Callable[[], Arrays]) -> Arrays:
    """The arrays in an `.npz` file, made first if it is missing. An interrupted run leaves no half file."""
    if not path.exists():
        arrays = make()
        with replacing(path) as unfinished, unfinished.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        return arrays
    with np.load(path) as stored:
        return dict(stored)
