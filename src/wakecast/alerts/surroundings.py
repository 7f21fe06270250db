"""How far a ship is from other ships, and from the water that they have used."""

import numpy as np
from scipy.spatial import KDTree

from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.geodesy import Frames, to_lat_lon
from wakecast.memory.recall import unused_m
from wakecast.memory.used_water import on_used_water
from wakecast.parallel.compiled import compiled
from wakecast.tracks.windows import Cases

FAR_M = 2500.0  # a longer distance is no more unusual

_PASSAGES_OF_A_LANE = 3
# Passages that were known this much earlier do not include the ship's own.
_OWN_PASSAGE_S = 600.0


def from_passages_m(
    scene: Scene, xyz: Floats, known_s: Floats, rank: int = 1, max_m: float = FAR_M
) -> Floats:
    """To the nearest passage that was known by then. With `rank` 2 to the second nearest, and so on."""
    return unused_m(scene.builder.memories, _frames_at(xyz), known_s, max_m, rank)


def lane_width_m(scene: Scene, xyz: Floats, time_s: Floats, max_m: float) -> Floats:
    """How near several passages had come to each place, before the ship that was there at that time."""
    return from_passages_m(scene, xyz, time_s - _OWN_PASSAGE_S, rank=_PASSAGES_OF_A_LANE, max_m=max_m)


def is_on_used_water(scene: Scene, xyz: Floats, known_s: Floats) -> Bools:
    """Whether a passage that was known by then came within about 150 m. It is much quicker than a search."""
    return on_used_water(scene.builder.memories, _frames_at(xyz), known_s, np.zeros((len(xyz), 1, 2)))[:, 0]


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
    """To the nearest of the other ships at the same cut-off. With `rank` 2 to the second nearest.

    `others` are in order of their cut-offs.
    """
    tracks = scene.tracks
    first = np.searchsorted(others.cutoff_s, cases.cutoff_s, side="left")
    stop = np.searchsorted(others.cutoff_s, cases.cutoff_s, side="right")
    nearest_m = np.full((len(cases), rank), max_m)
    _find_nearest(tracks.xyz, tracks.mmsi, cases.row, others.row, first, stop, nearest_m)
    return nearest_m[:, -1]


@compiled
def _find_nearest(
    xyz: Floats, mmsi: Ints, rows: Ints, other_rows: Ints, first: Ints, stop: Ints, nearest_m: Floats
) -> None:
    """Lower the rising distances [case, rank]. So few cases are asked about that a tree would not pay."""
    # Side by side in memory, these rule out most ships quickly.
    other_x_m = np.empty(len(other_rows))
    for index in range(len(other_rows)):
        other_x_m[index] = xyz[other_rows[index], 0]
    for case in range(len(rows)):
        x_m, y_m, z_m = xyz[rows[case]]
        ranked_m = nearest_m[case]
        max_m = ranked_m[-1]
        for index in range(first[case], stop[case]):
            other = other_rows[index]
            if abs(other_x_m[index] - x_m) >= max_m or mmsi[other] == mmsi[rows[case]]:
                continue
            apart_m = np.sqrt(
                (xyz[other, 0] - x_m) ** 2 + (xyz[other, 1] - y_m) ** 2 + (xyz[other, 2] - z_m) ** 2
            )
            for rank in range(len(ranked_m)):
                if apart_m < ranked_m[rank]:
                    apart_m, ranked_m[rank] = ranked_m[rank], apart_m


def _frames_at(xyz: Floats) -> Frames:
    lat, lon = to_lat_lon(xyz)
    return Frames.at(lat, lon, np.zeros(len(xyz)))
