"""Random numbers that depend on one case alone, whichever other cases are handled with it."""

import numpy as np
from numpy.typing import NDArray

from wakecast.core.arrays import Floats, Ints

# The constants of SplitMix64 (Steele, Lea and Flood, 2014).
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_SEED_BITS = 32


def hashed(first: Ints, *others: Ints | int) -> Ints:
    """A well-mixed number below 2**32 for each combination of the keys, which are broadcast together."""
    state = _mixed(first.astype(np.uint64))
    for key in others:
        state = _mixed(state ^ np.asarray(key).astype(np.uint64))
    return (state >> np.uint64(64 - _SEED_BITS)).astype(np.int64)


def case_seeds(seed: int, mmsi: Ints, issued_s: Floats) -> Ints:
    issued_ms = np.round(issued_s * 1000).astype(np.int64)
    return hashed(mmsi, issued_ms, seed)


def uniforms(seeds: Ints, count: int, channels: int) -> Floats:
    """[channel, case, count]: independent numbers strictly between 0 and 1."""
    numbers = hashed(seeds[:, None], np.arange(count), np.arange(channels)[:, None, None])
    return (numbers + 0.5) / 2**_SEED_BITS


def _mixed(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    state = state + _INCREMENT
    state = (state ^ (state >> np.uint64(30))) * _FIRST_MULTIPLIER
    state = (state ^ (state >> np.uint64(27))) * _SECOND_MULTIPLIER
    return state ^ (state >> np.uint64(31))
