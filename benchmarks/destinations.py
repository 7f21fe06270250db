"""What a known destination is worth: `python benchmarks/destinations.py WATER.parquet ...`.

The cases are from the end of the first 80% of each file by time. A ship's destination is the point where it
first stopped, or else where it was, 30 to 90 minutes later.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
import shapely

import wakecast
from wakecast.core.arrays import length
from wakecast.core.timing import Timing
from wakecast.pipeline.bound.destination import Destination, read_destination
from wakecast.pipeline.bound.predictor import BoundPredictor
from wakecast.pipeline.fitting import untrained
from wakecast.pipeline.predictor import Predictor
from wakecast.pipeline.regions.tables import region_table
from wakecast.places.place import Place
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import load_tracks
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_truth, cases_at

CUTOFFS = 16
SHIPS_PER_CUTOFF = 14
SOONEST_S = 1800.0
LATEST_S = 5400.0
LEAST_RUN_M = 1000.0


def known_tracks(path: str) -> Tracks:
    tracks = load_tracks(wakecast.read(path), Cleaning())
    start_s, end_s = tracks.time_s.min(), tracks.time_s.max()
    return tracks.select(tracks.time_s <= start_s + 0.8 * (end_s - start_s))


def bound_cases(tracks: Tracks) -> Iterator[tuple[Cases, Place]]:
    random = np.random.default_rng(0)
    start_s, end_s = tracks.time_s.min(), tracks.time_s.max() - LATEST_S
    for cutoff_s in np.linspace((start_s + end_s) / 2, end_s, CUTOFFS):
        cases = cases_at(tracks, np.array([cutoff_s]), 600)
        found = 0
        for case in random.permutation(len(cases)):
            row = cases.row[case]
            later = np.arange(row, tracks.last_row(np.array([row]))[0] + 1)
            lead_s = tracks.time_s[later] - tracks.time_s[row]
            later = later[(lead_s >= SOONEST_S) & (lead_s <= random.uniform(SOONEST_S, LATEST_S))]
            if not len(later):
                continue
            end = next(iter(later[~tracks.moving[later]]), later[-1])
            if length(tracks.xyz[end] - tracks.xyz[row]) < LEAST_RUN_M:
                continue
            yield (
                cases[case : case + 1],
                read_destination(tracks.reports[int(end)].select("lat", "lon").row(0)),
            )
            found += 1
            if found == SHIPS_PER_CUTOFF:
                break


def score(predictor: Predictor, case: Cases) -> dict[str, float]:
    history, forecast = predictor.forecast(case)
    leads_s = history.timing.leads_s
    truth_m = build_truth(predictor.builder.tracks, case.row, history.frames, leads_s)
    [region] = region_table(predictor, case, history, forecast, np.array([len(leads_s) - 1]), None).to_dicts()
    lat, lon = history.frames.locate(truth_m[:, -1:])
    error_m = length(forecast.path_m - truth_m)[0]
    return {
        "moving": history.moving[0],
        "error_m": error_m.mean(),
        "error_at_30m": error_m[-1],
        "in_ellipse": (forecast.reach(truth_m) <= 1).mean(),
        "in_region": shapely.intersects_xy(shapely.from_wkb(region["geometry"]), lon, lat).item(),
        "region_km2": region["area_km2"],
    }


def measure(path: str) -> pl.DataFrame:
    tracks = known_tracks(path)
    cases = list(bound_cases(tracks))
    plain = Predictor.of(untrained("wake", Timing(), Cleaning()), tracks)
    plain = plain.checked(np.unique([case.cutoff_s for case, _ in cases]))
    bound = BoundPredictor.to(cases[0][1], plain, tracks.time_s.max())
    rows = []
    for case, place in cases:
        to_place = replace(bound, planner=replace(bound.planner, destination=Destination.at(place)))
        rows.append({"forecast": "plain", **score(plain, case)})
        rows.append({"forecast": "to", **score(to_place, case)})
    groups = pl.DataFrame(rows).group_by("moving", "forecast")
    return groups.agg(pl.len(), pl.exclude("region_km2").mean(), pl.median("region_km2")).sort(
        "moving", "forecast"
    )


if __name__ == "__main__":
    for water in sys.argv[1:]:
        print(water, measure(water))
