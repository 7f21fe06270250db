"""From lines of text to whole messages, each with its time."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.io.formats.nmea import clocks, fragments, payload, stamps
from wakecast.io.formats.nmea.clocks import ANY_MESSAGE
from wakecast.io.formats.nmea.fragments import NO_SLOT
from wakecast.io.formats.nmea.scanning import NO_CHECKSUM, Records, checked, code_of, find, hex_pair, word_at
from wakecast.io.formats.nmea.stamps import UNKNOWN
from wakecast.parallel.compiled import compiled_in_place, inlined

MAX_LINE = 1024
FAULTS = ("wrong checksum", "malformed sentence", "lost fragment", "not a ship's position")
BAD_CHECKSUM, MALFORMED, LOST_FRAGMENT, OTHER_MESSAGE = range(len(FAULTS))

_BACKSLASH, _BANG, _DOLLAR, _HASH, _NEWLINE, _RETURN = b"\\!$#\n\r"
_VDM, _VDO, _RMC, _ZDA = map(code_of, (b"VDM,", b"VDO,", b"RMC,", b"ZDA,"))
_KIND_LENGTH = len("VDM,")
_CHECKSUM_DIGITS = 2
_PGHP = code_of(b"PGHP,1,")
# Places in a sentence, counted from its first character, or for the last from its star.
_KIND_AT = len("!AI")
_FIELDS_AT = len("!AIVDM,")
_PGHP_FIELDS_AT = len("$PGHP,1,")
_TRAILER_AT = len("*00")


class State(NamedTuple):
    """What lasts from one block of text to the next."""

    fragment: Records  # [1] of fragments.FRAGMENT: the line being read
    messages: Records  # [slot] of fragments.MESSAGE
    sixes: Ints  # [slot, six-bit number]
    notes: Records  # [key] of clocks.NOTE
    faults: Ints  # [fault]

    @classmethod
    def new(cls) -> State:
        fragment = np.zeros(1, fragments.FRAGMENT)
        fragment["heard_s"] = np.nan
        notes = np.zeros(clocks.NOTES, clocks.NOTE)
        notes["time_s"] = np.nan
        return cls(
            fragment=fragment,
            messages=np.zeros(fragments.SLOTS, fragments.MESSAGE),
            sixes=np.zeros((fragments.SLOTS, fragments.MAX_SIXES), np.uint8),
            notes=notes,
            faults=np.zeros(len(FAULTS), np.int64),
        )

    def unfinished(self) -> int:
        return int(np.count_nonzero(self.messages["awaited"]))


@compiled_in_place
def decode_lines(
    text: Ints, state: State, arrival_s: float, positions: Floats, is_own: Bools, statics: Floats, texts: Ints
) -> tuple[int, int]:
    """Decode whole lines. Returns how many positions and static messages it wrote; faults are counted.

    The ship that a receiver is on sends `!AIVDO`, and `is_own` marks those positions.
    """
    _, messages, sixes, notes, faults = state
    fragment = state.fragment[0]
    fragment["arrival_s"] = arrival_s
    position_count = static_count = next_start = 0
    while next_start < len(text):
        start = end = next_start
        while end < len(text) and text[end] != _NEWLINE and text[end] != _RETURN:
            end += 1
        next_start = end + 1
        if start == end or text[start] == _HASH:
            continue
        fragment["line"] += 1
        if end - start > MAX_LINE:
            faults[MALFORMED] += 1
            continue

        start = _read_prefix(text, start, end, fragment)
        kind = word_at(text, start + _KIND_AT, end, _KIND_LENGTH)
        if kind not in (_VDM, _VDO):
            _note_time(text, start, end, kind, fragment, notes, faults)
            continue
        star, fragment["checksum"] = checked(text, start + 1, end)
        if fragment["checksum"] == NO_CHECKSUM:
            faults[BAD_CHECKSUM] += 1
            continue
        if not fragments.parse(text, start + _FIELDS_AT, star, fragment):
            faults[MALFORMED] += 1
            continue

        trailing_s = stamps.trailing_s(text, star + _TRAILER_AT, end)
        # A later fragment with no time of its own was heard when the line before it was.
        heard_s = _either(fragment["stamp_s"], _unstamped_s(trailing_s, fragment, notes))
        fragment["heard_s"] = heard_s if fragment["number"] == 1 else _either(heard_s, fragment["heard_s"])
        slot = _slot_for(fragment, messages, faults)
        if slot == NO_SLOT:
            continue
        message = messages[slot]
        if not fragments.append(text, fragment, message, sixes[slot]):
            faults[MALFORMED] += 1
            continue
        if message["awaited"]:
            continue

        time_s = _take_time(message, trailing_s, fragment, notes)
        message_type = sixes[slot, 0]
        if (
            payload.CHARACTER_BITS * message["length"] - fragment["fill_bits"]
            < payload.MIN_BITS[message_type]
        ):
            faults[MALFORMED] += 1
            continue
        if payload.HAS_POSITION[message_type]:
            payload.read_position(sixes[slot], time_s, positions, position_count)
            is_own[position_count] = kind == _VDO
            position_count += 1
        if payload.HAS_STATIC[message_type]:
            # The end of a message that is a few bits short reads as zeros.
            sixes[slot, message["length"] :] = 0
            payload.read_static(sixes[slot], time_s, statics, texts, static_count)
            static_count += 1
        elif not payload.HAS_POSITION[message_type]:
            faults[OTHER_MESSAGE] += 1
    return position_count, static_count


@inlined
def _either(time_s: float, otherwise_s: float) -> float:
    return otherwise_s if np.isnan(time_s) else time_s


@inlined
def _read_prefix(text: Ints, start: int, end: int, fragment: np.void) -> int:
    """Note what the tag blocks and the logger's stamp before a sentence say. Returns where it starts."""
    tagged_s = logged_s = np.nan
    fragment["station"] = fragment["group"] = UNKNOWN
    while start < end and text[start] != _BANG and text[start] != _DOLLAR:
        if text[start] == _BACKSLASH:
            stop = find(text, start + 1, end, _BACKSLASH)
            time_s, station, group = stamps.tag_block(text, start + 1, stop)
            tagged_s = _either(tagged_s, time_s)
            fragment["station"] = fragment["station"] or station
            fragment["group"] = fragment["group"] or group
            start = stop + 1
        else:
            stop = start
            while stop < end and text[stop] != _BACKSLASH and text[stop] != _BANG and text[stop] != _DOLLAR:
                stop += 1
            time_s, _ = stamps.logger_s(text, start, stop)
            logged_s = _either(logged_s, time_s)
            start = stop
    fragment["stamp_s"] = _either(tagged_s, logged_s)
    return start


@inlined
def _note_time(
    text: Ints, start: int, end: int, kind: int, fragment: np.void, notes: Records, faults: Ints
) -> None:
    """Take the time, if it has one, from a line that is no AIS sentence."""
    line = fragment["line"]
    if not kind and not np.isnan(fragment["stamp_s"]):
        clocks.announce(notes, ANY_MESSAGE, fragment["stamp_s"], line)
        return
    is_announcement = word_at(text, start + 1, end, _PGHP_FIELDS_AT - 1) == _PGHP
    if not (is_announcement or kind in (_RMC, _ZDA)):
        return
    star, checksum = checked(text, start + 1, end)
    if checksum == NO_CHECKSUM:
        faults[BAD_CHECKSUM] += 1
    elif is_announcement:
        time_s = stamps.announced_s(text, start + _PGHP_FIELDS_AT, star)
        clocks.announce(notes, ANY_MESSAGE, time_s, line)
        # Its last field is the checksum of the message that it announces.
        key = hex_pair(text, star - _CHECKSUM_DIGITS, star)
        if key != NO_CHECKSUM:
            clocks.announce(notes, key, time_s, line)
    else:
        time_s, has_fix = stamps.gps_s(text, start + _FIELDS_AT, star, kind == _RMC)
        clocks.set_gps(notes, time_s, has_fix, line, fragment["arrival_s"])


@inlined
def _slot_for(fragment: np.void, messages: Records, faults: Ints) -> int:
    if fragment["number"] > 1:
        slot = fragments.slot_to_continue(messages, fragment)
        if slot == NO_SLOT:
            faults[LOST_FRAGMENT] += 1
        return slot
    slot = fragments.slot_to_begin(messages, fragment)
    if messages[slot]["awaited"]:
        faults[LOST_FRAGMENT] += 1
    fragments.begin(messages[slot], fragment)
    return slot


@inlined
def _unstamped_s(trailing_s: float, fragment: np.void, notes: Records) -> float:
    """The time of a sentence that has no stamp before it, and no `$PGHP` line of its own."""
    time_s = _either(trailing_s, clocks.announced_s(notes, ANY_MESSAGE, fragment["line"]))
    return _either(time_s, clocks.gps_s(notes, fragment["line"], fragment["arrival_s"]))


@inlined
def _take_time(message: np.void, trailing_s: float, fragment: np.void, notes: Records) -> float:
    """The time of a whole message. An announcement serves only one."""
    time_s = _either(message["stamp_s"], clocks.announced_s(notes, message["checksum"], fragment["line"]))
    time_s = _either(time_s, _unstamped_s(trailing_s, fragment, notes))
    notes[message["checksum"]]["time_s"] = np.nan
    notes[ANY_MESSAGE]["time_s"] = np.nan
    return _either(_either(time_s, message["heard_s"]), fragment["arrival_s"])
