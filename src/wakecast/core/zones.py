"""Time zones, for showing times to people. Every computation and every table stays in UTC."""

import datetime as dt
import re
import zoneinfo

from wakecast.core.errors import SettingError

type Zone = str | dt.tzinfo

_OFFSET = re.compile(r"(?i)(?:utc|gmt)?([+-])(\d\d?)(?::?(\d\d))?")
_MAX_OFFSET = dt.timedelta(hours=14)


def parse_zone(zone: Zone | None) -> dt.tzinfo:
    """From a name such as `Asia/Shanghai` in any case, or an offset such as `+08:00`. None is UTC."""
    text = "UTC" if zone is None else str(zone).strip()
    if text.upper() == "UTC":
        return dt.UTC
    offset = fixed_offset(text)
    if offset is not None and abs(offset) <= _MAX_OFFSET:
        return dt.timezone(offset, spell_offset(offset))
    names = {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime", "Factory"}}
    wanted = text.lower().replace(" ", "_")
    if wanted in names:
        return zoneinfo.ZoneInfo(names[wanted])
    of_city = sorted(name for lower, name in names.items() if lower.endswith(f"/{wanted}"))
    example = of_city[0] if of_city else "Asia/Shanghai"
    raise SettingError(f"local_time must be a zone such as {example} or +08:00, not {text!r}")


def fixed_offset(zone: str) -> dt.timedelta | None:
    """For a zone such as +08:00 or UTC-3."""
    found = _OFFSET.fullmatch(zone)
    if found is None:
        return None
    sign, hours, minutes = found.groups()
    offset = dt.timedelta(hours=int(hours), minutes=int(minutes or 0))
    return -offset if sign == "-" else offset


def utc_offset(zone: dt.tzinfo, moment: dt.datetime) -> dt.timedelta:
    return moment.astimezone(zone).utcoffset() or dt.timedelta(0)


def spell_offset(offset: dt.timedelta | None) -> str:
    """Such as UTC+8. An abbreviation would be ambiguous: CST is used in both China and Texas."""
    if not offset:
        return "UTC"
    sign = "-" if offset < dt.timedelta(0) else "+"
    hours, minutes = divmod(abs(offset) // dt.timedelta(minutes=1), 60)
    return f"UTC{sign}{hours}:{minutes:02}" if minutes else f"UTC{sign}{hours}"
