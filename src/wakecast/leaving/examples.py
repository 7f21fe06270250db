"""Training examples: stopped ships, and how long each then stayed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows, batches
from wakecast.core.timing import Timing
from wakecast.leaving.features import Features, build_features
from wakecast.leaving.hazard import EDGES_S, LEFT_M
from wakecast.leaving.movements import Movements
from wakecast.leaving.own_reports import OwnReports
from wakecast.leaving.visibility import HOUR_S, Visibility
from wakecast.parallel.compiled import compiled
from wakecast.tracks.splits import at_most
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history

# Few ships leave, and they teach the most. So more of them are kept, and each weighs less.
_LEAVING_SOON_S = HOUR_S
_CANDIDATES_PER_EXAMPLE = 4
_MAX_AGE_S = 600.0
_CASES_PER_BATCH = 5000
# The features read nothing of a history's past, so the shortest is built.
_TIMING = Timing(history_s=60.0)


@dataclass(frozen=True)
class Stays(Rows):
    """Stopped ships at cut-offs, and what became of them."""

    features: Features
    observed_s: Floats  # until the ship left, or else until its reports ended
    has_left: Bools
    weight: Floats
    mmsi: Ints

    @classmethod
    def joined(cls, parts: Sequence[Stays]) -> Stays:
        features = Features(
            values=np.concatenate([part.features.values for part in parts]),
            schedules=np.concatenate([part.features.schedules for part in parts]),
        )
        names = ("observed_s", "has_left", "weight", "mmsi")
        return cls(
            features, **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        )


def sample_stays(
    tracks: Tracks,
    movements: Movements,
    period_s: tuple[float, float],
    most: int,
    random: np.random.Generator,
) -> Stays:
    """At most so many examples from a period. No report from its end on tells what became of them."""
    cases = _stopped_cases(tracks, period_s, most * _CANDIDATES_PER_EXAMPLE, random)
    observed_s, has_left = time_to_leave_s(tracks, cases.row, until_s=period_s[1])

    is_soon = has_left & (observed_s < _LEAVING_SOON_S)
    soon = at_most(np.flatnonzero(is_soon), most // 2, random)
    others = at_most(np.flatnonzero(~is_soon), most - len(soon), random)
    weight = np.where(is_soon, is_soon.sum() / max(len(soon), 1), (~is_soon).sum() / max(len(others), 1))
    chosen = np.append(soon, others)
    chosen = chosen[np.argsort(cases.cutoff_s[chosen], kind="stable")]

    first_report_s = tracks.time_s.min(initial=np.inf)
    parts = []
    for batch in batches(len(chosen), _CASES_PER_BATCH):
        kept = chosen[batch]
        rows = cases.row[kept]
        visibility = Visibility.whole(cases.cutoff_s[kept], float(first_report_s)).reduced(random)
        own = OwnReports.read(tracks, rows, visibility.reports_from_s)
        features = build_features(own, movements, build_history(tracks, rows, _TIMING), visibility)
        parts.append(Stays(features, observed_s[kept], has_left[kept], weight[kept], tracks.mmsi[rows]))
    return Stays.joined(parts)


def time_to_leave_s(tracks: Tracks, rows: Ints, until_s: float = np.inf) -> tuple[Floats, Bools]:
    """How long after each report the ship left, or else for how long it was seen to stay, and which it is."""
    return _follow(tracks.time_s, tracks.xyz, rows, tracks.last_row(rows), until_s, float(EDGES_S[-1]))


def _stopped_cases(
    tracks: Tracks, period_s: tuple[float, float], most: int, random: np.random.Generator
) -> Cases:
    """Cut-offs that are spread evenly over the time that ships lay still, however often they report."""
    start_s, end_s = period_s
    rows = np.flatnonzero(tracks.reports["stopped"].to_numpy() & tracks.usable & ~tracks.stray)
    rows = rows[(tracks.time_s[rows] >= start_s) & (tracks.time_s[rows] < end_s)]
    rows = rows[tracks.remaining_s(rows) > 0]
    current_s = np.minimum(tracks.current_until_s[rows] - tracks.time_s[rows], _MAX_AGE_S)
    ends_s = np.cumsum(current_s)
    total_s = current_s.sum()
    # Cases less than a minute apart would say the same.
    picks_s = np.sort(random.uniform(0, total_s, min(most, int(total_s / 60))))
    picked = np.searchsorted(ends_s, picks_s)
    age_s = picks_s - (ends_s - current_s)[picked]
    return Cases(rows[picked], tracks.time_s[rows[picked]] + age_s)


@compiled
def _follow(
    time_s: Floats, xyz: Floats, rows: Ints, last: Ints, until_s: float, longest_s: float
) -> tuple[Floats, Bools]:
    observed_s = np.empty(len(rows))
    has_left = np.empty(len(rows), np.bool_)
    for case in range(len(rows)):
        start = rows[case]
        lead_s = 0.0
        away_m = 0.0
        row = start
        while away_m <= LEFT_M and lead_s < longest_s and row < last[case] and time_s[row + 1] < until_s:
            row += 1
            before_m = away_m
            square_m2 = 0.0
            for axis in range(3):
                square_m2 += (xyz[row, axis] - xyz[start, axis]) ** 2
            away_m = np.sqrt(square_m2)
            lead_s = time_s[row] - time_s[start]
            if away_m > LEFT_M:
                lead_s -= (time_s[row] - time_s[row - 1]) * (away_m - LEFT_M) / (away_m - before_m)
        has_left[case] = away_m > LEFT_M and lead_s < longest_s
        observed_s[case] = lead_s if lead_s < longest_s else longest_s
    return observed_s, has_left
