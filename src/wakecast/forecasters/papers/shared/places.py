"""Tells a network where a ship is, and which way it points there."""

from __future__ import annotations

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from wakecast.core.arrays import Ints
from wakecast.core.geodesy import Frames

WIDTH = 24

# Several grids, each shifted against the last, so that a ship crosses one border at a time.
_CELLS_M = np.geomspace(250, 5000, 12)
_SHIFTS = np.arange(len(_CELLS_M)) * 0.618 % 1
_SECTORS = 6
_MAX_CELLS, _MIN_VISITS = 12_000, 3
_HIDE_CELL, _HIDE_ALL = 0.4, 0.1
# Each vector is met in few batches, so it has to learn faster than the layers that use it.
_GAIN = 3.0


class Places(nn.Module):
    """A learned vector for each cell and sector of course that several ships visited; zero anywhere else."""

    keys: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("keys", torch.full((_MAX_CELLS,), torch.iinfo(torch.int64).max))
        self.vectors = nn.EmbeddingBag(_MAX_CELLS, WIDTH, mode="sum")
        nn.init.zeros_(self.vectors.weight)

    def fit(self, frames: Frames, visit: Ints) -> None:
        seen = pl.DataFrame({"key": _keys(frames).ravel(), "visit": np.repeat(visit, len(_CELLS_M))}).unique()
        busiest = (
            seen["key"]
            .value_counts()
            .filter(pl.col("count") >= _MIN_VISITS)
            .top_k(_MAX_CELLS, by=["count", "key"])
        )
        self.keys[: len(busiest)] = torch.tensor(busiest["key"].sort().to_numpy())

    def cells(self, frames: Frames) -> Ints:
        """[case, grid]; -1 where the cell has no vector."""
        keys, known = _keys(frames), self.keys.numpy()
        found = np.searchsorted(known, keys).clip(max=_MAX_CELLS - 1)
        return np.where(known[found] == keys, found, -1).astype(np.int16)

    def forward(self, cells: Tensor) -> Tensor:
        weights = _GAIN * (cells >= 0)
        if self.training:
            weights = nn.functional.dropout(weights, _HIDE_CELL) * (torch.rand_like(cells[:, :1]) > _HIDE_ALL)
        return self.vectors(cells.clamp(min=0).long(), per_sample_weights=weights)


def _keys(frames: Frames) -> Ints:
    x, y, z = np.floor(frames.origin_xyz.T[..., None] / _CELLS_M + _SHIFTS).astype(np.int64)
    sector = np.floor(frames.course_deg[:, None] / 360 * _SECTORS + _SHIFTS).astype(np.int64) % _SECTORS
    return (((x * 2**16 + y) * 2**16 + z) * _SECTORS + sector) * len(_CELLS_M) + np.arange(len(_CELLS_M))
