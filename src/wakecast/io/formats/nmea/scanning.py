"""Numbers, words and checksums in a line's bytes. Each function reads only from `start` up to `stop`."""

import numpy as np
import numpy.typing as npt

from wakecast.core.arrays import Ints
from wakecast.parallel.compiled import inlined

# An array with named fields.
type Records = npt.NDArray[np.void]

COMMA, STAR, POINT, COLON, PLUS, MINUS, SPACE = b",*.:+- "
NO_CHECKSUM = -1

_ZERO, _NINE, _SMALL_A, _SMALL_F, _SMALL_Z = b"09afz"
_LOWER_CASE_BIT = 32
_BYTE_BITS = 8
_HEX_BASE = 16
_HEX_A = 0xA


def code_of(word: bytes) -> int:
    """A short word as the number that `word_at` gives for it."""
    return int.from_bytes(word)


@inlined
def word_at(text: Ints, start: int, stop: int, length: int) -> int:
    """Up to seven bytes as one number, which is quick to compare; 0 if there are too few."""
    code = 0
    if start + length <= stop:
        for index in range(start, start + length):
            code = code << _BYTE_BITS | int(np.int64(text[index]))
    return code


@inlined
def is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@inlined
def is_letter(byte: int) -> bool:
    return _SMALL_A <= byte | _LOWER_CASE_BIT <= _SMALL_Z


@inlined
def find(text: Ints, start: int, stop: int, byte: int) -> int:
    """Where the byte first is, or else `stop`."""
    while start < stop and text[start] != byte:
        start += 1
    return min(start, stop)


@inlined
def number(text: Ints, start: int, stop: int) -> tuple[float, int]:
    """A decimal number, or NaN, and where it ends."""
    value = 0.0
    divisor = 0.0  # until a point is met
    end = start
    while end < stop and (is_digit(text[end]) or (text[end] == POINT and not divisor)):
        if text[end] == POINT:
            divisor = 1.0
        else:
            value = 10 * value + (text[end] - _ZERO)
            divisor *= 10
        end += 1
    if end == start:
        return np.nan, end
    return value / max(divisor, 1.0), end


@inlined
def digit(byte: int) -> int:
    """Outside 0 to 9, if it is no digit."""
    return int(np.int64(byte) - _ZERO)


@inlined
def hex_pair(text: Ints, start: int, stop: int) -> int:
    """Two hexadecimal digits, or else `NO_CHECKSUM`."""
    if start + 2 > stop:
        return NO_CHECKSUM
    value = 0
    for index in range(start, start + 2):
        small = np.int64(text[index]) | _LOWER_CASE_BIT
        if is_digit(text[index]):
            value = _HEX_BASE * value + digit(text[index])
        elif _SMALL_A <= small <= _SMALL_F:
            value = _HEX_BASE * value + _HEX_A + int(small - _SMALL_A)
        else:
            return NO_CHECKSUM
    return value


@inlined
def checked(text: Ints, start: int, stop: int) -> tuple[int, int]:
    """Where the star is, and the checksum after it, which is `NO_CHECKSUM` if it is missing or wrong."""
    total = 0
    while start < stop and text[start] != STAR:
        total ^= text[start]
        start += 1
    return start, total if hex_pair(text, start + 1, stop) == total else NO_CHECKSUM
