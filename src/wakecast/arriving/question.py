"""What is asked of some ships: which of these places will they reach within this time?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakecast.arriving.approaches import Pairs
from wakecast.arriving.outlines import Outlines
from wakecast.core.arrays import Bools, Floats, Ints, batches
from wakecast.core.history import History
from wakecast.leaving.distribution import Leaving
from wakecast.places.place import Place

_CASES_AT_ONCE = 1000


class Question(NamedTuple):
    """`leaving` has a row for each ship that is not moving."""

    history: History
    cutoff_s: Floats
    leaving: Leaving | None
    places: Sequence[Place]
    outlines: Outlines
    within_s: float

    @property
    def until_s(self) -> Floats:
        """The end of the time that is asked about, counted from each last report."""
        return self.cutoff_s - self.history.issued_s + self.within_s

    @property
    def sets_out(self) -> Floats:
        """The probability that each ship sails at all in that time."""
        still = ~self.history.moving
        probability = np.ones(len(still))
        if self.leaving is not None:
            probability[still] = self.leaving.probability_within(self.until_s[still])
        return probability

    def from_s(self, pairs: Pairs) -> Floats:
        """From when an arrival counts.

        A line that was crossed since the last report is behind the ship, but an area holds it.
        """
        age_s = self.cutoff_s - self.history.issued_s
        return np.where(self.outlines.is_area[pairs.place], 0.0, age_s[pairs.case])

    def matters(self, least_probability: float) -> Bools:
        """Whether each ship may be at a place, or is likely enough to sail."""
        matters = self.sets_out >= least_probability
        staying = np.flatnonzero(~matters)
        for rows in batches(len(staying), _CASES_AT_ONCE):
            cases = staying[rows]
            pairs = Pairs.within(np.zeros(len(cases)), self.history[cases], self.places, self.outlines)
            matters[cases[pairs.case]] = True
        return matters

    def of(self, cases: Ints) -> Question:
        """The same question for these cases only."""
        still = ~self.history.moving
        among_still = (np.cumsum(still) - 1)[cases[still[cases]]]
        leaving = self.leaving[among_still] if self.leaving is not None and len(among_still) else None
        return self._replace(history=self.history[cases], cutoff_s=self.cutoff_s[cases], leaving=leaving)
