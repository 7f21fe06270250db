"""When ships really arrived, by the same rules by which trips do."""

import numpy as np

from wakecast.arriving.approaches import Pairs, find_approaches
from wakecast.arriving.question import Question
from wakecast.core.arrays import Floats, Ints, length
from wakecast.memory.passages import TICK_S
from wakecast.memory.trips import Trips
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import build_truth

# To see that a ship has stopped takes a few more ticks.
_EXTRA_TICKS = 5


def true_arrivals_s(tracks: Tracks, rows: Ints, question: Question, pairs: Pairs) -> Floats:
    """For each pair, the time from the last report; infinite if the ship was not seen to arrive in time."""
    return true_visits_s(tracks, rows, question, pairs)[0]


def true_visits_s(tracks: Tracks, rows: Ints, question: Question, pairs: Pairs) -> tuple[Floats, Floats]:
    """`true_arrivals_s`, and likewise when each ship that arrived at an area was out of it again."""
    frames = question.history.frames
    leads_s = TICK_S * np.arange(question.until_s.max() // TICK_S + _EXTRA_TICKS)
    path_m = build_truth(tracks, rows, frames, leads_s)
    trips = Trips.starting_at(frames.origin_xyz, len(leads_s))
    trips.ticks[:] = np.isfinite(path_m[..., 0]).sum(axis=1)
    trips.xyz[:] = frames.unproject(np.nan_to_num(path_m))
    trips.run_m[:, 1:] = np.cumsum(length(np.diff(trips.xyz, axis=1)), axis=1)

    found = find_approaches(trips, pairs.case[:, None].copy(), pairs, question.outlines, np.zeros(1))
    arrival_s = TICK_S * found.tick[:, 0].astype(np.float64)
    is_in_time = (arrival_s >= question.from_s(pairs)) & (arrival_s <= question.until_s[pairs.case])
    left_s = TICK_S * found.leave_tick[:, 0].astype(np.float64)
    left_s[left_s > question.until_s[pairs.case]] = np.inf
    return np.where(found.arrives[:, 0] & is_in_time, arrival_s, np.inf), left_s
