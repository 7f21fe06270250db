"""Runs a job on many items: here, or on a Ray cluster while one is chosen."""

from __future__ import annotations

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from wakecast.core.errors import WakecastError

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 4
RAY: ContextVar[Any] = ContextVar("ray", default=None)


def on_cluster() -> bool:
    return RAY.get() is not None


def spread(job: Callable[[Item], Result], items: Iterable[Item], threads: bool = False) -> Iterator[Result]:
    """As `map`, but side by side: on the cluster if there is one, or else with `threads` on this machine.

    It is never far ahead of its reader, so results do not pile up. A job must change nothing outside itself,
    since a cluster runs it again when a worker dies.
    """
    if ray := RAY.get():
        # The job holds what all items share, and so travels to each worker once.
        shared, task = ray.put(ray.cloudpickle.dumps(job)), ray.remote(_attempt)
        ahead = 2 * max(int(ray.cluster_resources().get("CPU", 1)), 1)
        for started in _ahead((task.remote([shared], ray.cloudpickle.dumps(item)) for item in items), ahead):
            if isinstance(result := ray.cloudpickle.loads(ray.get(started)), WakecastError):
                raise result
            yield result
    elif threads:
        with ThreadPoolExecutor(count := min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            yield from map(Future.result, _ahead((pool.submit(job, item) for item in items), count))
    else:
        yield from map(job, items)


def _attempt(shared: list[Any], item: bytes) -> bytes:
    """Things travel as bytes, as Numba would compile everything anew for Ray's read-only arrays."""
    from ray import cloudpickle

    try:
        result = _job_in(*shared)(cloudpickle.loads(item))
    except WakecastError as error:
        result = error  # Raised, it would get a traceback in its message.
    return cloudpickle.dumps(result)


@functools.lru_cache(maxsize=1)
def _job_in(shared: Any) -> Any:
    import ray

    return ray.cloudpickle.loads(ray.get(shared))


def _ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    waiting = deque[Item]()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting
