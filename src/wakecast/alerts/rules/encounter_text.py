"""What a collision warning says. It gives no more digits than a forecast knows."""

import datetime as dt
import re
from typing import Any

import polars as pl

from wakecast.core.zones import spell_offset

_OPENING = {
    "overtaking": "Overtaking",
    "crossing": "Crossing",
    "head-on": "Head-on",
    "stopped": "Towards a stopped ship",
}
_STEP_M = 10
_STEP_PERCENT = 5
# A ship that must give way should have done so by this long before the closest approach.
_OVERDUE_S = 180
# The second form is in the alerts that earlier releases stored.
_TIMES = re.compile(r", TCPA [^,]+, at [\d:]+ UTC[-+\d:]*|(?<= apart) (now|in [^,]+)(?=,)")


def with_reasons(meetings: pl.DataFrame, time_zone: dt.tzinfo) -> pl.DataFrame:
    """Round the figures of a table of meetings, and add the column `reason`."""
    rounded = meetings.with_columns(
        (pl.col("clearance_m", "closest_m") / _STEP_M).round() * _STEP_M,
        pl.col("close_m").round(),
        pl.col("probability").round(2),
    )
    reasons = [_reason(meeting, time_zone) for meeting in rounded.iter_rows(named=True)]
    return rounded.with_columns(reason=pl.Series(reasons, dtype=pl.String))


def without_times(reason: str) -> str:
    """Without the TCPA and the time of the closest approach, for a reader who may see it much later."""
    return _TIMES.sub("", reason, count=1)


def _reason(meeting: dict[str, Any], time_zone: dt.tzinfo) -> str:
    tcpa_s = (meeting["closest_time"] - meeting["cutoff"]).total_seconds()
    tcpa = f"{tcpa_s / 60:.0f} min" if tcpa_s >= 60 else "under 1 min"
    cpa = f"{meeting['clearance_m']:.0f} m between the hulls" if meeting["clearance_m"] else "0 m (contact)"
    clock = (meeting["closest_time"] + dt.timedelta(seconds=30)).astimezone(time_zone)
    sentences = [
        f"{_OPENING[meeting['kind']]}.",
        f"If nobody acts: CPA {cpa}, TCPA {tcpa}, at {clock:%H:%M} {spell_offset(clock.utcoffset())}.",
        _duty(meeting, is_overdue=tcpa_s <= _OVERDUE_S and not meeting["by_limit"]),
        _odds(meeting),
        _sizes(meeting),
    ]
    return " ".join(filter(None, sentences))


def _duty(meeting: dict[str, Any], is_overdue: bool) -> str:
    if meeting["gives_way"] == "neither":
        return ""
    ships = "Both" if meeting["gives_way"] == "both" else _ship(meeting, meeting["gives_way"])
    return f"{ships} should have given way by now." if is_overdue else f"{ships} must give way."


def _odds(meeting: dict[str, Any]) -> str:
    percent = _STEP_PERCENT * round(100 * meeting["probability"] / _STEP_PERCENT)
    percent = min(max(percent, _STEP_PERCENT), 100 - _STEP_PERCENT)
    what = "Their positions are" if meeting["by_limit"] else "The hulls are"
    return f"{what} {percent}% likely to come within {meeting['close_m']:.0f} m."


def _sizes(meeting: dict[str, Any]) -> str:
    if meeting["size_assumed"] == "neither":
        return ""
    if meeting["size_assumed"] == "both":
        return "Both sizes are assumed."
    return f"The size of {_ship(meeting, meeting['size_assumed'])} is assumed."


def _ship(meeting: dict[str, Any], side: str) -> str:
    return str(meeting[f"name_{side}"] or meeting[f"mmsi_{side}"])
