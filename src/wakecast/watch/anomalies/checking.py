"""Runs every check."""

from collections.abc import Mapping

import polars as pl

from wakecast.core.arrays import Floats
from wakecast.core.history import STOPPED
from wakecast.tracks.windows import cases_at
from wakecast.watch.alerts import DEPARTURE
from wakecast.watch.anomalies.departures import departures
from wakecast.watch.anomalies.jumps import jumps
from wakecast.watch.anomalies.silences import silences
from wakecast.watch.anomalies.stops import drifts, stops
from wakecast.watch.anomalies.wording import LEAST_SCORE
from wakecast.watch.scene import CHECK_EVERY_S, MAX_AGE_S, Scene

LOOKS_BACK_S = 1800.0  # the furthest that any check does, and so the longest silence that is followed

_LATELY_S = 180.0


def find_anomalies(
    scene: Scene, cutoffs_s: Floats, levels: Mapping[str, float] | None = None
) -> pl.DataFrame:
    """The findings at cut-offs that are `CHECK_EVERY_S` apart: the worst of each kind for each ship.

    With the `levels` that open alerts, some findings below them are skipped.
    """
    present = cases_at(scene.tracks, cutoffs_s, LOOKS_BACK_S)
    age_s = present.cutoff_s - scene.tracks.time_s[present.row]
    fresh = present[age_s < CHECK_EVERY_S]
    at_rest = present[(scene.tracks.state[present.row] == STOPPED) & (age_s < MAX_AGE_S)]
    found = [
        *departures(scene, fresh, levels[DEPARTURE] if levels else LEAST_SCORE),
        stops(scene, fresh, at_rest),
        drifts(scene, fresh, at_rest),
        jumps(scene, cutoffs_s),
        silences(scene, present[age_s > _LATELY_S], present[age_s <= _LATELY_S]),
    ]
    return (
        pl.concat(found)
        .sort("score", maintain_order=True)
        .unique(["kind", "mmsi", "cutoff_s"], keep="last", maintain_order=True)
    )
