"""The ships that are asked about arrivals, and what each then did at each place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.arriving.approaches import Pairs, nearest_edges_m
from wakecast.arriving.outlines import Outlines
from wakecast.arriving.question import Question
from wakecast.arriving.truth import true_visits_s
from wakecast.core.arrays import Bools, Ints, batches
from wakecast.core.clock import Duration
from wakecast.core.errors import SettingError
from wakecast.core.history import UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.pipeline.arrivals import parse_within_s
from wakecast.places.place import Place
from wakecast.places.reading import PlacesLike, read_places
from wakecast.tracks.splits import at_most
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history, cases_at, regular_cutoffs_s

DEFAULT_WITHIN = "3h"
GROUPS_OF_SHIPS = ("under way", "slow or stopped")
MAX_CASES_PER_GROUP = 4000

_CUTOFF_EVERY_S = 900.0
# Under the interval, so that no report starts two cases.
MAX_AGE_S = 600.0
_MAX_CUTOFFS = 150
# A case costs more as it looks further ahead, and as it has more places.
_MAX_HOURS_PER_GROUP = 12_000
_MAX_PAIRS_PER_GROUP = 1_000_000
_CASES_AT_ONCE = 500


class ArrivalTask(NamedTuple):
    """Which ships will reach these places within this time?"""

    places: Sequence[Place]
    within_s: float

    @classmethod
    def parse(cls, places: PlacesLike | None, within: Duration | None) -> ArrivalTask | None:
        if places is not None:
            return cls(read_places(places), parse_within_s(DEFAULT_WITHIN if within is None else within))
        if within is not None:
            raise SettingError("within is for scoring arrivals: give the places too")
        return None


def draw_arrival_cases(tracks: Tracks, allowed: Bools, task: ArrivalTask, seed: int) -> Cases:
    """Ships at cut-offs that leave the whole time on record. What a ship does later has no say in this."""
    random = np.random.default_rng(seed)
    cutoffs_s = regular_cutoffs_s(tracks.period.start_s, tracks.period.end_s - task.within_s, _CUTOFF_EVERY_S)
    cases = cases_at(tracks, cutoffs_s, MAX_AGE_S, among=allowed)
    cases = cases[np.isin(cases.cutoff_s, random.permutation(np.unique(cases.cutoff_s))[:_MAX_CUTOFFS])]
    most = min(
        MAX_CASES_PER_GROUP,
        int(_MAX_HOURS_PER_GROUP * 3600 / task.within_s),
        _MAX_PAIRS_PER_GROUP // len(task.places),
    )
    is_under_way = tracks.state[cases.row] == UNDER_WAY
    kept = [at_most(np.flatnonzero(group), most, random) for group in (is_under_way, ~is_under_way)]
    return cases[np.sort(np.concatenate(kept))]


def real_visits(tracks: Tracks, cases: Cases, task: ArrivalTask) -> pl.DataFrame:
    """A row for each case and place that the ship was in, or was seen to reach in time.

    `arrived_s` and `left_s` count from the cut-off, and are null if that was not seen. `turned_up` marks a
    ship that was next heard inside the place, so that nobody knows when it arrived.
    """
    outlines = Outlines.of(task.places)
    later_case, first_row = _later_tracks(tracks, cases, task.within_s)
    case = np.r_[np.arange(len(cases)), later_case]
    starts = Cases(np.r_[cases.row, first_row], cases.cutoff_s[case])
    visits = _visits(tracks, starts, task, outlines)
    is_later = pl.col("start") >= len(cases)
    visits = visits.with_columns(
        case=case[visits["start"]], inside=pl.col("inside") & ~is_later, turned_up=pl.col("inside") & is_later
    )
    visits = visits.drop("start").unique(["case", "place"], keep="first", maintain_order=True)
    last_xyz = tracks.xyz[cases.row[visits["case"]]]
    return visits.with_columns(straight_m=nearest_edges_m(outlines, np.array(visits["place"]), last_xyz))


def _later_tracks(tracks: Tracks, cases: Cases, within_s: float) -> tuple[Ints, Ints]:
    """The case and the first row of each track that its ship began in time after a silence, oldest first."""
    first_rows = tracks.bounds[:-1][~tracks.stray[tracks.bounds[:-1]]]
    starts = pl.DataFrame(
        {"row": first_rows, "mmsi": tracks.mmsi[first_rows], "start_s": tracks.time_s[first_rows]}
    )
    asked = pl.DataFrame(
        {
            "case": np.arange(len(cases)),
            "mmsi": tracks.mmsi[cases.row],
            "silent_s": np.maximum(tracks.time_s[tracks.last_row(cases.row)], cases.cutoff_s),
            "until_s": cases.cutoff_s + within_s,
        }
    )
    later = asked.join(starts, on="mmsi").filter(pl.col("start_s").is_between("silent_s", "until_s", "none"))
    later = later.sort("start_s", "case")
    return later["case"].to_numpy(), later["row"].to_numpy()


def _visits(tracks: Tracks, starts: Cases, task: ArrivalTask, outlines: Outlines) -> pl.DataFrame:
    """Along one track from each start."""
    parts = []
    for rows in batches(len(starts), _CASES_AT_ONCE):
        part = starts[rows]
        history = build_history(tracks, part.row, Timing())
        question = Question(history, part.cutoff_s, None, task.places, outlines, task.within_s)
        # Every place, also those that the model takes to be out of reach.
        pairs = Pairs.within(np.full(len(part), np.inf), history, task.places, outlines)
        crossed_s, out_again_s = true_visits_s(tracks, part.row, question, pairs)
        age_s = (part.cutoff_s - history.issued_s)[pairs.case]
        visits = pl.DataFrame(
            {
                "start": pairs.case + rows.start,
                "place": pairs.place,
                "inside": pairs.is_there,
                "arrived_s": np.where(pairs.is_there, np.inf, crossed_s) - age_s,
                "left_s": np.where(pairs.is_there, crossed_s, out_again_s) - age_s,
            }
        )
        parts.append(visits.filter(pairs.is_there | np.isfinite(crossed_s)))
    times_s = pl.col("arrived_s", "left_s")
    return pl.concat(parts).with_columns(times_s.clip(0).replace(np.inf, None))
