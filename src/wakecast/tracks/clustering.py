"""Groups trips into typical routes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

from wakecast.core.arrays import Floats, Ints, batches, length, run_bounds
from wakecast.core.errors import SettingError, TooLittleDataError
from wakecast.core.geodesy import to_lat_lon
from wakecast.core.schema import time_column
from wakecast.tracks.tracks import Tracks

_POINTS = 16
# Clustering is quadratic, so beyond this many trips the rest join the nearest of those clustered.
_MAX_CLUSTERED = 3000


class TypicalRoutes(NamedTuple):
    routes: pl.DataFrame  # route, trips, length_m, sinuosity, and lists lat and lon; the commonest is route 0
    trips: pl.DataFrame  # mmsi, track, start, end, route


def typical_routes(tracks: Tracks, *, tolerance: float = 0.15, min_length_m: float = 1000.0) -> TypicalRoutes:
    """Cluster the trips between stops by shape, place and direction.

    Two trips differ by the root mean square distance between points equally far along each, as a share of
    their length. Average linkage joins them up to `tolerance`. A route is drawn as its most central trip;
    its sinuosity is that trip's length over the distance between its ends.
    """
    if not (tolerance > 0 and min_length_m > 0):
        raise SettingError("tolerance and min_length_m must be above 0")
    bounds = run_bounds(2 * tracks.track + tracks.moving)
    legs_m = length(np.diff(tracks.xyz, axis=0, prepend=tracks.xyz[:1]))
    legs_m[bounds[:-1]] = 1.0
    run_m = np.cumsum(legs_m)
    first, last = bounds[:-1], bounds[1:] - 1
    is_trip = tracks.moving[first] & ~tracks.stray[first] & (run_m[last] - run_m[first] >= min_length_m)
    if not is_trip.any():
        raise TooLittleDataError(f"no ship sails {min_length_m:g} m without a stop, so there are no routes")
    first, last = first[is_trip], last[is_trip]
    along_m, length_m = np.linspace(run_m[first], run_m[last], _POINTS, axis=1), run_m[last] - run_m[first]
    shapes = np.stack([np.interp(along_m, run_m, axis) for axis in tracks.xyz.T], axis=-1)

    route, central = _cluster(shapes.reshape(len(shapes), -1), length_m, tolerance)
    lat, lon = to_lat_lon(shapes[central])
    sinuosity = length_m[central] / np.maximum(length(shapes[central, -1] - shapes[central, 0]), 1)
    routes = {"trips": np.bincount(route), "length_m": length_m[central], "sinuosity": sinuosity}
    trips: dict[str, object] = {"mmsi": tracks.reports["mmsi"][first], "track": tracks.track[first]}
    trips |= {"start": time_column(tracks.time_s[first]), "end": time_column(tracks.time_s[last])}
    return TypicalRoutes(
        pl.DataFrame(routes | {"lat": lat.tolist(), "lon": lon.tolist()}).with_row_index("route"),
        pl.DataFrame(trips | {"route": route.astype(np.uint32)}),
    )


def _cluster(shapes: Floats, length_m: Floats, tolerance: float) -> tuple[Ints, Ints]:
    """Each trip's route, and each route's most central trip."""
    some = np.arange(0, len(shapes), 1 + len(shapes) // _MAX_CLUSTERED)

    def difference(trips: slice | Ints) -> Floats:
        return cdist(shapes[trips], shapes[some]) / np.sqrt(
            _POINTS * np.outer(length_m[trips], length_m[some])
        )

    among, label = difference(some), np.zeros(1, int)
    if len(some) > 1:
        label = fcluster(linkage(squareform(among, checks=False), "average"), tolerance, "distance") - 1
    centrality = (among * (label[:, None] == label)).sum(axis=1)
    central = some[np.lexsort((centrality, label))[run_bounds(np.sort(label))[:-1]]]
    route = np.concatenate([label[difference(part).argmin(axis=1)] for part in batches(len(shapes), 2000)])
    by_size = np.argsort(-np.bincount(route), kind="stable")
    return np.argsort(by_size)[route], central[by_size]
