"""Groups trips into typical routes."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

from wakecast.core.arrays import Floats, Ints, batches, length, run_bounds
from wakecast.core.errors import SettingError, TooLittleDataError
from wakecast.core.geodesy import to_lat_lon
from wakecast.core.schema import time_column
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.tracks import Tracks

_POINTS = 16
# Clustering is quadratic, so beyond this many trips the rest join the nearest of those clustered.
_MAX_CLUSTERED = 3000
_TRIPS_PER_BATCH = 2000


class TypicalRoutes(NamedTuple):
    """The result of `typical_routes`.

    Attributes:
        routes: The columns `route, trips, length_m, sinuosity`, and the lists `lat` and `lon`.
            Route 0 is the most common.
        trips: The columns `mmsi, track, start, end, route`.
    """

    routes: pl.DataFrame
    trips: pl.DataFrame


class _Trips(NamedTuple):
    first_row: Ints
    last_row: Ints
    length_m: Floats
    points_xyz: Floats  # [trip, point, 3], evenly spaced along the trip


def typical_routes(
    tracks: Reports, *, tolerance: float = 0.15, min_length_m: float = 1000.0
) -> TypicalRoutes:
    """Cluster the trips between stops by shape, place and direction.

    Two trips differ by the root mean square distance between points equally far along each, as a share of
    their length. A route is drawn as its most central trip. Its sinuosity is that trip's length over the
    distance between its ends.

    Args:
        tracks: `Tracks`, a prepared file, or raw reports, which are cleaned first.
        tolerance: Average linkage joins trips that differ by up to this share.
        min_length_m: Shorter trips are left out.

    Returns:
        Two tables: `routes`, and the `trips` with the route of each.

    Raises:
        SettingError: `tolerance` or `min_length_m` is not above 0.
        TooLittleDataError: No trip is long enough.

    Example:
        >>> routes, trips = wakecast.typical_routes(wakecast.sample_reports(), min_length_m=20_000)
    """
    if not (tolerance > 0 and min_length_m > 0):
        raise SettingError("tolerance and min_length_m must be above 0")
    cleaned = load_tracks(tracks, Cleaning())
    trips = _find_trips(cleaned, min_length_m)
    route, central_trips = _cluster(trips, tolerance)
    trip_table = pl.DataFrame(
        {
            "mmsi": cleaned.reports["mmsi"][trips.first_row],
            "track": cleaned.track[trips.first_row],
            "start": time_column(cleaned.time_s[trips.first_row]),
            "end": time_column(cleaned.time_s[trips.last_row]),
            "route": route.astype(np.uint32),
        }
    )
    return TypicalRoutes(_route_table(trips, route, central_trips), trip_table)


def _find_trips(tracks: Tracks, min_length_m: float) -> _Trips:
    bounds = run_bounds(tracks.track, tracks.moving)
    first = bounds[:-1]
    last = bounds[1:] - 1
    legs_m = length(np.diff(tracks.xyz, axis=0, prepend=tracks.xyz[:1]))
    # A token metre between trips keeps them apart on one axis of distance.
    legs_m[first] = 1.0
    sailed_m = np.cumsum(legs_m)
    length_m = sailed_m[last] - sailed_m[first]

    is_trip = tracks.moving[first] & ~tracks.stray[first] & (length_m >= min_length_m)
    if not is_trip.any():
        raise TooLittleDataError(f"no ship sails {min_length_m:g} m without a stop, so there are no routes")
    first = first[is_trip]
    last = last[is_trip]
    along_m = np.linspace(sailed_m[first], sailed_m[last], _POINTS, axis=1)
    points_xyz = np.stack([np.interp(along_m, sailed_m, axis) for axis in tracks.xyz.T], axis=-1)
    return _Trips(first_row=first, last_row=last, length_m=length_m[is_trip], points_xyz=points_xyz)


def _cluster(trips: _Trips, tolerance: float) -> tuple[Ints, Ints]:
    """Each trip's route, and each route's most central trip."""
    count = len(trips.length_m)
    shapes = trips.points_xyz.reshape(count, -1)
    sampled = np.arange(0, count, 1 + count // _MAX_CLUSTERED)

    def difference_from_sampled(rows: slice | Ints) -> Floats:
        scale_m = np.sqrt(_POINTS * np.outer(trips.length_m[rows], trips.length_m[sampled]))
        return cdist(shapes[rows], shapes[sampled]) / scale_m

    differences = difference_from_sampled(sampled)
    labels = _average_linkage(differences, tolerance)
    difference_within_cluster = np.where(labels[:, None] == labels, differences, 0).sum(axis=1)
    by_cluster = np.lexsort((difference_within_cluster, labels))
    cluster_starts = run_bounds(labels[by_cluster])[:-1]
    central_trips = sampled[by_cluster[cluster_starts]]

    nearest = [difference_from_sampled(part).argmin(axis=1) for part in batches(count, _TRIPS_PER_BATCH)]
    cluster = labels[np.concatenate(nearest)]
    largest_first = np.argsort(-np.bincount(cluster), kind="stable")
    route_of_cluster = np.argsort(largest_first)
    return route_of_cluster[cluster], central_trips[largest_first]


def _average_linkage(differences: Floats, tolerance: float) -> Ints:
    """A cluster for each row of a square matrix, numbered from 0."""
    if len(differences) == 1:
        return np.zeros(1, int)
    tree = linkage(squareform(differences, checks=False), "average")
    return fcluster(tree, tolerance, "distance") - 1


def _route_table(trips: _Trips, route: Ints, central_trips: Ints) -> pl.DataFrame:
    points_xyz = trips.points_xyz[central_trips]
    length_m = trips.length_m[central_trips]
    end_to_end_m = length(points_xyz[:, -1] - points_xyz[:, 0])
    lat, lon = to_lat_lon(points_xyz)
    columns = {
        "trips": np.bincount(route),
        "length_m": length_m,
        "sinuosity": length_m / np.maximum(end_to_end_m, 1),
        "lat": lat.tolist(),
        "lon": lon.tolist(),
    }
    return pl.DataFrame(columns).with_row_index("route")
