"""Keeps what is worked out from a route memory for as long as that memory lives."""

import functools
import threading
import weakref
from collections.abc import Callable

from wakecast.memory.passages import Passages


def once_per_memory[Result](derive: Callable[[Passages], Result]) -> Callable[[Passages], Result]:
    """Cache a function of a memory. Its result must not refer to the memory's `xyz`, or neither is freed.

    `Passages` is a tuple, so that Numba can take it, and so it cannot hold a cache itself.
    """
    results: dict[int, Result] = {}
    lock = threading.Lock()

    @functools.wraps(derive)
    def cached(memory: Passages) -> Result:
        key = id(memory.xyz)
        with lock:
            if key not in results:
                results[key] = derive(memory)
                weakref.finalize(memory.xyz, results.pop, key)
            return results[key]

    return cached
