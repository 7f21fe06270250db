"""The one way in which loops over reports are compiled and spread over cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

from wakecast.core.arrays import batches

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def in_threads(job: Callable[[slice], None], count: int, batch_size: int) -> None:
    """Run a compiled job over `count` rows. Plain threads, since Numba's own clash with torch's OpenMP."""
    if count <= batch_size:
        job(slice(0, count))
        return
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(job, batches(count, batch_size)))
