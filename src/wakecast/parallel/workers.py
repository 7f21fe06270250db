"""Runs a job on many items: here, or on a Ray cluster while one is chosen."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from wakecast.core.errors import WakecastError

_MAX_THREADS = 4
_TASKS_PER_CPU = 2
# The module `ray` while a cluster is in use.
RAY: ContextVar[Any] = ContextVar("ray", default=None)


def on_cluster() -> bool:
    return RAY.get() is not None


def parallel_map[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], threads: bool = False
) -> Iterator[Result]:
    """As `map`, but side by side: on the cluster if there is one, or else with `threads` on this machine.

    It is never far ahead of its reader, so results do not pile up. A job must change nothing outside itself,
    since a cluster runs it again when a worker dies.
    """
    if on_cluster():
        yield from _map_on_cluster(RAY.get(), job, items)
    elif threads:
        yield from _map_in_threads(job, items)
    else:
        yield from map(job, items)


def _map_in_threads[Item, Result](job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    thread_count = min(os.cpu_count() or 1, _MAX_THREADS)
    with ThreadPoolExecutor(thread_count) as pool:
        futures = (pool.submit(job, item) for item in items)
        for future in _prefetch(futures, thread_count):
            yield future.result()


def _map_on_cluster[Item, Result](
    ray: Any, job: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    # The job holds what all items share, and so travels to each worker once.
    job_reference = ray.put(ray.cloudpickle.dumps(job))
    remote = ray.remote(_run_on_worker)
    cpu_count = max(int(ray.cluster_resources().get("CPU", 1)), 1)
    # Inside a list, the reference stays a reference: Ray would fetch a bare one for every task.
    tasks = (remote.remote([job_reference], ray.cloudpickle.dumps(item)) for item in items)
    for task in _prefetch(tasks, _TASKS_PER_CPU * cpu_count):
        result = ray.cloudpickle.loads(ray.get(task))
        if isinstance(result, WakecastError):
            raise result
        yield result


def _run_on_worker(job_references: list[Any], item: bytes) -> bytes:
    """Things travel as bytes, as Numba would compile everything anew for Ray's read-only arrays."""
    from ray import cloudpickle

    try:
        job = _fetch_job(job_references[0])
        result = job(cloudpickle.loads(item))
    except WakecastError as error:
        # It is returned, because Ray adds a traceback to the message of an error that is raised.
        result = error
    return cloudpickle.dumps(result)


@functools.lru_cache(maxsize=1)
def _fetch_job(reference: Any) -> Any:
    import ray

    return ray.cloudpickle.loads(ray.get(reference))


def _prefetch[Item](items: Iterable[Item], count: int) -> Iterator[Item]:
    """The same items, each given out only after `count` more have been made."""
    waiting = deque[Item]()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting
