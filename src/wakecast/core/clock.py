"""Durations such as `30m` and moments such as `2024-01-01T12:00`, as seconds."""

import datetime as dt
import re

from wakecast.core.errors import SettingError
from wakecast.core.zones import spell_offset

type Duration = str | dt.timedelta
type Moment = str | dt.datetime

_UNIT_S = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,9}(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)\s*"
_SPELLED_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC(?![+-]\d)")


def duration_s(duration: Duration, name: str, zero_ok: bool = False) -> float:
    """A positive duration in seconds. A bare number is refused: it could be minutes or seconds."""
    seconds = _parse_duration_s(duration)
    if seconds is None or seconds < 0 or (seconds == 0 and not zero_ok):
        raise SettingError(f"{name} must be a duration such as 90s, 30m or 1h30m, not {duration!r}")
    return seconds


def _parse_duration_s(duration: Duration) -> float | None:
    if isinstance(duration, dt.timedelta):
        return duration.total_seconds()
    text = str(duration).strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(number) * _UNIT_S[unit[0]] for number, unit in re.findall(_PART, text))


def spell_duration(seconds: float) -> str:
    """The inverse of `duration_s`, in the largest unit that divides it."""
    unit = next((unit for unit, size in _UNIT_S.items() if seconds % size == 0), "s")
    return f"{seconds / _UNIT_S[unit]:g}{unit}"


def say_duration(seconds: float) -> str:
    """For sentences and maps, where `30m` could be taken for metres."""
    spelled = spell_duration(seconds)
    number = spelled[:-1]
    unit = spelled[-1].replace("m", "min")
    return f"{number} {unit}"


def moment_s(moment: Moment, name: str) -> float:
    """Unix seconds. A time with no zone is UTC."""
    try:
        parsed = moment if isinstance(moment, dt.datetime) else dt.datetime.fromisoformat(str(moment).strip())
    except ValueError:
        raise SettingError(f"{name} must be a time such as 2024-01-31T12:00, not {moment!r}") from None
    if parsed.tzinfo is None:
        parsed = parsed.replace(tzinfo=dt.UTC)
    return parsed.timestamp()


def to_datetime(unix_s: float) -> dt.datetime:
    return dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + dt.timedelta(seconds=unix_s)


def spell_moment(unix_s: float, zone: dt.tzinfo = dt.UTC) -> str:
    moment = to_datetime(unix_s).astimezone(zone)
    return f"{moment:%Y-%m-%d %H:%M:%S} {spell_offset(moment.utcoffset())}"


def moments_in_zone(text: str, zone: dt.tzinfo) -> str:
    """A sentence, with the UTC moments that `spell_moment` wrote in it moved to another zone."""
    return _SPELLED_MOMENT.sub(lambda found: spell_moment(moment_s(found[1], "a time"), zone), text)
