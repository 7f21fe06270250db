"""Shortens a command's first run: other cores compile the loops that it will need last.

Numba compiles one function at a time in a process. So other processes work backwards through the command's
functions and fill Numba's cache, while the command itself works forwards.
"""

import gc
import json
import os
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, NamedTuple

from wakecast.parallel import compiled
from wakecast.parallel.signatures import Spelling, full_name, numba_type, signatures_for

# Each takes about 250 MB, and more would only wait for the longest function.
_MOST_PROCESSES = 3


class _Job(NamedTuple):
    name: str
    arguments: list[Spelling]
    done: Future[None]


@contextmanager
def compiling_ahead(command: str) -> Iterator[None]:
    """Nothing starts unless a function is missing from the cache, and nothing outlives the block."""
    jobs: dict[str, _Job] = {}

    def hand_over(function: Any) -> None:
        """Wait for a function that is being compiled elsewhere, or else leave it to the caller."""
        name = full_name(function)
        if not jobs:
            for other, arguments in signatures_for(command).items():
                if other != name:
                    jobs[other] = _Job(other, arguments, Future())
            last_first = reversed(list(jobs.values()))
            for _ in range(min(compiled.CORES - 1, _MOST_PROCESSES)):
                threads.submit(_feed_a_process, last_first)
        if name in jobs and not jobs[name].done.cancel():
            jobs[name].done.result()

    # Functions in hand are finished, as Numba's cache may go wrong if its writer is killed.
    with ThreadPoolExecutor(_MOST_PROCESSES) as threads:
        compiled.on_cache_miss.append(hand_over)
        try:
            yield
        finally:
            compiled.on_cache_miss.remove(hand_over)
            for job in jobs.values():
                job.done.cancel()


def _feed_a_process(jobs: Iterator[_Job]) -> None:
    """Whatever fails here is left to the command, which then compiles it, and meets any error itself."""
    # With -P, no file in the user's working folder is taken for a module.
    command_line = [sys.executable, "-P", "-m", __name__]
    with Popen(command_line, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
        assert process.stdin
        assert process.stdout
        for job in jobs:
            if job.done.set_running_or_notify_cancel():
                try:
                    process.stdin.write(json.dumps([job.name, job.arguments]).encode() + b"\n")
                    process.stdout.readline()
                finally:
                    job.done.set_result(None)


def _compile_on_request() -> None:
    """Answer each line with an empty one. The input ends with the command, also if that is killed."""
    gc.disable()
    for request in sys.stdin:
        name, arguments = json.loads(request)
        # A stale signature must not hold up the other functions.
        with suppress(Exception):
            resolve_name(name).compile(tuple(map(numba_type, arguments)))
        print(flush=True)
    # The command waits, and there is nothing to save.
    os._exit(0)


if __name__ == "__main__":
    _compile_on_request()
