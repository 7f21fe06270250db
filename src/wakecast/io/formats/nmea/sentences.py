"""From lines of text to whole messages: checksums, time stamps and fragments."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.compiled import compiled
from wakecast.io.formats.nmea import stamps
from wakecast.io.formats.nmea.payload import MIN_BITS, read_position, read_static
from wakecast.io.formats.nmea.stamps import COMMA, ZERO

MAX_LINE = 1024
FAULTS = ("wrong checksum", "malformed sentence", "lost fragment", "not a ship's position")
BAD_CHECKSUM, MALFORMED, LOST_FRAGMENT, OTHER_MESSAGE = range(len(FAULTS))

_BACKSLASH, _BANG, _DOLLAR, _HASH, _NEWLINE, _RETURN = b"\\!$#\n\r"
_PGHP, _V, _D, _M, _O = np.frombuffer(b"PGHP,1,", np.uint8).copy(), *b"VDMO"
_MAX_SIXES = 256
# One slot for each sequence id (or none) on each channel, and the last for messages of one sentence.
_SLOTS = 11 * 3 + 1
_NEXT, _COUNT, _SIZE, _SUM, _LINE = range(5)
# A fragment or a $PGHP line that has waited for this many lines belongs to a message that was lost.
_PATIENCE_LINES = 100


class State(NamedTuple):
    """What lasts from one block of text to the next."""

    sixes: Ints  # [slot, six-bit number]
    progress: Ints  # [slot, _NEXT ... _LINE]
    stamped_s: Floats  # [slot]
    announced: Floats  # [checksum, (time, line)] from $PGHP lines; the last row is the latest of any
    faults: Ints
    lines: Ints  # [1]

    @classmethod
    def new(cls) -> State:
        counts = np.zeros(len(FAULTS), np.int64), np.zeros(1, np.int64)
        slots = np.zeros((_SLOTS, _MAX_SIXES), np.uint8), np.zeros((_SLOTS, 5), np.int64), np.zeros(_SLOTS)
        return cls(*slots, np.full((257, 2), np.nan), *counts)

    def unfinished(self) -> int:
        return int((self.progress[:-1, _NEXT] > 0).sum())


@compiled
def decode_lines(
    text: Ints, state: State, arrival_s: float, positions: Floats, statics: Floats, names: Ints
) -> tuple[int, int]:
    """Decode whole lines. Returns how many positions and static messages it wrote; faults are counted."""
    sixes, progress, stamped_s, announced, faults, lines = state
    position_count = static_count = stop = 0
    while stop < len(text):
        start = stop
        while stop < len(text) and text[stop] != _NEWLINE and text[stop] != _RETURN:
            stop += 1
        end, stop = stop, stop + 1
        if start == end or text[start] == _HASH:
            continue
        lines[0] += 1
        if end - start > MAX_LINE:
            faults[MALFORMED] += 1
            continue

        start, time_s = _before_sentence(text, start, end)
        if end - start < 9:
            if np.isfinite(time_s):
                announced[-1, 0], announced[-1, 1] = time_s, lines[0]
            continue
        is_ais = (
            text[start + 3] == _V
            and text[start + 4] == _D
            and (text[start + 5] == _M or text[start + 5] == _O)
        )
        is_announcement = not is_ais
        for index in range(len(_PGHP)):
            is_announcement &= text[start + 1 + index] == _PGHP[index]
        if not (is_ais or is_announcement):
            continue
        star, checksum = stamps.checked(text, start + 1, end)
        if checksum < 0:
            faults[BAD_CHECKSUM] += 1
            continue
        if is_announcement:
            # Its last field is the checksum of the message that it announces.
            time_s = stamps.calendar_s(text, start + 8, star, True)
            for key in (stamps.hex_pair(text, star - 2, star), -1):
                announced[key, 0], announced[key, 1] = time_s, lines[0]
            continue

        slot, size = _collect(
            text, start + 7, star, checksum, time_s, sixes, progress, stamped_s, faults, lines[0]
        )
        if slot < 0:
            continue
        time_s, key = stamped_s[slot], progress[slot, _SUM]
        if np.isnan(time_s) and lines[0] - announced[key, 1] <= _PATIENCE_LINES:
            time_s = announced[key, 0]
        if np.isnan(time_s):
            time_s = stamps.trailing_s(text, star + 3, end)
        if np.isnan(time_s) and lines[0] - announced[-1, 1] <= _PATIENCE_LINES:
            time_s = announced[-1, 0]
        announced[key, 1] = announced[-1, 1] = np.nan
        time_s = arrival_s if np.isnan(time_s) else time_s

        kind = sixes[slot, 0]
        if size < max(MIN_BITS[kind], 38):
            faults[MALFORMED] += 1
        elif not MIN_BITS[kind]:
            faults[OTHER_MESSAGE] += 1
        else:
            if kind != 5 and kind != 24:
                read_position(sixes[slot], time_s, positions, position_count)
                position_count += 1
            if kind == 5 or kind == 24 or kind == 19:
                read_static(sixes[slot], time_s, statics, names, static_count)
                static_count += 1
    return position_count, static_count


@compiled
def _before_sentence(text: Ints, start: int, end: int) -> tuple[int, float]:
    """Where the sentence starts, and the time in the tag blocks or the logger's stamp before it."""
    time_s = np.nan
    while start < end and text[start] != _BANG and text[start] != _DOLLAR:
        is_tag, close = text[start] == _BACKSLASH, start + 1
        while (
            close < end
            and text[close] != _BACKSLASH
            and (is_tag or (text[close] != _BANG and text[close] != _DOLLAR))
        ):
            close += 1
        if np.isnan(time_s) and is_tag:
            time_s = stamps.tag_s(text, start + 1, close)
        elif np.isnan(time_s):
            time_s = stamps.leading_s(text, start, close)
        start = close + is_tag
    return start, time_s


@compiled
def _collect(
    text: Ints,
    start: int,
    star: int,
    checksum: int,
    time_s: float,
    sixes: Ints,
    progress: Ints,
    stamped_s: Floats,
    faults: Ints,
    line: int,
) -> tuple[int, int]:
    """Take `count,number,id,channel,payload,fill`. Returns a whole message's slot, or -1, and its bits."""
    if star - start < 9 or text[start + 1] != COMMA or text[start + 3] != COMMA or text[star - 2] != COMMA:
        faults[MALFORMED] += 1
        return -1, 0
    count = np.int64(text[start]) - ZERO
    number = np.int64(text[start + 2]) - ZERO
    fill = np.int64(text[star - 1]) - ZERO
    at, sequence, channel = start + 4, 10, 0
    while at < star and text[at] != COMMA:
        at, sequence = at + 1, text[at] % 16 % 10
    at += 1
    while at < star and text[at] != COMMA:
        at, channel = at + 1, 1 + text[at] % 2
    first, last = at + 1, star - 2
    if not (1 <= number <= count <= 9 and 0 <= fill <= 7 and first < last):
        faults[MALFORMED] += 1
        return -1, 0

    slot = _SLOTS - 1 if count == 1 else 3 * sequence + channel
    if number == 1:
        faults[LOST_FRAGMENT] += progress[slot, _NEXT] > 0
        progress[slot, _COUNT] = count
        progress[slot, _SIZE] = 0
        progress[slot, _SUM] = 0
        stamped_s[slot] = np.nan
    elif (
        progress[slot, _NEXT] != number
        or progress[slot, _COUNT] != count
        or line - progress[slot, _LINE] > _PATIENCE_LINES
    ):
        faults[LOST_FRAGMENT] += 1
        progress[slot, _NEXT] = 0
        return -1, 0
    size, sound = progress[slot, _SIZE], progress[slot, _SIZE] + last - first <= _MAX_SIXES
    for index in range(last - first if sound else 0):
        letter = text[first + index]
        sound &= (48 <= letter <= 87) | (96 <= letter <= 119)
        sixes[slot, size + index] = (letter - 48 - 8 * (letter >= 96)) & 63
    progress[slot, _NEXT] = number + 1 if sound and number < count else 0
    progress[slot, _SIZE], progress[slot, _LINE] = size + last - first, line
    progress[slot, _SUM] ^= checksum
    stamped_s[slot] = time_s if np.isnan(stamped_s[slot]) else stamped_s[slot]
    faults[MALFORMED] += not sound
    return slot if sound and number == count else -1, 6 * progress[slot, _SIZE] - fill
