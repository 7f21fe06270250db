"""The room that two ships have where they meet: the other ships around, and the traffic there so far."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wakecast.collision.meetings import Meetings
from wakecast.collision.usual import WIDEST_PASS_M, count_passes
from wakecast.core.arrays import Bools, Floats, Ints, Points, Rows
from wakecast.core.geodesy import Frames, to_lat_lon
from wakecast.memory.recall import nearest_passages_m
from wakecast.parallel.compiled import compiled
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.inputs import InputBuilder

CROWD_RADII_M = np.array([300.0, 1000.0, 3000.0, 10_000.0])
PASS_LIMITS_M = np.array([50.0, 100.0, 200.0, WIDEST_PASS_M])
FAR_FROM_PASSAGES_M = 600.0
PASSAGE_RANKS = 8

_NEAR_M = 1500.0
_AROUND_M = 8000.0
# The two ships' own approach must not count as earlier traffic.
_EARLIER_S = 600.0
# Where so many passages run within this distance, ships pass close all day.
_CHANNEL_PASSAGES = 3
_CHANNEL_M = 150.0


@dataclass(frozen=True)
class Room(Rows):
    moving_ships: Floats  # [pair, radius]: other ships within each of `CROWD_RADII_M`
    resting_ships: Floats
    passages_m: Floats  # [pair, rank]: to the nearest earlier passages
    # [pair, limit]: earlier passes within each of `PASS_LIMITS_M`, and then those as close as this one.
    passes_near: Floats
    passes_around: Floats

    @classmethod
    def at(
        cls, builder: InputBuilder, ships: Cases, meetings: Meetings, place_m: Points, antennas_m: Floats
    ) -> Room:
        """`ships` are all ships at the cut-offs, sorted by cut-off."""
        tracks = builder.tracks
        xyz = meetings.on_earth(place_m)
        known_s = meetings.cutoff_s - _EARLIER_S
        first = np.searchsorted(ships.cutoff_s, meetings.cutoff_s, side="left")
        end = np.searchsorted(ships.cutoff_s, meetings.cutoff_s, side="right")
        crowd = _count_ships(xyz, meetings.row, first, end, ships.row, tracks.xyz, tracks.moving)
        limits_m = np.column_stack([np.tile(PASS_LIMITS_M, (len(xyz), 1)), as_close_as(antennas_m)])
        return cls(
            moving_ships=crowd[:, 1],
            resting_ships=crowd[:, 0],
            passages_m=from_passages_m(builder, xyz, meetings.cutoff_s, PASSAGE_RANKS),
            passes_near=count_passes(builder.memories, xyz, known_s, _NEAR_M, limits_m),
            passes_around=count_passes(builder.memories, xyz, known_s, _AROUND_M, limits_m),
        )

    @property
    def in_channel(self) -> Bools:
        return self.passages_m[:, _CHANNEL_PASSAGES - 1] < _CHANNEL_M


def as_close_as(antennas_m: Floats) -> Floats:
    """A pass counts as being as close as one of this distance if it is not much wider."""
    return 1.25 * antennas_m + 20


def from_passages_m(builder: InputBuilder, xyz: Floats, cutoff_s: Floats, ranks: int) -> Floats:
    """[place, rank]: to the nearest passages from before the ships came."""
    frames = Frames.at(*to_lat_lon(xyz), np.zeros(len(xyz)))
    return nearest_passages_m(builder.memories, frames, cutoff_s - _EARLIER_S, FAR_FROM_PASSAGES_M, ranks)


@compiled
def _count_ships(
    place_xyz: Floats, own_rows: Ints, first: Ints, end: Ints, rows: Ints, xyz: Floats, moving: Bools
) -> Floats:
    """[place, at rest or moving, radius]"""
    counts = np.zeros((len(place_xyz), 2, len(CROWD_RADII_M)))
    x_m = xyz[rows, 0]
    for place in range(len(place_xyz)):
        for ship in range(first[place], end[place]):
            if abs(x_m[ship] - place_xyz[place, 0]) > CROWD_RADII_M[-1]:
                continue
            row = rows[ship]
            if row == own_rows[place, 0] or row == own_rows[place, 1]:
                continue
            away_m2 = 0.0
            for part in range(3):
                away_m2 += (xyz[row, part] - place_xyz[place, part]) ** 2
            for radius in range(len(CROWD_RADII_M)):
                counts[place, int(moving[row]), radius] += away_m2 < CROWD_RADII_M[radius] ** 2
    return counts
