"""The one way in which loops over reports are compiled and spread over cores."""

import functools
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime.nrt import rtsys
from threadpoolctl import ThreadpoolController

from wakecast.core.arrays import batches

log = logging.getLogger(__name__)

# The cores that this process may use. In a container or on a cluster, the machine has more.
CORES = int(vars(numba.config)["NUMBA_NUM_THREADS"])
# Nothing calls these functions from C, and leaving out that wrapper shortens compiling.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

# Each is called with a function that is about to be compiled, and may put it in the cache instead.
on_cache_miss: list[Callable[[Any], None]] = []


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return _cached(function, numba.njit(nogil=True, **_OPTIONS)(function))


def compiled_sums[Function: Callable[..., Any]](function: Function) -> Function:
    """As `compiled`, but sums may be added in any order, which lets the processor add several at once."""
    return _cached(function, numba.njit(nogil=True, fastmath={"reassoc", "contract"}, **_OPTIONS)(function))


def compiled_in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """As `compiled`, but quicker, since references to arrays are not counted.

    Neither the function nor any that it calls may make or return an array.
    """
    options: dict[str, Any] = _OPTIONS | {"_nrt": False}
    return _cached(function, numba.njit(nogil=True, **options)(function))


def _cached[Function: Callable[..., Any]](function: Function, dispatcher: Any) -> Function:
    try:
        # What `cache=True` does, with a cache that may fail.
        dispatcher._cache = _OptionalCache(function)  # type: ignore[no-untyped-call]
    except RuntimeError:
        _warn_once_of_no_cache()
    return cast(Function, dispatcher)


class _OptionalCache(FunctionCache):
    """A full disk, or another user's files, cost only the time to compile again."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = self._load_if_readable(sig, target_context)
        if found is not None or not on_cache_miss:
            return found
        for listener in on_cache_miss:
            listener(self._py_func)
        return self._load_if_readable(sig, target_context)

    def _load_if_readable(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load its whole compiler. Code that is compiled already needs only the runtime.
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
        except OSError:
            _warn_once_of_no_cache()


@functools.cache
def _warn_once_of_no_cache() -> None:
    log.warning(
        "Compiled code cannot be saved, so each run starts slowly. Set NUMBA_CACHE_DIR to a writable folder"
    )


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that only compiled code calls. It becomes a part of its callers."""
    if vars(numba.config)["DISABLE_JIT"]:
        return function
    options = _OPTIONS | {"nopython": True, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, _OncePerType(function, targetoptions=options))


class _OncePerType(CPUDispatcher):
    """Numba would compile a function again for each constant that is passed to it. Inlining does as well."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template([numba.types.unliteral(arg) for arg in args], kws)  # type: ignore[no-untyped-call]


def in_threads[Result](job: Callable[[slice], Result], count: int, batch_size: int) -> list[Result]:
    """Run compiled or NumPy code on batches of rows. Plain threads, as Numba's own clash with torch's."""
    parts = batches(count, batch_size)
    if len(parts) == 1:
        return [job(parts[0])]
    # Small products gain nothing from the threads of BLAS, which would only compete with these.
    with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(job, parts))


def side_by_side[Result, Other](
    first: Callable[[], Result], second: Callable[[], Other], in_parallel: bool
) -> tuple[Result, Other]:
    """Run two different jobs, the second in a thread of its own if they are large enough for that to pay."""
    if not in_parallel:
        return first(), second()
    with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
