"""From drawn positions to the outline of the smallest area that holds a share of them."""

import functools
from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np
import shapely

from wakecast.core.arrays import Floats
from wakecast.core.polygons import repaired
from wakecast.pipeline.regions.density import (
    DEGREES_OF_FREEDOM,
    MIN_DENSITY,
    POWER,
    SHARE,
    XX,
    XY,
    YY,
    X,
    Y,
    density_at,
    fit_kernels,
)

# The error of a position fix. It gives an area even to positions that are all the same.
_FIX_ERROR_M = 3.0
# The share of the positions, nearest to their middle, that sets the direction of the grid.
_CORE_SHARE = 0.9
_LINES_PER_KERNEL_WIDTH = 1.3
_MIN_LINES = 24
_MAX_GRID_POINTS = 90_000
_FIRST_BLUR_M = 5.0
# The grid reaches to where each kernel alone falls to this share of the level.
_FAINT = 0.15
# A piece or a hole that stands for less of the probability than this is noise.
_MIN_PIECE_SHARE = 0.004
# How far an outline may move to save points, as a share of its mean half-width.
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Cloud:
    """Drawn positions and their density. Both are kept in axes along and across the cloud."""

    middle_m: Floats
    axes: Floats
    x_m: Floats
    y_m: Floats
    kernels: Floats

    @classmethod
    def of(cls, positions_m: Floats) -> Cloud:
        """`positions_m` is [draw, 2], with some hundreds of draws or more."""
        positions_m = positions_m + _fix_errors_m(len(positions_m))
        middle_m = np.median(positions_m, axis=0)
        offsets_m = positions_m - middle_m
        core_count = int(_CORE_SHARE * len(offsets_m))
        core_m = offsets_m[np.argpartition(np.hypot(*offsets_m.T), core_count)[:core_count]]
        _, axes = np.linalg.eigh(core_m.T @ core_m)
        x_m, y_m = np.ascontiguousarray((offsets_m @ axes).T, np.float32)
        return cls(middle_m, axes, x_m, y_m, fit_kernels(x_m, y_m))

    def share_denser_than(self, position_m: Floats) -> float:
        """The least share whose outline holds this position."""
        x_m, y_m = ((position_m - self.middle_m) @ self.axes).astype(np.float32)[:, None]
        drawn = density_at(self.kernels, self.x_m, self.y_m)
        return float(np.mean(drawn > density_at(self.kernels, x_m, y_m)))

    def outline(self, share: float) -> shapely.Geometry:
        """The smallest area that holds this share of the positions, in metres."""
        kernels = self.kernels
        blur_m = _FIRST_BLUR_M
        while True:
            level = self._level(kernels, share)
            grid_x_m, grid_y_m = _grid_lines(kernels, level)
            if len(grid_x_m) * len(grid_y_m) <= _MAX_GRID_POINTS:
                break
            # A line that is too thin for the grid would fall apart into dots, so it is widened.
            kernels = self.kernels.copy()
            kernels[:, [XX, YY]] += blur_m**2
            blur_m *= 1.5

        pieces = [self._polygon(rings, level) for rings in _trace(kernels, level, grid_x_m, grid_y_m)]
        region = shapely.union_all(self._without_specks(pieces, level))
        return shapely.simplify(region, _TOLERANCE * region.area / region.length)

    def _level(self, kernels: Floats, share: float) -> float:
        density = density_at(kernels, self.x_m, self.y_m)
        # A position that no kernel reaches cannot be inside.
        rank = max(int((1 - share) * len(density)), int(np.count_nonzero(density <= MIN_DENSITY)))
        return float(np.partition(density, rank)[rank])

    def _polygon(self, rings: list[Floats], level: float) -> shapely.Polygon:
        shell, *holes = (shapely.linearrings(ring @ self.axes.T + self.middle_m) for ring in rings)
        wide_holes = [hole for hole in holes if shapely.Polygon(hole).area * level >= _MIN_PIECE_SHARE]
        polygon = shapely.polygons(shell, wide_holes or None)
        return repaired(polygon)

    def _without_specks(self, pieces: list[shapely.Polygon], level: float) -> list[shapely.Polygon]:
        """A small piece stays if many positions are in it, as at a berth."""
        if len(pieces) == 1:
            return pieces
        x_m, y_m = (np.c_[self.x_m, self.y_m] @ self.axes.T + self.middle_m).T
        return [
            piece
            for piece in pieces
            if piece.area * level >= _MIN_PIECE_SHARE
            or shapely.contains_xy(piece, x_m, y_m).mean() >= _MIN_PIECE_SHARE
        ]


@functools.cache
def _fix_errors_m(count: int) -> Floats:
    return np.random.default_rng(0).normal(scale=_FIX_ERROR_M, size=(count, 2))


def _grid_lines(kernels: Floats, level: float) -> tuple[Floats, Floats]:
    """Lines that are close together where a kernel is narrow, and absent where no kernel matters."""
    determinant_m4 = kernels[:, XX] * kernels[:, YY] - kernels[:, XY] ** 2
    peak = kernels[:, SHARE] / (2 * np.pi * np.sqrt(determinant_m4))
    faint_level = min(_FAINT * level, peak.max() / 2)
    matters = peak > faint_level
    reach = np.sqrt(DEGREES_OF_FREEDOM * ((peak[matters] / faint_level) ** (1 / POWER) - 1))
    x_m, y_m, xx_m2, yy_m2 = kernels[matters][:, [X, Y, XX, YY]].T
    determinant_m4 = determinant_m4[matters]
    return (
        _axis_lines(x_m, reach * np.sqrt(xx_m2), np.sqrt(determinant_m4 / yy_m2)),
        _axis_lines(y_m, reach * np.sqrt(yy_m2), np.sqrt(determinant_m4 / xx_m2)),
    )


def _axis_lines(centre_m: Floats, reach_m: Floats, width_m: Floats) -> Floats:
    """Each stretch of the axis gets as many lines as the narrowest kernel on it needs."""
    edges_m = np.sort(np.concatenate([centre_m - reach_m, centre_m + reach_m]))
    middles_m = (edges_m[1:] + edges_m[:-1]) / 2
    is_covered = np.abs(middles_m[:, None] - centre_m) <= reach_m
    lines_per_m = np.where(is_covered, _LINES_PER_KERNEL_WIDTH / width_m, 0).max(axis=1)
    # An empty stretch gets two lines, so that no cell reaches from one side of it to the other.
    line_counts = np.where(lines_per_m > 0, lines_per_m * np.diff(edges_m), 2)
    line_numbers = np.concatenate([[0], np.cumsum(line_counts)])
    count = max(int(line_numbers[-1]) + 2, _MIN_LINES)
    return np.interp(np.linspace(0, line_numbers[-1], count), line_numbers, edges_m)


def _trace(kernels: Floats, level: float, grid_x_m: Floats, grid_y_m: Floats) -> list[list[Floats]]:
    """The rings of each piece, the outer one first."""
    x_m, y_m = np.meshgrid(grid_x_m.astype(np.float32), grid_y_m.astype(np.float32))
    density = density_at(kernels, x_m.ravel(), y_m.ravel()).reshape(x_m.shape)
    # This root grows about in step with the distance from a kernel, which suits straight interpolation.
    remoteness = (density / np.float32(level)) ** np.float32(-1 / (2 * POWER))
    tracer = contourpy.contour_generator(grid_x_m, grid_y_m, remoteness, fill_type="OuterOffset")
    filled: Any = tracer.filled(-1, 1)
    points, offsets = filled
    return [np.split(piece, starts[1:-1]) for piece, starts in zip(points, offsets, strict=True)]
