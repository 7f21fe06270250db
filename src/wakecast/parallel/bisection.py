"""Binary search for compiled code. Numba takes over half a second to compile each `np.searchsorted`."""

from wakecast.core.arrays import Floats, Ints
from wakecast.parallel.compiled import inlined


@inlined
def first_at_least(rising: Floats | Ints, value: float, start: int, stop: int) -> int:
    """The first index from `start` on that holds this value or more, or else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        if rising[middle] < value:
            start = middle + 1
        else:
            stop = middle
    return start
