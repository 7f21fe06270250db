"""The ways by which a ship may leave its berth, from those that route memory holds.

A way is a path in the ship's frame, with a point for each tick from the moment of casting off.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, Rows, join, length
from wakecast.core.geodesy import Frames, unit_vector
from wakecast.leaving.hazard import LEFT_M
from wakecast.leaving.movements import SAME_BERTH_M, Movements
from wakecast.leaving.proximity import pairs_within, quick_tree
from wakecast.memory.derived import once_per_memory
from wakecast.memory.passages import TICK_S, Passages, passage_of

# Every way is `LEFT_M` from the berth within this many ticks.
MOST_TICKS_TO_LEAVE = 30

_BERTHS_WITHIN_M = 400.0
_BERTH_SCALE_M = 100.0
# The odds of a way, against those of a departure by a ship of another type from the very same place.
_OWN_SHIP_ODDS = 12.0
_SAME_TYPE_ODDS = 3.0
_REVERSED_ARRIVAL_ODDS = 0.5
# A ferry that calls here in both directions goes on as those did that came from the same place.
_SAME_ORIGIN_ODDS = 15.0
# A movement so recent that little of it is known yet.
_UNFINISHED_ODDS = 0.1
_UNFINISHED_S = 900.0

_ENOUGH_MOVEMENTS = 4
_PASSAGE_ODDS = 2.0
_WATER_WITHIN_M = 1500.0
_WATER_SCALE_M = 150.0
_LEADING_AWAY_TICKS = 8
_WATER_CELL_M = 300.0
_CELLS_PER_AXIS = 2**16  # enough to span the Earth
# A ship joins another's track over this many times the distance between them.
_JOINING_RUN = 2.0
_GATHERING_WAY_TICKS = 3.0
_COASTING_TICKS = 5.0
_UNGUIDED_SPEED_M_S = 2.5


class PastTraffic(NamedTuple):
    memories: tuple[Passages, ...]
    movements: Movements  # of those memories


@dataclass(frozen=True)
class Berths(Rows):
    """Where each stopped ship lies, with the traffic that its ways come from."""

    mmsi: Ints
    ship_type: Ints
    heading_deg: Floats
    cutoff_s: Floats
    frames: Frames
    past: PastTraffic


@dataclass(frozen=True)
class Guides(Rows):
    """Points of remembered passages, from which a case may follow them."""

    case: Ints
    odds: Floats
    memory: Ints
    point: Ints
    direction: Ints  # 1 as sailed, -1 backwards
    is_under_way: Bools  # the passage does not start from rest there

    def pick(self, case: Ints, uniform: Floats) -> tuple[Bools, Ints]:
        """Which draws have a guide, and for each of those the one that its number from 0 to 1 chooses."""
        total_odds = np.bincount(self.case, self.odds, case.max(initial=0) + 1)
        has_guide = total_odds[case] > 0
        # Each case's guides divide the range from its number to the next among them.
        ends = np.cumsum(self.odds / total_odds[self.case])
        case_rank = np.cumsum(total_odds > 0) - 1
        return has_guide, np.searchsorted(ends[:-1], (case_rank[case] + uniform)[has_guide])


@dataclass(frozen=True)
class Ways:
    """A way for each of some draws. Draws that chose alike share one."""

    path_m: Floats  # [way, tick, 2]
    of_draw: Ints
    is_guided: Bools  # per draw: false where nothing tells the direction

    @property
    def ticks_to_leave(self) -> Floats:
        """For each way, when it is `LEFT_M` from the berth."""
        away_m = length(self.path_m[:, : MOST_TICKS_TO_LEAVE + 1])
        clear = np.argmax(away_m > LEFT_M, axis=1)
        way = np.arange(len(clear))
        beyond: Floats = (away_m[way, clear] - LEFT_M) / (away_m[way, clear] - away_m[way, clear - 1])
        return clear.astype(np.float64) - beyond


def choose_ways(berths: Berths, case: Ints, uniform: Floats, ticks: int) -> Ways:
    """For each draw, a way of its case, chosen by a number from 0 to 1. Ways have at least so many ticks."""
    ticks = max(ticks, MOST_TICKS_TO_LEAVE + 1)
    cases, case = np.unique(case, return_inverse=True)
    berths = berths[cases]
    guides = find_guides(berths)
    has_guide, picked = guides.pick(case, uniform)
    used, way_of_guided = np.unique(picked, return_inverse=True)
    guided_m = _follow(berths, guides[used], ticks)

    gets_clear = length(guided_m[:, : MOST_TICKS_TO_LEAVE + 1]).max(axis=1) > LEFT_M
    of_draw = np.zeros(len(case), np.int64)
    of_draw[has_guide] = (np.cumsum(gets_clear) - 1)[way_of_guided]
    has_guide[has_guide] = gets_clear[way_of_guided]
    unguided = np.flatnonzero(~has_guide)
    of_draw[unguided] = gets_clear.sum() + np.arange(len(unguided))
    unguided_m = _straight_out(berths[case[unguided]], uniform[unguided], ticks)
    is_guided = has_guide | np.isfinite(berths.heading_deg[case])
    return Ways(np.concatenate([guided_m[gets_clear], unguided_m]), of_draw, is_guided)


def find_guides(berths: Berths) -> Guides:
    """Movements at each berth and, where those are few, passages nearby. Sorted by case."""
    parts = [_movements_at(berths, berths.past.movements)]
    lacking = np.flatnonzero(np.bincount(parts[0]["case"], minlength=len(berths)) < _ENOUGH_MOVEMENTS)
    if len(lacking):
        parts += [_passages_near(berths, lacking, number) for number in range(len(berths.past.memories))]
    guides = Guides(**join(parts))
    return guides[np.lexsort((guides.direction, guides.point, guides.memory, guides.case))]


def _movements_at(berths: Berths, movements: Movements) -> Arrays:
    case, movement, distance_m = movements.near(berths.frames.origin_xyz, _BERTHS_WITHIN_M)
    is_known = movements.known_s[movement] <= berths.cutoff_s[case]
    case = case[is_known]
    movement = movement[is_known]
    found = movements[movement]
    came_from_xyz = movements.last_left_xyz(berths.mmsi, berths.cutoff_s)
    has_same_origin = length(movements.came_from_xyz[movement] - came_from_xyz[case]) < SAME_BERTH_M
    is_unfinished = found.is_departure & (berths.cutoff_s[case] - found.time_s < _UNFINISHED_S)
    odds = np.exp(-distance_m[is_known] / _BERTH_SCALE_M)
    odds[found.mmsi == berths.mmsi[case]] *= _OWN_SHIP_ODDS
    odds[found.ship_type == berths.ship_type[case]] *= _SAME_TYPE_ODDS
    odds[~found.is_departure] *= _REVERSED_ARRIVAL_ODDS
    odds[found.is_departure & has_same_origin] *= _SAME_ORIGIN_ODDS
    odds[is_unfinished] *= _UNFINISHED_ODDS
    return {
        "case": case,
        "odds": odds,
        "memory": found.memory,
        "point": found.point,
        "direction": np.where(found.is_departure, 1, -1),
        "is_under_way": np.zeros(len(case), bool),
    }


def _passages_near(berths: Berths, cases: Ints, number: int) -> Arrays:
    memory = berths.past.memories[number]
    points, tree = _used_water(memory)
    place, found, distance_m = pairs_within(berths.frames.origin_xyz[cases], tree, _WATER_WITHIN_M)
    # A passage may be joined in either direction, if that is known to lead away.
    direction = np.repeat([1, -1], len(found))
    case = np.tile(cases[place], 2)
    point = np.tile(points[found], 2)
    passage = passage_of(memory, point)
    ahead = point + direction * _LEADING_AWAY_TICKS
    goes_on = (ahead >= memory.bounds[passage]) & (ahead < memory.bounds[passage + 1])
    ahead = np.where(goes_on, ahead, point)
    is_known = memory.known_s[np.maximum(point, ahead)] <= berths.cutoff_s[case]
    leads_away = length(memory.xyz[ahead] - berths.frames.origin_xyz[case]) > LEFT_M
    kept = np.flatnonzero(goes_on & is_known & leads_away)
    return {
        "case": case[kept],
        "odds": _PASSAGE_ODDS * np.exp(-np.tile(distance_m, 2)[kept] / _WATER_SCALE_M),
        "memory": np.full(len(kept), number),
        "point": point[kept],
        "direction": direction[kept],
        "is_under_way": np.ones(len(kept), bool),
    }


@once_per_memory
def _used_water(memory: Passages) -> tuple[Ints, KDTree]:
    """One moving point in each cell of water: the first that was known, so that no later one hides it."""
    points = np.flatnonzero(memory.moving)
    points = points[np.argsort(memory.known_s[points], kind="stable")]
    cell = np.floor(memory.xyz[points] / _WATER_CELL_M).astype(np.int64) + _CELLS_PER_AXIS // 2
    _, first = np.unique(np.ravel_multi_index(tuple(cell.T), (_CELLS_PER_AXIS,) * 3), return_index=True)
    return points[first], quick_tree(memory.xyz[points[first]].astype(np.float64))


def _follow(berths: Berths, guides: Guides, ticks: int) -> Floats:
    """Each guide's passage, bent so that it starts where the ship lies."""
    progress = np.where(guides.is_under_way[:, None], _gathering_way(ticks), np.arange(ticks))
    xyz = np.empty((len(guides), ticks, 3))
    for number, memory in enumerate(berths.past.memories):
        own = guides.memory == number
        xyz[own] = _sail(memory, guides[own], berths.cutoff_s[guides.case[own]], progress[own])
    path_m = berths.frames[guides.case].project(xyz)

    offset_m = path_m[:, :1]
    run_m = np.cumsum(length(np.diff(path_m, axis=1, prepend=offset_m)), axis=1)
    joining_m = LEFT_M + _JOINING_RUN * length(offset_m)
    return path_m - offset_m * np.maximum(1 - run_m / joining_m, 0)[..., None]


def _sail(memory: Passages, guides: Guides, cutoff_s: Floats, progress: Floats) -> Floats:
    """Where each passage is, so many ticks from its guide. Past its known end, the ship coasts to a stop."""
    passage = passage_of(memory, guides.point)
    end = np.where(guides.direction > 0, memory.bounds[passage + 1] - 1, memory.bounds[passage])
    steps = np.arange(progress.shape[1])
    steps_to_end = np.abs(end - guides.point)[:, None]
    points = guides.point[:, None] + guides.direction[:, None] * np.minimum(steps, steps_to_end)
    is_known = (steps <= steps_to_end) & (memory.known_s[points] <= cutoff_s[:, None])
    last_step = is_known.sum(axis=1, keepdims=True) - 1

    coasted = -_COASTING_TICKS * np.expm1(-np.maximum(progress - last_step, 0) / _COASTING_TICKS)
    before = np.minimum(progress.astype(np.intp), np.maximum(last_step - 1, 0))
    after = np.minimum(before + 1, last_step)
    share = np.minimum(progress, last_step) + coasted - before
    from_xyz = memory.xyz[np.take_along_axis(points, before, axis=1)].astype(np.float64)
    to_xyz = memory.xyz[np.take_along_axis(points, after, axis=1)]
    return from_xyz + share[..., None] * (to_xyz - from_xyz)


def _straight_out(berths: Berths, uniform: Floats, ticks: int) -> Floats:
    """A slow start straight ahead or, if the heading is not known, in any direction."""
    bearing_deg = np.where(np.isnan(berths.heading_deg), 360 * uniform, berths.heading_deg)
    run_m = _gathering_way(ticks) * TICK_S * _UNGUIDED_SPEED_M_S
    return unit_vector(bearing_deg - berths.frames.course_deg)[:, None] * run_m[:, None]


def _gathering_way(ticks: int) -> Floats:
    """How far a ship that starts from rest has come at each tick, in ticks at its full speed."""
    tick = np.arange(ticks)
    return tick + _GATHERING_WAY_TICKS * np.expm1(-tick / _GATHERING_WAY_TICKS)
