"""Lines, zones and berths laid over the traffic at random, for the network to learn on."""

from typing import NamedTuple

import numpy as np
import shapely

from wakecast.core.arrays import Floats, Ints
from wakecast.core.geodesy import Frames, unit_vector
from wakecast.core.schema import numbers
from wakecast.places.place import Place
from wakecast.tracks.splits import learnable_rows
from wakecast.tracks.tracks import Tracks

_MOST_OF_A_KIND = 1200
# Of each kind there is at most one in a cell, whose side a slow ship sails in the time asked about.
_CELL_M_S = {"line": 0.7, "zone": 1.5, "berth": 1.0}
_ROWS_PER_PLACE = {"line": 200, "zone": 400, "berth": 4}
_RADIUS_RANGE_M = {"line": (250.0, 3000.0), "zone": (150.0, 5000.0), "berth": (100.0, 900.0)}
_LINE_SKEW_DEG = 15.0
_CORNERS = 8
_NEAR_180_DEG = 179.0


class RandomPlaces(NamedTuple):
    places: list[Place]
    row: Ints  # the report that each was laid on


class Sites(NamedTuple):
    """The reports on which places may be laid."""

    under_way: Ints
    stopping: Ints

    @classmethod
    def of(cls, tracks: Tracks) -> Sites:
        stops = np.flatnonzero(tracks.moving[:-1] & ~tracks.moving[1:] & (np.diff(tracks.track) == 0)) + 1
        return cls(learnable_rows(tracks, tracks.moving, 60.0), stops)


def lay_places(tracks: Tracks, sites: Sites, within_s: float, random: np.random.Generator) -> RandomPlaces:
    places = []
    rows = []
    for kind, speed_m_s in _CELL_M_S.items():
        among = sites.stopping if kind == "berth" else sites.under_way
        row = random.choice(among, min(-(-len(among) // _ROWS_PER_PLACE[kind]), 3 * _MOST_OF_A_KIND))
        _, firsts = np.unique(tracks.xyz[row] // (speed_m_s * within_s), axis=0, return_index=True)
        row = row[np.sort(firsts)[:_MOST_OF_A_KIND]]
        row = row[np.abs(numbers(tracks.reports[row], "lon")) < _NEAR_180_DEG]
        places += [Place(kind, kind, shape) for shape in _shapes(tracks, row, kind, random)]
        rows.append(row)
    return RandomPlaces(places, np.concatenate(rows))


def _shapes(tracks: Tracks, rows: Ints, kind: str, random: np.random.Generator) -> list[shapely.Geometry]:
    reports = tracks.reports[rows]
    course_deg = np.nan_to_num(numbers(reports, "cog")) + random.normal(0, _LINE_SKEW_DEG, len(rows))
    frames = Frames.at(numbers(reports, "lat"), numbers(reports, "lon"), course_deg)
    least_m, most_m = _RADIUS_RANGE_M[kind]
    radius_m = least_m * (most_m / least_m) ** random.random((len(rows), 1, 1))
    corner_deg: Floats = np.array([90.0, 270.0]) if kind == "line" else np.arange(_CORNERS) * 360 / _CORNERS
    off_centre = random.uniform(-0.4, 0.4, (len(rows), 1, 2))
    lat, lon = frames.locate(radius_m * (unit_vector(corner_deg) + off_centre))
    points = np.stack([lon, lat], axis=-1)
    return list(shapely.linestrings(points) if kind == "line" else shapely.polygons(points))
