"""Keeps paths off the land. A path that meets the shore slides along it, and goes on where it can.

Positions are complex numbers here: metres ahead, plus metres to starboard times i.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wakecast.core.arrays import Bools, Floats, Ints, expand_ranges
from wakecast.parallel.compiled import compiled, inlined

# A path that the land keeps this far from where it would be did not just graze the shore.
BLOCKED_M = 300.0

_CLEARANCE_M = 1.0
_MAX_SLIDES = 3
# How much faster than its own pace a path that was held back may catch up.
_CATCH_UP = 1.5
_CELLS_PER_SIDE = 256
_MIN_CELL_M = 100.0
_NO_EDGE = -1


class Edges(NamedTuple):
    """The edges of the land, listed by the cells of a square grid around the ship."""

    start: NDArray[np.complex128]
    end: NDArray[np.complex128]
    cell_bounds: Ints  # where each cell's edges start in `start` and `end`
    cell_m: float


def index_edges(start_m: Floats, end_m: Floats, radius_m: float) -> Edges:
    """An edge is listed in every cell that its bounding box touches."""
    cell_m = max(2 * radius_m / _CELLS_PER_SIDE, _MIN_CELL_M)
    first = _cells(np.minimum(start_m, end_m), cell_m)
    last = _cells(np.maximum(start_m, end_m), cell_m)
    counts = last - first + 1
    edge, row = expand_ranges(first[:, 0], counts[:, 0])
    entry, column = expand_ranges(first[edge, 1], counts[edge, 1])
    cell = row[entry] * _CELLS_PER_SIDE + column
    listed = edge[entry][np.argsort(cell)]
    cell_bounds = np.r_[0, np.bincount(cell, minlength=_CELLS_PER_SIDE**2).cumsum()]
    return Edges(_as_complex(start_m[listed]), _as_complex(end_m[listed]), cell_bounds, cell_m)


def coast(edges: Edges, paths_m: Floats, enough: int) -> tuple[Floats, Bools]:
    """Paths [path, step, 2] that stay afloat, and whether each was blocked.

    The paths after the first `enough` that are not blocked are left out.
    """
    paths = _as_complex(paths_m)
    is_blocked = _coast_all(edges, paths, enough)
    paths = paths[: len(is_blocked)]
    return np.stack([paths.real, paths.imag], axis=-1), is_blocked


def _as_complex(points_m: Floats) -> NDArray[np.complex128]:
    return np.array(points_m, np.float64, order="C").view(np.complex128)[..., 0]


def _cells(points_m: Floats, cell_m: float) -> Ints:
    return np.clip(points_m / cell_m + _CELLS_PER_SIDE / 2, 0, _CELLS_PER_SIDE - 1).astype(np.int64)


@compiled
def _coast_all(edges: Edges, paths: NDArray[np.complex128], enough: int) -> Bools:
    is_blocked = np.zeros(len(paths), np.bool_)
    free_count = 0
    for number, path in enumerate(paths):
        here = 0j
        last_wanted = 0j
        for step, wanted in enumerate(path):
            target = wanted
            if here != last_wanted:
                longest_m = _CATCH_UP * abs(wanted - last_wanted)
                if abs(wanted - here) > longest_m:
                    target = here + (wanted - here) * (longest_m / abs(wanted - here))
            here = _move(edges, here, target)
            path[step] = here
            last_wanted = wanted
            if here != wanted and abs(wanted - here) > BLOCKED_M:
                is_blocked[number] = True
        if not is_blocked[number]:
            free_count += 1
        if free_count == enough:
            return is_blocked[: number + 1]
    return is_blocked


@inlined
def _move(edges: Edges, here: complex, target: complex) -> complex:
    """The target, or a point beside it that can be reached in a straight line, or else the shore."""
    edge, share = _first_landing(edges, here, target)
    if edge == _NO_EDGE:
        return target
    at_shore = here + (target - here) * max(share - _CLEARANCE_M / abs(target - here), 0.0)
    for _ in range(_MAX_SLIDES):
        along = edges.end[edge] - edges.start[edge]
        along /= abs(along)
        inland_m = _cross(along, target - edges.start[edge])
        target -= 1j * along * (inland_m + _CLEARANCE_M)
        edge, share = _first_landing(edges, here, target)
        if edge == _NO_EDGE:
            return target
    return at_shore


@compiled
def _first_landing(edges: Edges, here: complex, target: complex) -> tuple[int, float]:
    """The first edge that the leg crosses from the water, and after what share of the leg."""
    leg = target - here
    first_row, last_row = _cell_range(here.real, target.real, edges.cell_m)
    first_column, last_column = _cell_range(here.imag, target.imag, edges.cell_m)
    first_edge = _NO_EDGE
    least_share = np.inf
    for row in range(first_row, last_row + 1):
        row_cell = row * _CELLS_PER_SIDE
        stop = edges.cell_bounds[row_cell + last_column + 1]
        for edge in range(edges.cell_bounds[row_cell + first_column], stop):
            start = edges.start[edge]
            end = edges.end[edge]
            inland_before = _cross(end - start, here - start)
            inland_after = _cross(end - start, target - start)
            if inland_before <= 0 < inland_after and _cross(leg, start - here) * _cross(leg, end - here) <= 0:
                share = inland_before / (inland_before - inland_after)
                if share < least_share:
                    first_edge = edge
                    least_share = share
    return first_edge, least_share


@inlined
def _cell_range(one_m: float, other_m: float, cell_m: float) -> tuple[int, int]:
    first = int(min(one_m, other_m) / cell_m + _CELLS_PER_SIDE / 2)
    last = int(max(one_m, other_m) / cell_m + _CELLS_PER_SIDE / 2)
    return max(first, 0), min(last, _CELLS_PER_SIDE - 1)


@inlined
def _cross(first: complex, second: complex) -> float:
    return first.real * second.imag - first.imag * second.real
