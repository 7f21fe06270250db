"""Joins the sentences of a message.

Merged receivers reuse the one-digit sequence id, so a fragment must also agree with its message in
channel, group and station, and follow it soon.
"""

import numpy as np

from wakecast.core.arrays import Ints
from wakecast.io.formats.nmea.scanning import COMMA, Records, digit, find
from wakecast.io.formats.nmea.stamps import UNKNOWN
from wakecast.parallel.compiled import inlined

# A sentence's fields, and what its line says of it.
FRAGMENT = np.dtype(
    [
        ("total", np.int64),  # sentences in its message
        ("number", np.int64),
        ("label", np.int64),  # its sequence id and channel
        ("payload_start", np.int64),
        ("payload_stop", np.int64),
        ("fill_bits", np.int64),
        ("checksum", np.int64),
        ("station", np.int64),
        ("group", np.int64),
        ("line", np.int64),
        ("stamp_s", np.float64),  # from a tag block or a logger
        ("heard_s", np.float64),  # the best guess that the log allows
        ("arrival_s", np.float64),
    ]
)
# A message so far. The rest is as for its first fragment.
MESSAGE = np.dtype(
    [
        ("awaited", np.int64),  # the next fragment's number, or 0 if the slot is free
        ("length", np.int64),  # in six-bit numbers
        ("checksum", np.int64),  # of all its fragments
        ("total", np.int64),
        ("label", np.int64),
        ("station", np.int64),
        ("group", np.int64),
        ("line", np.int64),
        ("stamp_s", np.float64),
        ("heard_s", np.float64),
        ("arrival_s", np.float64),
    ]
)
# The first slot is for messages of one sentence.
SLOTS = 128
SINGLE_SLOT = 0
NO_SLOT = -1
MAX_SIXES = 256

_PATIENCE_S = 20
_PATIENCE_LINES = 100
# Where many stations share a feed, more lines come between, but tag blocks tell the fragments apart.
_TAGGED_PATIENCE_LINES = 2000
_MOST_FRAGMENTS = 9
_MOST_FILL_BITS = 7
# The two runs of characters that stand for 0 to 39, and for 40 to 63.
_LOW_FIRST, _LOW_LAST, _HIGH_FIRST, _HIGH_LAST = b"0W`w"
_HIGH_GAP = _HIGH_FIRST - _LOW_LAST - 1


@inlined
def parse(text: Ints, start: int, star: int, fragment: np.void) -> bool:
    """Read `total,number,sequence,channel,payload,fill`, and say if it is sound. Spare fields may follow."""
    number_at = start + len("1,")
    sequence_at = start + len("1,1,")
    if star - start < len("1,1,,,,") or text[number_at - 1] != COMMA or text[sequence_at - 1] != COMMA:
        return False
    fragment["total"] = digit(text[start])
    fragment["number"] = digit(text[number_at])
    sequence_stop = find(text, sequence_at, star, COMMA)
    channel_stop = find(text, sequence_stop + 1, star, COMMA)
    payload_stop = find(text, channel_stop + 1, star, COMMA)
    if payload_stop == star:
        return False
    # An empty field gives its comma. Channel A may be called 1, and B 2.
    fragment["label"] = 2 * np.int64(text[sequence_stop - 1]) + text[channel_stop - 1] % 2
    fragment["payload_start"] = channel_stop + 1
    fragment["payload_stop"] = payload_stop
    has_fill = payload_stop + 1 < star and text[payload_stop + 1] != COMMA
    fragment["fill_bits"] = digit(text[payload_stop + 1]) if has_fill else 0
    is_counted = 1 <= fragment["number"] <= fragment["total"] <= _MOST_FRAGMENTS
    return bool(is_counted and 0 <= fragment["fill_bits"] <= _MOST_FILL_BITS)


@inlined
def slot_to_begin(messages: Records, fragment: np.void) -> int:
    """That of the message which a first fragment supersedes, or else a free one, or else the oldest."""
    if fragment["total"] == 1:
        return SINGLE_SLOT
    chosen = oldest = SINGLE_SLOT + 1
    for slot in range(SINGLE_SLOT + 1, SLOTS):
        message = messages[slot]
        if not message["awaited"]:
            chosen = slot
        elif (
            message["label"] == fragment["label"]
            and message["station"] == fragment["station"]
            and message["group"] == fragment["group"]
        ):
            return slot
        elif message["line"] < messages[oldest]["line"]:
            oldest = slot
    return oldest if messages[chosen]["awaited"] else chosen


@inlined
def slot_to_continue(messages: Records, fragment: np.void) -> int:
    """That of the latest message which a later fragment fits, or else `NO_SLOT`."""
    chosen = NO_SLOT
    for slot in range(SINGLE_SLOT + 1, SLOTS):
        message = messages[slot]
        if message["awaited"] != fragment["number"] or not _fits(message, fragment):
            continue
        if chosen == NO_SLOT or message["line"] > messages[chosen]["line"]:
            chosen = slot
    return chosen


@inlined
def _fits(message: np.void, fragment: np.void) -> bool:
    if message["label"] != fragment["label"] or message["total"] != fragment["total"]:
        return False
    # Often only the first fragment names its station.
    if fragment["station"] != UNKNOWN and fragment["station"] != message["station"]:
        return False
    if fragment["group"] != UNKNOWN and fragment["group"] != message["group"]:
        return False
    is_tagged = fragment["station"] != UNKNOWN or fragment["group"] != UNKNOWN
    patience_lines = _TAGGED_PATIENCE_LINES if is_tagged else _PATIENCE_LINES
    # A time that is not known is NaN, and so never too late.
    return not (
        fragment["line"] - message["line"] > patience_lines
        or abs(fragment["heard_s"] - message["heard_s"]) > _PATIENCE_S
        or fragment["arrival_s"] - message["arrival_s"] > _PATIENCE_S
    )


@inlined
def begin(message: np.void, fragment: np.void) -> None:
    message["length"] = 0
    message["checksum"] = 0
    message["stamp_s"] = np.nan
    message["total"] = fragment["total"]
    message["label"] = fragment["label"]
    message["station"] = fragment["station"]
    message["group"] = fragment["group"]
    message["line"] = fragment["line"]
    message["heard_s"] = fragment["heard_s"]
    message["arrival_s"] = fragment["arrival_s"]


@inlined
def append(text: Ints, fragment: np.void, message: np.void, sixes: Ints) -> bool:
    """Add a fragment's payload to its message as six-bit numbers, and say if it is sound."""
    payload = text[fragment["payload_start"] : fragment["payload_stop"]]
    length = message["length"]
    message["awaited"] = 0
    if length + len(payload) > MAX_SIXES:
        return False
    is_sound = True
    for index in range(len(payload)):
        letter = payload[index]
        gap = _HIGH_GAP if letter >= _HIGH_FIRST else 0
        is_sound &= (_LOW_FIRST <= letter <= _LOW_LAST) | (_HIGH_FIRST <= letter <= _HIGH_LAST)
        sixes[length + index] = letter - _LOW_FIRST - gap
    message["length"] += len(payload)
    message["checksum"] ^= fragment["checksum"]
    if np.isnan(message["stamp_s"]):
        message["stamp_s"] = fragment["stamp_s"]
    if is_sound and fragment["number"] < fragment["total"]:
        message["awaited"] = fragment["number"] + 1
    return is_sound
