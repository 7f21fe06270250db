"""The public function that lists the near misses in recorded traffic."""

import logging

import numpy as np
import polars as pl

from wakecast.collision.passes.aftermath import find_signs
from wakecast.collision.passes.company import are_intended
from wakecast.collision.passes.measuring import Passes, measure
from wakecast.collision.passes.ranking import rank
from wakecast.collision.passes.routine import Routine
from wakecast.collision.passes.search import find_candidates
from wakecast.collision.passes.table import pass_table
from wakecast.collision.passes.timeline import LONGEST_LEG_S, Timeline
from wakecast.core.arrays import Bools, batches
from wakecast.core.clock import say_duration
from wakecast.core.errors import spell_counts
from wakecast.io.selection import Ships
from wakecast.io.ship_filter import ShipFilter, ShipTypes
from wakecast.parallel.workers import parallel_map
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks

log = logging.getLogger(__name__)

_PAIRS_PER_BATCH = 20_000
MOST_TRACK_ERROR_M = 60.0
# Two ships that come close again within this time are still in the same pass.
_SAME_PASS_S = 300.0
_NOTABLE_SHARE_IN_GAPS = 0.05


def passes(
    reports: Reports,
    *,
    ordinary: bool = False,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
) -> pl.DataFrame:
    """List the near misses that really happened, hull to hull, the most serious first.

    A pass is ranked against the other passes at that place, so it needs no model. Ships that are close on
    purpose are left out: tows, tugs and pilots at work, and ships that berth.

    Args:
        reports: Files, a data frame, or `Tracks`.
        ordinary: Also list the close passes that are normal at their place. Their `score` is 0.
        mmsi: Keep only the passes that involve these ships. The other ships still show what is usual.
        ship_type: Keep only those that involve these types, such as `"cargo,tanker"`, or AIS type codes.
        min_length: Keep only those that involve a ship of at least this many metres.

    Returns:
        One row per pass: `rank, mmsi_a, mmsi_b, closest_time, kind, gives_way, clearance_m, uncertainty_m,
        usual_m, closest_m, closing_kn, sog_a, sog_b, size_assumed, possible_collision, score, lat, lon,
        reason`, then each ship's `name_a`, `vessel_type_a` and `length_a`, or `_b`, if the reports give them.
        `clearance_m` is between the hulls, and `closest_m` between the antennas.

    Raises:
        InputError: The reports cannot be read.
        SettingError: A filter is not valid.
        TooLittleDataError: There is no usable report, or no ship passes the filters.

    Example:
        >>> near_misses = wakecast.passes(wakecast.sample_reports())
        >>> near_misses.select("closest_time", "kind", "clearance_m", "usual_m").head()
    """
    ship_filter = ShipFilter.parse(ship_type, min_length)
    tracks = load_tracks(reports, Cleaning())
    is_asked = tracks.of_ships(mmsi) & ship_filter.passes(tracks.reports)
    if tracks.dropped:
        log.info("Reports dropped: %s", spell_counts(tracks.dropped))
    timeline = Timeline(tracks)
    _log_gaps(timeline)

    routine = Routine(timeline)
    found = _measure_all(timeline, routine)
    signs = find_signs(tracks, routine, found)
    is_known = found.track_error_m <= MOST_TRACK_ERROR_M
    is_close = (found.clearance_m < found.close_m) | signs.of_collision
    is_close &= is_asked[found.row].any(axis=1)
    is_intended = np.concatenate(
        [are_intended(timeline, found[part]) for part in batches(len(found), _PAIRS_PER_BATCH)]
    )
    is_intended &= ~signs.of_collision
    is_pass = is_known & ~is_intended
    ranking = rank(tracks, routine, found[is_pass], signs[is_pass], is_close[is_pass])
    is_listed = (ranking.score > 0) | ordinary

    left_out = {
        "normal at their place": np.count_nonzero(~is_listed),
        "in company or berthing": np.count_nonzero(is_close & is_intended),
        "positions too uncertain": np.count_nonzero(is_close & ~is_intended & ~is_known),
    }
    summary = f"Close passes listed: {np.count_nonzero(is_listed):,}"
    counts = {why: int(count) for why, count in left_out.items() if count}
    if counts:
        summary += f". Left out: {spell_counts(counts)}"
    log.info(summary)
    return pass_table(tracks, found[is_pass & is_close][is_listed], ranking[is_listed])


def _measure_all(timeline: Timeline, routine: Routine) -> Passes:
    row, time_s = find_candidates(timeline)
    parts = ((row[part], time_s[part]) for part in batches(len(row), _PAIRS_PER_BATCH))
    found = Passes.joined(list(parallel_map(lambda part: measure(timeline, routine, *part), parts)))
    return found[_is_closest_of_its_pass(timeline, found)]


def _is_closest_of_its_pass(timeline: Timeline, found: Passes) -> Bools:
    one, other = timeline.tracks.mmsi[found.row].T
    widest_m = found.clearance_m + found.uncertainty_m
    table = pl.DataFrame({"one": one, "other": other, "time_s": found.time_s, "widest_m": widest_m})
    is_new_pair = pl.struct("one", "other").is_first_distinct()
    kept = (
        table.with_row_index()
        .sort("one", "other", "time_s")
        .group_by((is_new_pair | (pl.col("time_s").diff() > _SAME_PASS_S)).cum_sum().alias("pass"))
        .agg(pl.col("index").get(pl.col("widest_m").arg_min()))
    )
    return np.isin(np.arange(len(found)), kept["index"].to_numpy())


def _log_gaps(timeline: Timeline) -> None:
    """An empty list must not be taken for safe traffic if the reports are too rare to tell."""
    moving_s = timeline.leg_s * timeline.tracks.moving
    share = moving_s[timeline.is_gap].sum() / max(float(moving_s.sum()), 1)
    if share >= _NOTABLE_SHARE_IN_GAPS:
        log.warning(
            "Not searched: %s of the time under way, where a ship's reports are more than %s apart",
            f"{share:.0%}",
            say_duration(LONGEST_LEG_S),
        )
