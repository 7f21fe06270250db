"""Which minutes of each ship are still to be checked for abnormal behaviour."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.alerts.scene import CHECK_EVERY_S
from wakecast.core.arrays import Bools, Floats, Ints, expand_ranges
from wakecast.tracks.tracks import Tracks

_LONGEST_CATCH_UP_MINUTES = 20


@dataclass(frozen=True)
class Schedule:
    """For each ship, sorted, the first and last minute that are due. Minutes count from 1970."""

    ships: Ints
    first: Ints
    last: Ints

    @classmethod
    def following(cls, done: Schedule | None, known_until: pl.DataFrame, tracks: Tracks) -> Schedule:
        """A minute is due once all of the ship's reports from it have come, however late that is."""
        spans = pl.DataFrame({"ship": tracks.mmsi, "since_s": tracks.time_s}).group_by("ship").min()
        spans = spans.join(known_until, on="ship").sort("ship")
        ships = spans["ship"].to_numpy()
        last = np.ceil(spans["until_s"].to_numpy() / CHECK_EVERY_S).astype(np.int64) - 1
        first = np.ceil(spans["since_s"].to_numpy() / CHECK_EVERY_S).astype(np.int64)
        first = np.maximum(first, last + 1 - _LONGEST_CATCH_UP_MINUTES)
        if done and len(done.ships):
            place, found = done._find(ships)
            # A ship that is far behind its last check is on another clock.
            found &= done.last[place] <= last + _LONGEST_CATCH_UP_MINUTES
            first = np.where(found, np.maximum(first, done.last[place] + 1), first)
            last = np.where(found, np.maximum(last, done.last[place]), last)
        return cls(ships, first, last)

    @property
    def cutoffs_s(self) -> Floats:
        counts = (self.last + 1 - self.first).clip(min=0)
        _, minutes = expand_ranges(self.first, counts)
        return np.unique(minutes) * CHECK_EVERY_S

    def is_due(self, ships: Ints, cutoff_s: Floats) -> Bools:
        place, found = self._find(ships)
        minute = cutoff_s / CHECK_EVERY_S
        return found & (minute >= self.first[place]) & (minute <= self.last[place])

    def _find(self, ships: Ints) -> tuple[Ints, Bools]:
        place = np.searchsorted(self.ships, ships).clip(max=len(self.ships) - 1)
        return place, self.ships[place] == ships
