"""Which ships are forecast, and at which cut-offs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats
from wakecast.core.clock import Duration, Moment, duration_s
from wakecast.io.selection import Ships
from wakecast.io.ship_filter import ShipFilter
from wakecast.tracks.loading import cutoff_of
from wakecast.tracks.rates import fitted_max_age_s
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, cases_at, regular_cutoffs_s

FITTED_MAX_AGE = "auto"


class Selection(NamedTuple):
    tracks: Tracks  # up to the last cut-off
    asked: Bools  # the reports of the ships that were asked for
    cases: Cases
    cutoff_s: float  # the last


@dataclass(frozen=True)
class Cutoffs:
    """The user's choices, checked before any report is read."""

    at: Moment | None
    max_age_s: float | None  # None fits it to each ship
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
        every_s = None if every is None else duration_s(every, "every")
        return cls(at, _parse_max_age_s(max_age), every_s, mmsi, ship_filter or ShipFilter())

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
        cases = cases_at(tracks, cutoffs_s, self._max_ages_s(tracks), among=asked)
        return Selection(tracks, asked, cases, cutoff_s)

    def _max_ages_s(self, tracks: Tracks) -> float | Floats:
        return fitted_max_age_s(tracks) if self.max_age_s is None else self.max_age_s

    def _last_cutoff_s(self, tracks: Tracks, asked: Bools) -> float:
        cutoff_s = cutoff_of(tracks, self.at)
        if self.at is not None or self.mmsi is None:
            return cutoff_s
        # Ships that were picked get a forecast, also if the file goes on for long without them.
        heard = asked & (tracks.time_s <= cutoff_s)
        expires_s = (tracks.time_s + self._max_ages_s(tracks))[heard]
        if heard.any() and expires_s.max() < cutoff_s:
            return float(tracks.time_s[heard].max())
        return cutoff_s


def _parse_max_age_s(max_age: Duration | None) -> float | None:
    if max_age is None:
        return np.inf
    return None if max_age == FITTED_MAX_AGE else duration_s(max_age, "max_age")
