"""Cuts gaps out of real tracks, and scores fills against the reports that were cut out."""

import itertools
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, expand_ranges, length, run_bounds
from wakecast.core.geodesy import Frames, to_xyz
from wakecast.core.schema import numbers, time_column
from wakecast.tracks.tracks import Tracks

# Between reports that are further apart, the truth is not known.
_LONGEST_SILENCE_S = 400.0
_SCORED_TIMES = 10


class Cut(NamedTuple):
    shown: pl.DataFrame  # the reports that are left, as they were heard
    first: Ints  # for each gap, the rows of the tracks before and after it
    last: Ints


def cut_gaps(
    tracks: Tracks, shortest_s: float, longest_s: float, kept_s: float, random: np.random.Generator
) -> Cut:
    """One gap after another, of any length evenly by its logarithm, with `kept_s` left between them."""
    time_s = tracks.time_s
    silences = np.cumsum(np.diff(time_s, prepend=0) > _LONGEST_SILENCE_S)
    bounds = run_bounds(tracks.track, silences)
    ends = []
    for start, stop in itertools.pairwise(bounds):
        run_s = time_s[start:stop]
        first = np.searchsorted(run_s, run_s[0] + kept_s * random.random())
        while first < len(run_s) and run_s[-1] - run_s[first] > shortest_s:
            most_s = min(longest_s, run_s[-1] - run_s[first])
            last = np.searchsorted(
                run_s, run_s[first] + shortest_s * (most_s / shortest_s) ** random.random()
            )
            last = min(last, len(run_s) - 1)
            ends.append((start + first, start + last))
            first = np.searchsorted(run_s, run_s[last] + kept_s)
    first_rows, last_rows = np.array(ends, np.int64).reshape(-1, 2).T
    is_shown = np.ones(len(tracks), bool)
    is_shown[expand_ranges(first_rows + 1, last_rows - first_rows - 1)[1]] = False
    as_heard = {
        "sog": pl.when(pl.Series(~tracks.derived_sog)).then("sog"),
        "cog": pl.when(pl.Series(~tracks.derived_cog)).then("cog"),
    }
    shown = tracks.reports.with_columns(**as_heard).drop("track", "stopped").filter(is_shown)
    return Cut(shown, first_rows, last_rows)


def true_xyz(tracks: Tracks, first: Ints, last: Ints, share: Floats) -> Floats:
    """[gap, share, 3]: where each ship was at these shares of its gap's time."""
    xyz = np.empty((len(first), len(share), 3))
    for gap, (start, stop) in enumerate(zip(first, last + 1, strict=True)):
        time_s = tracks.time_s[start:stop]
        at_s = time_s[0] + share * (time_s[-1] - time_s[0])
        xyz[gap] = np.column_stack([np.interp(at_s, time_s, part) for part in tracks.xyz[start:stop].T])
    return xyz


def scored_times(tracks: Tracks, cut: Cut) -> pl.DataFrame:
    """Ten whole minutes in each gap, with the `true_xyz`. `left` is the report before the gap."""
    start_s = tracks.time_s[cut.first]
    duration_s = tracks.time_s[cut.last] - start_s
    share = (np.arange(_SCORED_TIMES) + 1) / (_SCORED_TIMES + 1)
    first_s = np.floor(start_s / 60) * 60 + 60
    last_s = np.ceil((start_s + duration_s) / 60) * 60 - 60
    at_s = np.round((start_s[:, None] + duration_s[:, None] * share) / 60) * 60
    at_s = at_s.clip(first_s[:, None], last_s[:, None])
    own_share = (at_s - start_s[:, None]) / duration_s[:, None]
    xyz = [true_xyz(tracks, cut.first[[gap]], cut.last[[gap]], own)[0] for gap, own in enumerate(own_share)]
    left = cut.first.repeat(_SCORED_TIMES)
    return pl.DataFrame(
        {
            "left": left,
            "mmsi": tracks.reports["mmsi"][left],
            "time": time_column(at_s.ravel()),
            "duration_s": duration_s.repeat(_SCORED_TIMES),
            "true_xyz": np.concatenate(xyz),
        }
    )


def scored(times: pl.DataFrame, filled: pl.DataFrame) -> pl.DataFrame:
    """The times that were filled, with the `error_m`, and whether the ship was `inside` the ellipse."""
    rows = filled.filter("filled").unique(["mmsi", "time"], keep="first")
    rows = times.join(rows, on=["mmsi", "time"], maintain_order="left")
    lat = numbers(rows, "lat")
    lon = numbers(rows, "lon")
    truth = rows["true_xyz"].to_numpy()
    miss_m = Frames.at(lat, lon, numbers(rows, "bearing_deg")).project(truth[:, None])[:, 0]
    radius = length(miss_m / rows.select("major_m", "minor_m").to_numpy())
    return rows.with_columns(error_m=length(truth - to_xyz(lat, lon)), inside=radius <= 1)
