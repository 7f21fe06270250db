"""Adds passages to a route memory, and keeps it within its size."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from wakecast.core.arrays import Ints, length, run_bounds
from wakecast.memory.forgetting import least_crowded
from wakecast.memory.passages import TICK_S, Passages, passage_of_each_point, point_times_s

MAX_MINUTES = 4_000_000

_XYZ = ("x", "y", "z")
_PER_PASSAGE = ("mmsi", "ship_type", "length_m")
# Further than any ship sails in a tick: the points belong to two ships with one MMSI.
_LONGEST_LEG_M = 3500.0
_CELL_M = 5000.0


def to_minutes(memory: Passages) -> pl.DataFrame:
    """One row per point, with its `mmsi` and `time_s`."""
    passage = passage_of_each_point(memory.bounds)
    return pl.DataFrame(
        {
            **{name: getattr(memory, name)[passage] for name in _PER_PASSAGE},
            "time_s": point_times_s(memory, passage, np.arange(len(passage))),
            **dict(zip(_XYZ, memory.xyz.T, strict=True)),
            "known_s": memory.known_s,
            "moving": memory.moving,
        }
    )


def merged(parts: Iterable[pl.DataFrame], max_minutes: int = MAX_MINUTES) -> Passages:
    """A minute given twice is kept once, and a passage that was cut in two is whole again."""
    minutes = pl.concat(parts, how="vertical_relaxed").sort("mmsi", "time_s", maintain_order=True)
    is_new = (pl.col("mmsi").diff() != 0) | (pl.col("time_s").diff() != 0)
    minutes = minutes.filter(is_new.fill_null(True))
    passage = _number_passages(minutes)
    if len(minutes) > max_minutes:
        cell = minutes.select(pl.col(_XYZ) // _CELL_M).to_numpy()
        kept = least_crowded(cell, minutes["time_s"].to_numpy(), passage, np.ones(len(cell)), max_minutes)
        minutes = minutes.filter(kept)
        passage = passage[kept]

    # The search relies on a passage becoming known from its start to its end.
    minutes = minutes.with_columns(pl.col("known_s").cum_max().over(pl.Series(passage)))
    bounds = run_bounds(passage)
    opening = minutes[bounds[:-1]]
    return Passages.restore(
        {
            **{name: opening[name].to_numpy(writable=True) for name in _PER_PASSAGE},
            "start_s": opening["time_s"].to_numpy(writable=True),
            "bounds": bounds,
            "xyz": np.ascontiguousarray(minutes.select(_XYZ).to_numpy(writable=True), np.float32),
            "known_s": minutes["known_s"].to_numpy(writable=True),
            "moving": minutes["moving"].to_numpy(writable=True),
        }
    )


def _number_passages(minutes: pl.DataFrame) -> Ints:
    is_other_ship = np.diff(minutes["mmsi"].to_numpy()) != 0
    skips_a_tick = np.diff(minutes["time_s"].to_numpy()) != TICK_S
    is_too_far = length(np.diff(minutes.select(_XYZ).to_numpy(), axis=0)) > _LONGEST_LEG_M
    starts_a_passage = np.ones(len(minutes), bool)
    starts_a_passage[1:] = is_other_ship | skips_a_tick | is_too_far
    return np.cumsum(starts_a_passage)
