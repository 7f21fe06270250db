"""Durations such as `30m` and moments such as `2024-01-01T12:00`, as seconds."""

import datetime as dt
import re
from typing import TypeAlias

from wakecast.core.errors import SettingError

Duration: TypeAlias = str | dt.timedelta
Moment: TypeAlias = str | dt.datetime

_UNIT_S = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,9}(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)\s*"


def duration_s(duration: Duration, name: str, zero_ok: bool = False) -> float:
    """A positive duration in seconds. A bare number is refused: it could be minutes or seconds."""
    seconds = -1.0
    if isinstance(duration, dt.timedelta):
        seconds = duration.total_seconds()
    elif re.fullmatch(f"(?:{_PART})+", text := str(duration).strip().lower()):
        seconds = sum(float(number) * _UNIT_S[unit[0]] for number, unit in re.findall(_PART, text))
    if seconds < 0 or not (seconds or zero_ok):
        raise SettingError(f"{name} must be a duration such as 90s, 30m or 1h30m, not {duration!r}")
    return seconds


def spell_duration(seconds: float) -> str:
    """The inverse of `duration_s`, in the largest unit that divides it."""
    unit = next((unit for unit, size in _UNIT_S.items() if seconds % size == 0), "s")
    return f"{seconds / _UNIT_S[unit]:g}{unit}"


def say_duration(seconds: float) -> str:
    """For sentences and maps, where `30m` could be taken for metres."""
    spelled = spell_duration(seconds)
    return f"{spelled[:-1]} {'min' if spelled[-1] == 'm' else spelled[-1]}"


def moment_s(moment: Moment, name: str) -> float:
    """Unix seconds. A time with no zone is UTC."""
    try:
        parsed = moment if isinstance(moment, dt.datetime) else dt.datetime.fromisoformat(str(moment).strip())
    except ValueError:
        raise SettingError(f"{name} must be a time such as 2024-01-31T12:00, not {moment!r}") from None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=dt.UTC)).timestamp()


def to_datetime(unix_s: float) -> dt.datetime:
    return dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + dt.timedelta(seconds=unix_s)


def spell_moment(unix_s: float) -> str:
    return f"{to_datetime(unix_s):%Y-%m-%d %H:%M:%S} UTC"
