"""Which passages a route memory keeps when it cannot keep all."""

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints

_AXES = ("x", "y", "z")


def least_crowded(cell: Floats, time_s: Floats, passage: Ints, minutes: Floats, most: int) -> Bools:
    """Which points to keep. Each lies in a `cell` [point, 3], and stands for some `minutes`.

    Passages with most newer ones through the same water go first, so quiet water keeps its past.
    """
    points = pl.DataFrame(cell, _AXES, orient="row")
    points = points.with_columns(time_s=time_s, passage=passage, minutes=minutes)
    visits = points.group_by(*_AXES, "passage").agg(pl.max("time_s"), pl.sum("minutes"))
    ranked = (
        visits.with_columns(newer=pl.col("time_s").rank("min", descending=True).over(_AXES))
        .group_by("passage")
        .agg(pl.median("newer"), -pl.max("time_s"), pl.sum("minutes"))
        .sort("newer", "time_s", "passage")
    )
    return np.isin(passage, ranked.filter(pl.col("minutes").cum_sum() <= most)["passage"].to_numpy())
