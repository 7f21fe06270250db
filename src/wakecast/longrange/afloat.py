"""Keeps positions on the water: the bundled seas, and wherever ships have been."""

from collections.abc import Sequence

import contourpy
import numpy as np
import shapely

from wakecast.core.arrays import Bools, Floats
from wakecast.core.geodesy import Frames, to_lat_lon
from wakecast.core.polygons import repaired
from wakecast.longrange.voyages import VoyageMemory
from wakecast.places.seas import at_sea

# The bundled seas lack rivers and many harbours. This near to a remembered ship, there is water.
_USED_M = 700.0
_SMALLER_ERROR = 0.4
_GRID_LINES = 160
# A wider region, as after days of silence, would need more tiles of the seas than are kept.
_WIDEST_CUT_M = 1_500_000.0


def is_afloat(memories: Sequence[VoyageMemory], xyz: Floats) -> Bools:
    afloat = at_sea(*to_lat_lon(xyz))
    for memory in memories:
        away_m, _ = memory.places.query(xyz[~afloat], distance_upper_bound=_USED_M)
        afloat[~afloat] = np.isfinite(away_m)
    return afloat


def first_afloat(memories: Sequence[VoyageMemory], frames: Frames, *choices_m: Floats) -> Floats:
    """For each point [case, ..., 2], its first choice that is afloat; or else the nearest used water."""
    points_m = choices_m[0].copy()
    waiting = np.indices(points_m.shape[:-1]).reshape(points_m.ndim - 1, -1)
    xyz: Floats = np.zeros((0, 3))
    for choice_m in choices_m:
        points_m[*waiting] = choice_m[*waiting]
        xyz = frames[waiting[0]].unproject(points_m[*waiting][:, None])[:, 0]
        is_ashore = ~is_afloat(memories, xyz)
        waiting = waiting[:, is_ashore]
        xyz = xyz[is_ashore]

    least_m = np.full(len(xyz), np.inf)
    nearest_xyz = xyz.copy()
    for memory in memories:
        away_m, fix = memory.places.query(xyz)
        nearest_xyz[away_m < least_m] = memory.fixes.xyz[fix[away_m < least_m]]
        least_m = np.minimum(least_m, away_m)
    points_m[*waiting] = frames[waiting[0]].project(nearest_xyz[:, None])[:, 0]
    return points_m


def drawn_afloat(
    memories: Sequence[VoyageMemory], frames: Frames, centre_m: Floats, error_m: Floats
) -> Floats:
    """Centres with their errors added. An error that leads ashore is made smaller, and then dropped."""
    return first_afloat(memories, frames, centre_m + error_m, centre_m + _SMALLER_ERROR * error_m, centre_m)


def afloat_part(
    memories: Sequence[VoyageMemory], frame: Frames, shape_m: shapely.Geometry
) -> shapely.Geometry:
    """A region in one ship's frame, without the land in it."""
    west, south, east, north = shape_m.bounds
    if max(east - west, north - south) > _WIDEST_CUT_M:
        return shape_m
    x_m = np.linspace(west, east, _GRID_LINES)
    y_m = np.linspace(south, north, _GRID_LINES)
    grid_m = np.stack(np.meshgrid(x_m, y_m), axis=-1)
    afloat = is_afloat(memories, frame.unproject(grid_m.reshape(1, -1, 2))[0]).reshape(grid_m.shape[:2])
    if afloat.all():
        return shape_m
    tracer = contourpy.contour_generator(x_m, y_m, afloat.astype(float), fill_type="OuterOffset")
    pieces = []
    for points, starts in zip(*tracer.filled(0.5, 2), strict=True):
        shell, *holes = np.split(np.asarray(points), np.asarray(starts)[1:-1])
        pieces.append(repaired(shapely.Polygon(shell, holes)))
    part = shapely.union_all(pieces) & shape_m
    polygons = [piece for piece in shapely.get_parts(part) if piece.area]
    # A region that is smaller than a cell of the coastline may miss the water altogether.
    return shapely.MultiPolygon(polygons) if polygons else shape_m
