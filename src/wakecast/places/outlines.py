"""Polygons round the stays of berths and anchorages. No two overlap."""

import numpy as np
import shapely

from wakecast.core.arrays import Floats, Ints
from wakecast.core.geodesy import EARTH_RADIUS_M, to_lat_lon, wrap_180
from wakecast.core.polygons import Shapes, polygons_in, repaired, within_180
from wakecast.places.spots import Spots

# A tenth of a metre.
DEGREE_DECIMALS = 6

# Ships lie up to half a length along a quay from where others lay, and their antennas differ as much.
_BERTH_MARGIN_M = 120.0
# The whole of an anchored ship's room would reach into the fairway beside it.
_DRAWN_SHARE_OF_ROOM = 0.7
_EDGES_PER_QUARTER = 3
_MAX_LAT = 89.0


class _Chart:
    """Mercator's plane, in which circles stay round. Its seam lies where no ship does."""

    def __init__(self, xyz: Floats) -> None:
        lon = np.sort(to_lat_lon(xyz)[1])
        gaps_deg = np.diff(lon, append=lon[0] + 360)
        self._middle_lon = wrap_180(lon + gaps_deg / 2 + 180)[gaps_deg.argmax()]

    def plot(self, xyz: Floats) -> tuple[Floats, Floats]:
        """The points, and the length of a metre at each."""
        lat, lon = to_lat_lon(xyz)
        lat_rad = np.radians(lat.clip(-_MAX_LAT, _MAX_LAT))
        points = np.stack([np.radians(wrap_180(lon - self._middle_lon)), np.arcsinh(np.tan(lat_rad))], -1)
        return EARTH_RADIUS_M * points, 1 / np.cos(lat_rad)

    def to_degrees(self, shapes: Shapes) -> Shapes:
        def unplot(points: Floats) -> Floats:
            east, north = points.T / EARTH_RADIUS_M
            lon = np.degrees(east) + self._middle_lon
            lat = np.degrees(np.arctan(np.sinh(north)))
            return np.stack([lon, lat], -1).round(DEGREE_DECIMALS)

        shapes = shapely.transform(shapes, unplot)
        west, _, east, _ = shapely.bounds(shapes).T
        for number in np.flatnonzero((west < -180) | (east > 180)):
            shapes[number] = within_180(shapes[number])
        is_invalid = ~shapely.is_valid(shapes)
        shapes[is_invalid] = repaired(shapes[is_invalid])
        return shapes


def outlines(spots: Spots, links: Ints, place: Ints, stay_xyz: Floats, stay_spot: Ints) -> Shapes:
    """The polygons in degrees of the places that these stays are at. Other places get None."""
    chart = _Chart(spots.xyz)
    centres, metre = chart.plot(spots.xyz)
    is_used = np.isin(place, place[stay_spot])
    shapes = np.full(place.max() + 1, None)

    berths = np.flatnonzero(is_used & ~spots.is_anchorage)
    at_berth = np.flatnonzero(~spots.is_anchorage[stay_spot])
    hulls = _hulls(chart.plot(stay_xyz[at_berth])[0], np.searchsorted(berths, stay_spot[at_berth]))
    quays = shapely.buffer(hulls, _BERTH_MARGIN_M * metre[berths], quad_segs=_EDGES_PER_QUARTER)
    shapes[place[berths]] = _kept_apart(quays, centres[berths])

    links = links[is_used[links[:, 0]]]
    radii = _DRAWN_SHARE_OF_ROOM * (spots.room_m * metre)[links]
    circles = shapely.buffer(shapely.points(centres[links]), radii, quad_segs=_EDGES_PER_QUARTER)
    bands = shapely.convex_hull(shapely.multipolygons(circles))
    anchorage_of_band = place[links[:, 0]]
    anchorages = np.unique(anchorage_of_band)
    for number in anchorages:
        shapes[number] = _filled(shapely.union_all(bands[anchorage_of_band == number]))
    _cut_out_others(shapes, anchorages)

    is_drawn = ~shapely.is_missing(shapes)
    shapes[is_drawn] = chart.to_degrees(shapes[is_drawn])
    return shapes


def _hulls(points: Floats, owner: Ints) -> Shapes:
    order = np.argsort(owner, kind="stable")
    return shapely.convex_hull(shapely.multipoints(points[order], indices=owner[order]))


def _kept_apart(shapes: Shapes, centres: Floats) -> Shapes:
    """Where shapes overlap, each keeps what is nearest to its own centre."""
    one, other = shapely.STRtree(shapes).query(shapes, "intersects")
    crowded = np.unique(one[one != other])
    if len(crowded):
        extent = shapely.box(*shapely.total_bounds(shapes))
        cells = shapely.voronoi_polygons(
            shapely.multipoints(centres[crowded]), extend_to=extent, ordered=True
        )
        shapes[crowded] = shapely.intersection(shapes[crowded], shapely.get_parts(cells))
    return shapes


def _filled(shape: shapely.Geometry) -> shapely.Geometry:
    return shapely.union_all(shapely.polygons(shapely.get_exterior_ring(polygons_in(shape))))


def _cut_out_others(shapes: Shapes, anchorages: Ints) -> None:
    """Large anchorages give way first, since one may surround another."""
    tree = shapely.STRtree(shapes)
    for number in anchorages[np.argsort(-shapely.area(shapes[anchorages]))]:
        others = tree.query(shapes[number], "intersects")
        shapes[number] -= shapely.union_all(shapes[others[others != number]])
