"""Puts the question of arrivals to a fleet: which ships matter, and in what batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from wakecast.arriving.outlines import Outlines
from wakecast.arriving.question import Question
from wakecast.core.arrays import Bools, Floats, Ints, batches
from wakecast.core.timing import Timing
from wakecast.leaving.distribution import Leaving
from wakecast.leaving.model import LeavingModel
from wakecast.memory.passages import TICK_S, Passages
from wakecast.places.place import Place
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history

MAX_WITHIN_S = 12 * 3600.0

# The network was trained with this history, whatever the forecaster's is.
_TIMING = Timing()
_FASTEST_M_S = 20.0
_TICKS_PER_BATCH = 100_000
_CELL_M = 50_000.0


@dataclass(frozen=True)
class Traffic:
    """All that is known of the ships. `memories` includes that of `tracks`."""

    tracks: Tracks
    memories: Sequence[Passages]
    leaving: LeavingModel

    def question(
        self, cases: Cases, places: Sequence[Place], outlines: Outlines, within_s: float
    ) -> Question:
        history = build_history(self.tracks, cases.row, _TIMING)
        still = cases[~history.moving]
        leaving = self.leaving_of(still) if len(still) else None
        return Question(history, cases.cutoff_s, leaving, places, outlines, within_s)

    def leaving_of(self, still: Cases) -> Leaving:
        history = build_history(self.tracks, still.row, _TIMING)
        return self.leaving.forecast(self.tracks, self.memories, still, history)

    def in_reach(self, cases: Cases, outlines: Outlines, within_s: float) -> Bools:
        """Whether a fast ship could get from each case to any place."""
        spheres = outlines.places
        reach_m = _FASTEST_M_S * (cases.cutoff_s - self.tracks.time_s[cases.row] + within_s)
        nearest_m, _ = KDTree(spheres.centre_xyz).query(self.tracks.xyz[cases.row])
        return nearest_m <= reach_m + spheres.radius_m.max()


def in_batches(xyz: Floats, cutoff_s: Floats, within_s: float) -> list[Ints]:
    """The numbers of the cases, with neighbours together: their trips share many joins."""
    order = np.lexsort((*(xyz // _CELL_M).T, cutoff_s))
    size = int(_TICKS_PER_BATCH * TICK_S / (within_s + 1800))
    return [np.sort(order[rows]) for rows in batches(len(order), size)] if len(order) else []
