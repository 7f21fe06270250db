"""Which ships are forecast, and at which cut-offs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools
from wakecast.core.clock import Duration, Moment, duration_s
from wakecast.io.selection import ShipFilter, Ships
from wakecast.tracks.loading import cutoff_of
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, cases_at, regular_cutoffs_s


class Selection(NamedTuple):
    tracks: Tracks  # up to the last cut-off
    asked: Bools  # the reports of the ships that were asked for
    cases: Cases
    cutoff_s: float  # the last


@dataclass(frozen=True)
class Cutoffs:
    """The user's choices, checked before any report is read."""

    at: Moment | None
    max_age_s: float
    every_s: float | None
    mmsi: Ships | None
    ship_filter: ShipFilter

    @classmethod
    def parse(
        cls,
        at: Moment | None,
        max_age: Duration | None,
        every: Duration | None,
        mmsi: Ships | None,
        ship_filter: ShipFilter | None = None,
    ) -> Cutoffs:
        max_age_s = np.inf if max_age is None else duration_s(max_age, "max_age")
        every_s = None if every is None else duration_s(every, "every")
        return cls(at, max_age_s, every_s, mmsi, ship_filter or ShipFilter())

    def select(self, tracks: Tracks) -> Selection:
        asked = tracks.of_ships(self.mmsi)
        cutoff_s = self._last_cutoff_s(tracks, asked)
        known = tracks.time_s <= cutoff_s
        tracks = tracks.select(known)
        asked = asked[known] & self.ship_filter.passes(tracks.reports)
        if self.every_s is None:
            cutoffs_s = np.array([cutoff_s])
        else:
            cutoffs_s = regular_cutoffs_s(tracks.period.start_s, cutoff_s, self.every_s)
        return Selection(tracks, asked, cases_at(tracks, cutoffs_s, self.max_age_s, among=asked), cutoff_s)

    def _last_cutoff_s(self, tracks: Tracks, asked: Bools) -> float:
        cutoff_s = cutoff_of(tracks, self.at)
        if self.at is not None or self.mmsi is None:
            return cutoff_s
        # Ships that were picked get a forecast, also if the file goes on for long without them.
        heard_s = tracks.time_s[asked & (tracks.time_s <= cutoff_s)]
        if len(heard_s) and heard_s.max() < cutoff_s - self.max_age_s:
            return float(heard_s.max())
        return cutoff_s
