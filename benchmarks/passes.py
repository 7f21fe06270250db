"""Time `passes`, and check the doubt that it states against reports that are hidden from it.

python benchmarks/passes.py REPORTS...
"""

import sys
import time

import numpy as np
import polars as pl

import wakecast
from wakecast.collision.passes.listing import MOST_TRACK_ERROR_M
from wakecast.collision.passes.timeline import Timeline
from wakecast.core.arrays import length
from wakecast.core.geodesy import to_xyz
from wakecast.core.schema import unix_seconds


def share_within_doubt(reports: pl.DataFrame) -> float:
    """Of every second report of ships under way, when only the others are given."""
    reports = reports.sort("time")
    is_hidden = pl.int_range(pl.len()).over("mmsi") % 2 == 1
    shown = wakecast.clean(reports.filter(~is_hidden))
    before = shown.table.filter(pl.col("sog") > 2).select("mmsi", "time", "track").sort("time")
    hidden = reports.filter(is_hidden).join_asof(
        before, on="time", by="mmsi", tolerance="3m", check_sortedness=False
    )
    hidden = hidden.drop_nulls(["track", "lat", "lon"])
    track = hidden["track"].to_numpy()
    time_s = unix_seconds(hidden["time"])

    timeline = Timeline(shown)
    stated_m = timeline.error_m(track, time_s)
    true_m = length(timeline.xyz_at(track, time_s) - to_xyz(*hidden.select("lat", "lon").to_numpy().T))
    is_used = (stated_m <= MOST_TRACK_ERROR_M) & timeline.is_heard(track, time_s)
    return float(np.mean(true_m[is_used] <= stated_m[is_used]))


def main() -> None:
    wakecast.passes(wakecast.sample_reports())  # compiles
    for path in sys.argv[1:]:
        start_s = time.process_time()
        reports = wakecast.read(path)
        found = wakecast.passes(reports)
        cpu_s = time.process_time() - start_s
        print(
            f"{path}: {len(reports):,} reports, {len(found):,} passes, "
            f"{found['possible_collision'].sum()} possible collisions, {cpu_s:.1f} CPU s, "
            f"{share_within_doubt(reports):.0%} of hidden positions within the doubt"
        )


if __name__ == "__main__":
    main()
