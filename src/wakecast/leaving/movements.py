"""Past departures and arrivals, worked out from route memory."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from wakecast.core.arrays import Bools, Floats, Ints, Rows, expand_ranges, length, run_bounds
from wakecast.leaving.hazard import LEFT_M
from wakecast.leaving.proximity import pairs_within, quick_tree
from wakecast.memory.derived import once_per_memory
from wakecast.memory.passages import Passages, passage_of, point_times_s

# An arrival and a departure this close together are the two ends of one stay.
SAME_BERTH_M = 300.0

_MOST_TICKS_TO_LEAVE = 30
# Many ships send nothing from their berth, so a passage that starts this slowly starts with a departure.
_SLOW_FIRST_TICK_M = 150.0
# The passages that open a memory start where its reports do, and not at a berth.
_OPENING_S = 300.0


@dataclass(frozen=True)
class Movements(Rows):
    """Ships that left a place where they lay still, or came to lie still. Sorted by ship, then by time."""

    mmsi: Ints
    ship_type: Ints
    is_departure: Bools
    xyz: Floats  # the berth
    time_s: Floats  # when the ship stopped, or when it had left
    known_s: Floats  # a forecast from an earlier cut-off cannot see it
    memory: Ints  # which memory holds the passage
    point: Ints  # the berth's point in that memory

    @classmethod
    def of(cls, memories: Sequence[Passages]) -> Movements:
        """The movements of all these memories. One that two memories hold counts once."""
        parts = [_find_movements(memory) for memory in memories] or [cls._none()]
        memory = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        movements = dataclasses.replace(cls.joined(parts), memory=memory)
        movements = movements[np.lexsort((movements.time_s, movements.mmsi))]
        return movements[run_bounds(movements.mmsi, movements.time_s)[:-1]]

    @classmethod
    def _none(cls) -> Movements:
        no_integers = np.zeros(0, np.int64)
        return cls(
            mmsi=no_integers,
            ship_type=no_integers,
            is_departure=np.zeros(0, bool),
            xyz=np.zeros((0, 3)),
            time_s=np.zeros(0),
            known_s=np.zeros(0),
            memory=no_integers,
            point=no_integers,
        )

    @cached_property
    def stay_s(self) -> Floats:
        """For a departure, the time since the ship arrived there. NaN if that arrival is not on record."""
        follows_arrival = self.is_departure[1:] & ~self.is_departure[:-1] & (np.diff(self.mmsi) == 0)
        is_same_berth = length(np.diff(self.xyz, axis=0)) < SAME_BERTH_M
        stay_s = np.full(len(self), np.nan)
        stay_s[1:] = np.where(follows_arrival & is_same_berth, np.diff(self.time_s), np.nan)
        return stay_s

    @cached_property
    def came_from_xyz(self) -> Floats:
        """The berth that the ship had last left before each movement. NaN if none is on record."""
        departure = np.where(self.is_departure, np.arange(len(self)), -1)
        before = np.maximum.accumulate(np.append(-1, departure))[:-1]
        is_own = (before >= 0) & (self.mmsi[before] == self.mmsi)
        return np.where(is_own[:, None], self.xyz[before], np.nan)

    def last_left_xyz(self, mmsi: Ints, cutoff_s: Floats) -> Floats:
        """The berth that each ship was last known to leave at its cut-off. NaN if there is none."""
        ship, movement = self.by_ships(mmsi)
        is_known = self.is_departure[movement] & (self.known_s[movement] <= cutoff_s[ship])
        ship = ship[is_known]
        is_last = np.diff(ship, append=-1) != 0
        xyz = np.full((len(mmsi), 3), np.nan)
        xyz[ship[is_last]] = self.xyz[movement[is_known][is_last]]
        return xyz

    @cached_property
    def _tree(self) -> KDTree:
        return quick_tree(self.xyz)

    def near(self, xyz: Floats, radius_m: float) -> tuple[Ints, Ints, Floats]:
        """Each pair of a place and a movement within the radius, with the distance between them."""
        return pairs_within(xyz, self._tree, radius_m)

    def by_ships(self, mmsi: Ints) -> tuple[Ints, Ints]:
        """Each pair of a ship and one of its movements, in order of time."""
        first = np.searchsorted(self.mmsi, mmsi, side="left")
        stop = np.searchsorted(self.mmsi, mmsi, side="right")
        return expand_ranges(first, stop - first)


@once_per_memory
def _find_movements(memory: Passages) -> Movements:
    is_first = np.zeros(len(memory.xyz), bool)
    is_first[memory.bounds[:-1]] = True
    is_change = (memory.moving[1:] != memory.moving[:-1]) & ~is_first[1:]
    last_still = np.flatnonzero(is_change & memory.moving[1:])
    first_still = np.flatnonzero(is_change & ~memory.moving[1:]) + 1

    departed_from, left_at = _sail_clear(memory, np.append(last_still, _slow_starts(memory)), direction=1)
    arrived_at, _ = _sail_clear(memory, first_still, direction=-1)

    berth = np.append(departed_from, arrived_at)
    completed = np.append(left_at, arrived_at)
    passage = passage_of(memory, berth)
    return Movements(
        mmsi=memory.mmsi[passage],
        ship_type=memory.ship_type[passage],
        is_departure=np.arange(len(berth)) < len(departed_from),
        xyz=memory.xyz[berth].astype(np.float64),
        time_s=point_times_s(memory, passage, completed),
        known_s=memory.known_s[completed],
        memory=np.zeros(len(berth), np.int64),
        point=berth,
    )


def _slow_starts(memory: Passages) -> Ints:
    """The first points of the passages that begin under way, but slowly."""
    is_later = memory.start_s > memory.start_s.min(initial=np.inf) + _OPENING_S
    first = memory.bounds[:-1][is_later & (np.diff(memory.bounds) > 1)]
    is_slow = length(memory.xyz[first + 1] - memory.xyz[first]) < _SLOW_FIRST_TICK_M
    return first[is_slow & memory.moving[first]]


def _sail_clear(memory: Passages, berths: Ints, direction: int) -> tuple[Ints, Ints]:
    """Follow each passage from a berth, forwards or backwards, until it is `LEFT_M` away.

    Returns the berths from which it gets that far without a stop, and the points where it does.
    """
    passage = passage_of(memory, berths)
    end = memory.bounds[passage + 1] - 1 if direction > 0 else memory.bounds[passage]
    ticks_to_end = np.abs(end - berths)
    clear_at = np.full(len(berths), -1)
    following = np.arange(len(berths))
    for tick in range(1, _MOST_TICKS_TO_LEAVE + 1):
        following = following[ticks_to_end[following] >= tick]
        point = berths[following] + direction * tick
        is_clear = length(memory.xyz[point] - memory.xyz[berths[following]]) > LEFT_M
        clear_at[following[is_clear]] = point[is_clear]
        following = following[~is_clear & memory.moving[point]]
    got_clear = clear_at >= 0
    return berths[got_clear], clear_at[got_clear]
