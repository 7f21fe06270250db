"""What training must not see: the waters that are measured on, and the examples that validate."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

import wakecast
from wakecast.core.arrays import Arrays, Bools
from wakecast.core.schema import join_reports
from wakecast.io.selection import conditions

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


def held_out(groups: ArrayLike, share: float, random: np.random.Generator) -> Bools:
    """Which rows validate. Whole groups do, such as ships, so that knowing a group is no help."""
    names, group = np.unique(groups, return_inverse=True)
    return (random.random(len(names)) < share)[group]


def split(examples: Arrays, validates: Bools) -> tuple[Arrays, Arrays]:
    """The examples to train and to validate on. `examples` is emptied on the way, to save memory."""
    validation = {name: part[validates] for name, part in examples.items()}
    training = {name: examples.pop(name)[~validates] for name in list(examples)}
    return training, validation
