"""The land around one ship."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from wakecast.core.arrays import Floats, length
from wakecast.core.geodesy import Frames
from wakecast.core.polygons import Shapes, polygons_in, repaired, to_degrees, to_frame
from wakecast.pipeline.regions.coasting import Edges, index_edges
from wakecast.pipeline.regions.land import Land

# A ship that is further inland than this is on water that the polygons lack, so they say nothing about it.
MAX_INLAND_M = 300.0
# Around a ship that is inland by less, the land is cleared as far as the water and this much more.
_BERTH_MARGIN_M = 100.0
# A region reaches a little beyond the positions that it is made from.
_WINDOW_MARGIN = 1.25
# Such a short edge is as straight in a frame as it is in degrees.
_LONGEST_EDGE_DEG = 0.003

_SHIP = shapely.Point(0, 0)


@dataclass(frozen=True)
class Shore:
    polygons: Shapes  # in degrees
    frame: Frames
    radius_m: float

    @classmethod
    def near(cls, land: Land, frame: Frames, positions_m: Floats) -> Shore | None:
        """The land as far out as these positions go, or None if there is none that bounds the ship."""
        radius_m = _WINDOW_MARGIN * float(length(positions_m).max()) + MAX_INLAND_M + _BERTH_MARGIN_M
        polygons = land.inside(_disc(frame, radius_m))
        ship = shapely.Point(frame.lon[0], frame.lat[0])
        if shapely.intersects(polygons, ship).any():
            nearby = _disc(frame, MAX_INLAND_M + _BERTH_MARGIN_M)
            water = nearby - shapely.union_all(land.inside(nearby))
            inland_m = shapely.distance(to_frame(water, frame), _SHIP)
            if water.is_empty or inland_m > MAX_INLAND_M:
                return None
            polygons = polygons_in(shapely.difference(polygons, _disc(frame, inland_m + _BERTH_MARGIN_M)))
        if not len(polygons):
            return None
        return cls(polygons, frame, radius_m)

    @cached_property
    def edges(self) -> Edges:
        """In the ship's frame."""
        return index_edges(*_edges_m(self.polygons, self.frame), self.radius_m)

    def cut(self, region: shapely.Geometry) -> shapely.Geometry:
        """A region in degrees, without the land."""
        touched = self.polygons[shapely.intersects(region, self.polygons)]
        if not len(touched):
            return region
        land = shapely.union_all(polygons_in(shapely.intersection(touched, region.envelope)))
        return repaired(region - land)


def _disc(frame: Frames, radius_m: float) -> shapely.Geometry:
    return to_degrees(np.array([_SHIP.buffer(radius_m)]), frame)[0]


def _edges_m(polygons: Shapes, frame: Frames) -> tuple[Floats, Floats]:
    """The start and the end of each edge, which has the land on the side of a positive cross product."""
    polygons_m = to_frame(shapely.segmentize(polygons, _LONGEST_EDGE_DEG), frame)
    rings = shapely.get_rings(shapely.orient_polygons(polygons_m))
    points_m, ring = shapely.get_coordinates(rings, return_index=True)
    is_edge = (ring[1:] == ring[:-1]) & (points_m[1:] != points_m[:-1]).any(axis=1)
    return points_m[:-1][is_edge], points_m[1:][is_edge]
