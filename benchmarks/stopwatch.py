"""Times a whole command, or a Python call."""

import contextlib
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import NamedTuple

import psutil

WAKECAST = (sys.executable, "-m", "wakecast")
MEMORY_SAMPLING_S = 0.01
BYTES_PER_MB = 2**20
REPEAT_FOR_S = 2.5
MAX_REPEATS = 50


class Cost(NamedTuple):
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:,.0f} MB"


def time_command(line: str) -> Cost:
    """The time and the peak memory of the whole process."""
    peak_bytes = 0
    started_s = time.perf_counter()
    with psutil.Popen(
        [*WAKECAST, *line.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(MEMORY_SAMPLING_S)
    if process.returncode:
        raise SystemExit(f"wakecast {line} failed")
    return Cost(seconds=time.perf_counter() - started_s, peak_mb=peak_bytes / BYTES_PER_MB)


def time_call(job: Callable[[], object]) -> float:
    """The median seconds of repeated calls, after a first call that fills the caches."""
    job()
    once_s = timeit.timeit(job, number=1)
    repeats = min(int(REPEAT_FOR_S / once_s), MAX_REPEATS)
    return statistics.median([once_s, *timeit.repeat(job, number=1, repeat=repeats)])
