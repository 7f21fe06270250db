"""A user's land polygons."""

from functools import cached_property

import numpy as np
import shapely

from wakecast.core.arrays import Floats
from wakecast.core.errors import InputError, first_line
from wakecast.core.polygons import Shapes, polygons_in, repaired, within_180
from wakecast.io.files.atomic import PathLike
from wakecast.io.geojson import GEOJSON_ERRORS, is_in_degrees, load_geojson, shapes_in

MAX_GEOJSON_BYTES = 256 * 2**20

_MAX_TILE_POINTS = 500
_MAX_TILE_DEPTH = 32
_NO_POLYGONS = "it has no polygons in degrees of longitude and latitude"


class Land:
    """Valid polygons in degrees, with longitudes from -180 to 180. They may overlap."""

    def __init__(self, polygons: Shapes) -> None:
        valid = repaired(polygons)
        west, _, east, _ = shapely.bounds(valid).T
        for number in np.flatnonzero((west < -180) | (east > 180)):
            valid[number] = within_180(valid[number])
        self._polygons = polygons_in(valid)
        self._tiles: dict[int, _Tile] = {}

    def __len__(self) -> int:
        return len(self._polygons)

    @cached_property
    def rings(self) -> list[Floats]:
        """Arrays [point, (lon, lat)]. Outer rings run anticlockwise, and holes clockwise."""
        rings = shapely.get_rings(shapely.orient_polygons(self._polygons))
        return [shapely.get_coordinates(ring) for ring in rings]

    def inside(self, window: shapely.Geometry) -> Shapes:
        """The land in an area, as polygons that may overlap."""
        pieces = []
        for part in shapely.get_parts(window):
            for number in self._index.query(part):
                if number not in self._tiles:
                    self._tiles[number] = _Tile(self._polygons[number])
                pieces += self._tiles[number].inside(part)
        return polygons_in(np.array(pieces, object))

    @cached_property
    def _index(self) -> shapely.STRtree:
        return shapely.STRtree(self._polygons)


class _Tile:
    """A part of a polygon. It is halved where it is needed, so that no ship pays for a whole continent."""

    def __init__(self, shape: shapely.Geometry, depth: int = 0) -> None:
        self._shape = shape
        self._envelope = shape.envelope
        self._depth = depth

    def inside(self, window: shapely.Geometry) -> list[shapely.Geometry]:
        if not self._envelope.intersects(window):
            return []
        if shapely.get_num_coordinates(self._shape) <= _MAX_TILE_POINTS or self._depth == _MAX_TILE_DEPTH:
            return [self._shape if window.covers(self._envelope) else self._shape & window]
        return [piece for half in self._halves for piece in half.inside(window)]

    @cached_property
    def _halves(self) -> list[_Tile]:
        west, south, east, north = self._shape.bounds
        if east - west > north - south:
            middle = (west + east) / 2
            boxes = [shapely.box(west, south, middle, north), shapely.box(middle, south, east, north)]
        else:
            middle = (south + north) / 2
            boxes = [shapely.box(west, south, east, middle), shapely.box(west, middle, east, north)]
        halves = (shapely.MultiPolygon(list(polygons_in(self._shape & box))) for box in boxes)
        return [_Tile(half, self._depth + 1) for half in halves]


def read_land(path: PathLike | Land) -> Land:
    """The polygons of a GeoJSON file."""
    if isinstance(path, Land):
        return path
    try:
        shapes = shapes_in(load_geojson(path, MAX_GEOJSON_BYTES))
        polygons = np.array([shape for shape in shapes if isinstance(shape, shapely.Polygon)], object)
        if not is_in_degrees(shapely.get_coordinates(polygons)):
            raise ValueError(_NO_POLYGONS)
        land = Land(polygons)
        if not len(land):
            raise ValueError(_NO_POLYGONS)
    except GEOJSON_ERRORS as error:
        raise InputError(f"cannot read {path} as GeoJSON: {first_line(error)}") from None
    return land
