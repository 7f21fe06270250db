"""How far a ship is from other ships, and from the water that they have used."""

import numpy as np
from scipy.spatial import KDTree

from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Floats
from wakecast.core.geodesy import Frames, to_lat_lon
from wakecast.memory.recall import unused_m
from wakecast.tracks.windows import Cases

FAR_M = 2500.0  # a longer distance is no more unusual

_NO_SHIP = 0


def from_passages_m(
    scene: Scene, xyz: Floats, known_s: Floats, rank: int = 1, max_m: float = FAR_M
) -> Floats:
    """To the nearest passage that was known by then. With `rank` 2 to the second nearest, and so on."""
    lat, lon = to_lat_lon(xyz)
    frames = Frames.at(lat, lon, np.zeros(len(xyz)))
    return unused_m(scene.builder.memories, frames, known_s, max_m, rank)


def from_berths_m(scene: Scene, xyz: Floats, known_s: Floats, max_m: float) -> Floats:
    """To the nearest place where a ship was known by then to have stopped."""
    berths, berth_known_s = scene.berths
    near = KDTree(xyz).sparse_distance_matrix(berths, max_m, output_type="ndarray")
    # SciPy names the fields: point `i` is at the distance `v` from berth `j`.
    near = near[berth_known_s[near["j"]] <= known_s[near["i"]]]
    least_m = np.full(len(xyz), max_m)
    np.minimum.at(least_m, near["i"], near["v"])
    return least_m


def from_ships_m(scene: Scene, cases: Cases, others: Cases, rank: int = 1, max_m: float = FAR_M) -> Floats:
    """To the nearest of the other ships at the same cut-off. With `rank` 2 to the second nearest."""
    tracks = scene.tracks
    others = others[np.isin(others.cutoff_s, cases.cutoff_s)]

    def points(ships: Cases) -> Floats:
        # The fourth coordinate puts different cut-offs out of each other's reach.
        return np.column_stack([tracks.xyz[ships.row], ships.cutoff_s * max_m])

    tree = KDTree(points(others), balanced_tree=False, compact_nodes=False)
    # One more than asked for, as a ship may find itself. A missing neighbour has the index past the end.
    apart_m, neighbour = tree.query(points(cases), k=rank + 1, distance_upper_bound=max_m)
    neighbour_mmsi = np.append(tracks.mmsi[others.row], _NO_SHIP)[neighbour]
    apart_m = np.where(neighbour_mmsi == tracks.mmsi[cases.row, None], np.inf, apart_m)
    return np.minimum(np.sort(apart_m, axis=1)[:, rank - 1], max_m)
