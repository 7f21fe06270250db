"""The water that ships have used, to tell a path that a ship could sail from one over land."""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wakecast.core.arrays import Bools, Floats, expand_ranges, length
from wakecast.core.geodesy import Frames
from wakecast.evaluation.result import OFF_WATER_M
from wakecast.tracks.tracks import Tracks

_SPACING_M = 50.0


class UsedWater:
    def __init__(self, tracks: Tracks) -> None:
        rows = np.flatnonzero(~tracks.stray)
        legs_m = tracks.xyz[np.minimum(rows + 1, tracks.last_row(rows))] - tracks.xyz[rows]
        counts = 1 + (length(legs_m) // (OFF_WATER_M / 2)).astype(np.int64)
        leg, part = expand_ranges(np.zeros_like(counts), counts)
        cells = pl.DataFrame(
            ((tracks.xyz[rows[leg]] + legs_m[leg] * (part / counts[leg])[:, None]) / _SPACING_M)
            .round()
            .astype(np.int32),
            orient="row",
        )
        self.tree = KDTree(cells.unique().to_numpy() * _SPACING_M, balanced_tree=False)

    def missed(self, frames: Frames, path_m: Floats) -> Bools:
        """[case, step]: whether no ship came within `OFF_WATER_M` of that point."""
        return np.isinf(self.tree.query(frames.unproject(path_m), distance_upper_bound=OFF_WATER_M)[0])
