"""The ways in which a log says when a sentence was heard, as Unix seconds or else NaN.

Each function reads only from `start` up to `stop`. Other spellings of a time are left to `logs.py`.
"""

import numpy as np

from wakecast.core.arrays import Ints
from wakecast.io.formats.nmea.scanning import (
    COLON,
    COMMA,
    MINUS,
    NO_CHECKSUM,
    PLUS,
    SPACE,
    checked,
    code_of,
    find,
    is_digit,
    is_letter,
    number,
    word_at,
)
from wakecast.parallel.compiled import compiled, inlined

UNKNOWN = 0  # a station or a group

_FIRST_YEAR = 1990
_LAST_YEAR = 2100
_FIRST_S = 631_152_000
_LAST_S = 4_102_444_800
_MINUTE_S = 60
_HOUR_S = 3600
_DAY_S = 86_400
_MILLISECONDS_PER_S = 1000
_MARCH = 3
_HASH_MULTIPLIER = 257
_LAST_BYTE = 0xFF
_DAYS_FROM_YEAR_0_TO_1970 = 719_469
# GPS began in 1980, which is the year that a receiver gives before it knows better.
_FIRST_GPS_YEAR = 1980
_LONGEST_OFFSET_H = 14

_TIME_TAG, _STATION_TAG, _GROUP_TAG = map(code_of, (b"c:", b"s:", b"g:"))
_UTC, _GMT = map(code_of, (b"UTC", b"GMT"))
_ZULU, _VALID_FIX, _OLD_GROUP_MARK, _LETTER_T = b"ZAGT"
_LETTER_M = tuple(b"Mm")
_FEWEST_DIGITS_OF_A_TIME = 10
_FIELDS_FROM_STATUS_TO_DATE = 7


@inlined
def _epoch_s(value: float) -> float:
    """From seconds or milliseconds."""
    if value > _LAST_S:
        value /= _MILLISECONDS_PER_S
    return value if _FIRST_S <= value <= _LAST_S else np.nan


@inlined
def _unix_s(year: float, month: float, day: float, of_day_s: float) -> float:
    is_date = _FIRST_YEAR <= year <= _LAST_YEAR and 1 <= month <= 12 and 1 <= day <= 31
    # A day may have a leap second.
    if not (is_date and of_day_s < _DAY_S + 1):
        return np.nan
    # Years that start in March put the leap day last.
    years = int(year) - 1 if month < _MARCH else int(year)
    months = (int(month) - _MARCH) % 12
    leap_days = years // 4 - years // 100 + years // 400
    # From March on, every five months have 153 days.
    days_before_month = (153 * months + 2) // 5
    days = 365 * years + leap_days + days_before_month + int(day)
    return _DAY_S * (days - _DAYS_FROM_YEAR_0_TO_1970) + of_day_s


@inlined
def _calendar_s(text: Ints, start: int, stop: int) -> tuple[float, int]:
    """Year, month, day, hour, minute and second with one character between them, and where they end."""
    year, end = number(text, start, stop)
    month, end = number(text, end + 1, stop)
    day, end = number(text, end + 1, stop)
    hour, hour_end = number(text, end + 1, stop)
    minute, minute_end = number(text, hour_end + 1, stop)
    second, end = number(text, minute_end + 1, stop)
    # Otherwise the last number is no second, but the next field.
    if np.isnan(second) or text[hour_end] != text[minute_end]:
        return np.nan, end
    return _unix_s(year, month, day, _HOUR_S * hour + _MINUTE_S * minute + second), end


@inlined
def _offset_s(text: Ints, start: int, stop: int) -> tuple[float, int]:
    """A zone such as `Z`, `UTC`, `+02:00` or `-0330`, and where it ends. NaN if there is none."""
    at = start + 1 if start < stop and text[start] == SPACE else start
    offset_s = np.nan
    end = start
    if at < stop and text[at] == _ZULU:
        return 0.0, at + 1
    name = word_at(text, at, stop, len("UTC"))
    if name in (_UTC, _GMT):
        offset_s = 0.0
        at += len("UTC")
        end = at
    if at + 1 >= stop or not ((text[at] == PLUS or text[at] == MINUS) and is_digit(text[at + 1])):
        return offset_s, end

    hours, end = number(text, at + 1, stop)
    minutes = 0.0
    if end - at == len("+hhmm"):
        minutes = hours % 100
        hours //= 100
    elif end + 1 < stop and text[end] == COLON and is_digit(text[end + 1]):
        minutes, end = number(text, end + 1, stop)
    if hours > _LONGEST_OFFSET_H:
        return np.nan, start
    offset_s = _HOUR_S * hours + _MINUTE_S * minutes
    return -offset_s if text[at] == MINUS else offset_s, end


@compiled
def logger_s(text: Ints, start: int, stop: int) -> tuple[float, bool]:
    """An epoch, or a time such as 2024-01-31T12:00:00+02:00, and whether it states its zone.

    A time that is followed by a word such as PM or CEST is not read, since that changes its meaning.
    """
    while start < stop and not is_digit(text[start]):
        start += 1
    value, end = number(text, start, stop)
    time_s = _epoch_s(value)
    if not np.isnan(time_s):
        # It may be an id that only looks like an epoch, with the real time after it.
        digits = 0
        for index in range(end, stop):
            if is_digit(text[index]):
                digits += 1
        return time_s if digits < _FEWEST_DIGITS_OF_A_TIME else np.nan, True

    time_s, end = _calendar_s(text, start, stop)
    if end < stop and text[end] == COMMA:
        # A decimal comma, if a zone follows.
        _, end = number(text, end + 1, stop)
    offset_s, end = _offset_s(text, end, stop)
    if not np.isnan(offset_s):
        return time_s - offset_s, True
    return np.nan if _is_clock_word(text, end + 1, stop) else time_s, False


@inlined
def _is_clock_word(text: Ints, start: int, stop: int) -> bool:
    """AM, PM, or the short name of a zone, which ends in T."""
    end = start
    while end < stop and is_letter(text[end]):
        end += 1
    if end - start == len("PM"):
        return bool(text[end - 1] in _LETTER_M)
    return bool(len("CET") <= end - start <= len("CEST") and text[end - 1] == _LETTER_T)


@inlined
def trailing_s(text: Ints, start: int, stop: int) -> float:
    """After the checksum: the last field that is an epoch, or else one time with its zone."""
    found_s = np.nan
    for index in range(start, stop):
        if text[index] == COMMA:
            value_s = _epoch_s(number(text, index + 1, stop)[0])
            if not np.isnan(value_s):
                found_s = value_s
    if np.isnan(found_s) and start < stop:
        time_s, has_zone = logger_s(text, start, stop)
        if has_zone:
            return time_s
    return found_s


@inlined
def tag_block(text: Ints, start: int, stop: int) -> tuple[float, int, int]:
    """The time, station and group in a tag block. One with a wrong checksum says nothing."""
    time_s = np.nan
    station = group = UNKNOWN
    star, checksum = checked(text, start, stop)
    if star < stop and checksum == NO_CHECKSUM:
        return time_s, station, group
    while start < star:
        end = find(text, start, star, COMMA)
        tag = word_at(text, start, end, len("c:"))
        if tag == _TIME_TAG:
            time_s = _epoch_s(number(text, start + len("c:"), end)[0])
        elif tag == _STATION_TAG:
            station = _hashed(text, start + len("c:"), end)
        elif tag == _GROUP_TAG or (tag and tag & _LAST_BYTE == _OLD_GROUP_MARK):
            # In `g:1-2-345`, and in the older `1G2:345`, the group's id comes last.
            id_start = end
            while is_digit(text[id_start - 1]):
                id_start -= 1
            group = _hashed(text, id_start, end)
        start = end + 1
    return time_s, station, group


@inlined
def _hashed(text: Ints, start: int, stop: int) -> int:
    code = 1
    for index in range(start, stop):
        code = _HASH_MULTIPLIER * code + text[index]
    return code


@inlined
def announced_s(text: Ints, start: int, stop: int) -> float:
    """From the fields of a `$PGHP,1` line: year to second, and then milliseconds."""
    time_s, end = _calendar_s(text, start, stop)
    milliseconds, _ = number(text, end + 1, stop)
    return time_s + milliseconds / _MILLISECONDS_PER_S


@inlined
def gps_s(text: Ints, start: int, stop: int, is_rmc: bool) -> tuple[float, bool]:
    """From the fields of an RMC or ZDA sentence, and whether its receiver vouches for it."""
    hhmmss, end = number(text, start, stop)
    of_day_s = _HOUR_S * (hhmmss // 10_000) + _MINUTE_S * (hhmmss // 100 % 100) + hhmmss % 100
    if not is_rmc:
        day, end = number(text, end + 1, stop)
        month, end = number(text, end + 1, stop)
        year, end = number(text, end + 1, stop)
        return _unix_s(year, month, day, of_day_s), True

    has_fix = end + 1 < stop and text[end + 1] == _VALID_FIX
    for _ in range(_FIELDS_FROM_STATUS_TO_DATE):
        end = find(text, end + 1, stop, COMMA)
    ddmmyy, end = number(text, end + 1, stop)
    year = _FIRST_GPS_YEAR + (ddmmyy - _FIRST_GPS_YEAR) % 100
    return _unix_s(year, ddmmyy // 100 % 100, ddmmyy // 10_000, of_day_s), has_fix
