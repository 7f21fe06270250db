"""What time it is for each ship, where feeds are late or their clocks differ."""

from dataclasses import dataclass, field

import numpy as np

from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S, first_check_s
from wakecast.core.arrays import Floats, Ints
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases


@dataclass(frozen=True)
class ShipTimes:
    """A ship's present is its newest stamp plus the time since that was heard. Most share `now_s`."""

    now_s: float = -np.inf
    ships: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # the others, sorted
    present_s: Floats = field(default_factory=lambda: np.zeros(0))
    heard: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # every ship whose time is known

    def of(self, ships: Ints) -> Floats:
        if not len(self.ships):
            return np.full(len(ships), self.now_s)
        place = np.searchsorted(self.ships, ships).clip(max=len(self.ships) - 1)
        return np.where(self.ships[place] == ships, self.present_s[place], self.now_s)

    def cases(self, tracks: Tracks) -> Cases:
        """Every ship heard lately: at `now_s` if its report is fresh enough, and else at its own present."""
        present_s = self.of(tracks.mmsi)
        rows = np.flatnonzero((tracks.current_until_s > present_s) & (present_s - tracks.time_s <= MAX_AGE_S))
        rows = rows[np.argsort(tracks.mmsi[rows], kind="stable")]
        present_s = present_s[rows]
        age_s = self.now_s - tracks.time_s[rows]
        fresh = (age_s >= 0) & (age_s <= MAX_AGE_S) & (present_s <= self.now_s + CHECK_EVERY_S)
        # Whole minutes, so that ships with one delay share a cut-off and are checked against each other.
        return Cases(rows, np.where(fresh, self.now_s, first_check_s(present_s)))
