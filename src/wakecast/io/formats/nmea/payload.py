"""The fields of AIS messages, at their bit positions in ITU-R M.1371.

A payload is an array of six-bit numbers, `sixes`. A field is its first bit and its number of bits.
"""

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.io.interpret.codes import (
    LONG_RANGE_MESSAGE,
    LONG_RANGE_NO_COURSE,
    LONG_RANGE_NO_SPEED,
    POSITION_MESSAGES,
)
from wakecast.parallel.compiled import inlined

# The rows of the arrays that messages are decoded into.
FIELDS = ("message", "mmsi", "time", "lat", "lon", "sog", "cog", "heading", "status")
_MESSAGE, _MMSI, _TIME, _LAT, _LON, _SOG, _COG, _HEADING, _STATUS = range(len(FIELDS))
STATIC_FIELDS = (*FIELDS[:3], "vessel_type", "length", "width", "to_bow", "to_port", "eta", "draught")
_VESSEL_TYPE, _LENGTH, _WIDTH, _TO_BOW, _TO_PORT, _ETA, _DRAUGHT = range(_TIME + 1, len(STATIC_FIELDS))
TEXT_FIELDS = ("name", "destination")
_NAME, _DESTINATION = range(len(TEXT_FIELDS))

TEXT_LENGTH = 20
CHARACTER_BITS = 6

_LAST_CLASS_A_POSITION = 3
_CLASS_A_STATIC = 5
_CLASS_B_EXTENDED = 19
_CLASS_B_STATIC = 24

_TYPES = np.arange(2**CHARACTER_BITS)
HAS_POSITION = np.isin(_TYPES, POSITION_MESSAGES)
HAS_STATIC = np.isin(_TYPES, (_CLASS_A_STATIC, _CLASS_B_EXTENDED, _CLASS_B_STATIC))
# Receivers pass on messages that are a few bits short. These still hold the fields that we read, but for
# the voyage in message 5, and the last letter of a name or the last side in message 24. Any other message
# has at least an MMSI.
_MIN_BITS = {1: 137, 2: 137, 3: 137, 5: 270, 18: 133, 19: 301, 24: 154, 27: 94}
_MMSI_END = 38
MIN_BITS = np.array([_MIN_BITS.get(message_type, _MMSI_END) for message_type in range(len(_TYPES))])

_MMSI_FIELD = (8, 30)

# Messages 1, 2 and 3. Class B has no status, and everything else comes four bits sooner.
_STATUS_FIELD = (38, 4)
_SOG_FIELD = (50, 10)
_LON_FIELD = (61, 28)
_LAT_FIELD = (89, 27)
_COG_FIELD = (116, 12)
_HEADING_FIELD = (128, 9)
_CLASS_B_SHIFT = -4
_STEPS_PER_DEGREE = 600_000
_TENTHS = 10

# Message 27.
_LONG_RANGE_STATUS_FIELD = (40, 4)
_LONG_RANGE_LON_FIELD = (44, 18)
_LONG_RANGE_LAT_FIELD = (62, 17)
_LONG_RANGE_SOG_FIELD = (79, 6)
_LONG_RANGE_COG_FIELD = (85, 9)
_LONG_RANGE_STEPS_PER_DEGREE = 600

# Where the name, the ship's type and its size start.
_ABSENT = 0
_CLASS_A_STARTS = (112, 232, 240)
_CLASS_B_EXTENDED_STARTS = (143, 263, 271)
_PART_A_STARTS = (40, _ABSENT, _ABSENT)
_PART_B_STARTS = (_ABSENT, 40, 132)
# A tender, whose MMSI starts with 98, gives its mother ship's MMSI in place of its size.
_TENDER_STARTS = (_ABSENT, 40, _ABSENT)
_FIRST_TENDER_MMSI = 980_000_000
_LAST_TENDER_MMSI = 989_999_999
_PART_FIELD = (38, 2)

# Counted from those starts.
_LETTER_FIELD = (0, CHARACTER_BITS)
_TYPE_FIELD = (0, 8)
_BOW_FIELD = (0, 9)
_STERN_FIELD = (9, 9)
_PORT_FIELD = (18, 6)
_STARBOARD_FIELD = (24, 6)

# Message 5. Its ETA is month, day, hour and minute, which stay packed in one number.
_ETA_FIELD = (274, 20)
_DRAUGHT_FIELD = (294, 8)
_DESTINATION_START = 302

# Six-bit text is ASCII from the space on. The numbers below that stand for @ and the letters.
_SPACE, _AT_SIGN = b" @"


@inlined
def _unsigned(sixes: Ints, field: tuple[int, int], shift: int) -> int:
    start, count = field
    start += shift
    last = (start + count - 1) // CHARACTER_BITS
    value = 0
    for index in range(start // CHARACTER_BITS, last + 1):
        value = value << CHARACTER_BITS | sixes[index]
    spare_bits = CHARACTER_BITS * (last + 1) - start - count
    return value >> spare_bits & ((1 << count) - 1)


@inlined
def _signed(sixes: Ints, field: tuple[int, int], shift: int) -> int:
    """In two's complement."""
    _, count = field
    value = _unsigned(sixes, field, shift)
    sign_bit = value >> (count - 1)
    return value - (sign_bit << count)


@inlined
def read_position(sixes: Ints, time_s: float, out: Floats, row: int) -> None:
    """Messages 1, 2, 3, 18, 19 and 27. "Not available" keeps its usual code, and 27's become NaN."""
    message_type = sixes[0]
    out[_MESSAGE, row] = message_type
    out[_MMSI, row] = _unsigned(sixes, _MMSI_FIELD, 0)
    out[_TIME, row] = time_s
    if message_type == LONG_RANGE_MESSAGE:
        _read_long_range(sixes, out, row)
        return
    is_class_a = message_type <= _LAST_CLASS_A_POSITION
    shift = 0 if is_class_a else _CLASS_B_SHIFT
    out[_LAT, row] = _signed(sixes, _LAT_FIELD, shift) / _STEPS_PER_DEGREE
    out[_LON, row] = _signed(sixes, _LON_FIELD, shift) / _STEPS_PER_DEGREE
    out[_SOG, row] = _unsigned(sixes, _SOG_FIELD, shift) / _TENTHS
    out[_COG, row] = _unsigned(sixes, _COG_FIELD, shift) / _TENTHS
    out[_HEADING, row] = _unsigned(sixes, _HEADING_FIELD, shift)
    out[_STATUS, row] = _unsigned(sixes, _STATUS_FIELD, shift) if is_class_a else np.nan


@inlined
def _read_long_range(sixes: Ints, out: Floats, row: int) -> None:
    sog = _unsigned(sixes, _LONG_RANGE_SOG_FIELD, 0)
    cog = _unsigned(sixes, _LONG_RANGE_COG_FIELD, 0)
    out[_LAT, row] = _signed(sixes, _LONG_RANGE_LAT_FIELD, 0) / _LONG_RANGE_STEPS_PER_DEGREE
    out[_LON, row] = _signed(sixes, _LONG_RANGE_LON_FIELD, 0) / _LONG_RANGE_STEPS_PER_DEGREE
    out[_SOG, row] = np.nan if sog == LONG_RANGE_NO_SPEED else sog
    out[_COG, row] = np.nan if cog == LONG_RANGE_NO_COURSE else cog
    out[_HEADING, row] = np.nan
    out[_STATUS, row] = _unsigned(sixes, _LONG_RANGE_STATUS_FIELD, 0)


@inlined
def read_static(sixes: Ints, time_s: float, out: Floats, texts: Ints, row: int) -> None:
    """Messages 5, 19 and 24. What a message does not hold is zero, and 19 is given as a 24."""
    mmsi = _unsigned(sixes, _MMSI_FIELD, 0)
    name_at, type_at, size_at = _static_starts(sixes, mmsi)
    has_voyage = sixes[0] == _CLASS_A_STATIC
    out[_MESSAGE, row] = _CLASS_A_STATIC if has_voyage else _CLASS_B_STATIC
    out[_MMSI, row] = mmsi
    out[_TIME, row] = time_s
    for field in range(_VESSEL_TYPE, len(out)):
        out[field, row] = 0
    if type_at != _ABSENT:
        out[_VESSEL_TYPE, row] = _unsigned(sixes, _TYPE_FIELD, type_at)
    if size_at != _ABSENT:
        out[_TO_BOW, row] = _unsigned(sixes, _BOW_FIELD, size_at)
        out[_TO_PORT, row] = _unsigned(sixes, _PORT_FIELD, size_at)
        out[_LENGTH, row] = out[_TO_BOW, row] + _unsigned(sixes, _STERN_FIELD, size_at)
        out[_WIDTH, row] = out[_TO_PORT, row] + _unsigned(sixes, _STARBOARD_FIELD, size_at)
    if has_voyage:
        out[_ETA, row] = _unsigned(sixes, _ETA_FIELD, 0)
        out[_DRAUGHT, row] = _unsigned(sixes, _DRAUGHT_FIELD, 0) / _TENTHS
    _read_text(sixes, name_at, texts[_NAME, row])
    _read_text(sixes, _DESTINATION_START if has_voyage else _ABSENT, texts[_DESTINATION, row])


@inlined
def _read_text(sixes: Ints, start: int, out: Ints) -> None:
    for index in range(TEXT_LENGTH):
        letter = 0 if start == _ABSENT else _unsigned(sixes, _LETTER_FIELD, start + CHARACTER_BITS * index)
        out[index] = letter + _AT_SIGN if letter < _SPACE else letter


@inlined
def _static_starts(sixes: Ints, mmsi: int) -> tuple[int, int, int]:
    message_type = sixes[0]
    if message_type == _CLASS_A_STATIC:
        return _CLASS_A_STARTS
    if message_type == _CLASS_B_EXTENDED:
        return _CLASS_B_EXTENDED_STARTS
    if _unsigned(sixes, _PART_FIELD, 0) == 0:
        return _PART_A_STARTS
    if _FIRST_TENDER_MMSI <= mmsi <= _LAST_TENDER_MMSI:
        return _TENDER_STARTS
    return _PART_B_STARTS
