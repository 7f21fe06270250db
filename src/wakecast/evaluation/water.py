"""The water that ships have used, to tell a path that a ship could sail from one over land."""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wakecast.core.arrays import Floats, expand_ranges, length
from wakecast.core.geodesy import Frames
from wakecast.evaluation.result import OFF_WATER_M
from wakecast.tracks.rates import is_mostly_sparse
from wakecast.tracks.tracks import Tracks

_CELL_M = 50.0
# Points are put along each leg at most this far apart, so that the water between two reports counts too.
_MAX_SPACING_M = OFF_WATER_M / 2


class UsedWater:
    def __init__(self, tracks: Tracks) -> None:
        self.tree = None
        if is_mostly_sparse(tracks):
            return
        cells = (_points_along(tracks) / _CELL_M).round().astype(np.int32)
        distinct_cells = pl.DataFrame(cells, orient="row").unique().to_numpy()
        self.tree = KDTree(distinct_cells * _CELL_M, balanced_tree=False)

    def missed(self, frames: Frames, path_m: Floats) -> Floats:
        """[case, step]: 1 where no ship came within `OFF_WATER_M`. NaN for sparse data, which cannot tell."""
        if self.tree is None:
            return np.full(path_m.shape[:2], np.nan)
        distance_m, _ = self.tree.query(frames.unproject(path_m), distance_upper_bound=OFF_WATER_M)
        return np.isinf(distance_m).astype(float)


def _points_along(tracks: Tracks) -> Floats:
    rows = np.flatnonzero(~tracks.stray)
    next_rows = np.minimum(rows + 1, tracks.last_row(rows))
    legs_m = tracks.xyz[next_rows] - tracks.xyz[rows]
    counts = 1 + (length(legs_m) // _MAX_SPACING_M).astype(np.int64)
    leg, point = expand_ranges(np.zeros_like(counts), counts)
    share = point / counts[leg]
    return tracks.xyz[rows[leg]] + legs_m[leg] * share[:, None]
