"""Lengthens the waits in a route memory, so that it serves a longer horizon than it was made for."""

import polars as pl

from wakecast.memory.derived import once_per_memory
from wakecast.memory.merging import merged, to_minutes
from wakecast.memory.passages import TICK_S, Passages

_LONGEST_WAIT_S = 3 * 3600.0


@once_per_memory
def with_long_waits(memory: Passages) -> Passages:
    """A passage that ends at rest goes on resting, until its ship's next passage or the memory's end.

    A memory keeps every moving minute, so a ship that is in no passage has not left.
    """
    minutes = to_minutes(memory)
    ends = minutes[memory.bounds[1:] - 1].with_columns(start_s=memory.start_s).sort("mmsi", "start_s")
    next_start_s = pl.col("start_s").shift(-1).over("mmsi")
    until_s = pl.min_horizontal(next_start_s, pl.col("time_s") + _LONGEST_WAIT_S, pl.col("time_s").max())
    waits = (
        ends.with_columns(tick=pl.int_ranges(1, ((until_s - pl.col("time_s")) // TICK_S).cast(pl.Int64)))
        .filter(~pl.col("moving"))
        .explode("tick")
        .drop_nulls("tick")
        .with_columns(pl.col("time_s", "known_s") + TICK_S * pl.col("tick"))
        .select(minutes.columns)
    )
    return merged([minutes, waits], max_minutes=len(minutes) + len(waits))
