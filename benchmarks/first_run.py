"""Time a command with an empty Numba cache, as on the first run after installing, and then again.

python benchmarks/first_run.py predict hour.csv -o forecasts.parquet
"""

import os
import subprocess
import sys
import tempfile
import time

from results import table

# Only the command's process can tell its own CPU time from that of the processes which compile for it.
TIMED_COMMAND = """
import atexit, os, runpy
atexit.register(lambda: print(*os.times()[:4]))
runpy.run_module("wakecast", run_name="__main__")
"""


def time_run(arguments: list[str], cache: str) -> list[str]:
    started_s = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-c", TIMED_COMMAND, *arguments],
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
        text=True,
    )
    elapsed_s = time.perf_counter() - started_s
    user_s, system_s, others_user_s, others_system_s = map(float, output.splitlines()[-1].split())
    return [f"{seconds:.1f} s" for seconds in (user_s + system_s, others_user_s + others_system_s, elapsed_s)]


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as cache:
        rows = [[name, *time_run(arguments, cache)] for name in ("First", "Second")]
    print(table(["Run", "CPU of the command", "CPU on other cores", "Elapsed"], rows))


if __name__ == "__main__":
    main(sys.argv[1:])
