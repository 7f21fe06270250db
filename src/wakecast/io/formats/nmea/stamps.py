"""The ways in which a log says when a sentence was heard. Each function reads only from `start` to `stop`."""

import numpy as np

from wakecast.core.arrays import Ints
from wakecast.core.compiled import compiled

COMMA, STAR, POINT, COLON, ZERO, NINE, LETTER_C = b",*.:09c"


@compiled
def hex_pair(text: Ints, start: int, stop: int) -> int:
    """Two hexadecimal digits; -1 if they are not."""
    value = 0
    for index in range(start, start + 2):
        if index >= stop:
            return -1
        digit, letter = np.int64(text[index]) - ZERO, np.int64(text[index] | 32) - 87
        if not (0 <= digit <= 9 or 10 <= letter <= 15):
            return -1
        value = 16 * value + int(digit if 0 <= digit <= 9 else letter)
    return value


@compiled
def checked(text: Ints, start: int, stop: int) -> tuple[int, int]:
    """Where the star is, and the checksum after it; -1 for the checksum if it is missing or wrong."""
    total = 0
    while start < stop and text[start] != STAR:
        total ^= text[start]
        start += 1
    return start, total if hex_pair(text, start + 1, stop) == total else -1


@compiled
def number(text: Ints, start: int, stop: int) -> tuple[float, int]:
    """A decimal number, or NaN, and where it ends."""
    value, scale, end = 0.0, 0.0, start
    while end < stop and (ZERO <= text[end] <= NINE or (text[end] == POINT and not scale)):
        if text[end] == POINT:
            scale = 1.0
        else:
            value, scale = 10 * value + (text[end] - ZERO), 10 * scale
        end += 1
    return value / max(scale, 1.0) if end > start else np.nan, end


@compiled
def epoch_s(value: float) -> float:
    """Seconds or milliseconds in the years 1990 to 2100, as seconds; otherwise NaN."""
    value = value / 1000 if value > 1e11 else value
    return value if 631_152_000 <= value <= 4_102_444_800 else np.nan


@compiled
def calendar_s(text: Ints, start: int, stop: int, with_milliseconds: bool) -> float:
    """Year, month, day, hour, minute and second with one character between them, as Unix seconds."""
    year, start = number(text, start, stop)
    month, start = number(text, start + 1, stop)
    day, start = number(text, start + 1, stop)
    seconds = 0.0
    for _ in range(3):
        part, start = number(text, start + 1, stop)
        seconds = 60 * seconds + part
    if not (1990 <= year <= 2100 and 1 <= month <= 12 and 1 <= day <= 31 and seconds < 86_401):
        return np.nan
    # Years that start in March put the leap day last.
    years, months = int(year) - (month < 3), (int(month) + 9) % 12
    days = (
        365 * years + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5 + int(day) - 719_469
    )
    return 86_400 * days + seconds + (number(text, start + 1, stop)[0] / 1000 if with_milliseconds else 0.0)


@compiled
def tag_s(text: Ints, start: int, stop: int) -> float:
    """The field `c:` of a tag block, unless the block has a checksum that is wrong."""
    for index in range(start, stop - 2):
        if (
            text[index] == LETTER_C
            and text[index + 1] == COLON
            and (index == start or text[index - 1] == COMMA)
        ):
            star, checksum = checked(text, start, stop)
            return epoch_s(number(text, index + 2, stop)[0]) if checksum >= 0 or star == stop else np.nan
    return np.nan


@compiled
def trailing_s(text: Ints, start: int, stop: int) -> float:
    """The last field after the checksum that is an epoch."""
    found_s = np.nan
    for index in range(start, stop):
        if text[index] == COMMA:
            value_s = epoch_s(number(text, index + 1, stop)[0])
            found_s = value_s if np.isfinite(value_s) else found_s
    return found_s


@compiled
def leading_s(text: Ints, start: int, stop: int) -> float:
    """An epoch, or a time such as 2024-01-31T12:00:00, that a logger put before the sentence."""
    while start < stop and not ZERO <= text[start] <= NINE:
        start += 1
    value_s = epoch_s(number(text, start, stop)[0])
    return value_s if np.isfinite(value_s) else calendar_s(text, start, stop, False)
