"""The fields of AIS messages, at their bit positions in ITU-R M.1371."""

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.parallel.compiled import inlined

FIELDS = ("message", "mmsi", "time", "lat", "lon", "sog", "cog", "heading", "status")
STATIC_FIELDS = ("mmsi", "time", "vessel_type", "length", "width")
NAME_LENGTH = 20

_TYPES = np.arange(64)
HAS_POSITION = np.isin(_TYPES, (1, 2, 3, 18, 19, 27))
HAS_STATIC = np.isin(_TYPES, (5, 19, 24))
# Receivers pass on messages that are a few bits short. These still hold the fields that we read, but for
# the last letter of a name or the last side in message 24. Any other message has at least an MMSI.
_MIN_BITS = {1: 137, 2: 137, 3: 137, 5: 270, 18: 133, 19: 301, 24: 154, 27: 94}
MIN_BITS = np.array([_MIN_BITS.get(message_type, 38) for message_type in range(len(_TYPES))])


@inlined
def bits(sixes: Ints, start: int, count: int) -> int:
    """An unsigned field of a payload that has been turned into six-bit numbers."""
    value = 0
    last = (start + count - 1) // 6
    for index in range(start // 6, last + 1):
        value = value << 6 | sixes[index]
    return value >> (6 * last + 6 - start - count) & ((1 << count) - 1)


@inlined
def _signed(sixes: Ints, start: int, count: int) -> int:
    value = bits(sixes, start, count)
    return value - (value >> (count - 1) << count)


@inlined
def read_position(sixes: Ints, time_s: float, out: Floats, row: int) -> None:
    """Messages 1, 2, 3, 18, 19 and 27. "Not available" keeps its usual code, and 27's become NaN."""
    kind = sixes[0]
    out[0, row] = kind
    out[1, row] = bits(sixes, 8, 30)
    out[2, row] = time_s
    if kind == 27:
        sog = bits(sixes, 79, 6)
        cog = bits(sixes, 85, 9)
        out[3, row] = _signed(sixes, 62, 17) / 600
        out[4, row] = _signed(sixes, 44, 18) / 600
        out[5, row] = np.nan if sog == 63 else sog
        out[6, row] = np.nan if cog == 511 else cog
        out[7, row] = np.nan
        out[8, row] = bits(sixes, 40, 4)
        return
    # Class B has no status, and everything else comes four bits sooner.
    at = 50 if kind <= 3 else 46
    out[3, row] = _signed(sixes, at + 39, 27) / 600_000
    out[4, row] = _signed(sixes, at + 11, 28) / 600_000
    out[5, row] = bits(sixes, at, 10) / 10
    out[6, row] = bits(sixes, at + 66, 12) / 10
    out[7, row] = bits(sixes, at + 78, 9)
    out[8, row] = bits(sixes, 38, 4) if kind <= 3 else np.nan


@inlined
def read_static(sixes: Ints, time_s: float, out: Floats, names: Ints, row: int) -> None:
    """Messages 5, 19 and 24. What a message does not hold stays zero."""
    mmsi = bits(sixes, 8, 30)
    name_at, type_at, size_at = (112, 232, 240) if sixes[0] == 5 else (143, 263, 271)
    if sixes[0] == 24:
        # A tender gives its mother ship's number in place of its size.
        name_at, type_at, size_at = (
            (40, 0, 0) if bits(sixes, 38, 2) == 0 else (0, 40, 132 * (mmsi // 10**7 != 98))
        )
    out[0, row] = mmsi
    out[1, row] = time_s
    out[2, row] = bits(sixes, type_at, 8) if type_at else 0
    out[3, row] = bits(sixes, size_at, 9) + bits(sixes, size_at + 9, 9) if size_at else 0
    out[4, row] = bits(sixes, size_at + 18, 6) + bits(sixes, size_at + 24, 6) if size_at else 0
    for index in range(NAME_LENGTH):
        letter = bits(sixes, name_at + 6 * index, 6) if name_at else 0
        names[row, index] = letter + 64 * (letter < 32)
