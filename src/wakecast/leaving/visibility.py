"""How much of the past each case may see."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows

HOUR_S = 3600.0
# A ship's own reports are read this far back. Route memory tells of what came before.
LOOK_BACK_S = 2 * HOUR_S

_SHORT_REPORTS_SHARE = 0.25
_SHORTEST_REPORTS_S = 300.0
_NO_OLDER_MEMORY_SHARE = 0.15
_STALE_MEMORY_SHARE = 0.5
_LONGEST_BLIND_S = 4 * HOUR_S


@dataclass(frozen=True)
class Visibility(Rows):
    """A case sees the reports from `reports_from_s` to its cut-off, and a memory up to `memory_until_s`."""

    cutoff_s: Floats
    reports_from_s: Floats
    memory_until_s: Floats

    @classmethod
    def whole(cls, cutoff_s: Floats, first_report_s: float) -> Visibility:
        """All that was known at each cut-off."""
        return cls(cutoff_s, np.maximum(cutoff_s - LOOK_BACK_S, first_report_s), memory_until_s=cutoff_s)

    def reduced(self, random: np.random.Generator) -> Visibility:
        """Less for some cases, as in use: a few reports, beside an older memory or none."""
        count = len(self)
        short_s = np.exp(random.uniform(np.log(_SHORTEST_REPORTS_S), np.log(LOOK_BACK_S), count))
        span_s = np.where(random.random(count) < _SHORT_REPORTS_SHARE, short_s, LOOK_BACK_S)
        reports_from_s = np.maximum(self.cutoff_s - span_s, self.reports_from_s)

        blind_s = random.uniform(0, _LONGEST_BLIND_S, count)
        blind_s[random.random(count) >= _STALE_MEMORY_SHARE] = 0
        blind_s[random.random(count) < _NO_OLDER_MEMORY_SHARE] = np.inf
        return Visibility(self.cutoff_s, reports_from_s, memory_until_s=reports_from_s - blind_s)

    def sees(self, case: Ints, known_s: Floats) -> Bools:
        """Whether each of these cases sees something that became known at the time beside it."""
        is_recent = (known_s >= self.reports_from_s[case]) & (known_s <= self.cutoff_s[case])
        return is_recent | (known_s <= self.memory_until_s[case])
