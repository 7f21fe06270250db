"""From the shapes that a user drew to a place's geometry. Each fault is a `ValueError`."""

import re
from collections.abc import Sequence

import numpy as np
import shapely

from wakecast.core.arrays import Floats
from wakecast.core.geodesy import Frames
from wakecast.core.polygons import ellipses, to_degrees, within_180
from wakecast.io.geojson import is_in_degrees

# A reason of GEOS ends with the point of the fault, as in "Self-intersection[4.5 52]".
_FAULTY_POINT = re.compile(r"\[(\S+) (\S+)\]")


def geometry_of(shapes: Sequence[shapely.Geometry], radius_m: float) -> shapely.Geometry:
    """Single shapes as one valid geometry, cut at 180 degrees. Points become circles."""
    shapes = [shape for shape in shapes if not shape.is_empty]
    if not shapes:
        raise ValueError("it is empty")
    _require_degrees(shapely.get_coordinates(shapes))
    parts = [_part(shape, radius_m) for shape in shapes]
    if len(set(shapely.get_dimensions(parts))) > 1:
        raise ValueError("it has both lines and areas: make them separate places")
    if len(parts) == 1:
        return parts[0]
    if shapely.get_dimensions(parts[0]) == 1:
        return shapely.multilinestrings(shapely.get_parts(parts))
    return shapely.union_all(parts)


def _require_degrees(points: Floats) -> None:
    if is_in_degrees(points):
        return
    if is_in_degrees(points[:, ::-1]):
        raise ValueError("it has latitude first, but GeoJSON takes longitude first")
    raise ValueError("it is not in degrees, and may be projected: save it in WGS 84 (EPSG:4326)")


def _part(shape: shapely.Geometry, radius_m: float) -> shapely.Geometry:
    if isinstance(shape, shapely.Point):
        frame = Frames.at(np.array([shape.y]), np.array([shape.x]), np.zeros(1))
        return to_degrees(ellipses(np.zeros((1, 2)), radius_m * np.eye(2)[None]), frame)[0]
    shape = _unwrapped(shape)
    _require_simple(shape)
    west, _, east, _ = shape.bounds
    return within_180(shape) if west < -180 or east > 180 else shape


def _unwrapped(shape: shapely.Geometry) -> shapely.Geometry:
    """A step from 179 to -179 degrees goes the short way, so it ends at 181."""
    points = shapely.get_coordinates(shape)
    steps_deg = np.diff(points[:, 0], prepend=points[0, 0])
    # An edge from -180 to 180 is meant to go all the way round.
    is_jump = (np.abs(steps_deg) > 180) & (np.abs(steps_deg) != 360)
    if not is_jump.any():
        return shape
    points[:, 0] -= 360 * np.cumsum(np.round(steps_deg / 360) * is_jump)
    try:
        return shapely.set_coordinates(shape, points)
    except shapely.errors.GEOSException:
        raise ValueError("it spans more than 180 degrees of longitude: cut it into parts") from None


def _require_simple(shape: shapely.Geometry) -> None:
    if isinstance(shape, shapely.LineString):
        if shape.length == 0:
            raise ValueError("it is empty: its line has no length")
        if not shape.is_simple:
            raise ValueError("its line crosses itself")
    elif shape.convex_hull.area == 0:
        raise ValueError("it is empty: its polygon has no area")
    elif not shape.is_valid:
        reason = shapely.is_valid_reason(shape)
        fault = "crosses itself" if "intersection" in reason else "has a misplaced hole"
        point = _FAULTY_POINT.search(reason)
        where = f" at latitude {float(point[2]):.5f}, longitude {float(point[1]):.5f}" if point else ""
        raise ValueError(f"its outline {fault}{where}")
