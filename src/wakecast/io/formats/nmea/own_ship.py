"""Finds the ship that a receiver is on. Its own reports come as `!AIVDO`, and all others as `!AIVDM`."""

import re

import numpy as np
import polars as pl

from wakecast.io.interpret.stations import is_ship_mmsi

# The first seven characters of message 1, 2, 3, 18 or 19, which hold its MMSI.
_OWN_POSITION = re.compile(rb"VDO,1,1,\w*,\w*,([123BC][0-W`-w]{6})")
_SIX_BIT_CHARACTERS = bytes([*range(ord("0"), ord("W") + 1), *range(ord("`"), ord("w") + 1)])
_BITS_AFTER_MMSI = 4
_MMSI_BITS = 30


def own_ships_in(text: bytes, decoded: pl.Series) -> set[int]:
    """Only an MMSI among those `decoded` from the text counts, so a damaged sentence names no ship."""
    if b"VDO," not in text:
        return set()
    senders = np.array([_mmsi_in(start) for start in set(_OWN_POSITION.findall(text))], np.int64)
    is_sound = is_ship_mmsi(senders) & np.isin(senders, decoded.unique().to_numpy())
    return set(senders[is_sound].tolist())


def _mmsi_in(payload_start: bytes) -> int:
    bits = "".join(f"{_SIX_BIT_CHARACTERS.index(character):06b}" for character in payload_start)
    return int(bits[:-_BITS_AFTER_MMSI][-_MMSI_BITS:], 2)
