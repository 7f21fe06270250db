"""Tracks with their gaps filled, as a table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, Points, expand_ranges
from wakecast.core.clock import Duration, duration_s, say_duration
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import KNOT_M_S, angle_deg, compass_axes
from wakecast.core.schema import FILLED, time_column
from wakecast.filling.candidates import Chart, find_candidates
from wakecast.filling.ellipses import Ellipses, scatter_of, sized, still_radius_m
from wakecast.filling.gaps import END, START, Gaps, as_pairs, find_gaps, in_batches
from wakecast.filling.network import base_weights, probabilities
from wakecast.filling.paths import choose_paths, legs_aground
from wakecast.filling.voyages import Voyages, find_voyages
from wakecast.tracks.motion import STOPPED_KN
from wakecast.tracks.tracks import Tracks

LONGEST_S = 12 * 3600.0
MOST_ROWS_AT_ONCE = 50_000_000

# The counts of gaps.
UNDER_WAY = "under way"
STILL = "lying still"
OVER_LAND = "over land"
TOO_LONG = "too long"
OTHER_SHIP = "may be another ship"

# A report said these, and a filled row cannot.
_UNKNOWN_IN_GAP = ("heading", "status")
_ELLIPSE = ("major_m", "minor_m", "bearing_deg")
# A path that only brushes the shore is within the error of the coastline.
_OVER_LAND_M = 1000.0
_LEAST_STEP_S = 1.0


@dataclass(frozen=True)
class Limits:
    step_s: float
    shortest_s: float
    longest_s: float

    @classmethod
    def parse(cls, step: Duration, shortest: Duration, longest: Duration) -> Limits:
        limits = cls(
            duration_s(step, "step"), duration_s(shortest, "shortest"), duration_s(longest, "longest")
        )
        if limits.step_s < _LEAST_STEP_S:
            raise SettingError(f"step must be at least 1s, not {step!r}")
        if limits.longest_s > LONGEST_S:
            raise SettingError(f"gaps of up to {say_duration(LONGEST_S)} can be filled, not {longest!r}")
        if limits.shortest_s >= limits.longest_s:
            raise SettingError(f"shortest ({shortest}) must be less than longest ({longest})")
        return limits


class Filled(NamedTuple):
    table: pl.DataFrame
    gaps: Counter[str]


def fill_tracks(chart: Chart, tracks: Tracks, limits: Limits) -> Filled:
    """The rows of `Tracks.table` and the filled ones. A `track` now runs on through its filled gaps."""
    voyages = find_voyages(tracks, limits.shortest_s, limits.longest_s)
    gaps = find_gaps(tracks, voyages, limits.shortest_s)
    if gaps.duration_s.sum() / limits.step_s > MOST_ROWS_AT_ONCE:
        raise SettingError(f"that step makes more than {MOST_ROWS_AT_ONCE:,} rows at once: use a longer one")
    heard = tracks.reports[voyages.row].with_columns(
        pl.lit(False).alias(FILLED),
        *(pl.lit(0, pl.Float32).alias(name) for name in _ELLIPSE),
        track=voyages.voyage,
    )
    counts = _unfilled(tracks, voyages, limits)
    counts[STILL] = int(gaps.is_still.sum())
    counts[UNDER_WAY] = len(gaps) - counts[STILL]

    tables = [heard]
    for some, paths_m, ellipses, over_land in _paths(chart, gaps):
        tables.append(_rows(heard, some, paths_m, ellipses, limits.step_s))
        counts[OVER_LAND] += over_land
    return Filled(pl.concat(tables).sort("track", "time"), counts)


def _paths(chart: Chart, gaps: Gaps) -> Iterator[tuple[Gaps, Points, Ellipses, int]]:
    """Some gaps, their paths and ellipses at nodes, and how many of the paths cross land."""
    still = gaps[gaps.is_still]
    if len(still):
        radius_m = still_radius_m(still)[:, None].repeat(2, axis=1)
        yield still, still.end_m, Ellipses(radius_m, radius_m, np.ones_like(still.end_m)), 0
    for some, nodes in in_batches(gaps[~gaps.is_still]):
        candidates = find_candidates(chart, some, nodes)
        apart = candidates.apart_m / some.reach_m[:, None, None].astype(np.float32)
        probability = probabilities(base_weights(), candidates.features, candidates.exists, apart)
        paths_m = choose_paths(chart.water, some, candidates, probability)
        ellipses = sized(base_weights(), scatter_of(some, paths_m, candidates, probability))
        aground_share = legs_aground(chart.water, some, paths_m).mean(axis=-1)
        aground_m = (aground_share * abs(np.diff(paths_m))).sum(axis=1)
        yield some, paths_m, ellipses, int((aground_m > _OVER_LAND_M).sum())


def _rows(
    heard: pl.DataFrame, gaps: Gaps, paths_m: Points, ellipses: Ellipses, step_s: float
) -> pl.DataFrame:
    """A row at each whole multiple of the step inside a gap."""
    first = np.floor(gaps.time_s[:, START] / step_s).astype(np.int64) + 1
    gap, tick = expand_ranges(first, np.ceil(gaps.time_s[:, END] / step_s).astype(np.int64) - first)
    legs = paths_m.shape[1] - 1
    leg_s = gaps.duration_s[gap] / legs
    node = (tick * step_s - gaps.time_s[gap, START]) / leg_s
    left: Ints = np.minimum(node.astype(np.int64), legs - 1)

    def between[Values: (Floats, Points)](values: Values) -> Values:
        return values[gap, left] + (node - left) * (values[gap, left + 1] - values[gap, left])

    frames = gaps.frames[gap]
    lat, lon = (degrees[:, 0] for degrees in frames.locate(as_pairs(between(paths_m))[:, None]))
    # North at a row is not north at the start of its gap, least of all near a pole.
    to_compass = frames.axes @ compass_axes(lat, lon).transpose(0, 2, 1)

    def bearing_deg(vectors: Points) -> Floats:
        return angle_deg((as_pairs(vectors)[:, None] @ to_compass)[:, 0])

    velocity_m_s = (paths_m[gap, left + 1] - paths_m[gap, left]) / leg_s
    sog = abs(velocity_m_s) / KNOT_M_S
    is_stopped = (sog < STOPPED_KN) | gaps.is_still[gap]
    cog = np.where(is_stopped, np.nan, bearing_deg(velocity_m_s).round(1) % 360)
    along = ellipses.along[gap, node.round().astype(np.int64)]
    rows = heard[gaps.place[gap]].with_columns(
        time_column(tick * step_s),
        pl.lit(True).alias(FILLED),
        *(pl.lit(None).alias(name) for name in _UNKNOWN_IN_GAP if name in heard.columns),
        lat=lat,
        lon=lon,
        sog=sog.round(1),
        cog=pl.Series(cog, nan_to_null=True),
        stopped=is_stopped,
        major_m=between(ellipses.major_m),
        minor_m=between(ellipses.minor_m),
        bearing_deg=bearing_deg(along).round(1) % 180,
    )
    return rows.cast(heard.schema)


def _unfilled(tracks: Tracks, voyages: Voyages, limits: Limits) -> Counter[str]:
    """The silences of an MMSI that no voyage spans, by reason."""
    rows = voyages.row
    spans = pl.DataFrame({"voyage": voyages.voyage, "mmsi": tracks.mmsi[rows], "time_s": tracks.time_s[rows]})
    spans = spans.group_by("mmsi", "voyage").agg(start_s=pl.min("time_s"), end_s=pl.max("time_s"))
    silence = pl.col("start_s") - pl.col("end_s").cum_max().shift().over("mmsi")
    silence_s = spans.sort("mmsi", "start_s").select(silence).to_series()
    too_long = int((silence_s > limits.longest_s).sum())
    return Counter({TOO_LONG: too_long, OTHER_SHIP: int((silence_s > limits.shortest_s).sum()) - too_long})
