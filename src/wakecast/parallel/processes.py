"""Runs long jobs in several processes of this machine, for work that one thread's lock would hold up."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from wakecast.core.errors import WakecastError
from wakecast.parallel.workers import on_cluster, parallel_map

# In a worker process: the job, which holds what all items share and so travels only once.
_job: Callable[[Any], Any]


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def worker_processes[Item, Result](
    job: Callable[[Item], Result], count: int, set_up: Callable[[], None]
) -> Iterator[Callable[[Sequence[Item]], Iterator[tuple[Item, Result]]]]:
    """Gives a function that yields each item with its result, as soon as that is ready.

    Each process calls `set_up` first. With a count of 1, or on a cluster, none is started.
    """
    if count == 1 or on_cluster():
        yield lambda items: zip(items, parallel_map(job, items), strict=True)
        return

    def run_all(items: Sequence[Item]) -> Iterator[tuple[Item, Result]]:
        futures = {pool.submit(_run, item): item for item in items}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()

    others = set(multiprocessing.active_children())
    # A fork would copy locks that the threads of Polars or CUDA hold.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start, (job, set_up))
    try:
        yield run_all
    except BrokenProcessPool:
        raise WakecastError(
            "a worker process stopped: use fewer workers if memory ran out, "
            'and in a script put the call under `if __name__ == "__main__":`'
        ) from None
    except BaseException:
        # After Ctrl-C, nobody wants to wait for the jobs under way.
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start(job: Callable[[Any], Any], set_up: Callable[[], None]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    set_up()


def _run(item: Any) -> Any:
    return _job(item)
