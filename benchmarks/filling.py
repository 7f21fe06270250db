"""Score `fill` against a line, the papers' splines and HMC-LODH, on gaps that are cut out of real tracks.

python benchmarks/filling.py REPORTS...
"""

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import wakecast
from wakecast.core.arrays import Floats, length
from wakecast.core.geodesy import to_xyz
from wakecast.core.interpolation import METHODS
from wakecast.evaluation.gap_cases import cut_gaps, scored, scored_times

SHORTEST_S = 360
LONGEST_S = 12 * 3600
KEPT_S = 2 * 3600
LENGTHS = {"under 20 min": 1200, "20 min to 3 h": 10_800, "3 to 12 h": np.inf}


def spline_error_m(rows: pl.DataFrame, tracks: wakecast.Tracks, method: str) -> Floats:
    """NaN where the tracks do not span a gap."""
    spline = wakecast.resample(tracks, "1m", method).unique(["mmsi", "time"])
    said = rows.select("mmsi", "time").join(spline, on=["mmsi", "time"], how="left", maintain_order="left")
    return length(to_xyz(said["lat"].to_numpy(), said["lon"].to_numpy()) - rows["true_xyz"].to_numpy())


def score(path: Path) -> None:
    tracks = wakecast.clean(path)
    cut = cut_gaps(tracks, SHORTEST_S, LONGEST_S, KEPT_S, np.random.default_rng(0))
    times = scored_times(tracks, cut)
    started_s = time.process_time()
    filled = wakecast.fill(cut.shown)
    cpu_s = time.process_time() - started_s
    rows = scored(times, filled)
    print(f"{path.stem}: {len(tracks):,} reports, {len(rows) / len(times):.1%} answered, {cpu_s:.1f} CPU s")

    joined = wakecast.clean(cut.shown, max_gap="12h")
    errors = {method: spline_error_m(rows, joined, method) for method in METHODS}
    errors["hmc-lodh"] = spline_error_m(rows, wakecast.clean(joined, method="hmc-lodh"), "cubic")
    left = rows["left"].to_numpy()
    right = cut.last[np.searchsorted(cut.first, left)]
    length_of_gap = np.array(list(LENGTHS))[np.searchsorted(list(LENGTHS.values()), rows["duration_s"])]
    kind = np.where(tracks.moving[left] | tracks.moving[right], length_of_gap, "stopped at both ends")
    rows = rows.with_columns(kind=kind, **errors).drop_nans(list(errors))
    summary = rows.group_by("kind").agg(
        pl.col("left").n_unique().alias("gaps"),
        pl.col(*errors, "error_m").mean().round(),
        pl.col("inside").mean().round(2),
        pl.col("major_m").median().round(),
    )
    with pl.Config(tbl_cols=-1, tbl_width_chars=140, tbl_formatting="MARKDOWN"):
        print(summary.sort("kind").rename({"error_m": "fill"}))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        score(Path(name))
