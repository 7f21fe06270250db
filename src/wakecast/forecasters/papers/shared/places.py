"""Tells a network where a ship is, and which way it points there."""

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from wakecast.core.arrays import Ints
from wakecast.core.geodesy import Frames

WIDTH = 24  # channels of a place's vector

# Several grids, each shifted against the last, so that a ship crosses one border at a time.
_CELLS_M = np.geomspace(250, 5000, 12)
_GRIDS = len(_CELLS_M)
_GOLDEN_RATIO = 0.618  # its multiples spread evenly over 0..1
_SHIFTS = np.arange(_GRIDS) * _GOLDEN_RATIO % 1
_SECTORS = 6  # of the course
_CELLS_PER_AXIS = 2**16  # more than fit across the Earth

_MAX_CELLS = 12_000
_MIN_VISITS = 3
_UNUSED_KEY = torch.iinfo(torch.int64).max  # sorts last
_NO_CELL = -1

# Training hides some cells, and sometimes all, so that the network also works in unknown water.
_CELL_DROPOUT = 0.4
_PLACE_DROPOUT = 0.1
# Each vector is met in few batches, so it has to learn faster than the layers that use it.
_GAIN = 3.0


class Places(nn.Module):
    """A learned vector for each cell and sector of course that several ships visited; zero anywhere else."""

    keys: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("keys", torch.full((_MAX_CELLS,), _UNUSED_KEY))
        self.vectors = nn.EmbeddingBag(_MAX_CELLS, WIDTH, mode="sum")
        nn.init.zeros_(self.vectors.weight)

    def fit(self, frames: Frames, visit: Ints) -> None:
        """Choose the cells that get a vector."""
        visits = pl.DataFrame({"key": _keys(frames).ravel(), "visit": np.repeat(visit, _GRIDS)}).unique()
        counts = visits["key"].value_counts()
        busiest = counts.filter(pl.col("count") >= _MIN_VISITS).top_k(_MAX_CELLS, by=["count", "key"])
        self.keys[: len(busiest)] = torch.tensor(busiest["key"].sort().to_numpy())

    def cells(self, frames: Frames) -> Ints:
        """[case, grid]: the number of each cell's vector, or -1 where it has none."""
        keys = _keys(frames)
        known_keys = self.keys.numpy()
        found = np.searchsorted(known_keys, keys).clip(max=_MAX_CELLS - 1)
        return np.where(known_keys[found] == keys, found, _NO_CELL).astype(np.int16)

    def forward(self, cells: Tensor) -> Tensor:
        """[case, WIDTH]: the sum of the vectors of a ship's cells."""
        weights = torch.where(cells == _NO_CELL, 0.0, _GAIN)
        if self.training:
            weights = nn.functional.dropout(weights, _CELL_DROPOUT)
            shown = torch.rand_like(cells[:, :1]) > _PLACE_DROPOUT
            weights = torch.where(shown, weights, 0.0)
        return self.vectors(cells.clamp(min=0).long(), per_sample_weights=weights)


def _keys(frames: Frames) -> Ints:
    """[case, grid]: one number for a ship's cell, sector and grid. Model files hold these numbers."""
    x, y, z = np.floor(frames.origin_xyz.T[..., None] / _CELLS_M + _SHIFTS).astype(np.int64)
    cell = (x * _CELLS_PER_AXIS + y) * _CELLS_PER_AXIS + z
    sector = np.floor(frames.course_deg[:, None] / 360 * _SECTORS + _SHIFTS).astype(np.int64) % _SECTORS
    return (cell * _SECTORS + sector) * _GRIDS + np.arange(_GRIDS)
