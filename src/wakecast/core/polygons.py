"""Polygons between a ship's frame and degrees of longitude and latitude."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.affinity import translate

from wakecast.core.arrays import Floats
from wakecast.core.geodesy import EARTH_RADIUS_M, Frames, to_xyz

# An array of Shapely's geometries.
type Shapes = NDArray[Any]

_CORNERS_PER_ELLIPSE = 48
# A straight edge is a curve in degrees. Each part of it is at most this share of the way to the pole.
_EDGE_SHARE_OF_WAY_TO_POLE = 0.002
_MAX_PARTS_PER_OUTLINE = 2000


def repaired(shapes: Any) -> Any:
    """Valid polygons, for one shape or an array. What a ring encloses twice stays inside."""
    return shapely.make_valid(shapes, method="structure", keep_collapsed=False)


def ellipses(centre_m: Floats, spread_m: Floats) -> Shapes:
    """Polygons with the area of the ellipses [case, 2, 2] around the centres [case, 2]."""
    turn_rad = 2 * np.pi / _CORNERS_PER_ELLIPSE
    angles_rad = turn_rad * np.arange(_CORNERS_PER_ELLIPSE)
    circle = np.sqrt(turn_rad / np.sin(turn_rad)) * np.stack([np.cos(angles_rad), np.sin(angles_rad)])
    return shapely.polygons(centre_m[:, None] + (spread_m @ circle).transpose(0, 2, 1))


def to_degrees(shapes_m: Shapes, frames: Frames) -> Shapes:
    """Each shape from its own frame, cut at 180 degrees as GeoJSON asks."""
    to_pole_m = EARTH_RADIUS_M * np.radians(90 - np.abs(frames.lat))
    lengths_m = shapely.length(shapes_m)
    clear_of_pole_m = to_pole_m - shapely.hausdorff_distance(shapely.envelope(shapes_m), shapely.Point(0, 0))
    longest_m = np.maximum(_EDGE_SHARE_OF_WAY_TO_POLE * clear_of_pole_m, lengths_m / _MAX_PARTS_PER_OUTLINE)
    shapes = shapely.segmentize(shapes_m, longest_m)

    points_m, owner = shapely.get_coordinates(shapes, return_index=True)
    lat, lon = frames[owner].locate(points_m[:, None])
    shapes = shapely.set_coordinates(shapes, np.hstack([lon, lat]))
    west, _, east, _ = shapely.bounds(shapes).T
    for case in np.flatnonzero(east - west > 180):
        shapes[case] = _across_antimeridian(shapes[case], np.copysign(90, frames.lat[case]))
    is_invalid = ~shapely.is_valid(shapes)
    shapes[is_invalid] = repaired(shapes[is_invalid])
    return shapes


def to_frame(shapes: Any, frame: Frames) -> Any:
    """From degrees to the metres of a single frame."""

    def project(points: Floats) -> Floats:
        lon, lat = points.T
        return frame.project(to_xyz(lat, lon)[None])[0]

    return shapely.transform(shapes, project)


def within_180(shape: shapely.Geometry) -> shapely.Geometry:
    """A valid polygon or line whose longitudes pass 180 degrees, with those parts moved to the other side."""
    parts = []
    for shift_deg in (-360, 0, 360):
        shifted = translate(shape, xoff=shift_deg)
        parts.append(repaired(shifted) & shapely.box(-180, -90, 180, 90))
    if shapely.get_dimensions(shape) == 1:
        lines = shapely.get_parts(parts)
        return shapely.union_all(lines[shapely.length(lines) > 0])
    return shapely.union_all(polygons_in(parts))


def polygons_in(shapes: Any) -> Shapes:
    """The single polygons, without the lines and points that are left where two shapes only touch."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    return parts[shapely.area(parts) > 0]


def _across_antimeridian(shape: shapely.Geometry, pole_lat: float) -> shapely.Geometry:
    pieces = []
    for polygon in shapely.get_parts(shape):
        shell, *holes = (_enclosed(ring, pole_lat) for ring in shapely.get_rings(polygon))
        pieces.append(shell - shapely.union_all(holes))
    return shapely.union_all(pieces)


def _enclosed(ring: shapely.LinearRing, pole_lat: float) -> shapely.Geometry:
    lon, lat = shapely.get_coordinates(ring).T
    lon = np.unwrap(lon, period=360)
    goes_round_pole = abs(lon[-1] - lon[0]) > 180
    if goes_round_pole:
        # Starting nearest to the pole, the edges that lead there cross no other.
        start = np.abs(lat).argmax()
        turn_deg = np.copysign(360, lon[-1] - lon[0])
        lon = np.r_[lon[start:-1], lon[: start + 1] + turn_deg, lon[start] + turn_deg, lon[start]]
        lat = np.r_[lat[start:-1], lat[: start + 1], pole_lat, pole_lat]
        lon -= 360 * np.round(lon.mean() / 360)
    else:
        lon[-1] = lon[0]
    return within_180(shapely.polygons(np.c_[lon, lat]))
