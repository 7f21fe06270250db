"""The ways that a ship may go: each analogue's voyage, moved to start at the ship, and three plain ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows, length
from wakecast.core.geodesy import Frames
from wakecast.longrange.analogues import ANALOGUES, NONE, OWN, find_analogues, gathered
from wakecast.longrange.following import FULL, LOST, TICK_S, follow
from wakecast.longrange.voyages import Fixes, VoyageMemory
from wakecast.parallel.compiled import compiled
from wakecast.places.seas import at_sea

# The plain ways come after the analogues: straight on, staying put, and back to the last stay.
PLAIN = 3
STRAIGHT, STAY, BACK = range(ANALOGUES, ANALOGUES + PLAIN)
WAYS = ANALOGUES + PLAIN

MOST_PACE = 1.4
_LEAST_M_S = 1.0
_MOST_SHIFT_S = 3600.0
# A ship keeps its distance from an analogue for about this far, or until that ends its voyage.
_OFFSET_FADES_M = 250_000.0
# A difference in course adds to that distance for about this long.
_COURSE_FADES_S = 3600.0
_RESTING_M = 0.5 * TICK_S


@dataclass(frozen=True)
class Ways(Rows):
    """[case, way]. Positions are in each ship's frame."""

    path_m: Floats  # [.., tick, 2]
    is_present: Bools
    pace: Floats  # the ship's speed over that of the analogue
    guided_s: Floats  # after this, no voyage is known to go on
    ending: Ints  # why not
    joins: Ints
    unlike: Floats
    offset_m: Floats  # how far the ship is from the analogue's track

    def at(self, way: Ints, time_s: Floats) -> Floats:
        """The positions [case, ..., 2] on these ways at these times, which are broadcast together."""
        case = np.arange(len(self)).reshape(-1, *[1] * (time_s.ndim - 1))
        tick = np.clip(time_s / TICK_S, 0, self.path_m.shape[2] - 1)
        before = np.minimum(tick.astype(np.intp), self.path_m.shape[2] - 2)
        start_m = self.path_m[case, way, before]
        share = (tick - before).astype(np.float32)[..., None]
        return start_m + share * (self.path_m[case, way, before + 1] - start_m)


def find_ways(
    memories: Sequence[VoyageMemory], ships: Fixes, frames: Frames, cutoff_s: Floats, horizon_s: float
) -> tuple[Ways, Fixes]:
    """The ways, and the analogue of each as [case * way]. A plain way's analogue is the ship itself."""
    count = len(ships)
    ticks = int(MOST_PACE * horizon_s / TICK_S) + 3
    found = find_analogues(memories, ships, cutoff_s)
    memory = np.pad(found.memory, ((0, 0), (0, PLAIN)), constant_values=NONE).ravel()
    fix = np.pad(found.fix, ((0, 0), (0, PLAIN))).ravel()
    case = np.repeat(np.arange(count), WAYS)
    own = ships[case]
    analogue = gathered(memories, memory, fix, own)

    # Each voyage is entered where it came closest to the ship.
    speed_m_s = length(analogue.velocity_m_s)
    ahead = np.einsum("ci,ci->c", own.xyz - analogue.xyz, analogue.velocity_m_s)
    shift_s = np.where(analogue.under_way, ahead / np.maximum(speed_m_s, _LEAST_M_S) ** 2, 0)
    start_s = analogue.time_s + shift_s.clip(-_MOST_SHIFT_S, _MOST_SHIFT_S)
    known_s = np.where(np.tile(np.arange(WAYS) < OWN, count), own.time_s, cutoff_s[case])
    followed = follow(memories, memory, fix, start_s, known_s, ticks)

    def in_frame(vectors: Floats) -> Floats:
        return vectors.reshape(count, -1, 3) @ frames.axes.transpose(0, 2, 1).astype(np.float32)

    is_plain = memory == NONE
    followed.xyz[is_plain, 0] = own.xyz[is_plain]
    followed.ticks[is_plain] = 1
    path_m = in_frame(followed.xyz - own.xyz[:, None]).reshape(count, WAYS, ticks, 2)
    own_m_s = in_frame(ships.velocity_m_s)[:, 0]
    last_m_s = in_frame(np.where(followed.ending[:, None] >= LOST, followed.velocity_m_s, 0))
    last_m_s[:, STRAIGHT] = own_m_s
    filled = followed.ticks.reshape(count, WAYS)
    offset_m = -path_m[:, :, 0].copy()
    sideways_m_s = (own_m_s[:, None] - in_frame(analogue.velocity_m_s)) * np.array([0, 1], np.float32)
    _complete(path_m, filled, last_m_s.astype(np.float32), offset_m, sideways_m_s)
    _stop_at_the_coast(path_m, filled, last_m_s, frames)

    back_m = np.nan_to_num(in_frame(ships.last_stay_xyz - ships.xyz)[:, 0])
    run_m = length(own_m_s)[:, None] * TICK_S * np.arange(ticks)
    path_m[:, BACK] = back_m[:, None] * np.minimum(run_m / (length(back_m)[:, None] + 1), 1)[..., None]
    is_present = ~is_plain.reshape(count, WAYS)
    is_present[:, [STRAIGHT, STAY]] = True
    is_present[:, BACK] = ships.under_way & np.isfinite(ships.last_stay_xyz[:, 0])

    both_sail = own.under_way & analogue.under_way
    pace = np.where(both_sail, length(own.velocity_m_s) / np.maximum(speed_m_s, _LEAST_M_S), 1)
    ways = Ways(
        path_m=path_m,
        is_present=is_present,
        pace=pace.clip(1 / MOST_PACE, MOST_PACE).reshape(count, WAYS),
        guided_s=(filled - 1) * TICK_S,
        ending=np.where(is_plain, FULL, followed.ending).reshape(count, WAYS),
        joins=followed.joins.reshape(count, WAYS),
        unlike=np.pad(found.unlike, ((0, 0), (0, PLAIN))),
        offset_m=length(offset_m),
    )
    return ways, analogue


@compiled
def _complete(path_m: Floats, filled: Ints, last_m_s: Floats, offset_m: Floats, sideways_m_s: Floats) -> None:
    """Carry each path on past its filled ticks, and bend its start to the ship."""
    ticks = path_m.shape[2]
    run_m = np.zeros(ticks)
    for case in range(len(path_m)):
        for way in range(path_m.shape[1]):
            path = path_m[case, way]
            voyage_m = np.inf
            for tick in range(1, ticks):
                if tick >= filled[case, way]:
                    path[tick, 0] = path[tick - 1, 0] + TICK_S * last_m_s[case, way, 0]
                    path[tick, 1] = path[tick - 1, 1] + TICK_S * last_m_s[case, way, 1]
                leg_m = np.sqrt(
                    (path[tick, 0] - path[tick - 1, 0]) ** 2 + (path[tick, 1] - path[tick - 1, 1]) ** 2
                )
                run_m[tick] = run_m[tick - 1] + leg_m
                has_left = run_m[tick] > 10 * _RESTING_M
                if leg_m < _RESTING_M and has_left:
                    voyage_m = min(voyage_m, run_m[tick])
            for tick in range(ticks):
                kept = max(1 - run_m[tick] / voyage_m, 0.0) / (1 + run_m[tick] / _OFFSET_FADES_M)
                turning_s = tick * TICK_S / (1 + tick * TICK_S / _COURSE_FADES_S)
                for axis in range(2):
                    path[tick, axis] += kept * (
                        offset_m[case, way, axis] + turning_s * sideways_m_s[case, way, axis]
                    )


def _stop_at_the_coast(path_m: Floats, filled: Ints, last_m_s: Floats, frames: Frames) -> None:
    """A path that is only carried straight on ends where it meets land."""
    case, way = np.nonzero(last_m_s.any(axis=2) & (filled < path_m.shape[2]))
    carried_m = path_m[case, way]
    tick = np.arange(path_m.shape[2])
    is_ashore = ~at_sea(*frames[case].locate(carried_m)) & (tick >= filled[case, way, None])
    last = np.where(is_ashore.any(axis=1), is_ashore.argmax(axis=1) - 1, len(tick))
    path_m[case, way] = np.take_along_axis(carried_m, np.minimum(tick, last[:, None])[..., None], axis=1)
