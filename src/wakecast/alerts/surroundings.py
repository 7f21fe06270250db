"""How far a ship is from other ships, and from the water that they have used."""

import numpy as np
from scipy.spatial import KDTree

from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Floats
from wakecast.core.geodesy import Frames, to_lat_lon
from wakecast.memory.recall import unused_m
from wakecast.tracks.windows import Cases

FAR_M = 2500.0  # any further is no stranger


def from_routes_m(scene: Scene, xyz: Floats, known_s: Floats, rank: int = 1, most_m: float = FAR_M) -> Floats:
    """To the nearest passage that was known by then, or to the one of that rank."""
    return unused_m(
        scene.builder.memories, Frames.at(*to_lat_lon(xyz), np.zeros(len(xyz))), known_s, most_m, rank
    )


def from_berths_m(scene: Scene, xyz: Floats, known_s: Floats, most_m: float) -> Floats:
    """To the nearest place where a ship was known by then to have stopped."""
    places, first_s = scene.berths
    near = KDTree(xyz).sparse_distance_matrix(places, most_m, output_type="ndarray")
    near, least_m = near[first_s[near["j"]] <= known_s[near["i"]]], np.full(len(xyz), most_m)
    np.minimum.at(least_m, near["i"], near["v"])
    return least_m


def from_ships_m(scene: Scene, cases: Cases, others: Cases, rank: int = 1, most_m: float = FAR_M) -> Floats:
    """To the nearest of the other ships at the same cut-off, or to the one of that rank."""
    tracks, others = scene.tracks, others[np.isin(others.cutoff_s, cases.cutoff_s)]

    def points(which: Cases) -> Floats:
        return np.column_stack([tracks.xyz[which.row], which.cutoff_s * most_m])

    tree = KDTree(points(others), balanced_tree=False, compact_nodes=False)
    apart_m, found = tree.query(points(cases), k=rank + 1, distance_upper_bound=most_m)
    own = np.append(tracks.mmsi[others.row], 0)[found] == tracks.mmsi[cases.row, None]
    return np.minimum(np.sort(np.where(own, np.inf, apart_m), axis=1)[:, rank - 1], most_m)
