"""Runs every check."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from wakecast.alerts.alerts import DEPARTURE
from wakecast.alerts.anomalies.departures import departures
from wakecast.alerts.anomalies.jumps import jumps
from wakecast.alerts.anomalies.silences import silences
from wakecast.alerts.anomalies.stops import drifts, stops
from wakecast.alerts.anomalies.wording import LEAST_SCORE
from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S, Scene
from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.history import STOPPED
from wakecast.core.schema import ship_numbers
from wakecast.tracks.windows import cases_at

LOOKS_BACK_S = 1800.0  # the furthest that any check does, and so the longest silence that is followed

_LATELY_S = 180.0


def find_anomalies(
    scene: Scene,
    cutoffs_s: Floats,
    levels: Mapping[str, float] | None = None,
    is_due: Callable[[Ints, Floats], Bools] | None = None,
) -> pl.DataFrame:
    """The findings at sorted multiples of `CHECK_EVERY_S`: the worst of each kind for each ship.

    With the `levels` that open alerts, some findings below them are skipped. `is_due` picks which
    ships to check at which cut-offs; the others still count as their neighbours.
    """
    present = cases_at(scene.tracks, cutoffs_s, LOOKS_BACK_S)
    age_s = present.cutoff_s - scene.tracks.time_s[present.row]
    checked = np.ones(len(present), bool)
    jumped = jumps(scene, cutoffs_s)
    if is_due:
        checked = is_due(scene.tracks.mmsi[present.row], present.cutoff_s)
        jumped = jumped.filter(is_due(ship_numbers(jumped["mmsi"]), jumped["cutoff_s"].to_numpy()))
    fresh = present[checked & (age_s < CHECK_EVERY_S)]
    at_rest = present[(scene.tracks.state[present.row] == STOPPED) & (age_s < MAX_AGE_S)]
    found = [
        *departures(scene, fresh, levels[DEPARTURE] if levels else LEAST_SCORE),
        stops(scene, fresh, at_rest),
        drifts(scene, fresh, at_rest),
        jumped,
        silences(scene, present[checked & (age_s > _LATELY_S)], present[age_s <= _LATELY_S]),
    ]
    return (
        pl.concat(found)
        .sort("score", maintain_order=True)
        .unique(["kind", "mmsi", "cutoff_s"], keep="last", maintain_order=True)
    )
