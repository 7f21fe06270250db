"""What came of collision warnings."""

import numpy as np
import polars as pl

from wakecast.collision.meetings import Meetings
from wakecast.collision.sailed import are_heard_until, sailed_approaches
from wakecast.core.arrays import length
from wakecast.core.geodesy import to_xyz
from wakecast.core.schema import numbers, ship_numbers, time_column, unix_seconds
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import cases_at

_TICK_S = 5.0
_STEP_M = 10
# An alert may open before its closest approach is within the time that is looked ahead.
_LATER_S = 300.0
# A ship that was hit may fall silent, so its track is carried on for this long.
_RECKONED_S = 60.0


def with_outcomes(alerts: pl.DataFrame, tracks: Tracks, ahead_s: float, max_age_s: float) -> pl.DataFrame:
    """Add `passed_m`, `passed_time` and `outcome`. They are null if a track ends before the pass."""
    opened_s = unix_seconds(alerts["opened"])
    cases = cases_at(tracks, np.unique(opened_s), max_age_s)
    heard = pl.DataFrame({"mmsi": tracks.mmsi[cases.row], "opened_s": cases.cutoff_s, "row": cases.row})
    place_xyz = to_xyz(numbers(alerts, "lat"), numbers(alerts, "lon"))

    def rows_of(ships: pl.Series) -> pl.Series:
        asked = pl.DataFrame({"mmsi": ship_numbers(ships), "opened_s": opened_s}).with_row_index("alert")
        found = asked.join(heard, on=["mmsi", "opened_s"])
        # Of two ships with one MMSI, the one that was there.
        away_m = length(tracks.xyz[found["row"].to_numpy()] - place_xyz[found["alert"].to_numpy()])
        return (
            found.with_columns(away_m=away_m)
            .sort("alert", "away_m")
            .unique("alert", keep="first", maintain_order=True)["row"]
        )

    rows = np.column_stack([rows_of(alerts["mmsi_a"]), rows_of(alerts["mmsi_b"])]).astype(np.int64)
    meetings = Meetings.of(tracks, rows, opened_s)
    passed = sailed_approaches(tracks, meetings, np.arange(0, ahead_s + _LATER_S + 1, _TICK_S))
    is_known = pl.Series(are_heard_until(tracks, meetings, passed.time_s - _RECKONED_S))
    passed_m = pl.Series(passed.clearance_m.clip(min=0))
    outcome = pl.when(passed_m < pl.col("close_m")).then(pl.lit("close")).otherwise(pl.lit("clear"))
    return alerts.with_columns(
        outcome=pl.when(is_known).then(outcome),
        passed_m=pl.when(is_known).then((passed_m / _STEP_M).round() * _STEP_M),
        passed_time=pl.when(is_known).then(time_column((opened_s + passed.time_s).round())),
    )
